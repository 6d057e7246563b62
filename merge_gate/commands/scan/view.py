from merge_gate.commands.scan.graph import collision_graph, hot_files
from merge_gate.commands.scan.spec import LandingPlan, ScanInput, ScannedChange, ScanReport, Waiting
from merge_gate.model.next_command import CLEAN_UP, TRY_AGAIN, NextCommand
from merge_gate.model.text import count, shorten, some_of
from merge_gate.render.document import Block, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table, Tone
from merge_gate.render.names import Names
from merge_gate.render.tables import said_once
from merge_gate.render.views import FleetRow, change_name, checks_view, clashes_view, fleet_table

_TONES: dict[str, Tone] = {"clean": "good", "conflict": "bad", "unknown": "warning"}


def view(report: ScanReport) -> list[Block]:
    tone = _TONES[report.status]
    if tone == "good" and any(plan.validation and plan.validation.failures for plan in report.plans):
        tone = "warning"
    names = Names({change.id: change.branch for change in report.changes})
    blocks: list[Block] = [Heading("Scan of open changes", tone), Paragraph(names.within(report.message))]
    if report.changes:
        blocks.append(fleet_table(_rows(report, names), "Waits for"))
    troubled = [change for change in report.changes if change.status in ("conflict", "unknown")]
    blocks += said_once((change_name(names.of(change.id)), _problem(change)) for change in troubled)
    for plan in report.plans:
        blocks += _plan(plan, names)
    return blocks + _collisions(report, names)


def _rows(report: ScanReport, names: Names) -> list[FleetRow]:
    states = {name: "can land" for plan in report.plans for name in plan.land}
    states |= {each.id: _state_of_waiting(each) for plan in report.plans for each in plan.wait}
    rows = []
    for change in report.changes:
        name: Line = change_name(names.of(change.id))
        if change.title:
            name = (change.id, " ", Mono(shorten(change.title, 60)))
        state = states.get(change.id, change.status)
        rows.append(FleetRow(change, name, state, names.within(change.waits_for or "")))
    return rows


def _state_of_waiting(waiting: Waiting) -> str:
    if waiting.validation and waiting.validation.failures:
        return "fails"
    return "must wait"


def _problem(change: ScannedChange) -> Line:
    if change.error:
        return ("It could not be judged. ", Mono(change.error.message))
    files = Mono(some_of(conflict.file_path for conflict in change.conflicts))
    causes = dict.fromkeys(cause.short_name for conflict in change.conflicts for cause in conflict.caused_by)
    ending = "."
    if change.by_rule:
        ending = ", which the rules would settle."
    elif causes:
        ending = f", caused by {some_of(causes, 2)}."
    return ("It conflicts with ", Mono(change.base), " in ", files, ending)


def _plan(plan: LandingPlan, names: Names) -> list[Block]:
    if not (plan.land or plan.wait):
        return []
    blocks: list[Block] = [Heading(("Landing plan for ", Mono(plan.base)))]
    if plan.land:
        blocks.append(Paragraph(("Land in this order: ", _listed(plan.land, names, len(plan.land)))))
    else:
        blocks.append(Paragraph("Nothing can land now."))
    blocks += checks_view(plan.validation)
    for each in plan.wait:
        if each.validation and each.validation.failures:
            blocks.append(Heading(("Why ", change_name(names.of(each.id)), " waits"), "bad"))
            blocks += checks_view(each.validation)
    return blocks


def _collisions(report: ScanReport, names: Names) -> list[Block]:
    if not report.collisions:
        return []
    blocks: list[Block] = [Heading("Collisions")]
    if settled := sum(collision.by_rule for collision in report.collisions):
        blocks.append(Paragraph(f"The rules would settle {settled} of {count(len(report.collisions), 'collision')}."))
    rows = [(Mono(path), str(pairs), _listed(ids, names)) for path, pairs, ids in hot_files(report.collisions)]
    graph: list[Block] = [Paragraph("Green lands, yellow waits."), CodeBlock(collision_graph(report), "mermaid")]
    return [
        *blocks,
        Table(("File", "Pairs", "Between"), rows),
        *clashes_view([clash for each in report.collisions for clash in each.clashes], names),
        Details("Graph", graph, is_open=True),
    ]


def _listed(ids: list[str], names: Names, most: int = 6) -> str:
    """Pull requests stay prose, which GitHub links."""
    listed = some_of(map(names.of, ids), most)
    if all(change_id.startswith("#") for change_id in ids):
        return listed
    return Mono(listed)


def next_command(inputs: ScanInput, report: ScanReport) -> NextCommand:
    if report.status == "unknown":
        return TRY_AGAIN
    if all(change.status == "landed" for change in report.changes):
        return CLEAN_UP
    arguments = ["--all", "--dry-run"]
    if "method" in inputs.model_fields_set:  # the plan holds for this one
        arguments += ["--method", inputs.method]
    if inputs.refs or inputs.worktrees:
        return NextCommand("see what would land", "land", arguments, without=["only_label"])
    if not inputs.only_label:
        arguments += ["--only-label", "automerge"]
    return NextCommand("see what would land", "land", arguments)

from merge_gate.commands.scan.graph import collision_graph, hot_files
from merge_gate.commands.scan.spec import LandingPlan, ScanInput, ScannedChange, ScanReport, Waiting
from merge_gate.model.next_command import CLEAN_UP, TRY_AGAIN, NextCommand
from merge_gate.model.reports import short_name
from merge_gate.model.text import count, shorten, some_of
from merge_gate.render.document import Block, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table, Tone, spans
from merge_gate.render.views import FleetRow, checks_view, clashes_view, fleet_table

_TONES: dict[str, Tone] = {"clean": "good", "conflict": "bad", "unknown": "warning"}


def view(report: ScanReport) -> list[Block]:
    tone = _TONES[report.status]
    if tone == "good" and any(plan.validation and plan.validation.failures for plan in report.plans):
        tone = "warning"
    blocks: list[Block] = [Heading("Scan of open changes", tone), Paragraph(report.message)]
    if report.changes:
        blocks.append(fleet_table(_rows(report)))
    if troubled := [change for change in report.changes if change.status in ("conflict", "unknown")]:
        blocks.append(
            Table(("Change", "Base", "Problem"), [(_name(each), Mono(each.base), _problem(each)) for each in troubled])
        )
    for plan in report.plans:
        blocks += _plan(plan)
    if report.collisions:
        rows = [(Mono(path), str(total), _names(names)) for path, total, names in hot_files(report.collisions)]
        graph: list[Block] = [Paragraph("Green lands, yellow waits."), CodeBlock(collision_graph(report), "mermaid")]
        blocks.append(Heading("Collisions"))
        if settled := sum(collision.by_rule for collision in report.collisions):
            said = f"The rules would settle {settled} of {count(len(report.collisions), 'collision')}."
            blocks.append(Paragraph(said))
        blocks += [
            Table(("File", "Pairs", "Between"), rows),
            *clashes_view([clash for each in report.collisions for clash in each.clashes]),
        ]
        blocks.append(Details("Graph", graph, is_open=True))
    return blocks


def _rows(report: ScanReport) -> list[FleetRow]:
    states = {name: "can land" for plan in report.plans for name in plan.land}
    states |= {each.id: _state_of_waiting(each) for plan in report.plans for each in plan.wait}
    return [FleetRow(change, _name(change), states.get(change.id, change.status)) for change in report.changes]


def _state_of_waiting(waiting: Waiting) -> str:
    if waiting.validation and waiting.validation.failures:
        return "fails"
    return "must wait"


def _plan(plan: LandingPlan) -> list[Block]:
    if not (plan.land or plan.wait):
        return []
    blocks: list[Block] = [Heading(("Landing plan for ", Mono(plan.base)))]
    if plan.land:
        blocks.append(Paragraph(("Land in this order: ", *spans(_names(plan.land, len(plan.land))))))
    else:
        blocks.append(Paragraph("Nothing can land now."))
    blocks += checks_view(plan.validation)
    for each in plan.wait:
        if each.validation and each.validation.failures:
            blocks += [Heading(("Why ", Mono(short_name(each.id)), " waits"), "bad"), *checks_view(each.validation)]
    return blocks


def _name(change: ScannedChange) -> Line:
    if not change.title:
        return Mono(short_name(change.id))
    return (f"{change.id} ", Mono(shorten(change.title, 60)))


def _names(ids: list[str], most: int = 6) -> Line:
    """Pull requests stay prose, which GitHub links."""
    listed = some_of(map(short_name, ids), most)
    if all(name.startswith("#") for name in ids):
        return listed
    return Mono(listed)


def _problem(change: ScannedChange) -> Line:
    if change.error:
        return ("could not judge: ", Mono(shorten(change.error.message, 200)))
    causes = dict.fromkeys(cause.short_name for conflict in change.conflicts for cause in conflict.caused_by)
    files = Mono(some_of(conflict.file_path for conflict in change.conflicts))
    if change.by_rule:
        return ("conflicts in ", files, ", which the rules would settle")
    if not causes:
        return ("conflicts in ", files)
    return ("conflicts in ", files, f", caused by {some_of(causes, 2)}")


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

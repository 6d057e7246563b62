from merge_gate.commands.scan.graph import collision_graph, hot_files, short_id
from merge_gate.commands.scan.spec import LandingPlan, ScannedChange, ScanReport, Waiting
from merge_gate.core.document import Block, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table, Tone
from merge_gate.core.text import shorten, some_of
from merge_gate.core.validation import checks_view

_TONES: dict[str, Tone] = {"clean": "good", "conflict": "bad", "unknown": "warning"}


def view(report: ScanReport) -> list[Block]:
    blocks: list[Block] = [Heading("Scan of open changes", _TONES[report.status]), Paragraph(report.message)]
    if troubled := [change for change in report.changes if change.status in ("conflict", "unknown")]:
        blocks.append(
            Table(("Change", "Base", "Problem"), [(_name(each), Mono(each.base), _problem(each)) for each in troubled])
        )
    changes = {change.id: change for change in report.changes}
    for plan in report.plans:
        blocks += _plan(plan, changes)
    if report.collisions:
        rows = [(Mono(path), str(total), _names(names)) for path, total, names in hot_files(report.collisions)]
        graph: list[Block] = [Paragraph("Green lands, yellow waits."), CodeBlock(collision_graph(report), "mermaid")]
        blocks += [
            Heading("Collisions"),
            Table(("File", "Pairs", "Between"), rows),
            Details("Graph", graph, is_open=True),
        ]
    return blocks


def _plan(plan: LandingPlan, changes: dict[str, ScannedChange]) -> list[Block]:
    if not (plan.land or plan.wait):
        return []
    blocks: list[Block] = [Heading(("Landing plan for ", Mono(plan.base)))]
    if plan.wait:
        blocks.append(
            Table(("Must wait", "Blocked by"), [(_name(changes[each.id]), _blocker(each)) for each in plan.wait])
        )
    if plan.land:
        blocks.append(
            Table(("Step", "Lands"), [(str(step), _name(changes[name])) for step, name in enumerate(plan.land, 1)])
        )
    blocks += checks_view(plan.validation)
    for each in plan.wait:
        if each.validation and each.validation.failures:
            blocks += [Heading(("Why ", Mono(short_id(each.id)), " waits"), "bad"), *checks_view(each.validation)]
    return blocks


def _blocker(waiting: Waiting) -> Line:
    if waiting.validation and not waiting.blocked_by:
        return "its own build or tests" if waiting.validation.failures else "its code may not run here"
    return _names(waiting.blocked_by)


def _name(change: ScannedChange) -> Line:
    return (f"{change.id} ", Mono(shorten(change.title, 60))) if change.title else Mono(short_id(change.id))


def _names(ids: list[str]) -> Line:
    """Pull requests stay prose, which GitHub links."""
    listed = some_of(map(short_id, ids), 6)
    return listed if all(name.startswith("#") for name in ids) else Mono(listed)


def _problem(change: ScannedChange) -> Line:
    if change.error:
        return ("could not judge: ", Mono(shorten(change.error.message, 200)))
    causes = dict.fromkeys(cause.short_name for conflict in change.conflicts for cause in conflict.caused_by)
    files = Mono(some_of(conflict.file_path for conflict in change.conflicts))
    return ("conflicts in ", files, f", caused by {some_of(causes, 2)}" if causes else "")

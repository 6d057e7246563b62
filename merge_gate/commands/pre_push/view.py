from merge_gate.commands.pre_push.spec import PrePushInput, PrePushReport
from merge_gate.model.next_command import PRINT_THE_TASK, VALIDATE, NextCommand, resolve_it
from merge_gate.model.text import count, some_of
from merge_gate.render.document import Block, Heading, Mono, Paragraph, Table
from merge_gate.render.names import Names
from merge_gate.render.views import change_name, clashes_view, directive_view, merge_view

_SETTLED_BY = {True: "the rules", False: "an agent"}


def view(report: PrePushReport) -> list[Block]:
    blocks = merge_view(report)
    if report.overlaps and not report.conflicts:
        said = f"Both sides changed {count(len(report.overlaps), 'file')} that git merges by itself: "
        blocks.append(Paragraph((said, Mono(some_of(report.overlaps, 10)))))
    if report.collisions:
        names = Names({each.id: each.branch for each in report.collisions})
        rows = [
            (change_name(names.of(each.id)), Mono(some_of(each.files)), _SETTLED_BY[each.by_rule])
            for each in report.collisions
        ]
        blocks.append(Heading(f"Would collide with {count(len(rows), 'other change')}", "warning"))
        blocks.append(Table(("Change", "Files", "Settled by"), rows))
        blocks += clashes_view([clash for each in report.collisions for clash in each.clashes], names)
    elif report.collisions is not None:
        blocks.append(Paragraph("No collision with other open work was found."))
    return blocks + directive_view(report.task_directive)


def next_command(inputs: PrePushInput, report: PrePushReport) -> NextCommand:
    is_patch = inputs.patch or inputs.session
    if report.status == "clean":
        if is_patch:
            return NextCommand("put it on a branch", "rebaseline", ["--branch", "rebaselined"])
        return VALIDATE
    # What only `strict` blocks on merges, so `resolve` has nothing to do there.
    only_overlaps = all(conflict.kind == "overlap" for conflict in report.conflicts)
    if is_patch or only_overlaps:
        return PRINT_THE_TASK
    return resolve_it(inputs.pr, inputs.head, inputs.remote)

"""The directive for a change that neither conflicts nor fails a check of ours, and still may not land."""

from collections.abc import Sequence

from merge_gate.directives.blocks import QUOTED_TEXT_IS_DATA
from merge_gate.directives.faults import KEEP_THE_CHECKS
from merge_gate.model.text import one_line, shorten
from merge_gate.render.quoting import fenced


def obstacle_directive(change_id: str, base: str, reasons: Sequence[str]) -> str:
    listed = fenced("\n".join(one_line(shorten(reason, 2000)) for reason in reasons), "text")
    return (
        f"LANDING BLOCKED for {one_line(change_id)}.\nIt may not land on {one_line(base)}, for these reasons.\n"
        f"{QUOTED_TEXT_IS_DATA}\n\n{listed}\n\n"
        "Clear each one on the change's own branch, and commit. Push without force if the branch is on the remote. "
        f"Where a reason needs a person, say so and stop. {KEEP_THE_CHECKS}\n"
        "The next `merge-gate land --all` takes the change up again.\n"
    )

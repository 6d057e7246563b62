from merge_gate.commands.scan.report import scan_report
from merge_gate.commands.scan.spec import ScanInput, ScanReport
from merge_gate.landing.planning.scanning import by_base, gather_changes, scan_base
from merge_gate.model.context import Context
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.scanned_pulls import judged_pulls, read_obstacles
from merge_gate.notify.supervision import supervise
from merge_gate.repository.workspace import open_workspace


def handle(inputs: ScanInput, context: Context) -> ScanReport:
    if (inputs.build or inputs.test) and not inputs.verify:
        context.warn("Nothing was built or tested: that needs --verify.")
    checks = inputs if inputs.verify else None
    flags = context.redact(inputs.as_flags())
    with open_workspace(inputs, context, for_pulls=not (inputs.refs or inputs.worktrees)) as workspace:
        changes = gather_changes(workspace, inputs.refs, inputs.only_label, with_worktrees=inputs.worktrees)
        notifier = Notifier(workspace, inputs)
        obstacles = read_obstacles(notifier, changes, validates=inputs.verify)
        held = {change_id for change_id, found in obstacles.items() if found.against_landing}
        groups = by_base(changes)
        scans = [scan_base(workspace, base, group, inputs.method, checks, held) for base, group in groups.items()]
        judged = judged_pulls(notifier, scans, obstacles, flags)
        fixing = supervise(notifier, judged)
        if inputs.exchange:
            from merge_gate.task_queue.scan_events import observe_scans

            observe_scans(workspace, inputs, scans, flags)
        return scan_report(changes, scans, obstacles, fixing, context)

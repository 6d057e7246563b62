from functools import partial

from merge_gate.commands.scan.report import scan_report
from merge_gate.commands.scan.spec import ScanInput, ScanReport
from merge_gate.landing.change import by_base
from merge_gate.landing.gather.gathering import gather_to_scan, other_changes
from merge_gate.landing.run import Request
from merge_gate.landing.scan import scan_base
from merge_gate.model.context import Context
from merge_gate.notify.fleet import read_fleet, supervise_scan
from merge_gate.notify.notifier import Notifier
from merge_gate.repository.workspace import open_workspace


def handle(inputs: ScanInput, context: Context) -> ScanReport:
    if (inputs.build or inputs.test) and not inputs.verify:
        context.warn("Nothing was built or tested: that needs --verify.")
    checks = inputs if inputs.verify else None
    flags = context.redact(inputs.as_flags())  # they are stored with a problem
    request = Request(refs=inputs.refs, worktrees=inputs.worktrees, only_label=inputs.only_label)
    with open_workspace(inputs, context, for_pulls=request.takes_pulls) as workspace:
        changes = gather_to_scan(workspace, request)
        notifier = Notifier(workspace, inputs, inputs.only_label)
        readiness = read_fleet(notifier, changes, validates=inputs.verify, is_a_scan=True)
        is_shown = context.gives_whole_report or inputs.posts_directives or bool(inputs.exchange)
        scans = []
        for group in by_base(changes).values():
            others = partial(other_changes, workspace, request, changes, group)
            scan = scan_base(workspace, request, group, inputs.method, checks, readiness, others, is_shown=is_shown)
            scans.append(scan)
        fixing = supervise_scan(notifier, scans, readiness, flags)
        if inputs.exchange:
            from merge_gate.task_queue.observing import observe_scans

            observe_scans(workspace, inputs, scans, flags)
        return scan_report(changes, scans, fixing, context)

"""What one run's deliveries share: the options, the wake-ups spent, and whether writing must stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from merge_gate.adapters.github.errors import HubError
from merge_gate.core.errors import GateError
from merge_gate.core.facts import Pull
from merge_gate.core.inputs import DeliveryInput
from merge_gate.core.standing import STATUS_CONTEXT, Verdict, next_status
from merge_gate.merging.workspace import Workspace


class Outbox:
    def __init__(self, workspace: Workspace, options: DeliveryInput) -> None:
        self.workspace = workspace
        self.options = options
        self.warn = workspace.context.warn
        self.is_closed = not options.delivers
        # For each pull request whose comments have been read.
        self.needs_a_person: dict[int, bool] = {}
        self._woken: set[int] = set()
        self._labelled: dict[int, bool] = {}
        if options.delivers and not workspace.context.github_token:
            self.warn("Nothing was written to GitHub, since there is no token.")
            self.is_closed = True

    @contextmanager
    def warning_only(self) -> Iterator[None]:
        try:
            yield
        except GateError as error:
            self.warn(f"{error.message} {error.suggestion}")
            self.is_closed |= isinstance(error, HubError) and error.is_rate_limit

    def attempt(self, write: Callable[[], object]) -> bool:
        if not self.is_closed:
            with self.warning_only():
                write()
                return True
        return False

    def spend_wake(self, pull: Pull) -> bool:
        if len(self._woken | {pull.number}) > self.options.max_wakes:
            self.warn(f"Reached max-wakes ({self.options.max_wakes}); later runs wake the other pull requests' agents.")
            return False
        self._woken.add(pull.number)
        return True

    def set_label(self, pull: Pull, wanted: bool, before_writing: Callable[[], None]) -> None:
        label, hub = self.options.label, self.workspace.hub
        if label and wanted != self._labelled.get(pull.number, label.lower() in pull.labels):
            before_writing()
            (hub.add_label if wanted else hub.remove_label)(pull.number, label)
            self._labelled[pull.number] = wanted

    def set_status(self, verdict: Verdict, before_writing: Callable[[], None] = lambda: None) -> None:
        if not self.options.commit_status:
            return
        hub = self.workspace.hub
        present = hub.status(verdict.head_sha, STATUS_CONTEXT) or ("", "")
        if (wanted := next_status(*present, verdict)) != present:
            before_writing()
            hub.set_status(verdict.head_sha, STATUS_CONTEXT, *wanted, self.workspace.context.run_url)

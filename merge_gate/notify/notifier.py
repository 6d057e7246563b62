"""What one run's deliveries share: the options, the wake-ups spent, and whether writing must stop."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.assess.policy import demands_of
from merge_gate.landing.assess.readiness import reasons_in_the_pull
from merge_gate.landing.reasons import Need
from merge_gate.model.clock import now
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import PostedStatus, Pull
from merge_gate.model.inputs import DeliveryInput, LandingInput
from merge_gate.notify.comment_state import CommentState
from merge_gate.notify.commit_status import CommitStatus, next_status, read_status
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.verdict import Verdict
from merge_gate.repository.dependency_bots import dependency_bot
from merge_gate.repository.workspace import Workspace


class Notifier:
    def __init__(self, workspace: Workspace, options: DeliveryInput) -> None:
        self.workspace = workspace
        self.options = options
        self.warn = workspace.context.warn
        self.is_closed = not options.delivers
        self.time = now()
        # For each pull request whose comments have been read: its state, before this run woke anyone.
        self.states: dict[int, CommentState] = {}
        # See `_take_turns` in supervision.py. None in a run on one pull request, which cannot know whose turn it is.
        self.turns: Mapping[int, int | None] | None = None
        self.needing_no_fix: set[int] = set()
        # Read for a whole fleet at once. They can show that nothing needs writing; before a write we look again.
        self.seen_statuses: Mapping[str, PostedStatus | None] = {}
        self.seen_conversations: dict[int, Conversation] = {}
        self._woken: set[int] = set()
        self._labelled: dict[int, bool] = {}
        if options.delivers and not workspace.context.github_token:
            self.warn("Nothing was written to GitHub, since there is no token.")
            self.is_closed = True
        self.counts_attempts = options.comment and not self.is_closed
        if (options.wake_timeout is not None or options.escalate) and not options.comment:
            self.warn("`wake-timeout` and `escalate` do nothing without `comment`, which remembers the attempts.")

    @contextmanager
    def warning_only(self) -> Iterator[None]:
        try:
            yield
        except GateError as error:
            self.warn(f"{error.message} {error.suggestion}")
            if isinstance(error, GitHubError) and error.is_rate_limit:
                self.is_closed = True

    def attempt(self, write: Callable[[], object]) -> bool:
        """Whether the write went through."""
        if not self.is_closed:
            with self.warning_only():
                write()
                return True
        return False

    def read_conversation(self, pull: Pull) -> Conversation:
        github = self.workspace.github
        return Conversation(github, pull.number, self.options.label, github.comments(pull.number))

    def is_left_to_its_author(self, pull: Pull, base: Base) -> bool:
        """Then no agent is woken for it, whatever the other pull requests do."""
        if pull.is_fork and not self.options.allow_forks:
            return True
        if self.options.wake == "all" or not pull.is_open:
            return False
        demands = demands_of(LandingInput(), self.workspace.config(base).land)
        is_put_off = any(reason.need is Need.SKIP for reason in reasons_in_the_pull(pull, demands))
        return is_put_off or bool(dependency_bot(pull.head_ref, pull.author))

    def has_the_turn(self, pull: Pull, state: CommentState | None) -> bool:
        if pull.number in self.needing_no_fix:
            return False
        if self.options.wake == "all":
            return True
        if self.turns is None:
            return not (state and state.waits_for)
        return pull.number in self.turns and not self.turns[pull.number]

    def spend_wake(self, pull: Pull) -> bool:
        if len(self._woken | {pull.number}) > self.options.max_wakes:
            self.warn(f"Reached max-wakes ({self.options.max_wakes}); later runs wake the other pull requests' agents.")
            return False
        self._woken.add(pull.number)
        return True

    def set_label(self, pull: Pull, wanted: bool, before_writing: Callable[[], None]) -> None:
        label = self.options.label
        if not label:
            return
        has_label = self._labelled.get(pull.number, label.lower() in pull.labels)
        if has_label == wanted:
            return
        before_writing()
        if wanted:
            self.workspace.github.add_label(pull.number, label)
        else:
            self.workspace.github.remove_label(pull.number, label)
        self._labelled[pull.number] = wanted

    def set_status(self, verdict: Verdict, before_writing: Callable[[], None] = lambda: None) -> None:
        if not self.options.commit_status:
            return
        if not _changed_status(self.seen_statuses.get(verdict.head_sha), verdict):
            return
        github = self.workspace.github
        wanted = _changed_status(github.own_status(verdict.head_sha), verdict)
        if not wanted:
            return
        before_writing()
        context = self.workspace.context
        link = wanted.link(context.run_url, f"{context.server_url}/{github.slug}/commit/{verdict.head_sha}")
        github.set_status(verdict.head_sha, wanted.state, wanted.description, link)


def _changed_status(posted: PostedStatus | None, verdict: Verdict) -> CommitStatus | None:
    present = read_status(posted) if posted else None
    wanted = next_status(present, verdict)
    if wanted == present:
        return None
    return wanted

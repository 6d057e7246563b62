"""What one run's deliveries share: the options, whose agent may be woken, and whether writing must stop."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.assess.policy import demands_of, reasons_in_the_pull
from merge_gate.landing.reasons import Need
from merge_gate.model.clock import now
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import Comment, PostedStatus, Pull
from merge_gate.model.inputs import DeliveryInput, LandingInput
from merge_gate.notify.comment_state import Audience, CommentState
from merge_gate.notify.commit_status import CommitStatus, next_status, read_status
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.verdict import Verdict
from merge_gate.notify.wording import Call
from merge_gate.repository.attributes import merge_rules
from merge_gate.repository.dependency_bots import bot_of_head
from merge_gate.repository.workspace import Workspace


class Notifier:
    def __init__(self, workspace: Workspace, options: DeliveryInput, opt_in_label: str | None = None) -> None:
        self.workspace = workspace
        self.options = options
        self.audience = Audience.of(options.escalate, opt_in_label, options.mention)
        self.warn = workspace.context.warn
        self.is_closed = not options.delivers
        self.time = now()
        # For each pull request whose comments have been read: its state, before this run woke anyone.
        self.states: dict[int, CommentState] = {}
        # See `take_turns` in turns.py. None in a run on one pull request, which cannot know whose turn it is.
        self.turns: Mapping[int, int | None] | None = None
        self.needing_no_fix: set[int] = set()
        # Read for a whole fleet at once. They can show that nothing needs writing; before a write we look again.
        self.seen_statuses: Mapping[str, PostedStatus | None] = {}
        self.seen_conversations: dict[int, Conversation] = {}
        self.recent_comments: Mapping[int, list[Comment]] = {}
        self._refusals: dict[tuple[int, str, str | None], str | None] = {}
        self._told_of_base: dict[str, int] = {}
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
        return Conversation.read(self.workspace.github, pull.number, self.options.label)

    def keep_conversation(self, pull: Pull) -> None:
        self.seen_conversations[pull.number] = self.read_conversation(pull)

    def conversation_of(self, number: int, comments: list[Comment]) -> Conversation:
        return Conversation(self.workspace.github, number, self.options.label, comments)

    def call_a_person(self, pull: Pull, call: Call) -> None:
        if self.options.comment:
            self.attempt(lambda: self.read_conversation(pull).call_a_person(call, self.audience, pull))

    @property
    def wakes_agents(self) -> bool:
        options = self.options
        has_a_matrix = options.wake == "next" or options.wake_timeout is not None
        return bool(options.mention or options.dispatch_event or has_a_matrix)

    def is_left_to_its_author(self, pull: Pull, base: Base) -> bool:
        """Then no agent is woken for it, whatever the other pull requests do."""
        return (pull.is_fork and not self.options.allow_forks) or self._is_put_off(pull, base)

    def _is_put_off(self, pull: Pull, base: Base) -> bool:
        if self.options.wake == "all" or not pull.is_open:
            return False
        demands = demands_of(LandingInput(), self.workspace.config(base).land)
        return any(reason.need is Need.SKIP for reason in reasons_in_the_pull(pull, demands))

    def why_no_agent(self, pull: Pull, verdict: Verdict) -> str | None:
        """For a pull request whose agent would otherwise be woken, now or at its turn."""
        is_wanted = verdict.directive and not verdict.has_landed and pull.number not in self.needing_no_fix
        if not (is_wanted and self.wakes_agents) or self._is_put_off(pull, verdict.base):
            return None
        key = (pull.number, verdict.head_sha, verdict.directive_id)
        if key not in self._refusals:
            self._refusals[key] = _why_wake_no_agent(
                self.workspace, verdict, pull, allows_forks=self.options.allow_forks
            )
        return self._refusals[key]

    def is_told_on_an_older_pull(self, pull: Pull, verdict: Verdict) -> bool:
        """One mention is enough for a base that fails. The broken pull requests are told oldest first."""
        if not _is_the_bases_failure(self.workspace, verdict):
            return False
        return self._told_of_base.setdefault(verdict.base.sha, pull.number) != pull.number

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
        wanted = _changed_status(github.ci.own_status(verdict.head_sha), verdict)
        if not wanted:
            return
        before_writing()
        context = self.workspace.context
        link = wanted.link(context.run_url, f"{context.server_url}/{github.slug}/commit/{verdict.head_sha}")
        github.ci.set_status(verdict.head_sha, wanted.state, wanted.description, link)


def _changed_status(posted: PostedStatus | None, verdict: Verdict) -> CommitStatus | None:
    present = read_status(posted) if posted else None
    wanted = next_status(present, verdict)
    if wanted == present:
        return None
    return wanted


def _why_wake_no_agent(workspace: Workspace, verdict: Verdict, pull: Pull, *, allows_forks: bool) -> str | None:
    """It would be refused a start, or has had its tries."""
    if pull.is_fork and not allows_forks:
        return "It comes from a fork, whose text could steer an agent, and to which merge-gate never pushes."
    if bot := bot_of_head(workspace.scratch, verdict.head_sha, pull.head_ref, pull.author):
        return f"It is {bot.capitalize()}'s, which stops updating a branch that another has pushed to."
    if _is_the_bases_failure(workspace, verdict):
        return f"{verdict.base.name} fails in the same way, and needs a repair first."
    return verdict.used_up or _why_not_regenerated(workspace, verdict)


def _is_the_bases_failure(workspace: Workspace, verdict: Verdict) -> bool:
    if verdict.base_fails:
        return True
    if not verdict.red_checks:
        return False
    from merge_gate.landing.ci.failure import failing_on_base  # a run on one pull request need not load the landing

    return failing_on_base(workspace, verdict.base).issuperset(verdict.red_checks)


def _why_not_regenerated(workspace: Workspace, verdict: Verdict) -> str | None:
    """A tool that is missing here is no reason, since the agent's job may have it."""
    if not (verdict.generated_paths and verdict.ancestor):
        return None
    from merge_gate.resolving.clearing import why_never_regenerated  # the rules are slow to load

    touched = [change.path for change in workspace.scratch.changes(verdict.ancestor, verdict.head_sha)]
    settled = merge_rules(workspace.scratch, verdict.base.sha, verdict.generated_paths).union_paths
    for path in verdict.generated_paths:
        why = why_never_regenerated(workspace.config(verdict.base), path, touched)
        if why and path not in settled:
            return f"{path} is generated, and no agent may merge it by hand. {why}"
    return None

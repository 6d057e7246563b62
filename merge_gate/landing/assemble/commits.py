"""Makes the commit that the base will move to, and its message, by the method that holds there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from merge_gate.adapters.git.authoring import Authored, Person, read_authored
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import METHODS, Method
from merge_gate.model.inputs import LandingInput
from merge_gate.model.record import with_record, without_record
from merge_gate.model.text import one_line, some_of
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.pushing import Refused
from merge_gate.repository.replaying import Stop, replay_commits
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.landing.assemble.batch import Step

_SKIP_CI = re.compile(
    r"(?im)[ \t]*(\[(skip[ -]ci|ci[ -]skip|no[ -]ci|skip[ -]actions|actions[ -]skip)\]|^skip-checks: *true\b)"
)
_CO_AUTHOR = re.compile(r"(?im)^[ \t]*co-authored-by:[ \t]*(.*?)[ \t]*<([^<>\n]*)>[ \t]*$\n?")
_SAYS_NOTHING = re.compile(
    r"(?i)(fixup|squash|amend)!.*"
    r"|\W*(wip|tmp|temp|todo|draft|checkpoint|save|oops|typos?|lint|format|fix(es|up)?|updates?|changes?|tests?|more"
    r"|stuff|clean ?up|init(ial (plan|commit))?|work in progress|(address )?review( comments| feedback)?|)[\W\d]*"
)
_UNFINISHED = re.compile(r"(?i)^\W*wip\b\W*")


def landing_method(workspace: Workspace, options: LandingInput, base: Base, *, is_pull: bool) -> Method:
    """The flag's, else the config's, else the first that the repository allows."""
    if chosen := options.method or workspace.config(base).land.method:
        return chosen
    if not (workspace.repo and workspace.context.github_token and base.remote):
        return "merge"
    try:
        allowed = workspace.github.rules.allowed_methods() & workspace.github.rules.of(base.name).methods
    except GateError as error:
        if is_pull:
            raise
        # A push needs no API, and the remote refuses one that breaks its rules.
        workspace.context.warn(f"{error.message} So it lands as a merge; give --method to choose.")
        return "merge"
    return next((method for method in METHODS if method in allowed), "merge")


def landing_commit(workspace: Workspace, method: Method, step: "Step", base: Base, *, may_sign: bool) -> str:
    """`base` is at the commit that the step lands on. Raises Refused."""
    work, commit = step.change.work, partial(workspace.committer.commit, step.tree, may_sign=may_sign)
    if method == "rebase":
        return _rebased(workspace, step, base, may_sign=may_sign)
    if method == "merge":
        message = with_record(f"Merge {work.title} into {base.name}", step.record)
        return commit([base.sha, work.commit], f"{message}\n\n{step.trailer}")
    commits = _to_squash(workspace, step, work.commit, base)
    squash = squash_message(commits, f"Squash {work.title}", trailer=step.trailer, files=step.record)
    return commit([base.sha], squash.message, author=squash.author)


def merge_message_of_pull(step: "Step") -> str:
    pull = step.change.require_pull()
    message = f"Merge pull request #{pull.number} from {pull.head_ref}\n\n{_without_ci_markers(one_line(pull.title))}"
    # A title such as "fix: the cart" looks like a trailer, before which the record would be put.
    return f"{message.strip()}\n\n{with_record('', step.record)}".strip()


def squash_of_pull(
    workspace: Workspace, step: "Step", head: str, base: Base, trailers: str, closes: Sequence[str] = ()
) -> "Squash":
    """Its number ends the subject. GitHub's own message would inherit a commit's `[skip ci]`."""
    pull, commits = step.change.require_pull(), _to_squash(workspace, step, head, base)
    squash = squash_message(commits, f"Squash {pull.head_ref}", one_line(pull.title), trailers, step.record, closes)
    ending = f" (#{pull.number})"
    return replace(squash, subject=squash.subject.removesuffix(ending) + ending)


def _to_squash(workspace: Workspace, step: "Step", head: str, base: Base) -> list[Authored]:
    return read_authored(workspace.scratch, [head, *(f"^{sha}" for sha in (base.sha, *step.below))])


def _rebased(workspace: Workspace, step: "Step", base: Base, *, may_sign: bool) -> str:
    after = with_landed(workspace.scratch, base.sha, step.below)
    replayed = replay_commits(workspace, step.change.head, base.sha, after=after, may_sign=may_sign)
    advice = f"Rebase it onto {base.name} yourself, or give --method merge or squash."
    if isinstance(replayed, Stop):
        paths = some_of(replayed.merge.unmerged)
        raise Refused(f"It merges, but its commit {replayed.commit.sha[:7]} alone conflicts in {paths}. {advice}")
    # A rebase drops merge commits, and with them whatever was edited in one.
    if differing := [change.path for change in workspace.scratch.changes(step.tree, replayed)]:
        raise Refused(f"A rebase would not give what a merge gives: {some_of(differing)} would differ. {advice}")
    return replayed


@dataclass(frozen=True)
class Squash:
    subject: str
    body: str
    # None where there is no commit to take one from.
    author: Person | None

    @property
    def message(self) -> str:
        return f"{self.subject}\n\n{self.body}".strip()


def squash_message(
    commits: Sequence[Authored],
    fallback: str,
    title: str | None = None,
    trailer: str | None = None,
    files: Sequence[ResolvedFile] = (),
    closes: Sequence[str] = (),
) -> Squash:
    """`commits` come oldest first. A pull request's `title` is the subject, else a commit's, else `fallback`.

    With a title, GitHub chooses the author, so every author is named as a co-author.
    """
    messages = [_cleaned(without_record(commit.message)) for commit in commits]
    leading = _leading_commit(messages)
    author = commits[leading or 0].author if commits else None
    subject = fallback
    if title and not (leading is not None and _SAYS_NOTHING.fullmatch(_cleaned(title))):
        subject = _cleaned(title)
    elif leading is not None:
        subject = _UNFINISHED.sub("", _subject(messages[leading]))
    paragraphs = [_paragraph(message, subject) for message in messages]
    credits = [f"Co-authored-by: {person}" for person in _co_authors(commits, None if title else author)]
    trailers = [*credits, trailer] if trailer else credits
    body = "\n\n".join(filter(None, [*paragraphs, "\n".join(closes), with_record("", files), "\n".join(trailers)]))
    return Squash(subject or fallback, body, author)


def _without_ci_markers(message: str) -> str:
    """A marker that skipped CI for one commit would skip it for the base."""
    return _SKIP_CI.sub("", message).strip()


def _cleaned(message: str) -> str:
    return _without_ci_markers(_CO_AUTHOR.sub("", message.replace("\r\n", "\n")))


def _subject(message: str) -> str:
    return message.partition("\n")[0].strip()


def _leading_commit(messages: Sequence[str]) -> int | None:
    """The place of the first commit that describes its work. One that is marked "wip" comes last."""
    subjects = list(map(_subject, messages))
    telling = [place for place, subject in enumerate(subjects) if not _SAYS_NOTHING.fullmatch(subject)]
    return min(telling, key=lambda place: bool(_UNFINISHED.match(subjects[place])), default=None)


def _paragraph(message: str, squash_subject: str) -> str:
    subject, _, body = message.partition("\n")
    if subject.strip() == squash_subject or _SAYS_NOTHING.fullmatch(subject.strip()):
        return body.strip()
    return f"* {message}"


def _co_authors(commits: Sequence[Authored], author: Person | None) -> list[Person]:
    people: dict[str, Person] = {}
    for commit in commits:
        named = [Person(*found) for found in _CO_AUTHOR.findall(commit.message.replace("\r\n", "\n"))]
        for person in [commit.author, *named]:
            people.setdefault(person.key, person)
    return [person for key, person in people.items() if not author or key != author.key]

"""Makes the commit that the base will move to, and its message, by the method that holds there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from merge_gate.adapters.git.authoring import Authored, Person, read_authored
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import METHODS, Method
from merge_gate.model.inputs import LandingInput
from merge_gate.model.record import with_record, without_record
from merge_gate.model.text import some_of
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.pushing import Refused
from merge_gate.repository.replaying import Stop, replay_commits
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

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
    from merge_gate.adapters.github.rules import allowed_methods, base_rules

    try:
        allowed = allowed_methods(workspace.github) & base_rules(workspace.github, base.name).methods
    except GateError as error:
        if is_pull:
            raise
        # A push needs no API, and the remote refuses one that breaks its rules.
        workspace.context.warn(f"{error.message} So it lands as a merge; give --method to choose.")
        return "merge"
    return next((method for method in METHODS if method in allowed), "merge")


def landing_commit(
    workspace: Workspace,
    method: str,
    target: Target,
    tree: str,
    below: Sequence[str],
    files: Sequence[ResolvedFile],
    trailer: str,
    *,
    may_sign: bool,
) -> str:
    """`tree` is the work merged into the base. The commits up to those in `below` have landed. Raises Refused."""
    scratch, work, base = workspace.scratch, target.work, target.base
    if method == "rebase":
        return _rebased(workspace, target, tree, below, may_sign=may_sign)
    if method == "merge":
        message = with_record(f"Merge {work.title} into {base.name}", files) + f"\n\n{trailer}"
        return workspace.committer.commit(tree, [base.sha, work.commit], message, may_sign=may_sign)
    commits = read_authored(scratch, [work.commit, *(f"^{sha}" for sha in (base.sha, *below))])
    squash = squash_message(commits, f"Squash {work.title}", trailer=trailer, files=files)
    return workspace.committer.commit(tree, [base.sha], squash.message, author=squash.author, may_sign=may_sign)


def _rebased(workspace: Workspace, target: Target, tree: str, below: Sequence[str], *, may_sign: bool) -> str:
    base = target.base
    after = with_landed(workspace.scratch, base.sha, below)
    replayed = replay_commits(workspace, target.work.commit, base.sha, after=after, may_sign=may_sign)
    advice = f"Rebase it onto {base.name} yourself, or give --method merge or squash."
    if isinstance(replayed, Stop):
        paths = some_of(replayed.merge.unmerged)
        raise Refused(f"It merges, but its commit {replayed.commit.sha[:7]} alone conflicts in {paths}. {advice}")
    # A rebase drops merge commits, and with them whatever was edited in one.
    if differing := [change.path for change in workspace.scratch.changes(tree, replayed)]:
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

    def numbered(self, number: int) -> str:
        """The message for a pull request, whose number ends the subject."""
        ending = f" (#{number})"
        return f"{self.subject.removesuffix(ending)}{ending}\n\n{self.body}"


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


def without_ci_markers(message: str) -> str:
    """A marker that skipped CI for one commit would skip it for the base."""
    return _SKIP_CI.sub("", message).strip()


def _cleaned(message: str) -> str:
    return without_ci_markers(_CO_AUTHOR.sub("", message.replace("\r\n", "\n")))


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

"""The message and the author of a squash. Pure, so that a push and the API give the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from merge_gate.adapters.git.authoring import Authored, Person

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
    commits: Sequence[Authored], fallback: str, title: str | None = None, trailer: str | None = None
) -> Squash:
    """`commits` come oldest first. A pull request's `title` is the subject, else a commit's, else `fallback`.

    With a title, GitHub chooses the author, so every author is named as a co-author.
    """
    messages = [_cleaned(commit.message) for commit in commits]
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
    body = "\n\n".join(filter(None, [*paragraphs, "\n".join(trailers)]))
    return Squash(subject or fallback, body, author)


def _cleaned(message: str) -> str:
    """A marker that skipped CI for one commit would skip it for the base."""
    return _SKIP_CI.sub("", _CO_AUTHOR.sub("", message.replace("\r\n", "\n"))).strip()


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

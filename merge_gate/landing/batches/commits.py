"""The commits of a batch: one for each member, which says all that a later run needs in order to build it again."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from merge_gate.adapters.git.authoring import Person, read_authored
from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.assemble.commits import merge_message_of_pull, squash_of_pull
from merge_gate.landing.batches.batch import Member, member_trailer
from merge_gate.model.facts import Base
from merge_gate.model.github import Method
from merge_gate.repository.workspace import Workspace

# GitHub reads no keyword in these.
_NOT_PROSE = re.compile(r"(?s)<!--.*?(-->|\Z)|```.*?(```|\Z)|~~~.*?(~~~|\Z)|`[^`\n]*`")
_CLOSING = re.compile(
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
    r"((?:[\w.-]+/[\w.-]+)?#\d+|GH-\d+|https?://[\w.:-]+/[\w.-]+/[\w.-]+/issues/\d+)\b"
)


class _Wanted(NamedTuple):
    # Its parents other than the batch's previous commit.
    more_parents: list[str]
    message: str
    author: Person | None = None


def write_commits(workspace: Workspace, base: Base, steps: Sequence[Step], method: Method) -> str:
    """Makes one commit for each step, and gives the last."""
    tip = base.sha
    for step in steps:
        wanted = _wanted(workspace, base, step, method)
        tip = workspace.committer.commit(step.tree, [tip, *wanted.more_parents], wanted.message, author=wanted.author)
    return tip


def is_as_written(workspace: Workspace, base: Base, step: Step, method: Method, member: Member) -> bool:
    """Whether the batch's commit is the one that this step gives. That is made too, since git tidies names and text."""
    wanted, found = _wanted(workspace, base, step, method), member.commit
    if member.tree != step.tree or found.parents[1:] != wanted.more_parents:
        return False
    copy = workspace.committer.commit(step.tree, [base.sha], wanted.message, author=wanted.author, may_sign=False)
    (made,) = read_authored(workspace.scratch, [f"{copy}^!"])
    has_an_author = wanted.author and wanted.author.name
    return made.message == found.message and (made.author == found.author or not has_an_author)


def first_members_on(workspace: Workspace, base: Base, members: Sequence[Member], *, is_a_repeat: bool) -> str:
    """A commit that holds these members. It is a copy if the base is another commit by now, or to start CI afresh."""
    committer, tip = workspace.committer, base.sha
    if not members:
        message = f"Test {base.name} alone{', again' if is_a_repeat else ''}"
        return committer.commit(workspace.scratch.tree_of(tip), [tip], message)
    for member in members:
        commit = member.commit
        seconds, zone = commit.date.split()
        must_differ = is_a_repeat and member is members[-1]
        if commit.parents[0] == tip and not must_differ:
            tip = commit.sha
            continue
        parents, date = [tip, *commit.parents[1:]], f"{int(seconds) + must_differ} {zone}"
        tip = committer.commit(member.tree, parents, commit.message, author=commit.author, date=date)
    return tip


def closing_keywords(description: str) -> list[str]:
    return [f"Closes {issue}" for issue in dict.fromkeys(_CLOSING.findall(_NOT_PROSE.sub(" ", description)))]


def _wanted(workspace: Workspace, base: Base, step: Step, method: Method) -> _Wanted:
    head, pull = step.change.head, step.change.require_pull()
    trailers = f"{step.trailer}\n{member_trailer(pull.number, head)}"
    if method == "merge":
        return _Wanted([head], f"{merge_message_of_pull(step)}\n\n{trailers}")
    # GitHub acts on a description's keywords only when it shows that pull request as merged.
    squash = squash_of_pull(workspace, step, head, base, trailers, closing_keywords(pull.body))
    return _Wanted([], squash.message, squash.author)

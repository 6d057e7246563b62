"""Reads what a branch says that it reverts, and sets that work aside."""

import re
from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import Commit
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone.lines import FileDiff, MergedResult, joined, worded_lines
from merge_gate.model.conflict import CausingCommit
from merge_gate.repository.lineage import walk_from

_VERB = (
    r"revert(?:s|ed|ing)?|undo(?:es|ing)?|undid|back(?:s|ed|ing)?[ -]?out|roll(?:s|ed|ing)?[ -]?back"
    r"|(?:takes?|taking|took) back"
)
_LEAD = r"(?:^\W*|[.;,:\]] +|\b(?:and|also|this|commit|change|PR|it|I|we|which|so|to) +)(?:(?:\w+ly|partial) +)?"
_STATEMENT = re.compile(rf"(?i){_LEAD}(?P<verb>{_VERB})(?:\([^)]*\))?!?(?::|(?=\s)|$)")
_PASSIVE = re.compile(r"(?i)(#\d+|\b[0-9a-f]{7,}) is (?:reverted|undone|rolled back|backed out)\b")
_NOT_MEANT = re.compile(
    r"(?i)(\b(not|never|no|dont|without|avoid\w*|if|how|may|might|could|would|can|refuse\w*|allow\w*|able)\b|n['\u2019]t\b)"
    r"[^.;,:]*$"
)
_OBJECT = re.compile(
    r'(?i)(?:"[^"]*"|(?![.;!?](?:\s|$)|\b(?:keep\w*|but|not|because|which|since|after|before|see|refs?|fix(?:es)?(?= #)'
    r"|closes?|resolves?|reversing|in favou?r|so|while|without)\b).)*+"
)
# "Undo button" and "Roll back on failure" speak of the product, not of its history.
_FEATURE = re.compile(
    r"(?i)(support|buttons?|stack|history|feature|command|action|menu|handl\w+|logic|scripts?|plan|docs?|tests?|option"
    r"|mechanism|manager|shortcut|api|endpoint|(and|&) redo|is|now|no longer|works|fails|should)\b"
    r"|.*\b(when|if|on (\w+ )?(error|failure|timeout|cancel))\b"
)
# "The last two commits". Any other word may make it a feature: "unsaved changes", "cell merges".
_HISTORY = re.compile(
    r"(?i)((the|this|that|my|our|all|last|previous|recent|yesterday's|two|three|\d+) +)+"
    r"(commits?|changes?|merges?|PRs?|pull requests?)"
)
_NAME = re.compile(r'"[^"]+"|(?:#|/pull/)\d+|\b(?=[a-f]*\d)[0-9a-f]{7,}\b')
_REMOVAL = re.compile(r"(?im)^(?:[\w()/!-]+: +)?(?:remove|delete|drop) ([^,;\n]*)")
_COMMON_WORDS = {"the", "and", "for", "from", "with", "this", "that", "add", "fix", "change", "update", "use", "old"}


def words_of(text: str) -> set[str]:
    """Those that can tell one change from another, in lower case and in the singular."""
    words = {word.removesuffix("s") for word in re.findall(r"[^\W\d_]{3,}", text.lower()) if word not in _COMMON_WORDS}
    return words - _COMMON_WORDS


def reverted_in(message: str) -> list[str]:
    """The words after each statement of a revert: "#41" from "This undoes #41, which broke sign-in"."""
    objects = []
    for line in message.split("\n"):
        objects += _PASSIVE.findall(line)
        for statement in _STATEMENT.finditer(line):
            before = line[: statement.start("verb")]
            if before.count('"') % 2 or _NOT_MEANT.search(before) or line.rstrip().endswith("?"):
                continue
            what = next(_OBJECT.finditer(line[statement.end() :]))[0].strip()
            is_commit_type = re.fullmatch(r"revert\b.*:", statement[0])
            if is_commit_type or _NAME.match(what) or not _FEATURE.match(what):
                objects.append(what)
    return objects


def described_in(subject: str) -> str | None:
    """What a subject reverts, if it says so in its own words and names no commit: "the token change"."""
    subject = re.sub(r"^(\[[^]]*\] *|(?!(?i:revert))[\w()/!-]+: +)| *\(#\d+\)$", "", subject)
    objects = reverted_in(subject)
    if not objects or not re.match(rf"(?i)\W*((\w+ly|partial) +)?({_VERB})\b", subject):
        return None
    # "Revert to 1a2b3c4" names what stays, not what goes.
    if _NAME.search(objects[0]) and not objects[0].startswith("to "):
        return None
    return objects[0]


def is_surely_of_history(subject: str, described: str) -> bool:
    """Only the change itself tells "Roll back failed migrations", a feature, from "Roll back caching"."""
    if described.lower().startswith("nothing"):
        return False
    statement = _STATEMENT.search(subject)
    if statement and statement["verb"].lower().startswith("revert"):
        return True
    return bool(_HISTORY.fullmatch(described))


def names(what: str, cause: CausingCommit) -> bool:
    """Whether these words name the commit by its id, its subject in quotes or its pull request."""
    if what.startswith("to "):
        return False
    if what.startswith('"Revert "'):
        return what.startswith(f'"{cause.subject}"')
    if f'"{cause.subject}"' in what or f'"{cause.title}"' in what:
        return True
    if any(cause.sha.startswith(word) for word in re.findall(r"\b[0-9a-f]{7,}\b", what)):
        return True
    return str(cause.pull_request_number) in re.findall(r"(?:#|/pull/|\bPR )(\d+)", what)


def without_declared(
    scratch: Scratch,
    undone: Sequence[FileDiff],
    own: Mapping[str, Commit],
    commits: Mapping[str, Commit],
    causes: Mapping[str, CausingCommit],
    title: str,
    said: str,
) -> list[FileDiff]:
    """`own` are the branch's commits, which `said` this, and `commits` the base's, which `causes` describe."""
    named = _named_commits(said, commits, causes)
    excused = [each for each in undone if each.sha in named]
    if described := described_in(title):
        excused += _matching(described, undone, causes)
    descriptions = {sha: described_in(commit.subject) for sha, commit in own.items() if len(commit.parents) == 1}
    reverts = [(own[sha], described) for sha, described in descriptions.items() if described is not None]
    diffs = diff_all(scratch, [(commit.parents[0], commit.sha) for commit, _ in reverts])
    for (commit, described), changes in zip(reverts, diffs, strict=True):
        paths = {change.path for change in changes}
        touched = [each for each in undone if each.path in paths]
        if matching := _matching(described, touched, causes):
            excused += matching
        elif is_surely_of_history(commit.subject, described) and not any(each.sha in named for each in touched):
            excused += touched
    return [each for each in undone if each not in excused]


def edits_removed_code(landed: FileDiff, result: MergedResult, said: str) -> bool:
    """Whether the commit edited code that the branch deletes outright, and says that it removes."""
    edited = worded_lines(*(hunk.added for hunk in landed.hunks if hunk.removed))
    deleted, written = joined(result.files[landed.path].hunks_removing(edited & result.gone(landed)))
    named = words_of(" ".join(_REMOVAL.findall(said)))
    return not written and bool(named & words_of(deleted.decode(errors="replace")))


def _named_commits(said: str, commits: Mapping[str, Commit], causes: Mapping[str, CausingCommit]) -> set[str]:
    """A merge stands for the commits that it brought."""
    named = {sha for what in reverted_in(said) for sha, cause in causes.items() if names(what, cause)}
    for sha in list(named):
        if len(commits[sha].parents) > 1:
            after, _ = walk_from(commits, sha)
            before, _ = walk_from(commits, commits[sha].parents[0])
            named |= after.keys() - before.keys()
    return named


def _matching(described: str, undone: Sequence[FileDiff], causes: Mapping[str, CausingCommit]) -> list[FileDiff]:
    """The commits, with their whole pull requests, whose subject, path or lines have a word of the description."""
    wanted = words_of(described)
    shas = set()
    for each in undone:
        lines = b"".join(hunk.removed + hunk.added for hunk in each.hunks).decode(errors="replace")
        if wanted & words_of(f"{causes[each.sha].subject} {each.path} {lines}"):
            shas.add(each.sha)
    pulls = {causes[sha].pull_request_number for sha in shas} - {None}
    return [each for each in undone if each.sha in shas or causes[each.sha].pull_request_number in pulls]

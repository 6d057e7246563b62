"""A merge with the rules' work done, and all else marked for whoever decides it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from posixpath import commonpath, dirname, join, splitext
from typing import NamedTuple

from merge_gate.adapters.git.log import read_diffs
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree, list_files, write_files
from merge_gate.conflicts.hunks import Pieces, hunks_of, merge_texts
from merge_gate.conflicts.reporting import read_within_limits
from merge_gate.conflicts.trial import Trial
from merge_gate.model.config import ResolveConfig, path_matcher
from merge_gate.model.facts import Clash, Entry, RawConflict, Stages
from merge_gate.model.text import is_binary, one_line
from merge_gate.resolving.rules.counts import Count, changed_alike
from merge_gate.resolving.rules.driver import RULE_NAMES, ConflictedFile, Left, Settled, settle
from merge_gate.resolving.rules.kept_lines import added_words

_SETTINGS = (".toml", ".cfg", ".ini", ".yaml")
_MOST_NEARBY = 30


@dataclass(frozen=True)
class ToDecide:
    """A conflict that is left. The three paths of a rename/rename are one decision."""

    conflict: RawConflict
    versions: Stages
    # The merged text, with the rules' work done. Empty where there are no lines to merge.
    pieces: Pieces
    # Where the draft has a side's file whose own name is taken.
    set_aside: tuple[str, ...]
    # A sentence, where the rules could not read the file.
    reason: str | None = None

    @property
    def paths(self) -> list[str]:
        return [*self.conflict.all_paths, *self.set_aside]

    @property
    def needs_choice(self) -> bool:
        """Whether it has no markers, or more to decide than they show, so that the agent may answer with a word."""
        return not hunks_of(self.pieces) or self.conflict.kind == "rename/rename"

    def covers(self, path: str) -> bool:
        """Whether the path is one of its own, or lies in a folder of the disputed name."""
        return path in self.paths or path.startswith(f"{self.conflict.path}/")


@dataclass(frozen=True)
class Draft:
    tree: str
    # For each settled path, the rules that settled it.
    settled: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The conflicts that are to be regenerated. Until then, the tree has the base's version of each.
    generated: Sequence[RawConflict] = ()
    decisions: Sequence[ToDecide] = ()
    # The generated files that wait for a source which is left.
    waiting: Sequence[RawConflict] = ()
    # For each generated file that is left like any other, why.
    not_regenerated: Mapping[str, str] = field(default_factory=dict)
    # The clashes that the tree still has.
    clashes: Sequence[Clash] = ()

    @property
    def is_finished(self) -> bool:
        return not (self.decisions or self.clashes)

    @property
    def paths_to_edit(self) -> list[str]:
        paths = [path for decision in self.decisions for path in decision.paths]
        return paths + [clash.on_branch.path for clash in self.clashes]

    @property
    def why_left(self) -> dict[str, str]:
        """For each path that neither a rule nor a generator could work on, a sentence."""
        unread = {decision.conflict.path: decision.reason for decision in self.decisions if decision.reason}
        return {**unread, **self.not_regenerated}


def make_draft(
    scratch: Scratch,
    trial: Trial,
    conflicts: Sequence[RawConflict],
    config: ResolveConfig,
    base_name: str,
    to_regenerate: Collection[str] = (),
    *,
    is_edited: bool = True,
) -> Draft:
    generated = [conflict for conflict in conflicts if conflict.path in to_regenerate]
    others = [conflict for conflict in conflicts if conflict.path not in to_regenerate and _is_a_decision(conflict)]
    sides = [(trial.ancestor, trial.branch.commit), (trial.ancestor, trial.base.commit)]
    files = [FileToSettle(conflict, trial.versions_of(conflict), sides) for conflict in others]
    edits, set_aside = _renamed_set_aside(trial)
    edits |= {conflict.path: conflict.stages.remote for conflict in generated}
    written = {}
    settled = {}
    decisions = []
    for (conflict, stages, _), result in zip(files, run_rules(scratch, files, config), strict=True):
        text = result()
        if isinstance(text, Settled):
            written[conflict.path] = (merged_mode(stages), text.content)
            settled[conflict.path] = text.rules
            continue
        if text.pieces and is_edited:
            marked = (merged_mode(stages), _with_markers(text.pieces, base_name))
            written[conflict.path] = marked
            if conflict.kind == "rename/rename" and conflict.base_path:
                written[conflict.base_path] = marked
        decisions.append(ToDecide(conflict, stages, text.pieces, tuple(set_aside.get(conflict.path, ())), text.reason))
    edits |= write_files(scratch, written)
    tree = edit_tree(scratch, trial.merge.tree, edits) if edits else trial.merge.tree
    return Draft(tree, settled, generated, decisions)


class FileToSettle(NamedTuple):
    conflict: RawConflict
    versions: Stages
    # Each side of the merge, as its ancestor and its commit.
    sides: Sequence[tuple[str, str]]


def run_rules(
    scratch: Scratch, files: Sequence[FileToSettle], config: ResolveConfig
) -> list[Callable[[], Settled | Left]]:
    """For each file, a call that runs the rules on it. So all are read at once, and a caller may still skip some.

    A file that has no lines to merge is left with no pieces.
    """
    versions = {place: file.versions for place, file in enumerate(files) if _has_lines_to_merge(file)}
    contents = read_within_limits(scratch, versions)
    with_lines = [place for place in contents if not any(map(is_binary, contents[place]))]
    merges = dict(zip(with_lines, merge_texts(scratch, [versions[place] for place in with_lines]), strict=True))
    words_added = cache(lambda *sides: added_words(read_diffs(scratch, sides)))
    conflicted = {file.versions for file in files}
    counts_elsewhere = cache(lambda *sides: _counts_changed_alike(scratch, sides, conflicted))

    def run(place: int) -> Settled | Left:
        if place not in contents:
            return Left([])
        conflict, _, sides = files[place]
        ancestor, branch, remote = contents[place]
        pieces = merges.get(place, [])
        words = partial(words_added, *sides)
        counts = partial(counts_elsewhere, *sides)
        nearby = partial(_files_nearby, scratch, sides[1][1], conflict.path)
        file = ConflictedFile(
            conflict.path, branch, ancestor, remote, pieces, conflict.merges_by_union, words, counts, nearby
        )
        return settle(file, _rules_for(conflict, config)) or Left(pieces)

    return [partial(run, place) for place in range(len(files))]


def _files_nearby(scratch: Scratch, base: str, path: str) -> dict[str, str]:
    """The settings in the folders above the path, and the nearest files with its suffix."""
    files = {name: entry for name, entry in list_files(scratch, base).items() if entry.is_file}
    settings = [name for name in files if name.endswith(_SETTINGS) and path.startswith(join(dirname(name), ""))]
    alike = [name for name in files if splitext(name)[1] == splitext(path)[1]]
    alike.sort(key=lambda name: -len(commonpath([name, path])))
    contents = read_within_limits(scratch, {name: [files[name]] for name in settings + alike[:_MOST_NEARBY]})
    return {name: content.decode(errors="replace") for name, [content] in contents.items()}


def _counts_changed_alike(
    scratch: Scratch, sides: Sequence[tuple[str, str]], conflicted: Collection[Stages]
) -> set[Count]:
    """In the other files that both sides changed."""
    by_branch, by_base = ({change.path: change for change in scratch.changes(*side)} for side in sides)
    versions = {}
    for path in by_branch.keys() & by_base.keys():
        stages = Stages(by_branch[path].old, by_branch[path].new, by_base[path].new)
        if all(stages) and stages not in conflicted:
            versions[path] = stages
    counts = set()
    for contents in read_within_limits(scratch, versions).values():
        ancestor, branch, remote = (content.decode(errors="replace") for content in contents)
        counts |= changed_alike(branch, ancestor, remote)
    return counts


def _with_markers(pieces: Pieces, base_name: str) -> bytes:
    parts = []
    for piece in pieces:
        if isinstance(piece, bytes):
            parts.append(piece)
            continue
        end = b"\r\n" if any(side.endswith(b"\r\n") for side in piece) else b"\n"
        parts += [b"<<<<<<< branch", end, piece.branch, b"||||||| ancestor", end, piece.ancestor]
        parts += [b"=======", end, piece.remote, b">>>>>>> ", one_line(base_name).encode(), end]
    return b"".join(parts)


def _is_a_decision(conflict: RawConflict) -> bool:
    """Of the three conflicts of a rename/rename, that of the branch's name stands for all."""
    return conflict.kind != "rename/rename" or conflict.path == conflict.branch_path


def _has_lines_to_merge(file: FileToSettle) -> bool:
    conflict, versions, _ = file
    if conflict.kind not in ("content", "add/add", "rename/rename"):
        return False
    return bool(versions.branch and versions.remote) and all(entry.is_file for entry in versions if entry)


def _rules_for(conflict: RawConflict, config: ResolveConfig) -> list[str]:
    if conflict.kind not in ("content", "add/add") or conflict.stages.disputes_the_mode:
        return []
    if any(map(path_matcher(config.never), conflict.all_paths)):
        return []
    enabled = list(RULE_NAMES if config.rules is None else config.rules)
    if conflict.regenerate:  # a lock whose lines merge can still be wrong, unless the base declares otherwise
        return [name for name in enabled if name == "union"]
    return enabled


def merged_mode(versions: Stages) -> str:
    ancestor, branch, remote = versions
    assert branch and remote
    if ancestor and ancestor.mode == branch.mode:
        return remote.mode
    return branch.mode


def _renamed_set_aside(trial: Trial) -> tuple[dict[str, Entry | None], dict[str, list[str]]]:
    """Git names such a file after a commit id. Gives the edits that name it after its side, and the new names."""
    edits: dict[str, Entry | None] = {}
    names: dict[str, list[str]] = {}
    for marked, stages in trial.merge.unmerged.items():
        for commit, side, entry in (
            (trial.branch.commit, "branch", stages.branch),
            (trial.base.commit, "base", stages.remote),
        ):
            path, found, _ = marked.rpartition(f"~{commit}")
            if found:
                edits |= {marked: None, f"{path}~{side}": entry}
                names.setdefault(path, []).append(f"{path}~{side}")
    return edits, names

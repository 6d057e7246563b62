"""The folder that an agent edits, and the answer that is read back from it."""

import os
import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from merge_gate.adapters.git.plain_checkout import (
    FILE,
    LINK,
    Found,
    list_new_files,
    put_file,
    read_files,
    write_plain_checkout,
)
from merge_gate.adapters.git.trees import edit_tree, list_files, readable_diff, write_files
from merge_gate.checks.folders.caches import is_named_as_a_cache
from merge_gate.checks.folders.copies import put_copies
from merge_gate.checks.folders.isolation import Isolation, editable_installs, users_worktrees
from merge_gate.checks.folders.listing import parents_of, with_parents
from merge_gate.conflicts.generated import is_lock_file
from merge_gate.directives.agent_task import BASE_DIFF, BRANCH_DIFF, CHOICES_FILE, DROPPED_FILE, OWN_FOLDER
from merge_gate.model.errors import invalid_input
from merge_gate.model.facts import Entry
from merge_gate.model.text import is_binary, one_line, some_of
from merge_gate.resolving.accept.edits import AgentAnswer
from merge_gate.resolving.agent_configuration import configuration_matcher, name_for_editing
from merge_gate.resolving.answer_files import (
    HOW_TO_GIVE_A_REASON,
    edits_for_choice,
    read_choice,
    read_own_file,
    read_reasons,
)
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import Merge

# What an editor, a patch or an install leaves beside the usual caches, also where the project forgets to ignore it.
_LEFTOVERS = (
    *("*.orig", "*.rej", "*.bak", "*.swp", "*~", "*.tmp", "nohup.out"),
    *(".*_cache/", ".pnp.*", "**/.yarn/install-state.gz"),
)
_GEMINI_IGNORE = ".geminiignore"
# Whatever its name, a folder with one of these is a venv or a build's cache.
_MARKS_OF_A_TOOLS_FOLDER = ("pyvenv.cfg", "CACHEDIR.TAG", ".rustc_info.json")


class AgentFolder:
    def __init__(self, merge: Merge, draft: Draft) -> None:
        self._merge = merge
        self._draft = draft
        self._scratch = merge.workspace.scratch
        self._in_draft = list_files(self._scratch, draft.tree)
        self._on_base = list_files(self._scratch, merge.validator.rules.sha)
        self._copies = merge.recipes.copies
        self._warn = merge.workspace.context.warn
        self._is_configuration = configuration_matcher(self._scratch, self._on_base)
        # For each file of configuration that the agent must edit, the name under which it does.
        self.other_names = {
            path: name_for_editing(path) for path in draft.paths_to_edit if self._is_configuration(path)
        }
        # The folder's files as the agent gets them: the draft's, but with the base's agent configuration.
        self._given = {path: entry for path, entry in self._in_draft.items() if not self._is_configuration(path)}
        self._given |= {path: entry for path, entry in self._on_base.items() if self._is_configuration(path)}
        self._given |= {name: self._in_draft[path] for path, name in self.other_names.items() if path in self._in_draft}
        self._let_gemini_read_our_files()

    def _let_gemini_read_our_files(self) -> None:
        """Gemini reads no file that git ignores, even a tracked one, unless the end of `.geminiignore` says so."""
        given = self._given.get(_GEMINI_IGNORE)
        if given and not given.is_file:
            return
        patterns = self._scratch.read_file(given) if given else b""
        patterns += f"\n!/{OWN_FOLDER}/\n!/{OWN_FOLDER}/*\n!/{name_for_editing('*')}\n".encode()
        self._given |= write_files(self._scratch, {_GEMINI_IGNORE: (FILE, patterns)})

    def write(self, root: Path, more_files: Mapping[str, str]) -> None:
        """Our own files are tracked there, so that no pattern of the project's has git ignore them."""
        if OWN_FOLDER in self._scratch.objects.list_folder(self._draft.tree):
            raise invalid_input(
                f"{OWN_FOLDER} is tracked, but merge-gate needs that name.", "Remove it from the branch."
            )
        own = {f"{OWN_FOLDER}/.gitignore": "!*\n", DROPPED_FILE: HOW_TO_GIVE_A_REASON, **self._diffs(), **more_files}
        if choices := [f"? {one_line(each.conflict.path)}\n" for each in self._draft.decisions if each.needs_choice]:
            own[CHOICES_FILE] = "".join(choices)
        files = write_files(self._scratch, {path: (FILE, text.encode()) for path, text in own.items()})
        write_plain_checkout(self._scratch, self._tree_with(files), root)
        put_copies(root, self._copies)

    def python_path(self, root: Path, test_commands: Sequence[str]) -> str | None:
        """Where a test would import the user's checkout, a PYTHONPATH with which it imports this folder instead."""
        workspace = self._merge.workspace
        inherited = workspace.context.environment(self._merge.recipes.passed_variables)
        given = inherited.get("PYTHONPATH", "")
        sources = [target for _, target in editable_installs("\n".join(test_commands), inherited)]
        sources += map(Path, filter(os.path.isabs, given.split(os.pathsep)))
        worktrees = users_worktrees(workspace.checkout)
        if not any(source.resolve().is_relative_to(worktree) for source in sources for worktree in worktrees):
            return None
        root = root.resolve()
        (root / OWN_FOLDER).mkdir(exist_ok=True)
        # A prepared folder may lie inside a worktree, and its own paths must then stay as they are.
        isolation = Isolation(workspace.checkout, [root, *worktrees], root, root / OWN_FOLDER)
        # No other variable is moved, or a branch could choose the agent's program or its settings.
        return isolation.environment({"PYTHONPATH": given})["PYTHONPATH"]

    def _tree_with(self, files: Mapping[str, Entry]) -> str:
        edits: dict[str, Entry | None] = dict.fromkeys(self._in_draft.keys() - self._given.keys())
        edits |= {path: entry for path, entry in self._given.items() if entry != self._in_draft.get(path)}
        edits |= files
        return edit_tree(self._scratch, self._draft.tree, edits) if edits else self._draft.tree

    def _diffs(self) -> dict[str, str]:
        merge = self._merge
        branch, base = merge.sides_before_updates
        hidden = list(filter(self._is_configuration, branch.touched))
        start = merge.ancestor_before_updates
        diffs = {
            BRANCH_DIFF: readable_diff(self._scratch, start, branch.commit, hidden),
            BASE_DIFF: readable_diff(self._scratch, start, base.commit, ()),
        }
        return merge.workspace.context.redact(diffs)

    def read(self, root: Path) -> AgentAnswer:
        edits = self._edits_in(root)
        for path, name in self.other_names.items():
            if name in edits:
                edits[path] = edits.pop(name)
        own = [path for path in edits if self._is_configuration(path) and path not in self.other_names]
        # An earlier release left `.geminiignore` as the base has it, which is no edit.
        if edited := [path for path in own if edits[path] != self._on_base.get(path)]:
            self._warn(f"An agent's own files are not read back: {some_of(edited, 10)}.")
        edits = {path: entry for path, entry in edits.items() if path not in own}
        chosen = {}
        choices = read_own_file(root, CHOICES_FILE)
        for decision in self._draft.decisions:
            if choice := read_choice(choices, decision):
                edits |= edits_for_choice(choice, decision)
                chosen[decision.conflict.path] = choice
        tree = edit_tree(self._scratch, self._draft.tree, edits) if edits else self._draft.tree
        # A file that a side has deleted is in no folder, and may need a reason too.
        touched = (path for _, side in self._merge.sides for path in side.touched)
        paths = {path: path for path in (*self._in_draft, *edits, *touched)}
        paths |= {name: path for path, name in self.other_names.items()}
        return AgentAnswer(tree, read_reasons(read_own_file(root, DROPPED_FILE), paths), chosen)

    def _edits_in(self, root: Path) -> dict[str, Entry | None]:
        scratch = self._scratch
        tracked = {path for path, entry in self._given.items() if entry.type_name != "submodule"}
        new = list_new_files(scratch, self._tree_with({}), root, [f"/{OWN_FOLDER}/", *_LEFTOVERS])
        new = [path for path in new if not _is_in_a_cache(path)]
        if repositories := [path for path in new if path.endswith("/")]:
            self._warn(f"A nested repository is not read back: {some_of(repositories)}.")
        new = self._without_what_a_test_run_leaves(root, new)
        # A conflict's own name counts even if it is ignored.
        named = [path for decision in self._draft.decisions for path in decision.paths]
        gone = set(tracked)
        changed = {}
        for found in read_files(root, tracked | ({*new, *named} - self._given.keys())):
            gone.discard(found.path)
            given = self._given.get(found.path)
            mode = self._mode(found, given)
            content = found.content
            if given and given.is_file and scratch.blob_id(content) != given.sha:
                content = _saved_like(scratch.read_file(given), content)
            if Entry(mode, scratch.blob_id(content)) != given:
                changed[found.path] = (mode, content)
        return {**dict.fromkeys(gone), **write_files(scratch, changed)}

    def _without_what_a_test_run_leaves(self, root: Path, new: list[str]) -> list[str]:
        marked = {posixpath.dirname(path) for path in new if posixpath.basename(path) in _MARKS_OF_A_TOOLS_FOLDER}
        marked -= with_parents(self._given)
        gone = {posixpath.basename(path) for path in self._given if is_lock_file(path) and not (root / path).exists()}
        left = [path for path in new if not (path in self._copies or marked.intersection(parents_of(path)))]
        # Some tools write a lock where the project has none. But an agent may move one.
        if locks := [path for path in left if is_lock_file(path) and posixpath.basename(path) not in gone]:
            self._warn(f"A new lock file is not read back: {some_of(locks)}.")
        return [path for path in left if path not in locks]

    def _mode(self, found: Found, given: Entry | None) -> str:
        """An editor or an archive may drop the executable bit, so it counts only where the conflict is about it."""
        if found.mode == LINK or not (given and given.is_file):
            return found.mode
        for decision in self._draft.decisions:
            if decision.conflict.path == found.path and decision.versions.disputes_the_mode:
                return found.mode
        return given.mode

    def restore(self, root: Path, paths: Iterable[str]) -> None:
        """An agent's next run has no memory of what it replaced, and may have no tool that deletes a file."""
        for path in paths:
            name = self.other_names.get(path, path)
            entry = self._given.get(name)
            content = self._scratch.read_blobs([entry.sha])[entry.sha] if entry else None
            put_file(root, name, content, entry.mode if entry else FILE)

    def restore_configuration(self, root: Path, answer: AgentAnswer) -> None:
        """A conflicted file that was saved under its own name goes back to the other, so that no run loads it."""
        if not self.other_names:
            return
        for path in self._edits_in(root).keys() & self.other_names.keys():
            content = self._scratch.read_optional([f"{answer.tree}:{path}"]).get(f"{answer.tree}:{path}")
            put_file(root, self.other_names[path], content, FILE)
            entry = self._given.get(path)
            put_file(root, path, self._scratch.read_file(entry) if entry else None, FILE)


def _is_in_a_cache(path: str) -> bool:
    """A package may be named `venv`, so a real one is known by its mark."""
    return any(is_named_as_a_cache(name) for name in path.split("/") if name != "venv")


def _saved_like(given: bytes, content: bytes) -> bytes:
    """An editor may save a file with its own line ends, with a BOM, or with no line break at the end."""
    if is_binary(given) or is_binary(content) or not (b"\n" in given and content):
        return content
    if BOM_UTF8 not in given:
        content = content.removeprefix(BOM_UTF8)
    # After a hunk at the very end, the marker hides how the sides ended.
    if given.endswith(b"\n") and not (content.endswith(b"\n") or given.splitlines()[-1].startswith(b">>>>>>> ")):
        content += b"\n"
    if given.count(b"\r\n") == given.count(b"\n"):
        return re.sub(rb"\r?\n", b"\r\n", content)
    if b"\r\n" not in given:
        return content.replace(b"\r\n", b"\n")
    return content

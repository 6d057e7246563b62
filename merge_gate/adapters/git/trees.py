"""Builds trees in the scratch repository, through an index of their own."""

from collections.abc import Iterable, Mapping

from merge_gate.adapters.git.process import Finished, Git, terminated
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.core.facts import Entry


def _with_index(scratch: Scratch, tree: str) -> Git:
    git = scratch.git.with_environment(GIT_INDEX_FILE=str(scratch.new_path("index")))
    git.run("read-tree", tree)
    return git


def apply_patches(scratch: Scratch, commit: str, patches: Iterable[bytes], *options: str) -> str | Finished:
    """The patched tree, or git's refusal. One at a time: in one run, git drops the deletion of a file it has edited."""
    git = _with_index(scratch, commit)
    for patch in patches:
        if (applied := git.run("apply", "--cached", "--whitespace=nowarn", *options, stdin=patch, ok=None)).status:
            return applied
    return git.run("write-tree", "--missing-ok").text


def edit_tree(scratch: Scratch, tree: str, files: Mapping[str, Entry | None]) -> str:
    """None removes a path. A file replaces a directory of its name, and the other way round."""
    git = _with_index(scratch, tree)
    gone = Entry("0", "0" * len(tree))
    records = sorted(f"{' '.join(entry or gone)}\t{path}" for path, entry in files.items())  # removals first
    git.run("update-index", "-z", "--index-info", stdin=terminated(records, "\0"))
    return git.run("write-tree", "--missing-ok").text


def list_files(scratch: Scratch, tree: str) -> dict[str, Entry]:
    records = (record.split("\t", 1) for record in scratch.git.run("ls-tree", "-r", "-z", tree).fields)
    return {path: Entry(*details.split()[::2]) for details, path in records}


def patch_between(scratch: Scratch, old: str, new: str) -> bytes:
    return scratch.git.run("diff-tree", "-r", "-p", "--binary", "--full-index", *FIND_RENAMES, old, new).stdout

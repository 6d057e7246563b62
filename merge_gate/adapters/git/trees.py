"""Builds trees in the scratch repository, through an index of their own."""

from collections.abc import Iterable, Mapping, Sequence

from merge_gate.adapters.git.objects import FOLDER_MODE, parse_tree
from merge_gate.adapters.git.process import Finished, Git, terminated
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.model.facts import Entry


def _with_index(scratch: Scratch, tree: str) -> Git:
    git = scratch.git.with_environment(GIT_INDEX_FILE=str(scratch.new_path("index")))
    git.run("read-tree", tree)
    return git


def apply_patches(scratch: Scratch, commit: str, patches: Iterable[bytes], *options: str) -> str | Finished:
    """The patched tree, or git's refusal. One at a time: in one run, git drops the deletion of a file it has edited."""
    git = _with_index(scratch, commit)
    for patch in patches:
        applied = git.run("apply", "--cached", "--whitespace=nowarn", *options, stdin=patch, ok=None)
        if applied.status:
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
    """Sorted by path. Each level of folders is read at once."""
    files = {}
    folders = {"": f"{tree}^{{tree}}"}
    while folders:
        stored = scratch.objects.read(folders.values())
        deeper = {}
        for folder, sha in folders.items():
            for name, entry in parse_tree(stored[sha]).items():
                if entry.mode == FOLDER_MODE:
                    deeper[f"{folder}{name}/"] = entry.sha
                else:
                    files[folder + name] = entry
        folders = deeper
    return {path: files[path] for path in sorted(files)}


def patch_between(scratch: Scratch, old: str, new: str) -> bytes:
    return scratch.git.run("diff-tree", "-r", "-p", "--binary", "--full-index", *FIND_RENAMES, old, new).stdout


def readable_diff(scratch: Scratch, old: str, new: str, hidden: Iterable[str] = ()) -> str:
    """For a reader, and not to be applied. It leaves out the paths in `hidden`."""
    excluded = [f":(exclude,literal){path}" for path in hidden]
    options = ("-c", "core.bigFileThreshold=1m", "-c", "core.quotePath=false")
    diff = scratch.git.run(*options, "diff-tree", "-r", "-p", *FIND_RENAMES, old, new, "--", *excluded)
    return diff.stdout.decode(errors="replace")


def files_with_words(
    scratch: Scratch, trees: Sequence[str], words: Iterable[str], patterns: Sequence[str]
) -> dict[str, set[str]]:
    """By tree, the paths that match one of `patterns` and hold one of `words` as a whole word."""
    options = ("--files-with-matches", "-z", "--word-regexp", "--fixed-strings", "-f", "-")
    listed = scratch.ask("grep", *options, *trees, "--", *patterns, stdin=terminated(words), ok=(0, 1))
    found: dict[str, set[str]] = {tree: set() for tree in trees}
    for record in listed.fields:
        tree, _, path = record.partition(":")
        found[tree].add(path)
    return found


def write_files(scratch: Scratch, files: Mapping[str, tuple[str, bytes]]) -> dict[str, Entry]:
    """Stores each path's content, and gives it the mode that comes with it."""
    return {path: Entry(mode, scratch.write_object("blob", content)) for path, (mode, content) in files.items()}

"""The scratch repository, which a scan's threads share."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from merge_gate.adapters.git.scratch import Scratch, spread_name
from merge_gate.adapters.git.trees import list_files
from merge_gate.model.context import Context
from merge_gate.model.errors import GateError
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.workspace import open_workspace
from tests.support.repos import Executable, Link, Submodule


def test_threads_can_write_the_same_files_at_once(tmp_path):
    """As when two pull requests have the same conflict."""
    scratch = Scratch(tmp_path / "scratch", "sha1", None, [])
    texts = [b"%d" % (number // 8) for number in range(400)]
    with ThreadPoolExecutor(8) as pool:
        names = list(pool.map(lambda text: scratch.flat_commits({"f": text})[0] + ":f", texts))
    blobs = scratch.read_blobs(names)
    assert [blobs[name] for name in names] == texts


@pytest.fixture
def scratch(tmp_path):
    with closing(Scratch(tmp_path / "scratch", "sha1", None, [])) as made:
        yield made


@pytest.fixture
def workspace_of():
    return lambda repo: open_workspace(RepositoryInput(directory=str(repo)), Context())


def readers():
    return [child for child in psutil.Process().children() if child.name() == "git"]


def test_one_process_serves_every_thread_and_sees_what_is_written_later(scratch):
    before = readers()

    def write_and_read(number):
        sha = scratch.write_object("blob", b"%d" % number * number)
        return scratch.read_blobs([sha])[sha]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write_and_read, range(200))) == [b"%d" % number * number for number in range(200)]
    assert len(set(readers()) - set(before)) == 1


def test_a_request_larger_than_a_pipe_is_answered(scratch):
    texts = {f"f{number}": b"%d\n" % number * 20 for number in range(3000)}
    (commit,) = scratch.flat_commits(texts)
    assert list(scratch.read_optional(f"{commit}:{name}" for name in texts).values()) == list(texts.values())


def test_a_reader_that_was_killed_is_replaced(scratch):
    before = readers()
    commit = scratch.oldest_commit()
    for question in (scratch.has_commit, scratch.tree_of):
        answer = question(commit)
        (reader,) = set(readers()) - set(before)
        reader.kill()
        assert question(commit) == answer


def test_the_reader_ends_with_the_workspace_even_after_an_error(project, workspace_of):
    start = project.start({"odd\n name": "x"})
    before = readers()
    with pytest.raises(GateError, match="lacks the object"), workspace_of(project.author) as workspace:
        assert workspace.scratch.read_optional([f"{start}:odd\n name"]) == {f"{start}:odd\n name": b"x"}
        workspace.scratch.read_blobs(["1" * 40])
    assert set(readers()) <= set(before)


def test_a_partial_clone_fetches_a_file_that_is_read_but_not_a_commit_that_is_asked_about(project, workspace_of):
    start = project.start({"f": "x"})
    clone = project.clone(None, "--filter=blob:none", "--no-checkout")
    later = project.land({"g": "y"})
    with workspace_of(clone) as workspace:
        assert workspace.scratch.read_optional([f"{start}:f"]) == {f"{start}:f": b"x"}
        assert not workspace.scratch.has_commit(later)
        workspace.remote.fetch(["refs/heads/main"])
        assert workspace.scratch.has_commit(later)


def test_history_is_asked_once_until_a_fetch_deepens_it(project, workspace_of, caplog):
    start, branch, base = project.conflict()
    caplog.set_level(logging.DEBUG, "merge_gate")
    with workspace_of(project.clone(None, "--depth=1", "--no-single-branch")) as workspace:
        for _ in range(2):
            assert workspace.scratch.merge_bases(branch, base) == []
        assert caplog.text.count("git merge-base") == 1
        workspace.remote.unshallow()
        assert workspace.scratch.merge_bases(branch, base) == [start]
        assert workspace.scratch.first_parent(branch) == start


def test_files_are_listed_as_git_lists_them(project, workspace_of):
    files = {
        "a/b/c": "x",
        "a.b": Executable("y"),
        "a0": Link("a"),
        "m": Submodule("1" * 40),
        "a/é\n": "x",
        "z/b/c": "x",
    }
    start = project.start(files)
    with workspace_of(project.author) as workspace:
        listed = [f"{entry.mode} {entry.sha} {path}" for path, entry in list_files(workspace.scratch, start).items()]
    rows = [row.split(None, 3) for row in project.author.git("ls-tree", "-r", "-z", start).split("\0")[:-1]]
    assert listed == [f"{mode} {sha} {path}" for mode, _, sha, path in rows]


def test_git_accepts_the_trees_that_we_write(scratch):
    files = {spread_name(number): b"%d" % number for number in range(0, 1500, 7)}
    _, child = scratch.flat_commits({}, files)
    scratch.git.run("fsck", "--strict", "--no-dangling")
    assert set(scratch.git.run("ls-tree", "-r", "--name-only", child).lines) == files.keys()

"""Unreadable objects, wrong clocks and criss-cross merges never lead to a wrong verdict."""

import pytest

from merge_gate.adapters.git.log import read_commits
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.model.errors import GateError
from merge_gate.repository.lineage import lineages
from tests.support.repos import lines

LOCAL = ("--no-fetch", "--base", "main")
COMMANDS = [
    ("pre-push", "--head", "feature"),
    ("validate", "--head", "feature", "--checks", "markers"),
    ("scan", "--refs", "feature"),
    ("rebaseline", "--head", "feature", "--branch", "fixed"),
]


def object_file(repo, name):
    sha = repo.sha(name)
    return repo.path / ".git/objects" / sha[:2] / sha[2:]


@pytest.mark.parametrize("damage", [None, b"not zlib"], ids=["missing", "corrupt"])
def test_an_object_that_cannot_be_read_is_an_error(cli, project, damage):
    files = {"src/f": lines(), "src/.gitattributes": "g -merge\n", ".merge-gate.toml": "# none\n"}
    project.diverge(files, {"src/f": lines(l2="branch")}, {"src/f": lines(l18="base")})
    project.land({"later": "x\n"})
    repo = project.author
    names = ["main:src/.gitattributes", "main:.merge-gate.toml", "main~2:src/f", "main:src", "main~2:", "main~1"]
    codes = {}
    for name in names:
        file = object_file(repo, name)
        content = file.read_bytes()
        file.unlink()
        if damage:
            file.write_bytes(damage)
        for command in COMMANDS:
            report = cli(*command, "-C", repo, *LOCAL)
            codes[name, command[0]] = report.code
            assert "UNRELATED_HISTORIES" not in report.stdout
        file.write_bytes(content)
    del codes["main:.merge-gate.toml", "rebaseline"]  # it has no resolution to judge by the config
    assert {case: code for case, code in codes.items() if code != 2} == {}


def test_a_file_is_absent_only_if_its_folder_does_not_list_it(tmp_path):
    scratch = Scratch(tmp_path / "scratch", "sha1", None, [])
    entries = f"100644 blob {1:040x}\tlost\n040000 tree {2:040x}\tfolder\n160000 commit {3:040x}\tmodule\n"
    tree = scratch.git.run("mktree", "--missing", stdin=entries.encode()).text
    assert scratch.read_optional(f"{tree}:{path}" for path in ("other", "other/f", "module", "module/f")) == {}
    for path in ("lost", "folder/deep/f"):
        with pytest.raises(GateError, match="cannot be read"):
            scratch.read_optional([f"{tree}:{path}"])


def dated(scratch, time, *parents):
    tree = scratch.git.run("mktree").text
    header = "".join(f"parent {parent}\n" for parent in parents)
    text = f"tree {tree}\n{header}author a <a@b> {time} +0000\ncommitter a <a@b> {time} +0000\n\nChange\n"
    return scratch.git.run("hash-object", "-w", "-tcommit", "--stdin", stdin=text.encode()).text


@pytest.mark.parametrize(("start", "later"), [(1_700_000_000, 0), (1_700_000_000, 10**9), (5 * 10**9, 1_700_000_000)])
def test_a_clock_that_ran_backwards_changes_no_ancestor_and_no_own_commit(tmp_path, start, later):
    scratch = Scratch(tmp_path / "scratch", "sha1", None, [])
    trunk = [dated(scratch, start)]
    trunk.append(dated(scratch, start + 1, trunk[-1]))
    for step in range(20):
        trunk.append(dated(scratch, later + step, trunk[-1]))
    base = trunk[-1]
    head = dated(scratch, start + 2, trunk[1])
    updated = dated(scratch, start + 3, head, trunk[12])

    scratch.merge_bases(head, base)  # as every command does first
    scratch.merge_bases(updated, base)
    assert set(read_commits(scratch, [head, f"^{base}"])) == {head}
    assert set(read_commits(scratch, [updated, f"^{base}"])) == {head, updated}

    found = lineages(scratch, base, [head, updated, trunk[1]])
    assert {sha: (set(each.own), each.ancestors) for sha, each in found.items()} == {
        head: ({head}, [trunk[1]]),
        updated: ({head, updated}, [trunk[12]]),
        trunk[1]: (set(), [trunk[1]]),
    }


@pytest.mark.parametrize("attribute", ["-merge", "binary"])
def test_an_unmergeable_file_conflicts_with_several_ancestors(cli, project, attribute):
    # Each side keeps its own version, so that from either ancestor only one side has changed the file.
    start = {"f": lines(), ".gitattributes": f"f {attribute}\n"}
    _, branch, base = project.diverge(start, {"f": lines(l2="branch")}, {"f": lines(l18="base")})
    repo = project.author
    for name, other in (("main", branch), ("feature", base)):
        repo.git("switch", "-q", name)
        repo.git("merge", "-q", "-s", "ours", other)
    for command in COMMANDS[:2]:
        assert cli(*command, "-C", repo, *LOCAL).code == 1
    assert cli(*COMMANDS[2], "-C", repo, *LOCAL)["changes"][0]["status"] == "conflict"
    assert repo.run("merge", "main").returncode == 1

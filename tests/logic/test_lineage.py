"""Where many heads left the base, held to `git merge-base` on random histories."""

import random

import pytest

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.repository.lineage import lineages


def grow(scratch, parents, name):
    tree = scratch.git.run("mktree", stdin=f"160000 commit {name + 1:040x}\tname\n".encode()).text
    return scratch.commit(tree, *parents)


@pytest.mark.parametrize("seed", range(3))
def test_ancestors_are_gits(tmp_path, seed):
    chance, scratch, commits = random.Random(seed), Scratch(tmp_path / "scratch", "sha1", None, []), []
    for name in range(60):
        parents = chance.sample(commits[-15:], min(len(commits), chance.choice([0, 1, 1, 1, 1, 1, 2, 2, 2, 3])))
        commits.append(grow(scratch, parents, name))
    base = grow(scratch, commits[35:39], 60)
    found = {head: line.ancestors for head, line in lineages(scratch, base, commits).items()}
    assert found == {head: scratch.merge_bases(head, base) for head in commits}
    assert {0, 1, 2} <= {len(ancestors) for ancestors in found.values()}


def test_heads_that_took_in_the_base_cost_no_process_each(tmp_path, monkeypatch):
    scratch, trunk = Scratch(tmp_path / "scratch", "sha1", None, []), []
    for name in range(30):
        trunk.append(grow(scratch, trunk[-1:], name))
    heads = [grow(scratch, [grow(scratch, [trunk[n]], 100 + n), trunk[n + 5]], 200 + n) for n in range(20)]
    monkeypatch.setenv("GIT_TRACE2_EVENT", str(trace := tmp_path / "trace"))
    found = lineages(scratch, trunk[-1], heads)
    assert [found[head].ancestors for head in heads] == [[sha] for sha in trunk[5:25]]
    assert trace.read_text().count('"event":"start"') < 5

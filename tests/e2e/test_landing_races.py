"""Landings that are killed, and landings that race."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import run_cli
from tests.support.killing import KillingGit


@pytest.mark.parametrize("route", ["--head=feature", "--pr=7"])
def test_sigkill_at_every_step(cli, project, github, tmp_path, route):
    _, head, base = project.diverge({"f": "x"}, {"mine": "x"}, {"theirs": "x"})
    clone, git = project.clone(), KillingGit(tmp_path)
    arguments = ["land", "-C", str(clone), route, "--test", "true", "--method", "squash", "--delete-branch"]
    folder = clone.path / ".git/merge-gate/landings"

    def land_afresh(**kill):
        for ref, sha in (("main", base), ("feature", head)):
            project.origin.git("update-ref", f"refs/heads/{ref}", sha)
        github.open_pull(7)
        shutil.rmtree(folder, ignore_errors=True)
        return git.run_merge_gate(arguments, kill)

    assert land_afresh() == 0
    # Between two calls that reach the remote or run the merge, nothing that outlives the process changes.
    kills = git.kills_around({"push", "fetch", "ls-remote", "merge-tree", "read-tree", "--git-path"})
    seen = set()
    for kill in kills:
        assert land_afresh(**kill) == -9
        for path in folder.glob("*.json"):
            assert json.loads(path.read_text())["version"] == 1
        for _ in range(100):  # the git that was running holds the landing's lock until it ends
            landings = cli("reconcile", "-C", clone)["landings"]
            if not any("still running" in "".join(each["actions"]) for each in landings):
                break
            time.sleep(0.05)
        has_landed = project.origin.sha("main") != base
        assert [each["state"] for each in landings] in ([["completed"]] if has_landed else [["failed"], []])
        assert bool(project.origin.git("branch", "--list", "feature")) != has_landed
        assert cli(*arguments[:3], route.replace("feature", head), *arguments[4:])["status"] == "landed"
        assert project.origin.sha("main^") == base
        seen.update(each["state"] for each in landings)
    # No git runs between a pull request's record and its merge, so no kill falls there.
    assert seen == ({"completed"} if route == "--pr=7" else {"completed", "failed"})


def test_sigkill_at_every_write_with_no_remote(cli, project, tmp_path):
    _, head, base = project.diverge({"f": "x"}, {"mine": "x"}, {"theirs": "x"})
    clone, git = project.clone(), KillingGit(tmp_path)
    clone.git("remote", "remove", "origin")
    arguments = ["land", "-C", str(clone), "--head", head, "--allow-untested"]

    def land_afresh(**kill):
        clone.git("reset", "-q", "--hard", base)
        return git.run_merge_gate(arguments, kill)

    assert land_afresh() == 0
    hand_over, move = git.calls_with({"fetch", "merge"})
    for step, state in ((hand_over, "failed"), (move, "completed")):
        shutil.rmtree(clone.path / ".git/merge-gate")
        assert land_afresh(KILL_AFTER=str(step)) == -9
        assert [each["state"] for each in cli("reconcile", "-C", clone)["landings"]] == [state]
        assert cli(*arguments)["status"] == "landed"
        assert (clone.sha("main^"), clone.git("status", "--porcelain"), clone.read("mine")) == (base, "", "x")


def test_eight_landings_race_and_every_commit_on_the_base_passes(project):
    """Each `left` passes alone, and so does each `right`, but no tree may have both."""
    test = "! { ls left* && ls right*; }"
    start = project.start({"f": "x"})
    names = ["left1", "right1", "left2", "right2", "a", "b", "c", "d"]
    for name in names:
        project.push(name, {name: "x"})
    clone = project.clone()
    with ThreadPoolExecutor(8) as pool:
        reports = dict(
            zip(
                names,
                pool.map(lambda name: run_cli("land", "-C", clone, "--head", name, "--test", test), names),
                strict=True,
            )
        )
    landed = {name for name, report in reports.items() if report["status"] == "landed"}
    assert landed in ({"left1", "left2", *"abcd"}, {"right1", "right2", *"abcd"})
    commits = project.origin.git("rev-list", "--first-parent", f"{start}..main").split()
    assert set(commits) == {reports[name]["mergedSha"] for name in landed}
    for commit in commits:
        listed = project.origin.git("ls-tree", "--name-only", commit)
        assert not ("left" in listed and "right" in listed)
    assert set(project.origin.git("ls-tree", "--name-only", "main").split()) == {"f", *landed}

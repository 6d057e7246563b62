"""cleanup: what has landed goes, and nothing else does."""

import random
import shutil

import pytest

from merge_gate.cleaning.decisions import Cleaner
from tests.support.agent import follow
from tests.support.github import BAD_GATEWAY
from tests.support.repos import Repo, lines


@pytest.fixture
def repo(project):
    project.start({"f": lines(), ".gitignore": ".env\nnode_modules/\nvendor/\n*.pyc\n"})
    return project.author


def land(repo, branch, how="squash"):
    repo.git("switch", "-q", "main")
    if how == "squash":
        repo.git("merge", "--squash", branch)
        repo.git("commit", "-m", f"Squash {branch}")
    elif how == "rebase":
        repo.git("cherry-pick", f"main..{branch}")
    else:
        repo.git("merge", how, branch)
    repo.git("push", "-q", "origin", "main")


def entry(report, branch):
    return next(each for each in report["entries"] if each["branch"] == branch)


def branches(repo):
    return repo.git("branch", "--format=%(refname:short)").split()


@pytest.fixture
def worktree(repo, tmp_path):
    """Its branch `agent` has been squashed."""
    repo.git("worktree", "add", "-q", tmp_path / "agent")
    worktree = Repo(tmp_path / "agent")
    worktree.commit({"f": lines(l5="agent")})
    land(repo, "agent")
    return worktree


@pytest.mark.parametrize("how", ["squash", "rebase", "--no-ff", "--ff-only"])
def test_landed_work_is_proven_with_no_network_though_the_base_rewrote_it(cli, project, repo, how):
    project.push("feature", {"f": lines(l5="first"), "image": b"\0a"})
    head = project.push("feature", {"f": lines(l5="second")})
    if how != "--ff-only":
        project.land({"f": lines(l18="meanwhile")})
    land(repo, "feature", how)
    project.land({"f": lines(l5="rewritten"), "image": None})
    shutil.rmtree(project.origin)
    before = repo.fingerprint()
    shown = cli("cleanup", "-C", repo, "--base", "main")
    assert (entry(shown, "feature")["verdict"], entry(shown, "feature")["removed"], repo.fingerprint()) == (
        "merged",
        False,
        before,
    )
    assert f"git branch feature {head}" in cli("cleanup", "-C", repo, "--apply", "--format", "text").stdout
    assert branches(repo) == ["main"]


def test_a_squash_is_proven_though_merging_it_again_would_not_be_a_no_op(cli, project, repo):
    project.land({"g": "-\na\nb\n-\n"})
    project.push("feature", {"g": "new\n-\n-\na\nb\n-\n"})
    project.land({"g": "-\nbase\nb\n-\n"})
    land(repo, "feature")
    assert repo.run("merge-tree", "main", "feature").stdout.split()[0].decode() != repo.sha("main^{tree}")
    project.land({"g": "rewritten\n"})
    project.push("further", {"h": "more\n"}, start="feature")
    repo.git("switch", "-q", "main")
    report = cli("cleanup", "-C", repo)
    assert [entry(report, name)["verdict"] for name in ("feature", "further")] == ["merged", "keep"]


@pytest.mark.parametrize(
    "what",
    [
        "one commit later",
        "half landed",
        "adds up to nothing",
        "reverts the base",
        "no work",
        "only pulled",
        "develop",
        "release/2",
        "mine/kept",
    ],
)
def test_branches_that_are_kept(cli, project, repo, what):
    name = what.replace(" ", "-")
    project.land({"old": "x\n", ".merge-gate.toml": '[cleanup]\nkeep = ["mine/*"]\n'})
    repo.git("branch", name)
    if what == "adds up to nothing":
        project.push(name, {"g": "precious\n"})
        project.push(name, {"g": None})
    elif what == "reverts the base":
        repo.git("branch", "older", "main~1")
        project.push("older", {"h": "other\n"})
        project.push(name, {"old": None, ".merge-gate.toml": None})
    elif what == "half landed":
        project.push(name, {"g": "a\n", "h": "b\n"})
        project.land({"g": "a\n"})
    elif what not in ("no work", "only pulled"):
        project.push(name, {"g": "a\n"})
        land(repo, name)
    if what == "one commit later":
        project.push(name, {"g": "a\nb\n"})
    project.land({"z": "z\n"})
    if what == "only pulled":
        repo.git("fetch", "origin", f"main:{name}")
    report = cli("cleanup", "-C", repo, "--apply")
    assert (entry(report, name)["verdict"], entry(report, "main")["reason"]) == ("keep", "It is the base.")
    assert name in branches(repo)


def test_a_finished_worktree_goes_with_its_caches(cli, repo, worktree):
    worktree.write({"node_modules/x/index.js": "x", "a.pyc": "x", ".mypy_cache/.gitignore": "*", ".mypy_cache/x": "x"})
    assert entry(cli("cleanup", "-C", repo, "--apply"), "agent")["removed"]
    assert (worktree.path.exists(), branches(repo)) == (False, ["main"])


HOLDS = {
    "edits: f": lambda repo, tree: tree.write({"f": "edited"}),
    "untracked files: notes": lambda repo, tree: (
        tree.git("config", "status.showUntrackedFiles", "no"),
        tree.write({"notes": "x"}),
    ),
    "ignored files: .env": lambda repo, tree: tree.write({".env": "SECRET=1"}),
    "ignored files: vendor/": lambda repo, tree: tree.git("init", "-q", "vendor/nested"),
    "would not show: f": lambda repo, tree: (
        tree.git("update-index", "--assume-unchanged", "f"),
        tree.write({"f": "x"}),
    ),
    "locked": lambda repo, tree: repo.git("worktree", "lock", tree),
    "middle of a rebase": lambda repo, tree: tree.run("rebase", "--exec", "false", "HEAD~1"),
    "another worktree": lambda repo, tree: repo.git("worktree", "add", tree.path / "node_modules/inner"),
    "missing": lambda repo, tree: shutil.move(tree, f"{tree}-moved"),
}


@pytest.mark.parametrize("said", HOLDS)
def test_worktrees_that_are_kept(cli, repo, worktree, said):
    HOLDS[said](repo, worktree)
    report = cli("cleanup", "-C", repo, "--apply")
    assert (entry(report, "agent")["verdict"], said in entry(report, "agent")["reason"]) == ("keep", True)
    assert ("agent" in branches(repo), str(worktree) in repo.git("worktree", "list")) == (True, True)
    assert entry(cli("cleanup", "-C", repo, "--apply", "--discard-ignored"), "agent")["removed"] == said.startswith(
        "ignored"
    )


def test_the_current_worktree_and_new_ones_are_kept(cli, repo, worktree, tmp_path):
    repo.git("worktree", "add", "-q", tmp_path / "new")
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "detached")
    repo.git("worktree", "add", "-q", "-b", "stacked", tmp_path / "stacked", "agent")
    assert [each["verdict"] for each in cli("cleanup", "-C", worktree, "--apply")["entries"]] == ["keep"] * 5


def test_one_failed_removal_is_a_warning_and_the_others_go_on(cli, project, repo, worktree):
    project.push("other", {"g": "x"})
    land(repo, "other")
    repo.write({".git/refs/heads/agent.lock": ""})
    report = cli("cleanup", "-C", repo, "--apply")
    assert (report.code, "Could not remove agent" in report.stderr, branches(repo)) == (0, True, ["agent", "main"])
    assert "worktree was removed, but not the branch" in entry(report, "agent")["reason"]


def test_a_worktree_that_cannot_be_removed_keeps_its_branch(cli, project, repo, worktree, mocker):
    project.push("other", {"g": "x"})
    land(repo, "other")
    why_keep = Cleaner.why_keep

    def lock_after_the_second_look(removal, item):
        why = why_keep(removal, item)
        if item.worktree:
            repo.git("worktree", "lock", worktree)
        return why

    mocker.patch.object(Cleaner, "why_keep", lock_after_the_second_look)
    report = cli("cleanup", "-C", repo, "--apply")
    assert (report.code, "Could not remove agent" in report.stderr, branches(repo)) == (0, True, ["agent", "main"])
    assert worktree.read("f") == lines(l5="agent")


@pytest.mark.parametrize("moment", ["remove", "why_keep"], ids=["after the judging", "after the second look"])
def test_a_commit_made_before_the_removal_survives(cli, repo, worktree, mocker, moment):
    original = getattr(Cleaner, moment)

    def commit_meanwhile(*arguments):
        if moment == "remove":
            worktree.commit({"late": "precious"})
        result = original(*arguments)
        if moment == "why_keep":
            worktree.commit({"late": "precious"})
        return result

    mocker.patch.object(Cleaner, moment, commit_meanwhile)
    assert not entry(cli("cleanup", "-C", repo, "--apply"), "agent")["removed"]
    assert repo.git("show", "agent:late") == "precious"


def test_github_is_asked_first_in_a_few_calls(cli, project, repo, github):
    for number, name in enumerate(["exact", "behind", "ahead", "closed", "elsewhere"], 1):
        project.push(name, {name: "draft\n"})
        pull = github.open_pull(number, name, base="other" if name == "elsewhere" else "main")
        if name == "behind":
            project.push(name, {name: "a reviewer's suggestion\n"})
            repo.git("reset", "-q", "--hard", "HEAD~1")
        # What landed differs from the branch, so git alone cannot prove it.
        pull.state, pull.merge_sha = (
            "closed",
            None if name == "closed" else project.land({name: "edited while merging\n"}),
        )
    project.push("ahead", {"more": "x"})
    repo.git("switch", "-q", "main")
    report = cli("cleanup", "-C", repo)
    assert [each["branch"] for each in report["entries"] if each["verdict"] == "merged"] == ["behind", "exact"]
    assert len(github.api_calls) == 1
    github.inject("/api/", BAD_GATEWAY)
    report = cli("cleanup", "-C", repo)
    assert ({each["verdict"] for each in report["entries"]}, "Only git was asked" in report.stderr) == ({"keep"}, True)


@pytest.mark.parametrize("seed", range(6))
def test_no_line_is_lost_that_the_bases_history_does_not_have(cli, project, repo, seed):
    chance, written, squashed = random.Random(seed), {}, set()
    for step in range(24):
        name = chance.choice(["main", *(f"b{n}" for n in range(7))])
        if name in written and name != "main" and chance.random() < 0.6:
            repo.git("switch", "-q", "main")
            command = chance.choice([["merge", "--squash", name], ["merge", "--no-ff", name], ["cherry-pick", name]])
            if repo.run(*command).returncode == 0:
                repo.commit({})
                squashed |= {name} if command[0] == "merge" else set()
            repo.git("reset", "-q", "--hard")
            continue
        if repo.run("switch", "-q", name).returncode:
            repo.git("switch", "-q", "-c", name, chance.choice(["main", "main", *written]))
        rows = repo.read("f").splitlines(keepends=True)
        rows[chance.randrange(len(rows))] = f"written in step {step}\n"
        repo.commit({"f": "".join(rows)})
        written[name] = set(rows)
        squashed -= {name}
    repo.git("switch", "-q", "main")
    project.publish("main")
    history = {
        row
        for commit in repo.git("rev-list", "main").split()
        for row in (repo.git("show", f"{commit}:f") + "\n").splitlines(keepends=True)
    }
    cli("cleanup", "-C", repo, "--apply")
    removed = written.keys() - set(branches(repo))
    assert [written[name] - history for name in removed] == [set()] * len(removed)
    assert squashed <= removed


def test_a_branch_stacked_on_a_squashed_parent_is_told_to_replay_its_own_commits(cli, project, repo):
    project.push("parent", {"f": lines(l5="draft")})
    parent = project.push("parent", {"f": lines(l5="parent")})
    project.push("child", {"f": lines(l5="child")}, "The child's own", start="parent")
    land(repo, "parent")
    report = cli("pre-push", "-C", repo, "--head", "child")
    assert (report["status"], f"git rebase --onto origin/main {parent}" in report["taskDirective"]) == (
        "conflict",
        True,
    )
    follow(report["taskDirective"], project.clone())
    assert project.origin.git("log", "--format=%s", "main..child") == "The child's own"


@pytest.mark.parametrize("how", ["squash", "rebase"])
@pytest.mark.parametrize("later", [{"debug.txt": None}, {"f": lines(l5="work")}], ids=["a file", "a line"])
def test_a_later_commit_that_takes_back_some_of_the_branchs_own_work_has_not_landed(cli, project, repo, how, later):
    project.push("feature", {"f": lines(l5="work", l15="debug"), "debug.txt": "x\n"})
    project.land({"other": "x\n"})
    land(repo, "feature", how)
    project.push("feature", later)
    repo.git("switch", "-q", "main")
    assert entry(cli("cleanup", "-C", repo), "feature")["verdict"] == "keep"
    report = cli("land", "-C", repo, "--head", "feature", "--test", "true", "--delete-branch")
    assert report["status"] == "landed"
    assert project.origin.git("diff", "--name-only", "main^", "main").split() == list(later)


def test_a_new_branch_on_top_of_landed_work_has_no_work_yet(cli, repo, worktree):
    repo.git("branch", "next-task", "agent")
    assert "no work" in entry(cli("cleanup", "-C", repo), "next-task")["reason"]


def test_a_bare_commit_is_no_base_to_remove_by(cli, project, repo):
    tip = project.push("wip", {"g": "x"})
    repo.git("switch", "-q", "main")
    assert "needs a branch" in cli("cleanup", "-C", repo, "--base", tip, "--apply").error["message"]


def test_the_reason_says_when_landed_work_was_reverted(cli, repo, worktree):
    repo.git("revert", "--no-edit", "HEAD")
    repo.git("push", "-q", "origin", "main")
    assert f"reverted in {repo.sha()[:7]}" in entry(cli("cleanup", "-C", repo), "agent")["reason"]


def test_a_merged_pull_request_that_the_base_has_lost_vouches_for_nothing(cli, project, repo, github):
    before = repo.sha("main")
    project.push("lost", {"lost": "x\n"})
    pull = github.open_pull(1, "lost")
    pull.state, pull.merge_sha = "closed", project.land({"lost": "x\n"})
    repo.git("reset", "-q", "--hard", before)
    repo.git("push", "-q", "--force", "origin", "main")
    assert [each["verdict"] for each in cli("cleanup", "lost", "-C", repo)["entries"]] == ["keep"]


def test_a_rebased_pull_request_is_kept_if_any_of_its_commits_was_reverted(cli, project, repo, github):
    project.push("two", {"first": "x\n"}, "First")
    project.push("two", {"second": "x\n"}, "Second")
    pull = github.open_pull(1, "two")
    project.land({"unrelated": "x\n"})
    land(repo, "two", "rebase")
    pull.state, pull.merge_sha = "closed", repo.sha("main")
    repo.git("revert", "--no-edit", "main~1")
    repo.git("push", "-q", "origin", "main")
    (entry,) = cli("cleanup", "two", "-C", repo)["entries"]
    assert (entry["verdict"], "reverted" in entry["reason"]) == ("keep", True)

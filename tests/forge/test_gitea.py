"""A pull request's whole life on a real forge. What happened is read back from the forge, not from our reports."""

import pytest

from tests.forge.gitea import eventually
from tests.support.days import START, listed, plain
from tests.support.repos import lines


def open_pull(forge, branch):
    eventually("the branch is known", lambda: branch in [each["name"] for each in forge.repo("GET", "/branches") or ()])
    return forge.repo("POST", "/pulls", head=branch, base="main", title="Change the branch")["number"]


def wait_until_mergeable(forge, author, number, head):
    ref = f"refs/pull/{number}/head"
    eventually("the pull request has the push", lambda: author.git("ls-remote", "origin", ref).startswith(head))
    eventually("it can be merged", lambda: forge.repo("GET", f"/pulls/{number}")["mergeable"])


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_conflict_is_commented_on_then_fixed_and_landed(cli, project, forge, method):
    author = project.author
    _, _, base = project.conflict()
    number = open_pull(forge, "feature")
    land = ("land", "--pr", number, "--method", method, "--test", "grep -q and app.txt")

    def comments():
        return forge.repo("GET", f"/issues/{number}/comments")

    for _ in range(2):
        assert cli("scan", "--comment")["changes"][0]["status"] == "conflict"
    (first,) = comments()
    assert "app.txt" in first["body"]
    assert "taskDirective" in first["body"]
    assert cli(*land)["status"] == "blocked"

    author.git("switch", "feature")
    author.run("merge", "main")
    head = author.commit({"app.txt": lines(l5="branch and base")})
    project.publish("feature")
    wait_until_mergeable(forge, author, number, head)
    assert cli("scan", "--comment")["changes"][0]["status"] == "clean"
    (edited,) = comments()
    assert (edited["id"], "Conflict resolved" in edited["body"]) == (first["id"], True)

    assert cli("land", "--pr", number, "--test", "false")["status"] == "blocked"
    assert not forge.repo("GET", f"/pulls/{number}")["merged"]

    def land_unless_gitea_is_still_checking():
        outcome = cli(*land)
        return None if "try again later" in outcome.stdout else outcome

    landed = eventually("Gitea has checked the push", land_unless_gitea_is_still_checking)
    assert (landed.code, landed["status"]) == (0, "landed"), landed.stdout
    pull = forge.repo("GET", f"/pulls/{number}")
    assert (pull["merged"], pull["merge_commit_sha"]) == (True, landed["mergedSha"])
    assert cli(*land)["mergedSha"] == landed["mergedSha"]

    author.git("fetch", "origin")
    parents = [base, head] if method == "merge" else [base]
    assert author.git("rev-list", "--parents", "-1", "origin/main").split() == [landed["mergedSha"], *parents]
    assert author.sha("origin/main^{tree}") == author.sha(f"{head}^{{tree}}")


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_batch_is_tested_as_a_pull_request_and_landed(cli, project, forge, method):
    author = project.author
    project.start(START)
    # Without this, Gitea leaves a pull request open although its head has reached the base.
    forge.repo("PATCH", "", has_pull_requests=True, allow_manual_merge=True, autodetect_manual_merge=True)
    label = forge.repo("POST", "/labels", name="ship", color="#00aa00")["id"]
    heads = {}
    for name in "abc":
        head = project.push(f"agent/{name}", listed(name), f"Add {name}", start="main")
        number = open_pull(forge, f"agent/{name}")
        wait_until_mergeable(forge, author, number, head)
        forge.repo("POST", f"/issues/{number}/labels", labels=[label])
        forge.repo("POST", f"/statuses/{head}", context="test", state="success")
        heads[number] = head
    base = project.land(plain("earlier"))

    def land():
        outcome = cli("land", "--all", "--batch-pr", "--only-label", "ship", "--method", method)
        assert outcome.code in (0, 1), outcome.stdout
        return outcome

    def tip():
        return author.git("ls-remote", "origin", "refs/heads/main").split()[0]

    def is_finished():
        land()
        return not forge.repo("GET", "/pulls?state=open")

    (batch,) = land()["batches"]
    pull = forge.repo("GET", f"/pulls/{batch['pullRequestNumber']}")
    assert (pull["state"], pull["head"]["sha"]) == ("open", batch["headSha"])
    assert land()["batches"] == [batch]
    assert tip() == base

    forge.repo("POST", f"/statuses/{batch['headSha']}", context="test", state="success")
    assert [each["state"] for each in land()["batches"]] == ["landed"]
    assert tip() == batch["headSha"]
    eventually("no pull request is open", is_finished)
    assert author.git("ls-remote", "origin", "refs/heads/merge-gate/*") == ""
    author.git("fetch", "origin")
    assert author.git("show", "origin/main:CHANGELOG.md").splitlines()[5:] == ["- Add a", "- Add b", "- Add c"]
    landings = author.git("rev-list", "--first-parent", "--reverse", f"{base}..origin/main").split()
    for number, commit in zip(heads, landings, strict=True):
        if method == "merge":
            assert author.sha(f"{commit}^2") == heads[number]
            assert forge.repo("GET", f"/pulls/{number}")["merged"]
        else:
            assert sum(commit[:7] in each["body"] for each in forge.repo("GET", f"/issues/{number}/comments")) == 1

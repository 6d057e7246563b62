"""Each flow that talks to GitHub, from its start to the state that it must reach."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.support.repos import lines

WAKE = {"mention": "agent", "dispatch_event": "fix", "commit_status": "true"}


class Flow(NamedTuple):
    prepare: Callable
    run: Callable
    # The status when it can tell; anything else but "error" or "unknown" would be false.
    status: str
    is_done: Callable
    # True, though the job is not finished.
    halfway_status: str = "error"


def conflicting(action, project, github):
    project.conflict()
    github.open_pull(7)


def fixed(action, project, github):
    conflicting(action, project, github)
    action.on_pull(7)
    project.push("feature", {"app.txt": lines(l5="base"), "new": "x"})


def landable(action, project, github):
    project.diverge({"f": "x"}, {"bad": "x"}, {"other": "y"})
    github.open_pull(7, labels=["merge-conflict"])
    github.add_check(7, "test", "failure")
    github.add_check(7, "test", "success", run=2)


def landed(action, project, github):
    landable(action, project, github)
    github.merge(7)


def stacked(action, project, github):
    """#7 builds on #6, which has landed, and #8 builds on #7. The base has every kind of rule."""
    project.start({"f": "x"})
    for number, branch, base in [(6, "parent", "main"), (7, "feature", "parent"), (8, "child", "feature")]:
        project.push(branch, {branch: "x"}, start=base)
        github.open_pull(number, branch, base)
    github.merge(6)
    github.settings["allow_merge_commit"] = False
    github.require_checks("test")
    github.protection["main"] = {"required_pull_request_reviews": {"required_approving_review_count": 1}}
    github.is_admin = True
    github.add_check(7, "test", "success")
    github.add_review(7, "reviewer", "APPROVED")


def refused(action, project, github):
    """One fact blocks it, and no fault may make that look absent."""
    landable(action, project, github)
    github.add_run(7, "startup_failure", run=3, workflow=2)
    github.workflow_runs[github.pulls[7].head_sha, 3]["run_attempt"] = 2  # it has had its one more try


def a_day(action, project, github):
    """#6 and #7 can land, and #8 will then conflict."""
    project.start({"f": "x"})
    for number, files in [(6, {"f": "six"}), (7, {"g": "x"}), (8, {"f": "eight"})]:
        project.push(f"agent/{number}", files, start="main")
        github.open_pull(number, f"agent/{number}", labels=["ship"])


def land_all(action, github):
    return action("schedule", mode="land", all="true", only_label="ship", test="true")


def has_landed_all(project, github):
    is_told_once = len(github.bodies(8)) == 1 and github.pulls[8].state == "open"
    return is_told_once and project.origin.git("rev-list", "--merges", "--count", "main") == "2"


def is_told(project, github):
    pull = github.pulls[7]
    return (len(github.comments(7)), pull.labels, bool(github.dispatches)) == (2, ["merge-conflict"], True)


def is_cleared(project, github):
    return ["Conflict resolved" in body for body in github.bodies(7)] == [True] and not github.pulls[7].labels


def has_landed_once(project, github):
    is_tidy = not github.pulls[7].labels and not project.origin.git("branch", "--list", "feature")
    return is_tidy and project.origin.git("rev-list", "--merges", "--count", "main") == "1"


def has_landed_in_its_stack(project, github):
    subjects = project.origin.git("log", "--first-parent", "--format=%s", "main")
    is_tidy = github.pulls[8].base == "main" and not project.origin.git("branch", "--list", "feature")
    return is_tidy and subjects.count("(#7)") == 1


def land(action, github, **inputs):
    return action.on_pull(7, mode="land", delete_branch="true", require_fresh="false", **inputs)


def guard(action, github):
    event = {"ref": "refs/heads/main", "before": github.origin.sha("main^")}
    return action("push", event, mode="guard", test="test ! -f bad")


def push_to_base(action, github):
    return action("workflow_dispatch", mode="land", head="feature", test="true", method="rebase")


def has_one_copy(project, github):
    return project.origin.git("log", "--format=%s", "main").count("Change the branch") == 1


def revert(action, github):
    event = {"ref": "refs/heads/main", "before": github.origin.sha("main^{/^Change the base}")}
    return action("push", event, mode="guard", revert="true", test="test ! -f bad")


def is_reverted_once(project, github):
    return project.origin.git("log", "--format=%s", "main").count("Revert") == 1


FLOWS = {
    "push": Flow(landable, push_to_base, "landed", has_one_copy),
    "revert": Flow(landed, revert, "reverted", is_reverted_once, halfway_status="failed"),
    "conflict": Flow(conflicting, lambda action, github: action.on_push("feature", **WAKE), "conflict", is_told),
    "scan": Flow(conflicting, lambda action, github: action("schedule", **WAKE), "conflict", is_told),
    "cleared": Flow(fixed, lambda action, github: action("schedule"), "clean", is_cleared),
    "land": Flow(landable, land, "landed", has_landed_once),
    "land a child": Flow(stacked, partial(land, test="true"), "landed", has_landed_in_its_stack),
    "land all": Flow(a_day, land_all, "blocked", has_landed_all),
    "refuse": Flow(refused, land, "blocked", lambda project, github: github.pulls[7].state == "open"),
    "guard": Flow(landed, guard, "failed", lambda project, github: len(github.comments(7)) == 1),
}

"""Each flow that talks to GitHub, from its start to the state that it must reach."""

from collections.abc import Callable
from typing import NamedTuple

from tests.support.repos import lines

WAKE = {"mention": "agent", "dispatch_event": "fix", "commit_status": "true"}


class Flow(NamedTuple):
    prepare: Callable
    run: Callable
    # The status when it can tell; anything else but "error" or "unknown" would be false.
    status: str
    is_done: Callable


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


def is_told(project, github):
    pull = github.pulls[7]
    return (len(github.comments(7)), pull.labels, bool(github.dispatches)) == (2, ["merge-conflict"], True)


def is_cleared(project, github):
    return ["Conflict resolved" in body for body in github.bodies(7)] == [True] and not github.pulls[7].labels


def has_landed_once(project, github):
    is_tidy = not github.pulls[7].labels and not project.origin.git("branch", "--list", "feature")
    return is_tidy and project.origin.git("rev-list", "--merges", "--count", "main") == "1"


def guard(action, github):
    event = {"ref": "refs/heads/main", "before": github.origin.sha("main^")}
    return action("push", event, mode="guard", test="test ! -f bad")


FLOWS = {
    "conflict": Flow(conflicting, lambda action, github: action.on_push("feature", **WAKE), "conflict", is_told),
    "scan": Flow(conflicting, lambda action, github: action("schedule", **WAKE), "conflict", is_told),
    "cleared": Flow(fixed, lambda action, github: action("schedule"), "clean", is_cleared),
    "land": Flow(
        landable, lambda action, github: action.on_pull(7, mode="land", delete_branch="true"), "landed", has_landed_once
    ),
    "guard": Flow(landed, guard, "failed", lambda project, github: len(github.comments(7)) == 1),
}

"""A report in text ends with the next command, which runs as it is printed."""

import shlex

import pytest

from merge_gate.commands.demo.shop import write_agent
from tests.support.situations import copy_of_the_shop


@pytest.fixture
def shop(tmp_path):
    return copy_of_the_shop(tmp_path)


def suggestion(cli, *arguments):
    *_, purpose, _, line = cli(*arguments, "--format", "text").stdout.splitlines()
    assert purpose.startswith("Next, ")
    program, *words = shlex.split(line)
    assert program == "merge-gate"
    return words


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("pre-push --head token-scopes --base main", "resolve --head token-scopes --base main"),
        ("pre-push --head origin/token-scopes", "resolve --head origin/token-scopes --push"),
        ("pre-push --head search", "validate --head search"),
        ("format-ci --pr 42 --base main", "format-ci --pr 42 --base main --format task"),
        ("validate --head search --test 'test -d shop'", "land --head search --test 'test -d shop' --dry-run"),
        ("validate --head search --test false", "validate --head search --test false"),
        ("validate --test true", "land --test true --head HEAD --dry-run"),
        ("land --head search --test true --dry-run", "land --head search --test true"),
        ("land --head search --test true", "cleanup"),
        ("land --head token-scopes --attempts 2", "land --head token-scopes --attempts 2 --format task"),
        ("resolve --head token-scopes --dry-run", "resolve --head token-scopes --prepare ../resolving"),
        ("resolve --head token-scopes --prepare ../fix", "resolve --head token-scopes --continue ../fix"),
        ("resolve --head search", "land --head search --dry-run"),
        ("rebaseline --head search --branch again", "validate --head again"),
        ("rebaseline --head search --dry-run", "rebaseline --head search --branch rebaselined"),
        ("scan --refs search wishlist", "land --refs search wishlist --all --dry-run"),
        ("scan --refs search --method squash", "land --refs search --all --dry-run --method squash"),
        ("scan --refs search --only-label ship", "land --refs search --all --dry-run"),
        ("guard --since main~1 --test true", "scan --test true --worktrees"),
        ("reconcile", "cleanup"),
        ("cleanup", "scan --worktrees"),
        ("tasks", "tasks triage"),
        ("tasks list --checks markers", "tasks triage --checks markers"),
        ("init --hook", "pre-push"),
    ],
)
def test_the_next_command_keeps_the_users_flags_and_reaches_a_verdict(cli, shop, monkeypatch, typed, expected):
    monkeypatch.chdir(shop)
    words = suggestion(cli, *shlex.split(typed))
    assert words == shlex.split(expected)
    assert cli(*words).code in (0, 1)


def test_it_goes_to_the_same_folder_and_cleans_up_only_what_was_named(cli, shop):
    cli("land", "-C", shop, "--head", "search", "--test", "true")
    words = suggestion(cli, "cleanup", "search", "-C", shop)
    assert words == ["cleanup", "search", "-C", str(shop), "--apply"]


@pytest.mark.parametrize("what", ["--head token-scopes", "--all --refs token-scopes"])
def test_a_landing_with_an_agents_work_does_not_end_with_the_command_that_reverts_it(cli, shop, tmp_path, what):
    write_agent(tmp_path / "agent.sh")
    words = suggestion(cli, "land", "-C", shop, *what.split(), "--test", "true", "--agent", f"sh {tmp_path}/agent.sh")
    assert words[0] == "cleanup"


def test_init_asks_for_a_commit_only_if_it_wrote_something(cli, shop):
    first, second = (cli("init", "-C", shop, "--format", "text").stdout for _ in range(2))
    assert "commit those files" in first
    assert "commit those files" not in second


def test_it_holds_no_token(cli, shop, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "ghs_0123456789abcdef")
    words = suggestion(cli, "validate", "-C", shop, "--head", "search", "--test", "true ghs_0123456789abcdef")
    assert words[0] == "land"
    assert "ghs_0123456789abcdef" not in " ".join(words)

"""What `land` advises when no test has run."""

import pytest


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("", "Give --test, or --allow-untested."),
        ('setup = "false"\ntest = "true"', "Correct that, or give --allow-untested."),
        ('test = "no-such-program"', "Correct that, or give --allow-untested."),
    ],
)
def test_it_asks_for_a_test_only_where_none_was_started(cli, project, settings, advice):
    project.diverge({".merge-gate.toml": f"[validate]\n{settings}\n"}, {"a": "x"}, {})
    (reason,) = cli("land", "-C", project.author, "--head", "feature")["reasons"]
    assert reason.endswith(advice)

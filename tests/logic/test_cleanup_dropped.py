"""cleanup keeps a squashed branch whose lines an agent dropped, since nothing else holds them."""

import pytest

from tests.support.repos import lines


@pytest.mark.parametrize(
    ("method", "kept_line", "verdict"),
    [
        ("squash", "theirs", "keep"),
        ("rebase", "theirs", "keep"),
        ("squash", "mine", "merged"),
        ("merge", "theirs", "merged"),
    ],
)
def test_a_branch_goes_only_if_its_lines_are_in_the_bases_history(cli, project, tmp_path, method, kept_line, verdict):
    project.diverge({"f": lines()}, {"f": lines(l5="mine"), "new": "x\n"}, {"f": lines(l5="theirs")})
    (tmp_path / "answer").write_text(lines(l5=kept_line))
    agent = f"cp {tmp_path}/answer f; echo 'f: only one can hold' > .merge-gate-resolve/dropped.txt"
    options = ("--head", "feature", "--method", method, "--agent", agent, "--test", "true")
    assert cli("land", "-C", project.author, *options)["status"] == "landed"

    (entry,) = cli("cleanup", "-C", project.author, "feature")["entries"]
    assert entry["verdict"] == verdict
    assert ("an agent dropped lines of f" in entry["reason"]) == (verdict == "keep")

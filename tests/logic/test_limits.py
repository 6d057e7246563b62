"""Past a limit on size, detail is cut and the report says so. The verdict never changes."""

import random
import tracemalloc

import pytest

from tests.support.repos import lines

MIB = 1 << 20
# Less than the text in question. Since Python 3.14, the buffers of a few pipes take about half of it.
MOST_MEMORY = 2 * MIB


@pytest.fixture
def lower(monkeypatch):
    return lambda name, value: monkeypatch.setattr(f"merge_gate.conflicts.reporting.{name}", value)


def judge(cli, project):
    report = cli("pre-push", "-C", project.author, "--head", "feature")
    assert (report.code, report["status"]) == (1, "conflict")
    return report, {each["filePath"]: each for each in report["conflicts"]}


def with_peak(cli, project):
    judge(cli, project)  # so that imports are not counted
    tracemalloc.start()
    try:
        return *judge(cli, project), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def diverge(project, **sizes):
    """Each file has that many lines, and conflicts in its fifth."""
    return project.diverge(*({name: lines(size, l5=side) for name, size in sizes.items()} for side in "abc"))


@pytest.mark.parametrize(("start", "kind"), [("text", "content"), ("\0", "binary")])
def test_a_file_over_the_limit_is_never_read(cli, project, lower, start, kind):
    lower("FILE_LIMIT", MIB)
    _, _, base = project.diverge(*({"big": f"{start}{side * 2 * MIB}\n", "small": lines(l5=side)} for side in "abc"))
    report, found, peak = with_peak(cli, project)
    big, small = found["big"], found["small"]
    assert peak < MOST_MEMORY
    assert (big["kind"], big["truncated"], big["hunks"], big["remoteShadowContent"]) == (kind, True, [], "")
    assert (big["remoteBlobSha"], big["causedBy"][0]["sha"]) == (project.author.sha("main:big"), base)
    assert (small["truncated"], len(small["hunks"])) == (False, 1)
    assert "1 conflicted file: big" in report["warnings"][0]


def test_a_large_file_that_merges_is_clean(cli, project, lower):
    lower("FILE_LIMIT", 10)
    project.diverge({"f": lines()}, {"f": lines(l2="branch")}, {"f": lines(l18="base")})
    report = cli("pre-push", "-C", project.author, "--head", "feature")
    assert (report.code, report.stderr) == (0, "")


@pytest.mark.parametrize(("limit", "value"), [("READ_LIMIT", 3 * len(lines(100))), ("MOST_FILES", 2)])
def test_of_too_many_conflicts_all_are_named_and_the_smallest_explained(cli, project, lower, limit, value):
    lower(limit, value)
    diverge(project, a=100, b=10, c=20)
    report, found = judge(cli, project)
    told = {path: (each["truncated"], len(each["hunks"])) for path, each in found.items()}
    assert told == {"a": (True, 0), "b": (False, 1), "c": (False, 1)}
    assert "1 conflicted file: a" in report["warnings"][0]


def test_text_past_the_reports_limit_is_cut(cli, project, lower):
    lower("REPORT_TEXT_LIMIT", 300)
    diverge(project, a=10, b=100, c=10)
    report, found = judge(cli, project)
    assert [each["truncated"] for each in found.values()] == [False, True, True]
    assert lines(100, l5="c").startswith(found["b"]["remoteShadowContent"])
    assert "2 conflicted files: b" in report["warnings"][0]


def test_too_long_a_history_names_every_commit_to_the_file(cli, project, monkeypatch):
    monkeypatch.setattr("merge_gate.conflicts.causes.HISTORY_LIMIT", len(lines(200)))
    _, _, cause = diverge(project, long=200, short=20)
    later = project.land({"long": lines(200, l5="c", l15="later"), "short": lines(l5="c", l15="later")})
    report, found = judge(cli, project)
    told = {path: (each["truncated"], [one["sha"] for one in each["causedBy"]]) for path, each in found.items()}
    assert told == {"long": (True, [later, cause]), "short": (False, [cause])}
    assert (len(found["long"]["hunks"]), len(report["warnings"])) == (1, 1)


def test_the_lines_that_history_changed_are_not_held_in_memory(cli, project):
    _, _, cause = diverge(project, f=20)
    for letter in "uvwxyz":
        project.land({"f": lines(l5="c") + f"{letter * 1023}\n" * 512})
    project.land({"f": lines(l5="c")})
    _, found, peak = with_peak(cli, project)
    assert peak < MOST_MEMORY
    assert [each["sha"] for each in found["f"]["causedBy"]] == [cause]


def test_a_shallow_checkout_with_no_ref_is_not_fetched_again(cli, project, tmp_path):
    """That is what a CI job has when it checks out a commit id."""
    project.start({"large": random.Random(0).randbytes(MIB)})
    diverge(project, f=20)
    clone, sent = project.clone("feature", "--depth=1"), tmp_path / "sent"
    clone.git("switch", "-q", "--detach")
    clone.git("update-ref", "--stdin", stdin=clone.git("for-each-ref", "--format=delete %(refname)").encode() + b"\n")
    clone.git("config", "remote.origin.uploadpack", f'serve() {{ git upload-pack "$1" | tee -a "{sent}"; }}; serve')
    assert cli("pre-push", "-C", clone)["status"] == "conflict"
    assert 0 < sent.stat().st_size < MIB / 10
    with open(clone.path / ".git/shallow", "a") as shallow:
        shallow.write(f"{'f' * 40}\n")  # an edge that has been pruned
    assert cli("pre-push", "-C", clone)["status"] == "conflict"

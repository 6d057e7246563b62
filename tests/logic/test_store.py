"""A passed test and an accepted resolution are paid for once."""

import os
import time

import pytest

from tests.support.days import CONFIG, Day, LoggedTest, bad, change, locked, plain, statuses


@pytest.fixture
def day(cli, project, tmp_path):
    day = Day(cli, project, tmp_path)
    day.add("a", plain("a"))
    return day


def entries(day):
    return sorted((day.repo.path / ".git/merge-gate/cache").glob("*"))


def age(day, hours):
    then = time.time() - hours * 3600
    for path in entries(day):
        os.utime(path, (then, then))


def validate(day, *flags):
    return day.cli("validate", "-C", day.repo, "--head", "agent/a", *day.test.flags, *flags)


def test_the_run_after_a_dry_run_tests_nothing_and_says_so_even_from_another_worktree(day, monkeypatch):
    assert day.land("--dry-run")["testRuns"] == 1
    day.repo.git("worktree", "add", "-q", "--detach", day.folder / "other")
    monkeypatch.setenv("PWD", str(day.folder / "other"))
    report = day.land("-C", day.folder / "other")
    assert statuses(report) == {"a": "landed"}
    assert report["testRuns"] == 0
    assert "remembered" in report["validation"]["checks"][-1]["message"]


@pytest.mark.parametrize("other", ["--no-cache", "--timeout 5", "--build true", "--pass-env SHOP_TOKEN"])
def test_other_flags_are_tested_afresh(day, monkeypatch, other):
    monkeypatch.setenv("SHOP_TOKEN", "one-secret-value")
    validate(day)
    validate(day, *other.split())
    assert day.test.trees == ["a", "a"]


@pytest.mark.parametrize("name", ["SHOP_TOKEN", "STRICT"])
def test_another_value_of_a_variable_is_tested_afresh_and_no_value_is_stored(day, monkeypatch, name):
    for value in ("one-secret-value", "two-secret-value", "one-secret-value"):
        monkeypatch.setenv(name, value)
        validate(day, "--pass-env", "SHOP_TOKEN", "--build", "echo $SHOP_TOKEN")
    assert day.test.trees == ["a", "a"]
    assert not any(b"secret" in path.read_bytes() for path in entries(day))


def test_a_remembered_pass_has_its_log(day):
    validate(day, "--build", "echo built")
    build = validate(day, "--build", "echo built")["checks"][-2]
    assert "remembered" in build["message"] and build["log"] == "built\n"


def test_an_edited_script_outside_the_tree_is_run_afresh(day):
    script = day.folder / "check.sh"
    day.test = LoggedTest(day.folder, f"sh {script}")
    script.write_text("true")
    assert validate(day).code == 0
    script.write_text("false")
    assert validate(day).code == 1


def test_a_fresh_failure_takes_the_place_of_a_pass(day):
    day.test = LoggedTest(day.folder, f"! test -e {day.folder}/down")
    assert validate(day).code == 0
    (day.folder / "down").touch()
    assert validate(day, "--no-cache").code == 1
    assert validate(day).code == 1
    (day.folder / "down").unlink()
    assert validate(day).code == 0


def test_a_remembered_pass_of_the_base_blames_no_change_for_a_service_that_is_down(day):
    day.test = LoggedTest(day.folder, f"! test -e {day.folder}/down")
    day.land()
    (day.folder / "down").touch()
    day.add("b", plain("b"))
    assert "already fails" in day.land()["message"]


def test_guard_tests_what_has_just_passed(day):
    day.land()
    day.cli("guard", "-C", day.repo, "--since", day.start, *day.test.flags)
    assert day.test.trees == ["a", "a"]


def test_a_dry_runs_culprit_is_tried_first_and_must_fail_again(day):
    for name in "bcdefgh":
        day.add(name, bad(name) if name == "c" else plain(name))
    day.land("--dry-run")
    day.test.log.write_text("")
    report = day.land()
    assert change(report, "c")["status"] == "blocked"
    assert day.modules == "abdefgh"
    assert day.test.trees == ["a b c", "", "a b c"]


def test_an_entry_lasts_a_day_and_is_then_removed(day):
    validate(day)
    age(day, hours=23)
    validate(day)
    assert day.test.trees == ["a"]
    age(day, hours=25)
    (expired,) = entries(day)
    assert day.land("--dry-run", "--build", "true")["testRuns"] == 1
    assert not expired.exists()


@pytest.mark.parametrize("damage", [b"", b"\xff\0", b'\n"passed"'])
def test_a_damaged_entry_is_no_pass(day, damage):
    validate(day)
    (entry,) = entries(day)
    entry.write_bytes(damage)
    assert validate(day).code == 0
    assert day.test.trees == ["a", "a"]


def test_a_store_that_cannot_be_written_stops_nothing(day):
    (day.repo.path / ".git/merge-gate").mkdir()
    (day.repo.path / ".git/merge-gate/cache").write_text("in the way")
    assert statuses(day.land()) == {"a": "landed"}


def test_a_runner_keeps_no_store(day, monkeypatch):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "workflow_dispatch")
    assert validate(day)["tested"]
    assert entries(day) == []


def test_the_real_run_lands_the_files_that_the_dry_run_regenerated(day):
    day.push_to_main({".merge-gate.toml": CONFIG.replace("> deps.lock", "> deps.lock; echo run $$ >> deps.lock")})
    day.each(locked, "cd")
    day.land("--dry-run")
    report = day.land()
    assert change(report, "d")["files"][0]["resolvedBy"] == "regenerate"
    assert report["testRuns"] == 0

"""Work that arrives as a patch or as a Jules session."""

import codecs

import pytest

from tests.support.agent import follow
from tests.support.cli import run_cli
from tests.support.jules import SESSION, FakeJules, change_set
from tests.support.repos import SLUG, Executable, lines
from tests.support.server import DROP, STALL, Reply


def paths(report):
    return [conflict["filePath"] for conflict in report["conflicts"]]


@pytest.fixture
def ancestor(project):
    """`feature` renames, edits, changes a mode and a binary; the base conflicts with two of those."""
    start = {"a/moved": lines(prefix="moved"), "app.txt": lines(), "logo": b"\0old", "run": "x\n", "z/end": "1\n\n"}
    sha = project.start(start)
    project.push("feature", {"a/moved": None, "a/renamed": start["a/moved"], "run": Executable("x\n")})
    project.push("feature", {"app.txt": lines(l5="first")})
    project.push("feature", {"app.txt": lines(l5="branch"), "logo": b"\0branch", "z/end": "2\n\n"})
    project.land({"app.txt": lines(l5="base"), "logo": b"\0base", "a/moved": lines(prefix="moved", l3="base")})
    return sha


def diff(project, *options):
    return project.author.run("diff", "--binary", *options, "main...feature").stdout


SAVED = {
    "git diff": diff,
    "git format-patch": lambda project: project.author.run("format-patch", "--stdout", "main..feature").stdout,
    "no prefix": lambda project: diff(project, "--no-prefix"),
    "BOM": lambda project: codecs.BOM_UTF8 + diff(project),
    "CRLF": lambda project: diff(project).replace(b"\n", b"\r\n"),
    "in a chat message": lambda project: b"Here it is:\n\n```diff\n" + diff(project) + b"```\nThanks",
    "no final newline": lambda project: diff(project)[:-1],
}


@pytest.mark.parametrize("form", SAVED)
def test_a_patch_gives_what_its_branch_gives(cli, project, ancestor, tmp_path, form):
    (tmp_path / "work.patch").write_bytes(SAVED[form](project))
    source = ["-C", project.author, "--patch", tmp_path / "work.patch", "--patch-base", ancestor]
    report, expected = cli("pre-push", *source), cli("pre-push", "-C", project.author, "--head", "feature")
    assert (report.code, paths(report), report["overlaps"]) == (1, ["app.txt", "logo"], ["a/renamed"])
    assert (report["conflicts"], report["directiveId"]) == (expected["conflicts"], expected["directiveId"])
    unmoved = cli("rebaseline", *source, "--base", ancestor, "--dry-run")
    assert unmoved["treeSha"] == project.author.sha("feature^{tree}")


def test_a_patch_on_stdin_applies_to_head(project, ancestor):
    clone = project.clone()
    clone.git("reset", "-q", "--hard", ancestor)
    assert paths(run_cli("pre-push", "-C", clone, "--patch", "-", input=diff(project))) == ["app.txt", "logo"]


def test_a_patch_of_a_crlf_file_keeps_its_line_ends(cli, project, tmp_path):
    start, _, _ = project.diverge({"f": "a\r\nb\r\n"}, {"f": "a\r\nbranch\r\n"}, {"f": "a\r\nbase\r\n"})
    (tmp_path / "p").write_bytes(diff(project))
    report = cli("pre-push", "-C", project.author, "--patch", tmp_path / "p", "--patch-base", start)
    assert report["conflicts"][0]["hunks"][0]["branch"] == "branch\r\n"


@pytest.mark.parametrize(
    ("spoil", "code", "said"),
    [
        (lambda patch: b"", "INVALID_INPUT", "empty"),
        (lambda patch: b"I could not make a patch.\n", "INVALID_INPUT", "not a patch"),
        (lambda patch: patch.decode().encode("utf-16"), "INVALID_INPUT", "UTF-8"),
        (lambda patch: patch[: patch.index(b"+branch")], "PATCH_DOES_NOT_APPLY", "corrupt patch"),
        (lambda patch: patch.replace(b"line 4", b"other"), "PATCH_DOES_NOT_APPLY", "app.txt"),
        (
            lambda patch: patch.replace(b"b/a", b"b/../a").replace(b"to a/", b"to ../"),
            "PATCH_DOES_NOT_APPLY",
            "git apply",
        ),
        (None, "FILE_READ_FAILED", "No such file"),
    ],
)
def test_a_bad_patch_is_an_error(cli, project, ancestor, tmp_path, spoil, code, said):
    if spoil:
        (tmp_path / "p").write_bytes(spoil(diff(project)))
    error = cli("pre-push", "-C", project.author, "--patch", tmp_path / "p", "--patch-base", ancestor).error
    assert (error["code"], said in error["message"] + error["suggestion"]) == (code, True)


def test_two_sources_are_refused(cli):
    assert "only one of" in cli("pre-push", "--head", "x", "--patch", "y").error["message"]


@pytest.mark.parametrize("form", SAVED)
def test_an_agent_with_a_clone_can_follow_a_patchs_directive(cli, project, ancestor, tmp_path, form):
    (tmp_path / "p").write_bytes(SAVED[form](project))
    clone = project.clone("main", "--depth=1")
    report = cli("pre-push", "-C", clone.path / "z", "--patch", "../../p", "--patch-base", ancestor)
    follow(report["taskDirective"], clone)
    assert (clone.read("app.txt"), clone.read("a/renamed")) == (
        lines(l5="branch\nbase"),
        lines(prefix="moved", l3="base"),
    )


@pytest.mark.parametrize(
    "commits",
    [
        [{"f": lines(l1="x")}, {"f": None}],
        [{"né w": "x\n"}, {"né w": None, "other": "x\n"}],
        [{"f": lines(l1="x")}, {"f": None, "g": lines(l1="x")}],
        [{"new": lines(prefix="n")}, {"new": None, "g": lines(prefix="n")}, {}, {"g": lines(prefix="n", l1="x")}],
    ],
    ids=["edit, delete", "add, delete", "edit, rename", "add, rename, nothing, edit"],
)
@pytest.mark.parametrize(
    "command", ["format-patch --stdout --cover-letter", "log -p --reverse", "log -p --reverse --format="]
)
def test_a_series_is_applied_one_commit_at_a_time(cli, project, tmp_path, commits, command):
    start = project.start({"f": lines(), "kept": "x\n"})
    for files in commits:
        project.push("feature", files)
    (tmp_path / "p").write_bytes(project.author.run(*command.split(), "main..feature").stdout)
    report = cli("rebaseline", "-C", project.author, "--patch", tmp_path / "p", "--patch-base", start, "--dry-run")
    assert report["treeSha"] == project.author.sha("feature^{tree}")


def test_the_action_takes_a_patch_and_a_session(action, project, ancestor, jules, monkeypatch):
    workspace = project.clone("main", "--depth=1")
    workspace.write({"work.patch": diff(project)})
    for patch in ("work.patch", diff(project).decode()):
        run = action("workflow_dispatch", {}, workspace, patch=patch, patch_base=ancestor)
        assert (run.code, paths(run.report)) == (1, ["app.txt", "logo"])
    jules.work(change_set(diff(project).decode(), ancestor))
    monkeypatch.delenv("JULES_API_KEY")
    assert paths(action("schedule", session_id=SESSION, jules_api_key=f"{jules.key}\n").report) == ["app.txt", "logo"]


@pytest.mark.parametrize("spelling", [SESSION, f"sessions/{SESSION}", f"https://jules.google.com/task/{SESSION}/code"])
def test_a_busy_session_is_read_to_its_last_page_with_no_checkout(cli, project, ancestor, github, jules, spelling):
    jules.work(change_set(None, ancestor))
    for _ in range(230):
        jules.work({"bashOutput": {}})
    jules.work(change_set(diff(project).decode(), ancestor))
    jules.work()
    report = cli("pre-push", "--session", spelling, "--repo", SLUG)
    assert (paths(report), len(jules.requests)) == (["app.txt", "logo"], 4)
    assert f"--session {SESSION}" in report["taskDirective"]


def test_outputs_count_only_once_the_session_is_completed(cli, project, ancestor, jules):
    jules.work(change_set(None, ancestor))
    jules.session["outputs"] = [change_set(diff(project).decode(), ancestor), {"pullRequest": {}}]
    busy = cli("pre-push", "-C", project.author, "--session", SESSION)
    assert (busy["status"], "changed nothing yet" in busy.stderr) == ("clean", True)
    jules.session["state"] = "COMPLETED"
    assert cli("pre-push", "-C", project.author, "--session", SESSION)["status"] == "conflict"


@pytest.mark.parametrize(
    "artifacts",
    [[], [change_set(None, "a" * 40), change_set()], [change_set(None, "HEAD")]],
    ids=["none yet", "unavailable", "no commit id"],
)
def test_a_session_without_a_patch_is_never_clean(cli, project, ancestor, jules, artifacts):
    jules.session["state"] = "COMPLETED"
    jules.work(*artifacts)
    assert cli("pre-push", "-C", project.author, "--session", SESSION).error["code"] == "SESSION_QUERY_FAILED"


def test_a_session_of_another_repository(cli, project, ancestor, jules):
    jules.work(change_set(None, ancestor))
    error = cli("pre-push", "-C", project.author, "--session", SESSION, "--repo", "acme/other").error
    assert "belongs to acme/shop, not to acme/other" in error["message"]


@pytest.mark.parametrize("fault", [Reply(503), Reply(429), Reply(404), Reply(200, b"<html>"), DROP, STALL], ids=str)
def test_retries_are_bounded(cli, project, ancestor, jules, monkeypatch, fault):
    monkeypatch.setattr("merge_gate.adapters.jules.TIMEOUT_SECONDS", 0.3 if fault == STALL else 30)
    jules.work(change_set(diff(project).decode(), ancestor))
    jules.inject("activities", fault, times=4)
    error = cli("pre-push", "-C", project.author, "--session", SESSION).error
    assert (error["code"], error["recoverable"]) == ("SESSION_QUERY_FAILED", True)
    assert cli("pre-push", "-C", project.author, "--session", SESSION)["status"] == "conflict"


def test_a_sessions_directive_can_be_followed(cli, project, ancestor, jules):
    jules.work(change_set(diff(project).decode(), ancestor))
    clone = project.clone("main", "--depth=1")
    follow(cli("pre-push", "-C", clone, "--session", SESSION)["taskDirective"], clone)
    assert cli("pre-push", "-C", clone)["status"] == "clean"
    assert {"branch", "base"} <= set(clone.read("app.txt").split())


def test_a_sessions_patch_that_does_not_apply_suggests_no_flag_that_is_refused(cli, project, ancestor, jules):
    jules.work(change_set(diff(project).decode(), project.author.sha("main")))
    error = cli("pre-push", "-C", project.author, "--session", SESSION).error
    assert (error["code"], "--patch-base" in error["suggestion"]) == ("PATCH_DOES_NOT_APPLY", False)


def test_the_key_does_not_follow_a_redirect(cli, project, ancestor, jules):
    with FakeJules() as elsewhere:
        jules.inject("", Reply(302, headers={"Location": f"{elsewhere.url}/v1alpha/sessions/{SESSION}"}))
        error = cli("pre-push", "-C", project.author, "--session", SESSION).error
    assert (error["code"], elsewhere.requests) == ("SESSION_QUERY_FAILED", [])


@pytest.mark.parametrize(("asked", "waits", "code"), [("7", [7], 0), ("600", [], 2)])
def test_a_short_retry_after_is_waited_out(cli, project, ancestor, jules, mocker, asked, waits, code):
    clock = mocker.patch("merge_gate.adapters.jules.time")
    jules.work(change_set(None, ancestor))
    jules.inject("", Reply(429, headers={"Retry-After": asked}), times=1)
    assert cli("pre-push", "-C", project.author, "--session", SESSION).code == code
    assert [call.args[0] for call in clock.sleep.call_args_list] == waits


def test_a_page_token_that_repeats_is_an_error(cli, project, ancestor, jules):
    jules.inject(
        "activities", Reply(200, {"activities": [{"artifacts": [change_set(None, ancestor)]}], "nextPageToken": "1"})
    )
    assert "do not end" in cli("pre-push", "-C", project.author, "--session", SESSION).error["message"]


def test_a_wrong_key_is_named_but_not_shown(cli, project, ancestor, jules, monkeypatch):
    monkeypatch.setenv("JULES_API_KEY", "wrong-secret")
    outcome = cli("pre-push", "-C", project.author, "--session", SESSION)
    assert ("JULES_API_KEY" in outcome.error["message"], "wrong-secret" in outcome.stdout + outcome.stderr) == (
        True,
        False,
    )


def test_rebaseline_takes_paths_as_a_shell_completes_them_and_overwrites_only_a_patch(cli, project):
    project.diverge(*({"src/f": lines(l5=side)} for side in ("old", "base and branch", "base")))
    folder = project.clone("feature").path / "src"
    for typed in ("f", folder / "f"):
        assert cli("rebaseline", "-C", folder, "--resolved", typed, "--output-patch", "../../p")["resolvedFiles"] == [
            "src/f"
        ]
    assert "not a patch" in cli("rebaseline", "-C", folder, "--resolved", "f", "--output-patch", "f").error["message"]


@pytest.mark.parametrize(
    ("patch", "path"),
    [
        ("--- /dev/null\n+++ src/new\n@@ -0,0 +1 @@\n+branch\n", "src/new"),
        ("--- /dev/null\n+++ b/src/new\n@@ -0,0 +1 @@\n+branch\n", "src/new"),
        ("--- src/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n", "src/f"),
        ("--- src/f\tyesterday\n+++ src/f\ttoday\n@@ -1 +1 @@\n-old\n+branch\n", "src/f"),
        ("--- before/src/f\n+++ after/src/f\n@@ -1 +1 @@\n-old\n+branch\n", "src/f"),
    ],
)
def test_a_plain_diff_keeps_its_folders(cli, project, tmp_path, patch, path):
    start = project.start({"src/f": "old\n", "f": "old\n"})
    project.land({"src/f": "base\n", "src/new": "base\n"})
    (tmp_path / "p").write_text(patch)
    assert paths(cli("pre-push", "-C", project.author, "--patch", tmp_path / "p", "--patch-base", start)) == [path]

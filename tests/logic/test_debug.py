"""--debug: each git command and API call on stderr, with its time and no secret."""

import logging
import re

import pytest

import merge_gate
from merge_gate.adapters.git.process import Git
from merge_gate.model.context import Context
from merge_gate.transports.logs import debug_log


def logged(text, kind):
    return re.findall(rf"(?m)^debug: {kind} .*, \d+ ms\)$", text)


def test_each_call_is_logged_and_the_report_is_the_same(cli, project, github):
    project.conflict()
    github.open_pull(7)
    arguments = ["format-ci", "-C", project.clone(), "--pr", "7"]
    quiet = cli(*arguments)
    github.requests.clear()
    loud = cli("--debug", *arguments, "--comment")
    assert (quiet.stderr, loud.stdout) == ("", quiet.stdout)
    assert any("merge-tree" in line and "(exit 1, " in line for line in logged(loud.stderr, "git"))
    api_requests = [each for each in github.requests if not re.search("info/refs|upload-pack", str(each))]
    assert len(logged(loud.stderr, "GitHub")) == len(api_requests) > 2
    assert github.token not in loud.stderr


def test_a_call_to_jules_is_logged(cli, project, jules):
    project.start({"f": "x"})
    outcome = cli("pre-push", "-C", project.author, "--session", "404", "--debug")
    assert logged(outcome.stderr, "Jules GET")
    assert jules.key not in outcome.stderr


def test_a_runner_turns_it_on_but_the_library_must_be_asked(cli, project, monkeypatch, capfd):
    project.start({"f": "x"})
    monkeypatch.setenv("RUNNER_DEBUG", "1")
    assert logged(cli("cleanup", "-C", project.author).stderr, "git")
    assert merge_gate.cleanup(directory=project.author, debug=True).success
    assert logged(capfd.readouterr().err, "git")
    assert merge_gate.cleanup(directory=project.author).success
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("variable", ["INPUT_DEBUG", "RUNNER_DEBUG"])
def test_the_action_logs_its_routing_too(action, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    run = action("workflow_run", {"workflow_run": {"head_sha": "f" * 40}})
    assert (run.status, len(logged(run.log, "GitHub GET"))) == ("skipped", 1)


def test_a_line_holds_no_secret_and_no_command_for_a_runner(tmp_path, capfd, caplog):
    caplog.set_level(logging.DEBUG, "merge_gate")
    with debug_log(Context(github_token="the-token"), wanted=True):
        Git(tmp_path).run("version", "the-token", "https://me:password@host/x", "a\n::error::b ##[error]", ok=None)
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("debug: git version ")
    assert not re.search(r"the-token|password|##\[", line)
    assert "password" not in caplog.text

"""What a program may see of the environment, and what we may print, store or post."""

import base64
import json
import os
from urllib.parse import quote

import pytest

import merge_gate
from merge_gate.model.context import Context
from merge_gate.model.secrets import says_secret
from merge_gate.render.markdown import inline
from merge_gate.render.quoting import to_json_in_markdown
from tests.support.resolving import BOTH_SIDES, DISPUTE, KEEP_BOTH, Resolver

KEY = "pay_live_4711-0815-abcd"
PRINTS_THE_KEY = 'test ! -f mine || { echo "401 for $PAYMENTS_API_KEY."; exit 1; }'


@pytest.fixture(autouse=True)
def key(isolated, monkeypatch):
    monkeypatch.setenv("PAYMENTS_API_KEY", KEY)


@pytest.fixture
def validate(cli, project):
    project.diverge({"x": "x"}, {"mine": "x"}, {"theirs": "x"})
    return lambda *flags: cli("validate", "-C", project.author, "--head", "feature", *flags)


@pytest.fixture
def resolve(cli, project):
    project.diverge(*DISPUTE)
    return Resolver(cli, project)


def test_a_name_says_secret_by_a_whole_word():
    secret = "API_KEY KEY2 npm_config__authToken npm_config__auth PGPASSWORD MYSQL_PWD DB_PASS GH_PAT SSH_AUTH_SOCK"
    harmless = "PWD OLDPWD PATH KEYBOARD MONKEY MAX_TOKENS TOKENIZERS_PARALLELISM INPUT_PASS-ENV GIT_CONFIG_KEY_0"
    assert [name for name in secret.split() if not says_secret(name)] == []
    assert [name for name in harmless.split() if says_secret(name)] == []


@pytest.mark.parametrize(
    "spell",
    [str, json.dumps, repr, quote, inline, to_json_in_markdown, lambda text: base64.b64encode(text.encode()).decode()],
)
def test_a_secret_is_hidden_however_it_is_spelled(spell):
    secret = 'p@ss_"w\\örd"-4711'
    assert Context.from_environment({"DB_PASSWORD": secret}).redact(spell(secret)).strip("\"'=") == "***"


@pytest.mark.parametrize(
    ("environment", "printed", "shown"),
    [
        ({"APP_KEY": "BEGIN\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n"}, "bad line kqhkiG9w0BAQEF", "bad line ***"),
        ({"APP_KEY": KEY}, f"assert '{KEY[:10]}...{KEY[-10:]}' == ''", "assert '***...***' == ''"),
        ({"APP_KEY": KEY}, f"{KEY[:4]}\x1b[31m{KEY[4:]}", "***"),
        ({"DB_PASSWORD": "swordfish"}, "no login with swordfish", "no login with ***"),
        ({"DATABASE_URL": "postgres://me:open%21sesame@db/x"}, "tried open!sesame", "tried ***"),
        ({}, "redis://:pw@cache and https://token@host/x", "redis://:***@cache and https://host/x"),
    ],
)
def test_a_log_holds_no_part_of_a_secret(environment, printed, shown):
    assert Context.from_environment(environment).redact_log(printed) == shown


def test_settings_that_look_like_secrets_garble_nothing(tmp_path):
    commit = "0123456789" * 3 + "abcdefabcd"
    settings = {"A_KEY": "1", "TOKEN": "true", "DB_PASSWORD": "postgres", "CREDENTIALS": str(tmp_path), "B_KEY": commit}
    report = {"message": f"1 true conflict in {tmp_path}/postgres.py, see https://host?to=a@b.c", "sha": commit}
    assert Context.from_environment(settings).redact(report) == report


def test_a_test_gets_no_secret_and_its_failure_names_what_was_kept_back(validate, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", "/no/such/agent")
    test = validate("--test", f"echo $SSH_AUTH_SOCK; {PRINTS_THE_KEY}")["checks"][-1]
    assert test["log"] == "\n401 for .\n"
    assert "PAYMENTS_API_KEY, SSH_AUTH_SOCK" in test["message"]
    assert "--pass-env" in test["message"]


def test_a_secret_that_is_handed_on_is_neither_printed_stored_nor_posted(cli, project, github, validate):
    github.open_pull(7)
    flags = ("--pr", "7", "--comment", "--exchange", ".jules/exchange", "--debug", "--pass-env", "PAYMENTS_API_KEY")
    report = cli("validate", "-C", project.author, "--test", f"{PRINTS_THE_KEY} # {KEY}", *flags)
    (event,) = project.author.path.glob(".jules/exchange/events/*/*")
    for text in (report.stdout + report.stderr, github.bodies(7)[0], event.read_text()):
        assert "401 for ***." in text
        assert "4711" not in text
    assert "--pass-env PAYMENTS_API_KEY" in report["taskDirective"]


def test_only_the_bases_config_hands_a_secret_on(project, validate):
    config = {".merge-gate.toml": '[validate]\npass-env = ["PAYMENTS_API_KEY"]\n'}
    project.push("feature", config)
    assert validate("--test", 'test -n "$PAYMENTS_API_KEY"')["status"] == "failed"
    project.land(config)
    assert validate("--test", 'test -n "$PAYMENTS_API_KEY"')["status"] == "passed"


def test_our_own_token_is_never_handed_on(validate, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "our-own-token")
    monkeypatch.setenv("COPY", "our-own-token")
    report = validate("--test", 'test -z "$GITHUB_TOKEN$COPY"', "--pass-env", "GITHUB_TOKEN", "COPY")
    assert report["status"] == "passed"
    assert "never handed on" in report.stderr


def test_a_value_in_place_of_a_name_is_refused_and_not_repeated(validate):
    report = validate("--test", "false", "--pass-env", "OTHER_KEY=typed-in")
    assert report.error["code"] == "INVALID_INPUT"
    assert "typed-in" not in report.stdout


def test_a_test_cannot_ask_git_for_the_users_credentials(project, validate, tmp_path):
    helper = tmp_path / "helper"
    helper.write_text("#!/bin/sh\necho username=me; echo password=stored\n")
    helper.chmod(0o755)
    for setting in ("credential.helper", "credential.https://forge.invalid.helper", "core.askPass"):
        project.author.git("config", "--file", f"{os.environ['HOME']}/.gitconfig", setting, str(helper))
    test = validate("--test", "echo url=https://forge.invalid | git credential fill")["checks"][-1]
    assert "could not read Username" in test["log"]


def test_the_agent_gets_the_models_key_which_the_tests_do_not(resolve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "model-key-0123")
    agent = f'test -n "$ANTHROPIC_API_KEY" && test -z "$PAYMENTS_API_KEY" && {KEEP_BOTH}'
    assert resolve("--agent", agent, "--test", 'test -z "$ANTHROPIC_API_KEY"')["status"] == "resolved"


def test_an_agents_file_that_holds_a_secret_is_refused(resolve):
    agent = f'{KEEP_BOTH}; echo "key = $PAYMENTS_API_KEY" >> app.txt'
    why = resolve.why_blocked("--agent", agent, "--attempts", "1", "--pass-env", "PAYMENTS_API_KEY")
    assert "app.txt: This file holds the value of a secret" in why


def test_so_is_a_prepared_folders_unless_the_repository_has_that_value_already(resolve, project, tmp_path):
    resolve("--prepare", tmp_path / "first")
    (tmp_path / "first/app.txt").write_text(f"{BOTH_SIDES}{KEY}\n")
    assert "holds the value of a secret" in resolve.why_blocked("--continue", tmp_path / "first")

    project.land({"fixtures.txt": f"{KEY}\n"})
    resolve("--prepare", tmp_path / "second")
    (tmp_path / "second/app.txt").write_text(f"{BOTH_SIDES}{KEY}\n")
    assert resolve("--continue", tmp_path / "second")["status"] == "resolved"


def test_a_pipe_is_told_of_slow_steps_and_the_library_is_silent(validate, project, capfd):
    said = validate("--build", "true", "--test", "true").stderr
    assert said == "merge-gate: Build: branch feature\nmerge-gate: Test run 1: branch feature\n"
    assert merge_gate.validate(directory=project.author.path, head="feature", test="true").success
    assert capfd.readouterr().err == ""

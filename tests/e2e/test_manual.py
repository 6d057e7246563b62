"""The manual's examples run, and it names everything that a user can type."""

import json
import re
import shlex

import pytest
from markdown_it import MarkdownIt

from merge_gate.catalog import COMMANDS
from merge_gate.commands.demo.shop import build_shop
from merge_gate.core.config import parse_config
from merge_gate.core.models import Conflict
from merge_gate.transports.flags import command_parser
from tests.support.action import ACTION, ROOT
from tests.support.recipes import JULES_POLICY
from tests.support.repos import Repo

PAGES = [ROOT / "README.md", ROOT / "SECURITY.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return [token.content for token in MarkdownIt().parse(page.read_text()) if token.info == language]


def commands(page):
    rows = (row for block in examples(page, "sh") for row in block.splitlines())
    return [shlex.split(row, comments=True)[1:] for row in rows if row.startswith("merge-gate ")]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    clone = Repo(build_shop(tmp_path))
    (tmp_path / "work.patch").write_bytes(clone.run("diff", "main...token-scopes").stdout)
    monkeypatch.chdir(clone)
    return clone


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_each_command_reaches_a_verdict_in_the_demos_repository(cli, shop, page):
    for arguments in commands(page):
        outcome = cli(*arguments)
        assert outcome.code in (0, 1), (arguments, outcome.stdout)


def test_the_library_example(shop, capfd):
    (code,) = examples(ROOT / "docs/agents.md", "python")
    exec(code, {})
    assert capfd.readouterr().out == "shop/auth.py content\n"


def test_the_config_and_json_examples():
    settings, policy = (parse_config(text.encode()) for text in examples(ROOT / "docs/configuration.md", "toml"))
    assert (settings[1], policy) == ([], parse_config(JULES_POLICY.encode()))
    (conflict,) = map(json.loads, examples(ROOT / "docs/directive.md", "json"))
    assert Conflict.model_validate(conflict).to_json() == conflict


def test_the_readme_shows_the_workflow_that_init_writes_and_the_comment_that_the_demo_gets(cli, shop):
    cli("init")
    assert examples(ROOT / "README.md", "yaml") == [shop.read(".github/workflows/merge-gate.yml")]
    shown = re.findall(r"(?m)^> ([#|].*)", (ROOT / "README.md").read_text())
    real = cli("format-ci", "--pr", "42", "--base", "main", "--format", "markdown").stdout.replace(
        shop.sha("main")[:7], "012ad10"
    )
    assert shown == [row for row in real.splitlines() if row][:4]


def test_the_reference_names_every_flag_input_and_output():
    text = (ROOT / "docs/reference.md").read_text()
    flags = {flag for command in COMMANDS.values() for flag in command_parser(command)._option_string_actions} - {"-h"}
    assert [flag for flag in flags if not re.search(rf"{flag}\b(?!-)", text)] == []
    assert [
        name
        for name in [*COMMANDS, *ACTION["inputs"], *ACTION["outputs"]]
        if not re.search(rf"[`# -]{name}[`\n ]", text)
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

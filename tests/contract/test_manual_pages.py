"""The manual's links lead somewhere, and its names and defaults are those of the code."""

import re

import pytest

from merge_gate.catalog import COMMANDS
from merge_gate.model.config import LONG_LIVED, Config, parse_config
from merge_gate.resolving.rules.driver import RULE_NAMES
from merge_gate.transports.flags import command_parser
from merge_gate.transports.mcp.tools import Toolbox
from tests.support.action import ACTION, ROOT
from tests.support.manual import PAGES, README, anchors, arguments_of, blocks, is_ours, links

DOCS = ROOT / "docs"
CONFIGURATION = DOCS / "configuration.md"


def unnamed(names, page):
    return [name for name in names if f"`{name}`" not in page.read_text()]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [link for link in links(page) if not link.startswith("http") and not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(README)}
    assert [page.name for page in DOCS.glob("*.md") if page not in linked] == []


def test_some_page_links_to_every_recipe():
    linked = {page.parent / link for page in PAGES for link in links(page)}
    assert [recipe.name for recipe in (DOCS / "recipes").iterdir() if recipe not in linked] == []


def test_the_commands_that_need_github_parse():
    lines = [line for page in PAGES for block in blocks(page, "shell") for line in block.splitlines() if is_ours(line)]
    assert lines
    for name, *arguments in map(arguments_of, lines):
        command_parser(COMMANDS[name]).parse_args(arguments)


def test_every_input_of_the_action_is_a_flag_or_is_on_its_page():
    flags = re.findall(r"`(?:--|\[)([\w-]+)", (DOCS / "flags.md").read_text())
    inputs = ACTION["inputs"].keys() - {flag.lower().replace("_", "-") for flag in flags}
    assert unnamed([*inputs, *ACTION["outputs"]], DOCS / "action.md") == []


def test_the_agents_page_names_every_tool():
    assert unnamed([tool["name"] for tool in Toolbox(".", allow_writes=True).tools()], DOCS / "agents.md") == []


def test_the_rules_page_has_each_rule_in_the_order_in_which_they_are_tried():
    assert [anchor for anchor in anchors(DOCS / "rules.md") if anchor in RULE_NAMES] == list(RULE_NAMES)


def test_the_paths_on_the_architecture_page_exist():
    paths = re.findall(r"`(\w+/[\w./]*)`", (DOCS / "architecture.md").read_text())
    folders = [ROOT, ROOT / "merge_gate", ROOT / "merge_gate/resolving"]
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []


def test_the_configuration_page_names_every_long_lived_branch():
    assert unnamed(LONG_LIVED, CONFIGURATION) == []


def test_the_config_examples_are_sound_and_show_every_key():
    config, faults = parse_config("\n".join(blocks(CONFIGURATION, "toml")).encode())
    assert faults == []
    for _, section in config:
        assert section.model_fields_set == set(type(section).model_fields)


def test_the_config_values_that_are_called_the_default_are():
    marked = r"(?m)^(?:\[\w+\]|.* # .*this is the default)$"
    config, _ = parse_config("\n".join(re.findall(marked, blocks(CONFIGURATION, "toml")[0])).encode())
    assert config.land.model_fields_set
    assert config.model_dump() == Config().model_dump()

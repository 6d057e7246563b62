"""docs/flags.md and `--help` say what the specs say."""

import re

import pytest

from merge_gate.catalog import COMMANDS
from merge_gate.transports.flags import command_parser
from tests.support.flag_reference import PAGE, REGENERATE, page


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), f"docs/flags.md is stale. Run `{REGENERATE}`."


@pytest.mark.parametrize("command", COMMANDS.values(), ids=list(COMMANDS))
def test_the_page_describes_every_input(command):
    text = " ".join(PAGE.read_text(encoding="utf-8").replace("`", "").split())
    descriptions = [field.description.replace("`", "") for field in command.spec.input.model_fields.values()]
    assert [each for each in descriptions if each not in text] == []


def test_the_help_of_land_leads_with_a_few_flags():
    _usage, _summary, first, *_ = command_parser(COMMANDS["land"]).format_help().split("\n\n")
    flags = re.findall(r"(?m)^  (--[\w-]+)", first)
    assert flags == ["--pr", "--head", "--all", "--worktrees", "--only-label", "--test", "--agent", "--dry-run"]

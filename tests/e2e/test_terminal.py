"""What a person sees on a real terminal."""

import json
import re

from tests.support.demo_picture import PICTURE, REGENERATE, picture
from tests.support.situations import copy_of_the_shop
from tests.support.terminal import run_on_terminal


def test_a_terminal_says_which_changes_and_which_run_and_stdout_stays_json(tmp_path):
    arguments = ["land", "--all", "--refs", "discounts", "search", "--dry-run", "--test", "! test -e shop/search.py"]
    with (tmp_path / "report.json").open("w") as report:
        status, drawn = run_on_terminal("stderr", *arguments, "-C", copy_of_the_shop(tmp_path), other=report)
    assert status == 1
    shown = re.sub(r"\x1b\[[\d;?]*\w", "", drawn)
    assert re.search(r"Test run 1: discounts, search 0:00:\d\d", shown)
    assert re.search(r"Test run 3: discounts \(part of a batch of 2 that failed\)", shown)
    assert json.loads((tmp_path / "report.json").read_text())["status"] == "blocked"


def test_the_readmes_picture_is_what_the_demo_prints_and_fetches_nothing():
    text = PICTURE.read_text(encoding="utf-8")
    assert text == picture(), f"docs/demo.svg is stale. Run `{REGENERATE}`."
    assert re.findall(r"\w+://[^\"']+", text) == ["http://www.w3.org/2000/svg"]

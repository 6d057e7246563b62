"""The manual's examples exit as it says, and print what it shows. tests/support/manual.py says how to write one."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from merge_gate.commands.demo.shop import write_agent
from merge_gate.model.conflict import Conflict
from tests.support.action import ROOT
from tests.support.manual import PAGES, README, blocks, code_in, examples, run_line, table_rows
from tests.support.repos import Repo
from tests.support.situations import copy_of_the_shop

# It sets up its own repository, and has its own test.
WORKTREE_DAY = ROOT / "docs/day-with-worktrees.md"


@pytest.fixture(autouse=True)
def git_identity():
    for key, value in {"user.name": "you", "user.email": "you@example.com"}.items():
        subprocess.run(["git", "config", "--global", key, value], check=True)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    clone = copy_of_the_shop(tmp_path)
    write_agent(tmp_path / "agent.sh")
    monkeypatch.chdir(clone)
    return clone


def without_commit_ids(text):
    return re.sub(r"\b[0-9a-f]{7,40}\b", "ID", text)


def paragraphs_of(report):
    """Each one's lines in any order, since changes go by their commits' dates, and with columns of any width."""
    paragraphs = without_commit_ids(report).split("\n\n")
    return [sorted(re.sub("[ ─]+", " ", line) for line in paragraph.splitlines()) for paragraph in paragraphs]


def part_of(real, shown):
    """The real data, with only the keys that the page shows. A list keeps all of its items."""
    if isinstance(real, dict) and isinstance(shown, dict):
        return {key: part_of(real[key], shown[key]) for key in shown if key in real}
    if isinstance(real, list) and isinstance(shown, list) and len(real) == len(shown):
        return list(map(part_of, real, shown))
    return real


def assert_shows(example, printed):
    if example.output_language == "json":
        shown = json.loads(example.output)
        assert part_of(json.loads(printed), shown) == shown
    elif example.output_language == "text" and "─" in printed:
        shown = paragraphs_of(example.output)
        assert paragraphs_of(printed)[: len(shown)] == shown, printed
    elif example.output_language == "text":
        assert without_commit_ids(printed).startswith(without_commit_ids(example.output)), printed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page != WORKTREE_DAY], ids=lambda page: page.name
)
def test_a_pages_examples_go_as_it_says(cli, shop, page):
    for example in examples(page):
        printed = [run_line(cli, line) for line in example.lines]
        assert_shows(example, printed[-1])


def test_the_day_with_worktrees_goes_as_it_is_told(cli, monkeypatch):
    # Not in tmp_path, which is so long that the reports' tables would wrap.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.chdir(folder)
        day = Path(folder).resolve() / "day"
        for example in examples(WORKTREE_DAY):
            printed = [run_line(cli, line.replace("/tmp/day", str(day))) for line in example.lines]
            assert_shows(example, printed[-1].replace(str(day), "/tmp/day"))
        assert Repo(day / "shop").run("branch", "--format=%(refname:short)").stdout == b"main\n"


def test_the_library_example(shop, capfd):
    page = ROOT / "docs/agents.md"
    (code,) = blocks(page, "python")
    exec(code, {})
    assert [capfd.readouterr().out] == blocks(page, "text")


def test_the_changelog_example(cli, project):
    _, *rows = blocks(ROOT / "docs/rules.md", "text")[-1].splitlines()
    columns = ["\n".join(row[start : start + 18].strip() for row in rows).strip() + "\n" for start in (0, 18, 36, 54)]
    ancestor, base, branch, result = columns
    project.diverge({"CHANGELOG.md": ancestor}, {"CHANGELOG.md": branch}, {"CHANGELOG.md": base})
    clone = project.clone()
    assert cli("resolve", "-C", clone, "--head", "feature", "--branch", "result").code == 0
    assert clone.git("show", "result:CHANGELOG.md").split() == result.split()


@pytest.mark.parametrize("row", table_rows(ROOT / "docs/rules.md", "keyed-entries"), ids=lambda row: row[-1])
def test_the_examples_of_keyed_entries(cli, project, row):
    name, form = ("app.py", "{}\n") if "import" in row[0] else ("app.json", "{{\n{}\n}}\n")
    ancestor, base, branch, result = (form.format(",\n".join(code_in(cell))) for cell in row)
    project.diverge({name: ancestor}, {name: branch}, {name: base})
    clone = project.clone()
    outcome = cli("resolve", "-C", clone, "--head", "feature", "--branch", "result", "--checks", "markers")
    if row[-1] == "Left to the agent":
        assert outcome["status"] == "blocked"
    else:
        assert clone.git("show", f"result:{name}") == result.strip()


@pytest.mark.parametrize("row", table_rows(ROOT / "docs/resolve.md", "Dropped lines"), ids=lambda row: row[0])
def test_the_examples_of_an_agents_line(cli, project, row):
    ancestor, branch, base = ("send(job)", "send(job, retries=3)", "send(job, timeout=9)")
    project.diverge(*({"app.py": f"{line}\n"} for line in (ancestor, branch, base)))
    (written,), verdict = code_in(row[0]), row[1]
    agent = f"echo '{written}' > app.py"
    outcome = cli("resolve", "-C", project.clone(), "--head", "feature", "--dry-run", "--agent", agent)
    assert outcome["status"] == ("blocked" if "is dropped" in verdict else "resolved")


def test_the_directives_page_names_every_key_of_the_reports(cli, shop):
    reports = [cli(command, "--pr", "42", "--base", "main").json for command in ("pre-push", "format-ci")]
    keys = [key for report in reports for key in report]
    text = (ROOT / "docs/directive.md").read_text()
    assert [key for key in keys if f"`{key}`" not in text] == []


def test_the_directives_page_shows_a_whole_conflict():
    (conflict,) = map(json.loads, blocks(ROOT / "docs/directive.md", "json"))
    assert Conflict.model_validate(conflict).to_json() == conflict


def test_the_readme_shows_the_workflow_that_init_writes_and_the_comment_that_the_demo_gets(cli, shop):
    cli("init")
    assert blocks(README, "yaml") == [shop.read(".github/workflows/merge-gate.yml")]
    shown = re.findall(r"(?m)^> ([#|].*)", README.read_text())
    real = cli("format-ci", "--pr", "42", "--base", "main", "--format", "markdown").stdout.replace(
        shop.sha("main")[:7], "012ad10"
    )
    assert shown == [row for row in real.splitlines() if row][:4]

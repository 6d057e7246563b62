"""What a directive says that git does not show."""

import re

import pytest

from tests.support.agent import git_block
from tests.support.kinds import KINDS
from tests.support.lock_files import lock
from tests.support.repos import lines


def directive_of(cli, project):
    return cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]


def sides_of_hunks(text):
    return re.findall(r"(?ms)^<{7} [^\n]*\n(.*?)(?:^\|{7} [^\n]*\n(.*?))?^={7}\n(.*?)^>{7} ", text)


def test_what_each_side_meant(cli, project):
    project.start({"f": lines()})
    project.push("feature", {"f": lines(l5="branch")}, "Cache the token")
    project.land({"f": lines(l5="base")}, "Drop the cache (#3)")
    directive = directive_of(cli, project)
    assert re.search(r'## f\nmain changed these lines in \w{7} \(#3\) "Drop the cache"\.\n', directive)
    assert "## The branch's commits\n- Cache the token\n" in directive


@pytest.mark.parametrize(
    ("branch", "base", "ancestors"),
    [
        (lines(l5="branch"), lines(l5="base"), ["line 5\n"]),
        (lines(l5="same\nbranch\nend"), lines(l5="same\nbase\nend"), ["line 5\n"]),
        (lines(l3="a", l5="b"), lines(l3="c", l5="d"), ["line 3\nline 4\nline 5\n"]),
        (lines(l5="a\n1\n2\n3\n4\nb"), lines(l5="c\n1\n2\n3\n4\nd"), ["line 5\n", "line 5\n"]),
        (lines(l1="a", l9="b\nsame"), lines(l1="c", l9="d\nsame"), ["line 1\n", "line 9\n"]),
    ],
)
def test_hunks_are_as_git_marks_them_with_the_ancestor(cli, project, branch, base, ancestors):
    project.diverge({"f": lines()}, {"f": branch}, {"f": base})
    directive = directive_of(cli, project)
    clone = project.clone("feature")
    clone.run("merge", "origin/main")
    by_git = sides_of_hunks((clone.path / "f").read_text())
    shown = sides_of_hunks(directive)
    assert [(mine, theirs) for mine, _, theirs in shown] == [(mine, theirs) for mine, _, theirs in by_git]
    assert [ancestor for _, ancestor, _ in shown] == ancestors
    numbers = [int(number) for number in re.findall(r"<{7} branch, line (\d+)", directive)]
    assert [branch.split("\n")[number - 1] for number in numbers] == [mine.split("\n")[0] for mine, _, _ in shown]


def test_a_cut_keeps_whole_lines_of_every_side(cli, project):
    long_side = "\n".join(f"the branch's line number {number}." for number in range(500))
    project.diverge({"f": lines()}, {"f": lines(l5=long_side)}, {"f": lines(l5="base")})
    ((mine, ancestor, theirs),) = sides_of_hunks(directive_of(cli, project))
    *kept, note = mine.splitlines()
    assert kept == long_side.split("\n")[: len(kept)]
    assert note == f"[{500 - len(kept)} more lines]"
    assert (ancestor, theirs) == ("line 5\n", "base\n")


def test_a_use_of_a_renamed_name_is_given_with_file_and_line(cli, project):
    start = {"f": lines(), "auth.py": "def check_token():\n    pass\n"}
    branch = {"f": lines(l5="branch"), "api.py": "import auth\n\nauth.check_token()\n"}
    project.diverge(start, branch, {"f": lines(l5="base"), "auth.py": "def verify():\n    pass\n"})
    assert "- api.py:3: uses `check_token`, but main " in directive_of(cli, project)


def test_a_deleted_file_names_one_commit_and_where_its_code_went(cli, project):
    parts = ["".join(f"{name}_setting_{n} = {n}\n" for n in range(9)) for name in ("first", "second", "third")]
    project.start({"old.py": "".join(parts), "b.py": "b = 1\n" * 40, "copy.py": parts[2]})
    project.push("feature", {"old.py": "".join(parts) + "more = 1\n"})
    project.land({"old.py": "# Tidy\n" + "".join(parts)}, "Tidy")
    deleting = project.land({"old.py": None, "a.py": parts[0], "b.py": "b = 1\n" * 40 + parts[1]}, "Split")
    project.land({"copy.py": parts[2] + "x = 1\n"}, "Unrelated")
    said = (
        f'main deleted the file in {deleting[:7]} "Split", and this branch changed it. Its code is now in a.py, b.py.'
    )
    assert said in directive_of(cli, project)


def test_a_moved_file_names_the_commit_that_moved_it(cli, project):
    project.start({"old": lines()})
    project.push("feature", {"old": lines(l5="branch")})
    moving = project.land({"old": None, "new": lines()}, "Move")
    project.land({"new": lines(l5="base")})
    assert f'main renamed the file from old to new in {moving[:7]} "Move".' in directive_of(cli, project)


def test_a_lock_files_directive_names_only_the_branchs_packages(cli, project):
    sides = [lock("Cargo.lock", **versions) for versions in ({"a": "1"}, {"a": "2"}, {"a": "3", "b": "1"})]
    project.diverge(*({"Cargo.lock": side} for side in sides))
    assert "what the branch moved: a 2." in directive_of(cli, project)


@pytest.mark.parametrize("name", KINDS)
def test_the_facts_come_first_then_resolve_and_then_one_block_of_git(cli, project, name):
    project.diverge(*KINDS[name][:3])
    directive = directive_of(cli, project)
    facts, _, ways = directive.partition("\n## What to do\n")
    assert f"\n## {KINDS[name][3][0]}" in facts
    assert ways.index("resolve --prepare") < ways.index("resolve --continue") < ways.index("```sh")
    assert git_block(directive).count("--show-current") == 1
    assert directive.endswith("git push origin HEAD:refs/heads/feature\n```\n")


def test_an_instruction_that_files_share_is_given_once(cli, project):
    files = {"a": lines(), "b": lines(prefix="b")}
    project.diverge(files | {"c": ""}, {name: f"{text}more\n" for name, text in files.items()}, dict.fromkeys(files))
    directive = directive_of(cli, project)
    assert (directive.count("Carry the change"), directive.count("- Delete it: ")) == (1, 2)

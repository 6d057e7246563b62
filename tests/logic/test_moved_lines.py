"""No rule lets a line that one side removed survive in the place that the other side moved it to."""

import textwrap

import pytest

from tests.support.resolving import Resolver

SECRET = "    print(user.password)\n"
LOGIN = f"def login(user):\n{SECRET}    return open_session(user)\n\n\n"
TOP = "import os\n\n\n"
STEPS = "".join(f"def stage_{n}():\n    yield {n}\n\n\n" for n in range(6))
ANCESTOR = {"app.py": TOP + LOGIN + STEPS, "auth.py": "LIMIT = 3\n"}
WITHOUT_THE_LINE = {"app.py": ANCESTOR["app.py"].replace(SECRET, "")}
WITHOUT_THE_FUNCTION = {"app.py": TOP + STEPS}
MOVES = {
    "within the file": {"app.py": TOP + STEPS + LOGIN},
    "to a new file": WITHOUT_THE_FUNCTION | {"new.py": LOGIN},
    "into a class of another file": WITHOUT_THE_FUNCTION
    | {"auth.py": "LIMIT = 3\n\n\nclass Auth:\n" + textwrap.indent(LOGIN, "    ")},
    "edited": WITHOUT_THE_FUNCTION | {"new.py": LOGIN.replace("user", "who").replace("print(", "log.info(\n")},
}


@pytest.fixture
def resolve(cli, project):
    return Resolver(cli, project)


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_a_function_that_the_base_moved_is_no_wider_deletion(resolve, project, move):
    project.diverge(ANCESTOR, WITHOUT_THE_LINE, move)
    assert "No rule settles 1 file: app.py" in resolve.why_blocked()


def test_the_branch_may_be_the_side_that_moved_it(resolve, project):
    project.diverge(ANCESTOR, MOVES["to a new file"], WITHOUT_THE_LINE)
    assert "No rule settles" in resolve.why_blocked()


def test_the_smaller_deletion_may_be_the_move(resolve, project):
    project.diverge(ANCESTOR, WITHOUT_THE_LINE | {"new.py": f"def debug(user):\n{SECRET}"}, WITHOUT_THE_FUNCTION)
    assert "No rule settles" in resolve.why_blocked()


def test_a_function_that_is_really_gone_is_still_a_wider_deletion(resolve, project):
    project.diverge(ANCESTOR, WITHOUT_THE_LINE, WITHOUT_THE_FUNCTION | {"auth.py": "LIMIT = 5\n"})
    assert resolve()["files"][0]["rule"] == "same-change"
    assert resolve.read("app.py") == TOP + STEPS


def test_a_list_entry_that_one_side_removed_and_the_other_moved_is_left(resolve, project):
    page = "# Tips\n\n- Read the guide\n{}".format
    project.diverge(
        {"README.md": page("- Be brief\n- Run it as root\n")},
        {"README.md": page("- Be brief\n")},
        {"README.md": page(""), "docs/admin.md": "- Run it as root\n"},
    )
    assert "No rule settles" in resolve.why_blocked()


def test_a_key_that_one_side_removed_and_the_other_moved_is_left(resolve, project):
    project.diverge(
        {"app.toml": "port = 1\ndebug = true\nhost = 'a'\n"},
        {"app.toml": "port = 2\nhost = 'a'\n"},
        {"app.toml": "port = 1\nhost = 'b'\n", "local.toml": "debug = true\n"},
    )
    assert "No rule settles" in resolve.why_blocked()

"""`new-definitions`, and the imports of `keyed-entries`, in each language, on hunks as git cuts them."""

from dataclasses import replace

import pytest

from merge_gate.resolving.rules.driver import Left, Settled, settle
from tests.support.three_versions import conflicted, outcome, settled_text

CLASS = "class Cart:\n    def total(self):\n        return 0\n@@\n\nx = Cart()\n"
ROUTES = 'from web import app\n\n\n@app.get("/")\ndef home():\n    return 1\n@@'
SUITE = 'describe("cart", () => {\n  it("is empty", () => {\n    expect(0).toBe(0);\n  });\n@@});\n'
TS_CLASS = "export class Cart {\n  total(): number {\n    return 0;\n  }\n@@}\n"
TS = "export function total() {\n  return 0;\n}\n@@"
GO = "package cart\n\nfunc Total() int {\n\treturn 0\n}\n@@"
GO_TEST = (
    'package cart\n\nfunc TestTotal(t *testing.T) {\n\tt.Run("empty", func(t *testing.T) {\n\t\tcheck(t)\n\t})\n@@}\n'
)
RUST = "pub fn total() -> u8 {\n    0\n}\n@@"
IMPL = "impl Cart {\n    fn total(&self) -> u8 {\n        0\n    }\n@@}\n"
TESTS = "#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn empty() {\n        check();\n    }\n@@}\n"


def both(template, *values):
    return [template.replace("%", str(value)) for value in values or ("pay", "ship")]


def handlers(*decorators):
    return [f"\n\n@{each}\ndef handler_{number}():\n    return 1\n" for number, each in enumerate(decorators)]


def filled(path, template, base, branch, ancestor=""):
    return path, *(template.replace("@@", part) for part in (ancestor, base, branch))


KEPT = {
    "methods": ("a.py", CLASS, *both("\n    # Why.\n    @property\n    def %(self):\n        return 0\n")),
    "a field and a method": ("a.py", CLASS, "\n    size = 1\n", "\n    def pay(self):\n        return 0\n"),
    "newer Python": ("a.py", CLASS, *both("\n    def %[T](self, x: T):\n        return 0\n")),
    "two routes": ("a.py", ROUTES, *handlers('app.get("/pay")', 'app.get("/ship/{id}")')),
    "two methods of a route": ("a.py", ROUTES, *handlers('app.get("/pay")', 'app.post("/pay")')),
    "commands": ("a.py", ROUTES, *handlers("cli.command()", "cli.command()")),
    "two errors": ("a.py", ROUTES, *handlers("app.errorhandler(404)", "app.errorhandler(500)")),
    "fixtures": ("a.py", "import pytest\n@@", *handlers("pytest.fixture", "pytest.fixture")),
    "patched tests": ("a.py", ROUTES, *both('\n\n@mock.patch("a.b")\ndef test_%(b):\n    assert b\n')),
    "tests": ("a.test.ts", SUITE, *both('\n  it("can %", async () => {\n    expect(0).toBe(0);\n  });\n')),
    "suites": ("a.test.js", SUITE, *both('\n  describe("%", () => {\n    it("works", () => {});\n  });\n')),
    "decorated methods": (
        "a.ts",
        TS_CLASS,
        *both('\n  /**\n   * Why.\n   */\n  @Get("%")\n  %() {\n    return 0;\n  }\n'),
    ),
    "components": ("a.tsx", TS, *both("\nexport const % = <T,>(x: T) => {\n  return <p>It's {x}</p>;\n};\n")),
    "types": ("a.ts", TS, *both("\nexport interface % {\n  id: string;\n}\n")),
    "members of an interface": ("a.ts", "interface Cart {\n  id: string;\n@@}\n", *both("  %?: boolean;\n")),
    "Go functions": ("a.go", GO, *both("\n// Why.\nfunc %() int {\n\treturn 0\n}\n")),
    "one method of two types": ("a.go", GO, *both("\nfunc (x *%) Total() int {\n\treturn 0\n}\n")),
    "subtests": ("a_test.go", GO_TEST, *both('\n\tt.Run("%", func(t *testing.T) {\n\t\tcheck(t)\n\t})\n')),
    "Go constants": ("a.go", 'package a\n\nconst (\n\tA = "a"\n@@)\n', *both('\t% = "%"\n')),
    "Rust items": ("a.rs", RUST, *both("\n/// Why.\n#[derive(Debug)]\npub struct % {\n    id: u8,\n}\n")),
    "traits of one type": ("a.rs", RUST, *both("\nimpl % for Cart {\n    fn run(&self) {}\n}\n")),
    "one trait for two errors": ("a.rs", RUST, *both("\nimpl From<%::Error> for Cart {}\n")),
    "in an impl": ("a.rs", IMPL, *both("\n    #[inline]\n    fn %(&self) -> u8 {\n        0\n    }\n")),
    "a comment that closes": ("a.py", ROUTES, *both("\n\n# fmt: off\ndef %():\n    pass\n# fmt: on\n")),
    "imports with a comment that closes": ("a.py", "import a\n@@\nx = 1\n", *both("# off\nimport %\n# on\n")),
    "regions": ("a.ts", TS + "\nrun();\n", *both("\n// #region %\nclass % {\n  a() {}\n}\n// #endregion\n")),
    "commands with one option": ("a.py", ROUTES, *handlers(*['cli.command()\n@click.option("--json")'] * 2)),
    "routes with one status": ("a.py", ROUTES, *handlers(*both('app.post("/%", status_code=201)'))),
    "schemas": ("a.ts", TS, *both("\nexport const % = z.object({\n  id: z.string(),\n});\n")),
    "members of a type": ("a.ts", "type Cart = {\n  id: string;\n@@};\n", *both("  %?: boolean;\n")),
    "a class with no name": ("a.js", "export default class {\n  a() {}\n@@}\n", *both("\n  %() {}\n")),
    "wrapped tests": ("a.test.ts", SUITE, *both('\n  it("can %", fakeAsync(() => {\n    tick();\n  }));\n')),
    "an ampersand in JSX": ("a.tsx", TS, *both("\nconst % = () => <p>Terms & more</p>;\n")),
    "Go errors": ("a.go", GO, *both('\nvar % = errors.New("cannot %")\n')),
    "Go assertions": ("a.go", GO, *both("\ntype % struct{}\n\nvar _ Step = (*%)(nil)\n")),
    "beside a call on a subtest": (
        "a.go",
        GO_TEST.replace("\t})", "\t}).X()").replace("@@}", "}\n@@"),
        *both("\nfunc %() {}\n"),
    ),
    "in mod tests": ("a.rs", TESTS, *both("\n    #[test]\n    fn %() {\n        check();\n    }\n")),
}

LEFT = {
    "one method with two bodies": ("a.py", CLASS, *both("\n    def pay(self):\n        return %\n", 1, 2)),
    "one class with two bodies": ("a.py", ROUTES, *both("\n\nclass Cart:\n    def %(self):\n        return 0\n")),
    "positional fields": ("a.py", "@dataclass\nclass Cart:\n    id: int\n@@", *both("    %: int\n")),
    "one route": ("a.py", ROUTES, *handlers('app.get("/pay")', "app.route('/pay/')")),
    "a route that shadows": ("a.py", ROUTES, *handlers('app.get("/users/{id}")', 'app.get("/users/me")')),
    "one error": ("a.py", ROUTES, *handlers("app.errorhandler(404)", "app.errorhandler(404)")),
    "one command": ("a.py", ROUTES, *handlers('cli.command(name="handler-1")', "cli.command()")),
    "one loader": ("a.py", ROUTES, *handlers("login.user_loader", "login.user_loader")),
    "middleware": ("a.py", ROUTES, *handlers('app.middleware("http")', 'app.middleware("http")')),
    "hooks": ("a.py", ROUTES, *handlers("app.before_request", "app.before_request")),
    "one code": ("a.py", "class Gone(Error):\n    code = 3\n@@", *both("\n\nclass %(Error):\n    code = 4\n")),
    "one returned code": ("a.py", ROUTES, *both("\n\nclass %(Error):\n    def code(self):\n        return 4\n")),
    "a hidden built-in": ("a.py", ROUTES, "\n\ndef filter():\n    pass\n", "\n\ndef f(x):\n    return filter(g, x)\n"),
    "calls": ("a.ts", TS, *both('\napp.use("/%", () => {\n  next();\n});\n')),
    "set-ups": ("a.test.ts", SUITE, *both("\n  beforeEach(() => {\n    %();\n  });\n")),
    "a serial suite": ("a.spec.ts", SUITE.replace("describe", "test.describe.serial"), *KEPT["tests"][2:]),
    "one title": ("a.test.ts", SUITE, *both('\n  it("pays", () => {\n    %();\n  });\n')),
    "constants that run code": ("a.ts", TS, *both("\nconst % = register();\n")),
    "one number": ("a.ts", "export const GONE = 3;\n@@", *both("export const % = 4;\n")),
    "a decorated route": ("a.ts", TS_CLASS, '\n  @Get(":id")\n  one() {}\n', '\n  @Get("me")\n  me() {}\n'),
    "an enum": ("a.ts", "enum Step {\n  Start,\n@@}\n", *both("  %,\n")),
    "iota": ("a.go", "package a\n\nconst (\n\tStart = iota\n@@)\n", *both("\t%\n")),
    "init": ("a.go", GO, *both("\nfunc init() {\n\t%()\n}\n")),
    "Go fields": ("a.go", "package a\n\ntype Cart struct {\n\tID int\n@@}\n", *both("\t% int\n")),
    "variants": ("a.rs", "enum Step {\n    Start,\n@@}\n", *both("    %,\n")),
    "one trait twice": ("a.rs", RUST, *both("\nimpl Default for Cart {\n    fn default() -> Self { %() }\n}\n")),
    "an attribute's route": ("a.rs", RUST, '\n#[get("/a/<id>")]\nfn one() {}\n', '\n#[get("/a/me")]\nfn me() {}\n'),
    "one trait by two paths": ("a.rs", RUST, *both("\nimpl %::Error for Cart {}\n", "error", "std::error")),
    "a loose comment that closes": ("a.ts", TS, *both("\n// #region %\n\nfunction %() {}\n\n// #endregion\n")),
    "one table": ("a.py", ROUTES, *both('\n\nclass %(Base):\n    __tablename__ = "orders"\n')),
    "the next version": ("a.py", "class A:\n    version = 1\n@@", *both("\n\nclass %:\n    version = 2\n")),
    "one number in a name": ("a.py", "def step_1_init(): ...\n@@", *both("\n\ndef step_2_%(): ...\n")),
    "one number in a decorator": ("a.py", "@step(to=1)\ndef a(): ...\n@@", *both("\n\n@step(to=2)\ndef %(): ...\n")),
    "one converted number": ("a.go", "package a\n\nconst A = Code(1)\n@@", *both("const % = Code(2)\n")),
    "one number as a type": ("a.ts", "interface A { id: 1 }\n@@", *both("interface % { id: 2 }\n")),
    "one route under a test's name": ("a.py", ROUTES, *both('\n\n@app.post("/test")\ndef test_%(): ...\n')),
    "a method and an attribute": (
        "a.py",
        CLASS,
        "\n    def n(self): ...\n",
        "\n    def f(self):\n        self.n = 0\n",
    ),
    "inside a string": ("a.py", 'x = """\n@@"""\n', *both("def %():\n    pass\n")),
}


@pytest.mark.parametrize("name", KEPT)
def test_both_are_kept_whole(name):
    path, template, base, branch = KEPT[name]
    assert settled_text(*filled(path, template, base, branch)) == template.replace("@@", base + branch)


@pytest.mark.parametrize("name", LEFT)
def test_left(name):
    assert settled_text(*filled(*LEFT[name])) is None


@pytest.mark.parametrize(
    ("path", "template", "base", "branch"),
    [
        ("a.py", "def f():\n    a()\n@@", "\n\ndef g(): ...\n", "    b()\n"),
        ("a.py", "class A:\n    def f(self): ...\n@@", "\n\ndef g(): ...\n", "\n    def h(self): ...\n"),
        ("a.ts", "const a = 1;\n\n@@function f(x) {}\n", "function f(x: 1): void;\n", "function g() {}\n\n"),
        ("a.rs", "fn a() {}\n\n@@fn f() {}\n", "#[inline]\n", "fn g() {}\n\n"),
        ("a.rs", RUST, "\n" + TESTS.replace("@@", ""), "\nfn g() {}\n"),
    ],
)
def test_the_branchs_lines_come_first_where_they_belong_there(path, template, base, branch):
    assert settled_text(*filled(path, template, base, branch)) == template.replace("@@", branch + base)


def test_a_file_saved_on_windows_gives_the_same_result():
    path, template, base, branch = KEPT["in mod tests"]
    _, *versions = filled(path, template, base, branch)
    saved = [
        "\ufeff" + text.replace("\n", "\r\n").rstrip() for text in (*versions, template.replace("@@", base + branch))
    ]
    assert settled_text(path, *saved[:3]) == saved[3]


def test_a_file_that_the_grammar_cannot_read_is_left_with_that_reason():
    result = outcome(*filled("a.go", GO.replace("return 0", "return {{ .Total }"), *KEPT["Go functions"][2:]))
    assert isinstance(result, Left)
    assert "grammar" in result.reason


def test_a_file_that_is_nested_too_deeply_is_left_with_that_reason():
    result = outcome(*filled("a.rs", "mod a {\n" * 600 + "@@" + "}\n" * 600, *both("fn %() {}\n")))
    assert result.reason == "It is nested too deeply to be read."


def test_imports_and_definitions_of_one_file_are_both_settled():
    def module(names, functions):
        return f"use a::{{{names}}};\n\nfn one() {{}}\n\nfn two() {{}}\n" + "".join(both("\nfn %() {}\n", *functions))

    result = outcome("a.rs", module("x", ["z"]), module("x, y", "zb"), module("w, x", "zc"))
    assert result == Settled(module("w, x, y", "zbc").encode(), ("keyed-entries", "new-definitions"))


def around_a_removal(path, head, removed, added, old_use, new_use):
    """The base removes an import and its use. The branch adds an import beside it, and some code further down."""
    gap = "\n" + "// -\n".replace("//", "#" if path.endswith(".py") else "//") * 3
    ancestor = head.replace("@@", removed) + gap + old_use + gap
    base = head.replace("@@", "") + gap + gap
    branch = head.replace("@@", removed + added) + gap + old_use + gap + new_use
    return settled_text(path, ancestor, base, branch), head.replace("@@", added) + gap + gap + new_use


GO_HEAD = 'package a\n\nimport (\n\t"fmt"\n@@)\n'


@pytest.mark.parametrize(
    "parts",
    [
        ("a.py", "import io\n@@", "import os\n", "import re\n", "a = os.sep\n", "b = re.I\n"),
        ("a.py", "from x import (\n    a,\n@@)\n", "    b,\n", "    c,\n", "d = b\n", "e = c\n"),
        ("a.ts", "@@", "import a from 'a';\n", "import b from 'b';\n", "a();\n", "b();\n"),
        ("a.go", GO_HEAD, '\t"os"\n', '\t"time"\n', "var a = os.Args\n", "var b time.Time\n"),
        ("a.rs", "@@", "use std::fs::File;\n", "use std::io;\n", "fn a(x: File) {}\n", "fn b() { io::x(); }\n"),
    ],
)
def test_an_import_that_nothing_uses_goes(parts):
    result, expected = around_a_removal(*parts)
    assert result == expected


@pytest.mark.parametrize(
    "parts",
    [
        ("a.py", "import io\n@@", "import os\n", "import re\n", "a = os.sep\n", "b = os.name\n"),
        ("a.py", "import io\n@@", "from x import A\n", "from y import B\n", "a = A\n", 'b: "A" = B\n'),
        ("a.jsx", "@@", "import React from 'react';\n", "import b from 'b';\n", "x = <p/>;\n", "y = <p/>;\n"),
        ("a.go", GO_HEAD, '\t"x.io/go-tty"\n', '\t"y.io/b"\n', "var a = tty.A\n", "var c = tty.B\n"),
        ("a.rs", "@@", "use std::io::Write;\n", "use x::y;\n", "fn a() { o.flush(); }\n", "fn b() { o.flush(); }\n"),
    ],
)
def test_an_import_that_the_other_side_may_need_is_left(parts):
    result, _ = around_a_removal(*parts)
    assert result is None


def test_an_export_that_another_file_began_to_use_is_left():
    file = conflicted(
        *filled(
            "p/__init__.py", "from .a import a\n@@", "", "from .b import b\nfrom .c import c\n", "from .b import b\n"
        )
    )
    assert isinstance(settle(file), Settled)
    assert not isinstance(settle(replace(file, words_added=lambda: {"b"})), Settled)


@pytest.mark.parametrize(
    ("above", "nearby", "is_joined"),
    [
        ("from cart import add\nfrom cart import clear\n", {}, False),
        ("from cart import add, clear\n", {"b.py": "from a import b\nfrom a import c\n"}, True),
        ("import os\n", {"b.py": "from a import b\nfrom a import c\n"}, False),
        ("import os\n", {"pyproject.toml": "force-single-line = true\n"}, False),
        ("import os\n", {}, True),
    ],
)
def test_imports_keep_the_projects_form(above, nearby, is_joined):
    file = conflicted(*filled("a.py", above + "@@", *both("from tax import %\n")))
    expected = "from tax import pay, ship\n" if is_joined else "from tax import pay\nfrom tax import ship\n"
    assert settle(replace(file, files_nearby=lambda: nearby)).content.decode() == above + expected


def test_the_projects_form_is_read_from_the_base(cli, project):
    ancestor = {"shop/a.py": "import os\n", "setup.cfg": "[isort]\nforce_single_line = True\n"}
    project.diverge(ancestor, *({"shop/a.py": text} for text in both("import os\nfrom tax import %\n")))
    assert (
        cli("resolve", "-C", project.author, "--head", "feature", "--branch", "done", "--checks", "markers").code == 0
    )
    assert project.author.git("show", "done:shop/a.py").count("from tax") == 2

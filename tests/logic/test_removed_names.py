"""A name that one side removed and the other began to use."""

import pytest

from merge_gate.conflicts.names.edits import Suspect
from merge_gate.conflicts.names.removed import removed_names, suspect_pairs
from merge_gate.conflicts.names.uses import broken_uses
from merge_gate.model.context import Context
from merge_gate.model.facts import RemovedName, Use
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.workspace import open_workspace
from merge_gate.syntax.sources import Sources

UTIL = "def keep():\n    pass\n\n\ndef {}():\n    pass\n".format
USER = "from util import old\n\nold()\n"


def merge_check(validation):
    check = validation["checks"][0]
    assert check["name"] == "merge"
    return check["status"], [(each["filePath"], each["line"]) for each in check["findings"]]


def validate(cli, project, *options):
    return cli("validate", "-C", project.author, "--head", "feature", *options)


@pytest.fixture
def renamed(project):
    project.diverge({"util.py": UTIL("old")}, {"app.py": USER}, {"util.py": UTIL("new")})
    return project


def test_it_blocks_until_a_test_passes(cli, renamed):
    report = validate(cli, renamed)
    assert (report.code, merge_check(report)) == (1, ("failed", [("app.py", 1)]))
    commit = renamed.author.git("rev-parse", "main")[:7]
    said = f"app.py:1: This uses `old`, but the base renamed it to `new` in util.py, in commit {commit}."
    assert said in report["taskDirective"]
    tested = validate(cli, renamed, "--test", "true")
    assert (tested.code, merge_check(tested)) == (0, ("warning", [("app.py", 1)]))


def test_merging_the_base_does_not_hide_it(cli, renamed):
    renamed.author.switch("feature")
    renamed.author.git("merge", "main")
    assert merge_check(validate(cli, renamed)) == ("failed", [("app.py", 1)])
    renamed.push("feature", {"app.py": USER.replace("old", "new")})
    assert validate(cli, renamed).code == 0


def test_land_refuses_it(cli, renamed):
    report = cli("land", "-C", renamed.author, "--head", "feature", "--allow-untested")
    assert report["status"] == "blocked"
    assert "`old`" in report["reasons"][0]


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_plan_keeps_the_two_changes_apart(cli, project, method):
    project.start({"util.py": UTIL("old")})
    project.push("w/rename", {"util.py": UTIL("new")})
    project.push("w/use", {"app.py": USER})
    report = cli("scan", "-C", project.author, "--refs", "w/*", "--method", method, "--verify", "--checks", "markers")
    [waiting] = report["plans"][0]["wait"]
    assert (waiting["id"], waiting["blockedBy"]) == ("refs/heads/w/use", ["refs/heads/w/rename"])
    assert merge_check(waiting["validation"]) == ("failed", [("app.py", 1)])


def found_in(project, ancestor, branch, base):
    commits = project.diverge(ancestor, branch, base)
    with open_workspace(RepositoryInput(directory=str(project.author)), Context()) as workspace:
        return removed_names(workspace.scratch, *commits, workspace.scratch.merge(*commits[1:]).tree)


def test_lines_count_the_markers_and_every_language_is_read(project):
    code = "\ufeffdef {}():\n    return {}\n\n\nx = 1\ny = 2\n{}".replace("\n", "\r\n").format
    ancestor = {
        "a.py": code("old", 1, ""),
        "gone.py": "x = 1\n",
        "a.go": "package a\n\nfunc Old() {}\n",
        "a.ts": "export const old = 1;\n",
        "src/a.rs": "pub fn old() {}\n",
    }
    branch = {
        "a.py": code("new", 1, ""),
        "gone.py": None,
        "a.go": "package a\n",
        "a.ts": "export {};\n",
        "src/a.rs": "",
    }
    base = {
        "a.py": code("old", 2, "old()\r\n"),
        "b.py": "import gone\n",
        "b.go": "package a\n\nvar x = Old()\n",
        "b.ts": "import { old } from './a.js';\n",
        "src/b.rs": "use crate::a::old;\n",
    }
    found = found_in(project, ancestor, branch, base)
    [module] = [name for name in found if name.is_module]
    assert module == RemovedName("gone", "branch", "gone.py", (Use("b.py", 1),), is_module=True, commit=found[0].commit)
    assert {use for name in found for use in name.uses} == {
        ("a.py", 12),
        ("b.py", 1),
        ("b.go", 3),
        ("b.ts", 1),
        ("src/b.rs", 1),
    }


def test_a_name_that_its_remover_still_uses_comes_from_elsewhere(project):
    assert found_in(project, {"a.py": "x = 1\nprint(x)\n"}, {"b.py": "from a import x\n"}, {"a.py": "print(x)\n"}) == []


def broken_lines(removal, files):
    """Beside the lines that are marked with `HERE`."""
    found = broken_uses(removal, Sources(frozenset(files), files))
    lines = ((path, number, line) for path, text in files.items() for number, line in enumerate(text.split("\n"), 1))
    return found, {(path, number) for path, number, line in lines if "HERE" in line}


@pytest.mark.parametrize(
    ("definer", "user"),
    [
        ("def f():\n    return old()  # HERE", ""),
        ("", "from p.a import (\n  b,\n  old as new,  # HERE\n)"),
        ("", "from . import a\na.old.x()  # HERE"),
        ("", "import p.a\ndef f():\n    p.a.old()  # HERE"),
        ("class C:\n    def old(self):\n        pass\n    def f(self):\n        old()  # HERE", ""),
        ("class C:\n    def old(self): pass\n    @old.setter\n    def f(self): pass", ""),
        ("from .b import old", "from p.a import old"),
        ("from .b import *", "from p.a import old"),
        ("def __getattr__(name): pass", "from p.a import old"),
        ("def f():\n    global old\n    old = 1", "from p.a import old"),
        ("def f(old):\n    return lambda: old()", "from other import old\nold()"),
        ("# old()\nx = 'old()'\nx.old(old=1)\n[old for old in x]", ""),
        ("", "try:\n    from p.a import old\nexcept ImportError:\n    pass"),
        ("", "from p import a\nif hasattr(a, 'old'):\n    a.old()"),
        ("", "from p import a\ndef f(a):\n    a.old()"),
        ("", "from a import old"),
        ("def (", "from p.a import old"),
    ],
)
def test_python(definer, user):
    files = {"src/p/__init__.py": "", "src/p/a.py": definer, "src/p/user.py": user}
    found, marked = broken_lines(Suspect("src/p/a.py", "old"), files)
    assert found == marked


def test_an_object_may_have_its_modules_name():
    files = {
        "p/__init__.py": "from .app import app",
        "p/app.py": "app = App()",
        "run.py": "from p import app\napp.run()",
    }
    assert broken_lines(Suspect("p/app.py", "run"), files) == (set(), set())


@pytest.mark.parametrize(
    ("definer", "user"),
    [
        ("class C:\n    def f(self):\n        self.old()  # HERE", "def f(x):\n    x.old()"),
        ("class C: pass", "from a import C\ndef f(c: C):\n    c.old()  # HERE\nd = C()\nd.old  # HERE"),
        ("class C(Foreign):\n    def f(self):\n        self.old()", ""),
        ("class B:\n    old = 1\nclass C(B):\n    def f(self):\n        self.old", ""),
        ("class C:\n    def f(self):\n        self.old()", "from a import C\nclass D(C):\n    def old(self): pass"),
    ],
)
def test_python_members(definer, user):
    found, marked = broken_lines(Suspect("a.py", "old", "C"), {"a.py": definer, "user.py": user})
    assert found == marked


@pytest.mark.parametrize(
    ("definer", "user"),
    [
        ("export function f() {\n  return old(1); // HERE\n}", ""),
        ("export const x = 1;", "import {\n  x,\n  old as y, // HERE\n} from './a';"),
        ("", "import * as a from './a';\na.old(); // HERE"),
        ("module.exports = { x };", "const { old } = require('./a'); // HERE"),
        ("export { old } from './b';", "import { old } from './a';"),
        ("export * from './b';", "import { old } from './a';"),
        ("module.exports = { ...b };", "const { old } = require('./a');"),
        ("", "import { old } from 'a';\nimport { x as old } from './a';\nimport old from './a';"),
        ("export function f(a, old) { return old(); }", ""),
        ("export const f = ({ old }) => old();", ""),
        ("export class C { old() { this.old(); } }", ""),
        ("export const x = ['old()', `old() ${`old()`}`, /old(a)/]; // old()", ""),
        ("export const x = <p>An old (very) one</p>;", ""),
        ("function f() { old(); }", ""),
        ("", "import { old } from '@/a'; // HERE\nimport { old as x } from '@/b/a';"),
    ],
)
def test_javascript(definer, user):
    found, marked = broken_lines(Suspect("s/a.js", "old"), {"s/a.js": definer, "s/user.ts": user})
    assert found == marked


@pytest.mark.parametrize(
    ("beside", "user"),
    [
        ("func f() {\n\tOld() // HERE\n}", ""),
        ("", 'import (\n\t"x.io/m/a"\n)\nvar x = a.Old // HERE'),
        ("func Old() {}", 'import "x.io/m/a"\nvar x = a.Old'),
        ("const (\n\tA = iota\n\tOld\n)\nvar x = Old", ""),
        ("", 'import "other.io/a"\nvar x = a.Old'),
        ("func f(Old [4]byte) {\n\tg(Old)\n}", ""),
        ("func f(Old, b func()) {\n\tOld()\n}", ""),
        ("func f() {\n\tOld, err := g()\n\tOld()\n}", ""),
        ("func (t T) Old() {}\ntype I interface {\n\tOld()\n}", ""),
        ('var x = T{Old: y.Old, s: "Old()" + `Old()`} // Old()', ""),
    ],
)
def test_go(beside, user):
    files = {"go.mod": "module x.io/m\n", "a/b.go": beside, "main.go": user}
    found, marked = broken_lines(Suspect("a/a.go", "Old"), files)
    assert found == marked


@pytest.mark.parametrize(
    ("owner", "definer", "user"),
    [
        (None, "fn f<'a>(x: &'a str) {\n    old(x); // HERE\n}", ""),
        (None, "", "use crate::fs::{\n    a,\n    old, // HERE\n};"),
        (None, "", "fn f() { shop::fs::old(); } // HERE"),
        (None, "", "use std::fs;\nfn f() { fs::old(); x.old(); }"),
        (None, "pub use other::old;", "use crate::fs::old;"),
        (None, 'extern "C" { pub fn old(); }', "use crate::fs::old;"),
        (None, 'include!("made.rs");', "use crate::fs::old;"),
        (None, "pub use other::*;\nfn f() { old() }", "use crate::fs::old;"),
        (None, "fn f() { let old = || 1; old(); }", ""),
        (None, 'const A: &str = r#"" old() "#; /* /* */ old() */', ""),
        ("T", "impl<A> T<A> {\n    fn f(&self) { self.old() } // HERE\n}", "fn g() { T::old(); } // HERE"),
        ("T", "impl U { fn f(&self) { self.old(); self.x.old() } }", ""),
        ("T", "impl T { fn f(&self) { self.old() } }", "trait X { fn old(&self) {} }"),
    ],
)
def test_rust(owner, definer, user):
    files = {"Cargo.toml": 'name = "shop"\n', "src/fs.rs": definer, "src/user.rs": user}
    found, marked = broken_lines(Suspect("src/fs.rs", "old", owner), files)
    assert found == marked


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", "export class T {\n  f() { return this.old(); } // HERE\n}\nconst t = new T();\nt.old(); // HERE"),
        ("a.ts", "export class T extends Foreign {\n  f() { return this.old(); }\n}"),
        ("a.go", "package a\ntype T struct{ x int }\nfunc (t *T) f() { t.old() } // HERE"),
        ("a.go", "package a\ntype T struct{ Base }\nfunc (t *T) f() { t.old() }"),
        ("a.rs", "fn f(t: &T) {\n    assert_eq!(T::old(), 1); // HERE\n    t.old(); // HERE\n}"),
    ],
)
def test_members_in_other_languages(path, text):
    found, marked = broken_lines(Suspect(path, "old", "T"), {path: text})
    assert found == marked


def test_a_module_may_move_into_its_parent():
    files = {"src/lib.rs": "mod a {\n    pub fn old() {}\n}", "src/b.rs": "use crate::a::old;"}
    assert broken_uses(Suspect("src/a.rs", "old"), Sources(frozenset(files), files)) == set()


def test_a_removed_import_of_go_is_missed_by_new_code(project):
    code = "package a\n\n{}func Keep() {{}}\n{}".format
    imported = 'import "os"\n\n'
    versions = (code(imported, ""), code(imported, "\nvar x = os.Args\n"), code("", ""))
    [name] = found_in(project, *({"a.go": text} for text in versions))
    assert name.name == "os"


def test_a_name_that_its_new_name_holds_is_followed_too(project):
    [name] = found_in(project, {"util.py": UTIL("old")}, {"app.py": USER}, {"util.py": UTIL("very_old")})
    assert name.new_name == "very_old"
    assert name.commit == project.author.git("rev-parse", "main")


def test_a_crate_needs_no_import(project):
    ancestor = {"src/a.rs": "use regex;\n\nfn f() {}\n\nfn g() {}\n"}
    branch = {"src/a.rs": ancestor["src/a.rs"] + "\nfn h() {\n    regex::escape();\n}\n"}
    assert found_in(project, ancestor, branch, {"src/a.rs": "fn f() {}\n\nfn g() {}\n"}) == []


def test_a_moved_name_is_followed_to_its_file_and_its_commit(project):
    ancestor = {"util.py": UTIL("old"), "other.py": "x = 1\n"}
    moved = {"util.py": "def keep():\n    pass\n", "other.py": "x = 1\n\n\ndef old():\n    pass\n"}
    [name] = found_in(project, ancestor, {"app.py": USER}, moved)
    commit = project.author.git("rev-parse", "main")[:7]
    assert name.what_happened("main") == f"main moved it from util.py to other.py, in commit {commit}"


def test_a_file_that_the_grammar_cannot_read_is_named(cli, project):
    project.diverge({"util.py": UTIL("old")}, {"app.py": USER + "def (\n"}, {"util.py": UTIL("new")})
    [warning] = [each for each in validate(cli, project)["warnings"] if "removed names" in each]
    assert "app.py" in warning


def test_only_changes_that_write_a_removed_name_are_suspect_pairs(project):
    base = project.start({"util.py": UTIL("old"), "other.py": "def f():\n    return 1\n"})
    edits = [{"util.py": UTIL("new")}, {"other.py": "def f():\n    return 2\n"}, {"app.py": USER}]
    tips = [project.push(f"w/{number}", files) for number, files in enumerate(edits)]
    with open_workspace(RepositoryInput(directory=str(project.author)), Context()) as workspace:
        assert suspect_pairs(workspace.scratch, base, tips) == {(0, 2)}

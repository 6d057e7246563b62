"""What the readers of code make of a file."""

import subprocess
import sys
from pathlib import Path

import pytest

from merge_gate.syntax.languages import read_code


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "a.ts",
            "export function pick<V>(value: V, filter: Filter<V>): boolean {\n  return <boolean>filter(value);\n}\n",
        ),
        ("a.ts", "export type * from './a';\nexport interface Box<out T, in U = never> {}\n"),
        ("a.ts", "interface Get {\n  <K>(key: K): K\n  // Why.\n  <K extends string>(key: K): K\n}\n"),
        ("a.tsx", 'const a = <a href="/?x=1&y=2">It\'s (open</a>;\n'),
        ("a.py", "\ufefftype Pair[T] = tuple[T, T]\r\nx = f'{y['a']}'  # \udce9\r\n"),
    ],
)
def test_valid_code_is_read(path, text):
    assert read_code(path, text)


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.ts", "a.tsx", "a.go", "a.rs", "a.unknown"])
def test_broken_code_is_not(path):
    assert read_code(path, "x = f(1, {\n") is None


@pytest.mark.parametrize(
    ("path", "text", "doubles"),
    [
        ("a.py", "class A:\n    def f(self): ...\n    def f(self): ...\n", {"A.f": [2, 3]}),
        ("a.py", "from a import x\nfrom b import x\n", {"x": [1, 2]}),
        ("a.py", "def f():\n    return {'a': 1,\n        \"a\": 2}\n", {"f.a": [2, 3]}),
        ("a.py", "import a.b\nimport a.c\nx = 1\nx = 2\nA = []\nA = A + [1]\n", {}),
        ("a.py", "@overload\ndef f(): ...\ndef f(): ...\n@f.setter\ndef f(): ...\n", {}),
        ("a.py", "if x:\n    def f(): ...\nelse:\n    def f(): ...\n", {}),
        ("a.ts", "import { a } from 'a';\nexport function a() {}\n", {"a": [1, 2]}),
        ("a.ts", "function f() {\n  const a = 1;\n  const a = 2;\n}\n", {"f.a": [2, 3]}),
        ("a.ts", "function f(): void;\nfunction f() {}\ntype f = 1;\nexport { f } from 'a';\n", {}),
        ("a.ts", "class A {\n  get a() {}\n  set a(x) {}\n  static a() {}\n}\n", {}),
        ("a.js", "describe('a', () => { const x = 1; });\ndescribe('a', () => { const x = 1; });\n", {}),
        ("a.go", "package a\nfunc (a A) F() {}\nfunc (a *A) F() {}\nfunc (b B) F() {}\n", {"A.F": [2, 3]}),
        ("a.go", "package a\nfunc init() {}\nfunc init() {}\nvar _ = 1\nvar _ = 2\n", {}),
        ("a.rs", "impl A { fn f() {} }\nimpl A { fn f() {} }\nimpl B for A { fn f() {} }\n", {"A.f": [1, 2]}),
        ("a.rs", "enum A {\n    B,\n    B,\n}\n", {"A.B": [2, 3]}),
        ("a.rs", "#[cfg(unix)]\nfn f() {}\n#[cfg(windows)]\nfn f() {}\nmod run;\nuse run::run;\n", {}),
    ],
)
def test_doubles(path, text, doubles):
    assert read_code(path, text).doubles() == doubles


def test_a_go_file_shares_its_names_unless_it_is_for_one_platform():
    text = "package a\n\nfunc F() {}\n\nconst (\n\tB = 1\n)\n"
    assert read_code("a.go", text).shared_names("a.go") == {"a.F": 3, "a.B": 6}
    assert read_code("a.go", text).shared_names("a_linux.go") == {}
    assert read_code("a.go", "//go:build linux\n\n" + text).shared_names("a.go") == {}


def test_only_the_grammar_that_a_file_needs_is_loaded():
    script = """
import sys, merge_gate.resolving.rules.driver, merge_gate.conflicts.explanation
from merge_gate.syntax.languages import read_code
for path in ("a.md", "a.go"):
    read_code(path, "")
    print(*sorted(name for name in sys.modules if name.startswith("tree_sitter") and "." not in name))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["", "tree_sitter tree_sitter_go"]


@pytest.mark.parametrize(
    ("path", "line", "wanted"),
    [
        ("a.go", "var {} = 1", {"rules.code", "tree_sitter"}),
        ("a.toml", "{} = true", {"rules.data"}),
        ("a.yml", "{}: true", {"rules.data", "ruamel"}),
        ("a.rst", "- {}", {"rules.prose", "prose.outline"}),
        ("a.md", "- {}", {"rules.prose", "prose.outline", "markdown_it"}),
    ],
)
def test_the_rules_load_only_the_readers_that_a_file_needs(path, line, wanted):
    old, base, branch = (line.format(name) + "\n" for name in ("old", "left", "right"))
    script = f"""
import sys
from tests.support.three_versions import settled_text
assert settled_text({path!r}, {old!r}, {old + base!r}, {old + branch!r}.replace("1", "2"))
print(*sys.modules)
"""
    root = Path(__file__).parents[2]
    loaded = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True).stdout
    readers = ("rules.code", "rules.data", "rules.prose", "prose.outline", "tree_sitter", "ruamel", "markdown_it")
    assert {reader for reader in readers if reader in loaded} == wanted

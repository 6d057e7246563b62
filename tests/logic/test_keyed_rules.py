"""The rules `keyed-entries` and `new-definitions`, on hunks as git cuts them."""

# ruff: noqa: E501
import ast
import json
import re
import subprocess
import tempfile
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from merge_gate.conflicts.hunks import Versions
from merge_gate.resolving.rules.driver import ConflictedFile, Settled, settle

HUNK = re.compile(rb"(?ms)^<{7} .*?\n(.*?)^\|{7} .*?\n(.*?)^={7}\r?\n(.*?)^>{7} .*?\n")


def merge(path, ancestor, base, branch):
    """What the two rules make of it, or the text if git needs no help."""
    texts = [text.encode() for text in (branch, ancestor, base)]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in zip("abc", texts, strict=True):
            Path(folder, name).write_bytes(text)
        done = subprocess.run(["git", "merge-file", "-p", "--diff3", *"abc"], cwd=folder, capture_output=True)
    if not done.returncode:
        return done.stdout.decode()
    parts = HUNK.split(done.stdout)
    pieces = [parts[0]]
    for index in range(1, len(parts), 4):
        pieces += [Versions(*parts[index : index + 3]), parts[index + 3]]
    return settle(ConflictedFile(path, *texts, pieces), ("keyed-entries", "new-definitions"))


def versions(text):
    """`«ancestor¦base¦branch¦result»` stands for what differs."""
    count = text[text.index("«") : text.index("»")].count("¦") + 1
    return [re.sub(r"«([^»]*)»", lambda found, n=n: found[1].split("¦")[n], text) for n in range(count)]


SETTLED = [
    ("a.py", "import os\n«¦import sys\n¦import re\n¦import sys\nimport re\n»\nx = 1\n"),
    ("a.py", "import io\nimport os\n«¦import sys\n¦import re\n¦import re\nimport sys\n»"),
    ("a.py", "# Licence\n«¦import a\n¦import b\n¦import a\nimport b\n»import c\n"),
    ("a.py", "import os\n«¦\nimport rich\n¦import re\n¦import re\n\nimport rich\n»"),
    ("a.py", "from x import «a, c¦a, b, c¦a, c, d as e¦a, b, c, d as e»  # noqa\n"),
    ("a.py", "import os\n«¦from x import a\n¦from x import b\n¦from x import a, b\n»"),
    ("a.py", "from x import (\n    a,\n«¦    b,  # why\n¦    # how\n    c,\n¦    b,  # why\n    # how\n    c,\n»)\n"),
    ("a.py", "from x import «a¦a, b¦(\n    a,\n    c,\n)¦(\n    a,\n    b,\n    c,\n)»\n"),
    (
        "a.py",
        "from x import «a¦a, B¦a, C¦(\n    a,\n    B,\n    C,\n)»\n".replace("B", "b" * 40).replace("C", "c" * 40),
    ),
    ("a.py", "if TYPE_CHECKING:\n    import a\n«¦    import b\n¦    import c\n¦    import b\n    import c\n»"),
    (
        "a.ts",
        "import a from 'a';\n«¦import b from 'b';\n¦import * as c from 'c';\n¦import b from 'b';\nimport * as c from 'c';\n»",
    ),
    ("a.js", 'import { «a¦a, b¦a, c¦a, b, c» } from "x"\nrun()\n'),
    (
        "a.js",
        "«¦const a = require('a');\n¦const b = require('b');\n¦const a = require('a');\nconst b = require('b');\n»f();\n",
    ),
    ("a.go", 'package a\n\nimport (\n\t"fmt"\n«¦\t"io"\n¦\tx "os"\n¦\t"io"\n\tx "os"\n»)\n'),
    (
        "a.rs",
        "mod a;\n«¦#[cfg(test)]\nmod b;\n¦#[cfg(test)]\npub mod c;\n¦#[cfg(test)]\nmod b;\n#[cfg(test)]\npub mod c;\n»",
    ),
    ("a.rs", "use x::«a¦{a, b}¦{a, c}¦{a, b, c}»;\n"),
    ("a.rs", "«¦use std::fs;\n¦use std::io;\n¦use std::fs;\nuse std::io;\n»\nfn f() {}\n"),
    (
        "a.json",
        '{\n  "a": 1«¦,\n  "b": [\n    1\n  ]¦,\n  "c": [\n    1\n  ]¦,\n  "b": [\n    1\n  ],\n  "c": [\n    1\n  ]»\n}\n',
    ),
    ("a.json", '{\n  "a": «1¦2¦1¦2»,\n  "b": «1¦1¦3¦3»\n}\n'),
    ("a.json", '{\n  "d": {«¦\n    "a": 1\n  ¦\n    "b": 2\n  ¦\n    "a": 1,\n    "b": 2\n  »}\n}\n'),
    (
        "tsconfig.json",
        '// Notes\n{\n  «"a": 1¦"a": 1,\n  "b": 2 // why¦"a": 1,\n  "c": 3¦"a": 1,\n  "b": 2, // why\n  "c": 3»\n}\n',
    ),
    ("a.json", '\ufeff{\r\n  "a": 1«¦,\r\n  "b": 2¦,\r\n  "c": 3¦,\r\n  "b": 2,\r\n  "c": 3»\r\n}\r\n'),
    ("a.toml", "[a]\nx = 1\n«¦\n[b]\ny = 1\n¦# why\nz = 1\n¦# why\nz = 1\n\n[b]\ny = 1\n»"),
    ("pyproject.toml", '[project]\ndependencies = [\n  "a",\n«¦  "b>1",\n¦  "c",\n¦  "b>1",\n  "c",\n»]\n'),
    ("a.yml", "---\non:\n  a: 1\n«¦  b:\n  - 1\n¦  c: |\n    # x\n¦  b:\n  - 1\n  c: |\n    # x\n»"),
    ("requirements-dev.txt", "a==«1¦2¦1¦2»\nb==«1¦1¦3¦3»\n"),
    ("go.mod", "module m\n\nrequire (\n\ta v1\n«¦\tb v1\n¦\tc v1 // indirect\n¦\tb v1\n\tc v1 // indirect\n»)\n"),
    (".gitignore", "a\n«¦b\nc\n¦c\nd\n¦b\nc\nd\n»"),
    (
        "a.py",
        "x = 1\n«¦\n\n@d\ndef a():\n    return 1\n¦\n\n@d\ndef b():\n    return 1\n¦\n\n@d\ndef a():\n    return 1\n\n\n@d\ndef b():\n    return 1\n»",
    ),
    (
        "a.py",
        "«¦def a(): ...\n\n\n¦# why\nclass B: ...\n\n\n¦def a(): ...\n\n\n# why\nclass B: ...\n\n\n»@d\ndef c(): ...\n",
    ),
]

LEFT = [
    ("a.py", "import os\n«¦from a import x\n¦from b import x\n»"),
    ("a.py", "import os\n«¦from a import *\n¦from b import *\n»"),
    ("a.py", "import «a¦b¦c»\n"),
    ("a.py", "import os\n«¦import a\nsetup()\n¦import b\n»"),
    ("a.py", 'x = """\n«¦import a\n¦import b\n»"""\n'),
    ("a.js", "«¦import './a.css';\n¦import './b.css';\n»f();\n"),
    ("a.js", "x = `\n«¦import a from 'a';\n¦import b from 'b';\n»`;\n"),
    ("a.js", "«¦import { x } from 'a';\n¦import x from 'b';\n»f();\n"),
    ("a.go", 'import (\n«¦\t"math/rand"\n¦\t"crypto/rand"\n»)\n'),
    ("a.go", 'var x = f(\n«¦\t"a"\n¦\t"b"\n»)\n'),
    ("a.rs", "«¦use a::X;\n¦use b::{X, Y};\n»fn f() {}\n"),
    ("a.json", '{\n  "version": "«1¦2¦3»"\n}\n'),
    ("a.json", '{\n  "a": [\n«¦    1,\n¦    2,\n»    0\n  ]\n}\n'),
    ("a.json", '{\n  "a": 0«¦,\n  "b": 1¦,\n  "b": true»\n}\n'),
    ("a.json", '{\n  "«a¦b¦c»": 1\n}\n'),
    ("a.json", '{\n«  "a": 1,\n¦¦  "a": 2,\n»  "b": 1\n}\n'),
    ("package-lock.json", '{\n«¦  "a": 1,\n¦  "b": 1,\n»  "c": 1\n}\n'),
    ("a.toml", "«¦[[step]]\na = 1\n¦[[step]]\nb = 1\n»"),
    ("a.toml", 'a = """\n«¦b = 1\n¦c = 1\n»"""\n'),
    ("pyproject.toml", '[project]\ndependencies = [\n«¦  "a_b>1",\n¦  "A-B>2",\n»]\n'),
    ("a.yml", "steps:\n  - run: a\n«¦  - run: b\n¦  - run: c\n»"),
    ("a.yml", "run: |\n  a: 1\n«¦  b: 1\n¦  c: 1\n»"),
    ("requirements.txt", "«¦Flask==1\n¦flask==2\n»"),
    ("requirements.txt", "«¦--extra-index-url a\n¦--extra-index-url b\n»"),
    ("go.mod", "require (\n«¦\ta v1\n¦\ta v2\n»)\n"),
    (".gitignore", "a\n«¦*.log\n¦!keep.log\n»"),
    ("a.py", "x = 1\n«¦def a():\n    return 1\n¦def a():\n    return 2\n»"),
    ("a.py", "x = 1\n«¦def a(): ...\nrun(a)\n¦def b(): ...\n»"),
    ("a.py", "«¦import b\n¦»x = 1\ny = 2\n«¦def a(): ...\n¦def b(): ...\n»"),
]


@pytest.mark.parametrize(("path", "text"), SETTLED, ids=[path for path, _ in SETTLED])
def test_settled(path, text):
    *sides, expected = versions(text)
    assert merge(path, *sides).content.decode() == expected


@pytest.mark.parametrize(("path", "text"), LEFT, ids=[path for path, _ in LEFT])
def test_left(path, text):
    assert merge(path, *versions(text)) is None


def test_each_rule_takes_its_own_hunk_and_the_rest_is_left():
    text = "«¦import a\n¦import b\n»\nw = 0\nx = «1¦2¦3»\ny = 0\nz = 0\n«¦def c(): ...\n¦def d(): ...\n»"
    result = merge("a.py", *versions(text))
    above, hunk, below = result.pieces
    assert above.startswith(b"import a\nimport b\n")
    assert isinstance(hunk, Versions)
    assert (above + below).count(b"def ") == 2


def as_lines(line):
    return lambda data: "".join(line.format(*item) for item in data.items())


def requirements_in(text):
    return {name: int(version) for name, version in re.findall(r"(\w+)==(\d+)", text)}


MAPPINGS = {
    "a.json": (lambda data: json.dumps({"top": data}, indent=2) + "\n", lambda text: json.loads(text)["top"]),
    "a.toml": (as_lines("# about {0}\n{0} = {1}\n"), tomllib.loads),
    "a.yaml": (as_lines("{}: {}\n"), YAML(typ="safe").load),
    "requirements.txt": (as_lines("{}=={}\n"), requirements_in),
}
# A value of None removes the key.
EDITS = st.dictionaries(st.sampled_from("abcdefg"), st.none() | st.integers(1, 2), min_size=1, max_size=3)


def edited(*edits):
    data = dict.fromkeys("abcz", 0)
    for edit in edits:
        data |= edit
    return {key: value for key, value in data.items() if value is not None}


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(sorted(MAPPINGS)), EDITS, EDITS)
def test_a_mapping_gets_both_edits_or_is_left(path, by_base, by_branch):
    write, read = MAPPINGS[path]
    result = merge(path, write(edited()), write(edited(by_base)), write(edited(by_branch)))
    by_base, by_branch = ({k: v for k, v in edit.items() if v or k in edited()} for edit in (by_base, by_branch))
    shared = by_base.keys() & by_branch.keys()
    if isinstance(result, Settled):
        assert all(by_base[key] == by_branch[key] for key in shared)
        assert read(result.content.decode()) == edited(by_base, by_branch)
        comments = re.findall(r"# about (\w)\n(\w)", result.content.decode())
        assert all(about == key for about, key in comments)
    elif not shared and all((by_base | by_branch).values()):
        assert isinstance(result, str)


FUNCTION = st.tuples(
    st.integers(0, 2),
    st.sampled_from(["", "@d\n", "# why\n@d(\n    x=1\n)\n"]),
    st.lists(st.sampled_from(["    a()\n", "    b()\n\n    c()\n"]), max_size=2),
)


def module_with(*sides):
    functions = [((index, 1), f"@d\ndef old{index}():\n    a()\n    return 1\n") for index in (0, 1)]
    for name, added in sides:
        for number, (place, above, body) in enumerate(added):
            functions.append(((place, 0), f"{above}def {name}{number}():\n{''.join(body)}    return 1\n"))
    return "\n\n".join(text for _, text in sorted(functions, key=lambda each: each[0]))


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(FUNCTION, min_size=1, max_size=2), st.lists(FUNCTION, min_size=1, max_size=2))
def test_every_new_function_stays_whole(by_base, by_branch):
    base, branch = ("base", by_base), ("branch", by_branch)
    result = merge("a.py", module_with(), module_with(base), module_with(branch))
    if not isinstance(result, str):
        functions = [
            sorted(text.rstrip().split("\n\n\n")) for text in (result.content.decode(), module_with(base, branch))
        ]
        assert functions[0] == functions[1]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(*[st.sets(st.sampled_from(["b", "c", "d" * 40, "e" * 40, "f as g"]), min_size=1)] * 2, st.booleans())
def test_an_import_gets_both_sides_names(by_base, by_branch, is_tall):
    def statement(names):
        listed = sorted({"a", *names})
        if is_tall:
            return "from x import (\n" + "".join(f"    {name},\n" for name in listed) + ")\n"
        return f"from x import {', '.join(listed)}\n"

    result = merge("a.py", statement([]), statement(by_base), statement(by_branch))
    if not isinstance(result, str):
        [node] = ast.parse(result.content).body
        assert sorted(map(ast.unparse, node.names)) == sorted({"a", *by_base, *by_branch})

"""Which keys of a data file stand twice in one place."""

import pytest

from merge_gate.syntax.data import doubled_keys

PACKAGE = '[[package]]\nname = "serde"\nversion = "{}"\nsource = "{}"\n\n'.format

# Each is a file's name, its text, and the lines of each doubled key.
DOUBLED = [
    ("package.json", '{"scripts": {\n"a": "x",\n"b": "{",\n"a": "y"}}', {"scripts.a": [2, 4]}),
    ("tsconfig.json", '{\n// "a": 0\n"a": 1, /* "a": */\n"a": 2,\n}', {"a": [3, 4]}),
    ("list.json", '[{"a": 1},\n{"a": 1,\n"a": 2}]', {"a": [2, 3]}),
    ("ci.yml", "jobs:\n  lint:\n    x: 1\n  test: 2\n  'lint':\n    x: 1\n", {"jobs.lint": [2, 5]}),
    ("ci.yml", "steps:\n- run: a\n  env: b\n  env: c\n- run: a\n", {"steps.env": [3, 4]}),
    ("a.yaml", "a: &x # b: c\n  k: 1\n  k: 2\nb: {\n  k: 1,\n  k: 2\n}\n", {"a.k": [2, 3], "b.k": [5, 6]}),
    ("yarn.lock", '"a@^1", "a@^1.1":\n  version "1"\n\nb@2:\n  version "2"\n\nb@2:\n  version "2"\n', {"b@2": [4, 7]}),
    ("pnpm-lock.yaml", "packages:\n\n  '@a/b@1.0': {}\n\n  '@a/b@1.0': {}\n", {"packages.@a/b@1.0": [3, 5]}),
    ("a.toml", "[tool.ruff]\nx = 1\n[other]\n[tool.ruff]\ny = 1\n", {"tool.ruff": [1, 4]}),
    ("Cargo.toml", '[deps]\nserde = "1"\nserde.workspace = true\n', {"deps.serde": [2, 3]}),
    ("Cargo.toml", '[deps]\nserde = "1"\n[deps.serde]\nversion = "1"\n', {"deps.serde": [2, 3]}),
    ("Cargo.lock", PACKAGE(1, "a") + PACKAGE(2, "a") + PACKAGE(2, "a"), {"serde 2": [6, 11]}),
    ("setup.cfg", "[a]\nx = 1\nx: 2\n[b]\nx = 1\n[b]\n", {"a.x": [2, 3], "[b]": [4, 6]}),
    (".env.example", "PORT=1\n# PORT=3\nexport PORT=2\n", {"PORT": [1, 3]}),
    ("en.ftl", "save = Save\n    .title = a\nopen = Open\n    .title = b\nsave = Keep\n", {"save": [1, 5]}),
    ("app.properties", "a.b=1\nc d\na.b : 2\n", {"a.b": [1, 3]}),
    ("view.xml", '<a>\n<b x="1"\n y=">"\n x="2"/></a>', {"b.x": [2, 4]}),
    ("strings.xml", '<resources>\n<string name="a">A</string>\n<string name="a"/></resources>', {"string a": [2, 3]}),
]
SOUND = [
    ("package.json", '{"//": "one", "//": "two", "a": {"x": 1}, "b": {"x": "\\"x\\": 1"}}'),
    ("ci.yml", "run: |\n  a: 1\n  a: 2\ntext: one\n  b: 1\n  b: 2\n<<: *a\n<<: *b\n"),
    ("k8s.yaml", "kind: A\n---\nkind: B\nitems:\n  -\n    a: 1\n  -\n    a: 1\n  - - a: 1\n    - a: 1\n"),
    ("ci.yml", "list:\n  - |\n    a: 1\n    a: 1\n  - http://a\n  - http://a\n  - x # y: z\n  - x # y: z\n"),
    ("a.toml", '[[bin]]\nname = "a"\n[bin.x]\n[[bin]]\nname = "b"\n[bin.x]\ns = """\ns = 1\n"""\n'),
    ("a.toml", "a.x = 1\na.y = 2\nm = [\n  [1],\n  [1], # ]\n]\n[b]\n[b.c]\n"),
    ("cliff.toml", 'body = """\n{% if version %}\n"""\n'),
    ("release.yml", "name: >-\n  {{ if .Arm }}\n"),
    ("Cargo.lock", PACKAGE(1, "registry") + PACKAGE(1, "git")),
    ("tox.ini", "[a]\ndeps =\n    x==1\n    x==2\nlist[] = 1\nlist[] = 2\n"),
    (".env", 'KEY="one\nKEY=two"\n'),
    ("app.properties", "a=1,\\\n  a=2\n#---\na=3\n"),
    ("pom.xml", '<a><b name="x"/><b name="x"/><!-- <b y="1" y="2"> --></a>'),
]


@pytest.mark.parametrize(("name", "text", "doubled"), DOUBLED)
def test_a_doubled_key_is_named_with_its_lines_however_the_file_is_saved(name, text, doubled):
    assert doubled_keys(name, text) == doubled
    assert doubled_keys(name, "\ufeff" + text.replace("\n", "\r\n").rstrip()) == doubled


@pytest.mark.parametrize(("name", "text"), SOUND)
def test_what_only_looks_like_a_doubled_key(name, text):
    assert doubled_keys(name, text) == {}


@pytest.mark.parametrize(
    ("name", "text"), [("a.json", '{"a": [1}'), ("a.toml", "a = [\n"), ("chart.yaml", "{{- if .a }}\nx: 1\n{{- end }}")]
)
def test_a_template_or_a_broken_file_cannot_be_read(name, text):
    assert doubled_keys(name, text) is None

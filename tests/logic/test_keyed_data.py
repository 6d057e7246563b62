"""`key = value` files, and keys that differ but cannot stand together."""

import pytest

from merge_gate.resolving.rules.driver import Settled
from tests.support.three_versions import outcome, settled_text


def with_each(page, *parts):
    return [page.replace("§", part) for part in parts]


def in_json(*path, old):
    """An object at that path, with one member and then the place for more."""
    return "".join(f'{{\n"{name}": ' for name in path) + f"{{\n{old}§\n}}" + "\n}" * len(path) + "\n"


SERVICES = 'services:\n  web:\n    image: web\n    ports: ["80:80"]\n§'
BOTH_KEPT = {
    "fluent": (
        "en.ftl",
        "a = A\n§",
        "b =\n    { $n ->\n       *[other] B\n\n    }\n",
        "# Why\nc = C\n    .title = T\n",
    ),
    "properties": ("app.properties", "! Note\na=1\n§", "b = one \\\n  c = two\n", "c: three\n"),
    "env": (".env.example", "A=1\n§", 'export B="one\nC=two"\n', "C= # later\n"),
    "a comment below a key": (".env", "A=1\n§", "\nB=x\n# B_MORE=2\n", "\nC=y\n"),
    "one comment below each table": ("a.toml", "[a]\n§", "\n[b]\nx = true\n# y = 2\n", "\n[c]\nx = true\n# y = 2\n"),
    "placeholders": (".env.sample", "A_KEY=changeme\nHOST=db\n§", "B_KEY=secret\n", "C_KEY=secret\n"),
    "switches": ("prod.env", "PORT=80\nWORKERS=4\nHOST=db\n§", "CARTS=1\n", "WISHES=1\n"),
    "ini": ("setup.cfg", "[a]\nx = 1\n§\n[z]\n", "list =\n    y = 2\n\n    z\n", "; why\ny: 3\n"),
    "ini sections": ("tox.ini", "[a]\nx = 1\n§", "\n[env:b]\ny = 1\n", "\n[env:c]\ny = 1\n"),
    "indented keys": (".gitmodules", '[submodule "a"]\n\tpath = a\n§', "\turl = u\n", "\tshallow = true\n"),
    "a bare key": ("my.cnf", "[a]\nquick\nx = 1\n§", "y = 2\n", "z = 3\n"),
    "conf": ("sysctl.conf", "vm.a = 1\n§", "vm.b = 2\n", "vm.c = 3\n"),
    "npmrc": (".npmrc", "fund=false\n§", "@a:registry=https://a.test/\n", "//b.test/:always-auth=true\n"),
    "editorconfig": (".editorconfig", "[*]\na = 1\n§", "\n[*.{js,ts}]\na = 2\n", "\n[Makefile]\na = 3\n"),
    "strings": ("App.strings", '"a" = "A";\n§', '/* One\n two */\n"b" = "Save";\n', '"c" = "Save";\n'),
    "one text": ("locales/en.json", in_json(old='"a": "x"'), ',\n"b": {"name": "Go"}', ',\n"c": {"name": "Go"}'),
    "one version": ("Cargo.toml", '[dependencies]\nz = "2"\n§', 'git = "1"\n', 'path = "1"\n'),
    "two trues": ("a.yml", "a: false\n§", "b: true\n", "c: true\n"),
    "one date": ("a.toml", "a = 2024-01-01\n§", "b = 2024-02-02\n", "c = 2024-02-02\n"),
    "a shared status": ("a.yml", "a: 400\nb: 400\n§", "c: 404\n", "d: 404\n"),
    "two numbers": ("a.yml", "a: 1001\n§", "b: 1002\n", "c: 1003\n"),
    "two ports": ("a.yml", SERVICES, '  b:\n    ports: ["81:80"]\n', '  c:\n    ports: ["82:80"]\n'),
    "two routes": ("a.yml", "paths:\n  /a: A\n§", "  /b/{id}: B\n", "  /c/{id}: C\n"),
    "two subpaths": ("package.json", in_json("exports", old='".": "./a"'), ',\n"./b": "./b"', ',\n"./c": "./c"'),
    "an import map": ("deno.json", in_json("imports", old='"a": "jsr:a"'), ',\n"b": "jsr:b"', ',\n"c": "jsr:c"'),
    "two jobs": (
        "ci.yml",
        "jobs:\n  a:\n    runs-on: linux\n§",
        "  b:\n    timeout-minutes: 10\n    steps:\n      - name: setup\n",
        "  c:\n    timeout-minutes: 10\n    steps:\n      - name: setup\n",
    ),
}


@pytest.mark.parametrize(("path", "page", "remote", "branch"), BOTH_KEPT.values(), ids=BOTH_KEPT)
def test_different_keys_are_both_kept(path, page, remote, branch):
    *sides, expected = with_each(page, "", remote, branch, remote + branch)
    assert outcome(path, *sides) == Settled(expected.encode(), ("keyed-entries",))


def test_a_new_key_stays_in_its_section_above_the_other_sides_new_section():
    *sides, expected = with_each("[a]\nx = 1\n§", "", "\n[b]\nz = 3\n", "y = 2\n", "y = 2\n\n[b]\nz = 3\n")
    assert settled_text("a.ini", *sides) == expected


NOT_PLAIN = {
    "one key": ("a.ftl", "a = A\n§", "b = B\n", "b = C\n"),
    "one value continued": ("a.cfg", "[a]\nx =\n  one\n§", "  b = 1\n", "  c = 2\n"),
    "a repeated key": ("a.conf", "allow = a\n§", "allow = b\n", "allow = c\n"),
    "bare keys": ("modules.conf", "a\n§", "b\n", "c\n"),
    "an include": ("a.conf", "a = 1\n§", "include = more.conf\n", "b = 2\n"),
    "a program's own language": ("nginx.conf", "http {\n§}\n", "a = 1;\n", "b = 2;\n"),
    "a script": (".env", "if true; then\n§fi\n", "A=1\n", "B=2\n"),
    "a template of another language": ("page.ftl", "<#assign\n§>\n", "a = 1\n", "b = 2\n"),
    "one anchor": ("a.yml", "a: 1\n§", "b: &x 2\n", "c: &x 3\n"),
}


@pytest.mark.parametrize(("path", "page", "remote", "branch"), NOT_PLAIN.values(), ids=NOT_PLAIN)
def test_what_is_no_plain_mapping_is_left(path, page, remote, branch):
    assert outcome(path, *with_each(page, "", remote, branch)) is None


ONE_CLAIM = {
    "a number": ("a.json", in_json(old='"A": 11,\n"B": 12'), ',\n"C": 13', ',\n"D": 13'),
    "a nested id": ("a.toml", '[a]\nid = "x"\n§', '[b]\nid = "y"\n', '[c]\nid = "y"\n'),
    "a deep field": (
        "a.yml",
        "a:\n  run:\n    offset: 1\n§",
        "b:\n  run:\n    offset: 2\n",
        "c:\n  run:\n    offset: 2\n",
    ),
    "in two groups": ("a.yml", "a:\n  GONE: 101\n§", "b:\n  LATE: 102\n", "c:\n  FULL: 102\n"),
    "a host's port": ("a.yml", SERVICES, "  b:\n    ports:\n      - 81:80\n", "  c:\n    ports:\n      - 81:90\n"),
    "a port by its key": (".env", "HOST=db\n§", "ADMIN_PORT=8001\n", "STATS_PORT=8001\n"),
    "a code": ("a.properties", "title=Shop\n§", "late=E104\n", "full=E104\n"),
    "a key binding": ("a.ini", "[keys]\nsave = ctrl+s\n§", "find = Ctrl+K\n", "kill = ctrl+k\n"),
    "a route": ("a.yml", "a:\n  path: /\n§", "b:\n  path: /u/{id}\n", "c:\n  path: /u/new\n"),
    "a number in the key": ("a.yml", "001-users: A\n§", "002-carts: B\n", "002-wishes: C\n"),
    "one key in two spellings": ("a.cfg", "[a]\n§", "line-length = 1\n", "line_length = 2\n"),
}
ORDERED = {
    "exports": ("package.json", in_json("exports", ".", old='"types": "a"'), ',\n"node": "b"', ',\n"import": "c"'),
    "imports": ("package.json", in_json("imports", "#db", old='"types": "a"'), ',\n"node": "b"', ',\n"deno": "c"'),
    "ranges": ("package.json", in_json("typesVersions", old='"<3": 1'), ',\n">=4": 2', ',\n">=5": 3'),
    "paths": ("tsconfig.json", in_json("paths", old='"a": ["a"]'), ',\n"@/*": ["b"]', ',\n"@/db": ["c"]'),
    "regexes": ("jest.json", in_json(old='"a": "a"'), ',\n"^@/(.*)$": "b"', ',\n"[.]css$": "c"'),
    "prefixes": ("a.json", in_json("proxy", old='"/a": "a"'), ',\n"/api": "b"', ',\n"/api/v2": "c"'),
    "parameters": ("api.yml", "paths:\n  /a: A\n§", "  /u/{id}: B\n", "  /u/{name}: C\n"),
    "plugins": (".postcssrc.yml", "plugins:\n  a: {}\n§", "  b: {}\n", "  c: {}\n"),
    "editorconfig": (".editorconfig", "root = true\n§", "[docs/**]\na = 1\n", "[*.md]\na = 2\n"),
}
EXCLUSIVE = {
    "a filter": ("ci.yml", "on:\n  push:\n§", "    branches: [a]\n", "    branches-ignore: [b]\n"),
    "a source": ("Cargo.toml", '[dependencies.a]\ngit = "u"\n§', 'tag = "x"\n', 'rev = "y"\n'),
    "a network": ("a.yml", "web:\n  image: a\n§", "  network_mode: host\n", "  networks: [b]\n"),
    "a reference": ("api.yml", "a:\n  title: A\n§", "  $ref: b\n", "  nullable: true\n"),
    "a merge key": ("a.yml", "d: &d\n  x: 1\na:\n  y: 1\n§", "  <<: *d\n", "  x: 2\n"),
    "a value from a file": (".env", "A=1\n§", "TOKEN=abc\n", "TOKEN_FILE=/run/token\n"),
    "bounds": ("a.toml", "a = true\n§", "min_size = 8\n", "max_size = 4\n"),
    "a use of the other's key": (".env", "A=1\n§", "URL=${HOST}/api\n", "HOST=db\n"),
    "a dynamic field": ("pyproject.toml", '[project]\nname = "a"\n§', 'dynamic = ["readme"]\n', 'readme = "R"\n'),
}


def cases(table, cause):
    return [pytest.param(*case, cause, id=name) for name, case in table.items()]


@pytest.mark.parametrize(
    ("path", "page", "remote", "branch", "cause"),
    [*cases(ONE_CLAIM, "claim one thing"), *cases(ORDERED, "order decides"), *cases(EXCLUSIVE, "exclude")],
)
def test_keys_that_cannot_stand_together_are_left_with_the_reason(path, page, remote, branch, cause):
    assert cause in outcome(path, *with_each(page, "", remote, branch)).reason


def test_a_new_entry_may_not_take_the_number_that_the_other_side_gave_an_old_one():
    codes = "a: 11\nb: {}\n{}".format
    assert "claim" in outcome("a.yml", codes(12, ""), codes(13, ""), codes(12, "c: 13\n")).reason


def test_union_keeps_no_rivals_either():
    sides = with_each("a = 11\n§", "", "b = 12\n", "c = 12\n")
    assert "claim" in outcome("a.ini", *sides, rules=["union"], union=True).reason

"""Which clean merges have a clash, and which only look so."""

import pytest

from tests.support.clashes import (
    DEFINITION,
    KEY,
    LOCK,
    LOG,
    NUMBER,
    PARENT,
    RELEASE,
    alembic,
    cart,
    django,
    settings,
    sql,
    total,
)
from tests.support.repos import lines


def files(*paths):
    return {path: f"{path}\n" for path in paths}


def far_apart(path, branch, base, middle, opening="", closing=""):
    """The branch adds its text at the end of the file, and the base its own at the start."""
    texts = (middle, middle + branch, base + middle)
    return [{path: opening + text + closing} for text in texts]


def crates(*versions):
    return {"Cargo.lock": "".join(f'[[package]]\nname = "{n}"\nversion = "{v}"\nsource = "r"\n\n' for n, v in versions)}


def with_crlf(situation):
    return [{path: "\ufeff" + text.replace("\n", "\r\n") for path, text in side.items()} for side in situation]


ASSIGNED = "".join(f"k{number} = {number}\n" for number in range(6))
MAPPED = "".join(f"  k{number}: {number}\n" for number in range(6))
FUNCTIONS = "".join(f"    fn f{number}() {{}}\n" for number in range(6))
IMPL = (FUNCTIONS, "impl Cart {\n", "}\n")
TWO_APPS = django("0001_initial") | django("0001_initial", app="auth")

# By name: the situation, and the kind and name of each clash.
CLASHES = {
    "json": (KEY, ["key retries"]),
    "json saved on Windows": (with_crlf(KEY), ["key retries"]),
    "yaml": (far_apart("ci.yml", "  lint:\n    a: 1\n", "  lint:\n    b: 2\n", MAPPED, "jobs:\n"), ["key jobs.lint"]),
    "toml table": (far_apart("a.toml", "[x.y]\na = 1\n", "[x.y]\nb = 1\n", f"[z]\n{ASSIGNED}"), ["key x.y"]),
    "env": (far_apart(".env.example", "PORT=1\n", "export PORT=2\n", ASSIGNED), ["key PORT"]),
    "a key that both moved": (
        [{"a.ini": f"[a]\n{text}"} for text in (f"{ASSIGNED}x = 1\n{ASSIGNED.upper()}",
                                                f"x = 1\n{ASSIGNED}{ASSIGNED.upper()}",
                                                f"{ASSIGNED}{ASSIGNED.upper()}x = 1\n")],
        ["key a.x"],
    ),
    "in a file that the base renamed": (
        (KEY[0], KEY[1], {"settings.json": None, "config.json": KEY[2]["settings.json"]}),
        ["key retries"],
    ),
    "a key beside one that was edited": (
        (*KEY[:2], {"settings.json": KEY[2]["settings.json"].replace('_0": 0,', '_0": 9,')}),
        ["key retries"],
    ),
    "pnpm": (LOCK, ["key packages.m@2"]),
    "cargo": (
        (crates("a1", "m1", "z1"), crates("a1", "m1", "m2", "z1"), crates("a1", "m2", "z1")),
        ["key m 2"],
    ),
    "method": (DEFINITION, ["definition Cart.total"]),
    "typescript": (
        far_apart("a.ts", "export async function go() {}\n", "const go = 1;\n", lines(6, "// line")),
        ["definition go"],
    ),
    "a second impl block": (
        far_apart("a.rs", "}\nimpl Cart {\n    fn total() {}\n", "    pub fn total() {}\n", *IMPL),
        ["definition Cart.total"],
    ),
    "go package": (
        [{f"p/{name}.go": f"package p\n\nfunc {function}() {{}}\n"} for name, function in ("aA", "bX", "cX")],
        ["definition p.X"],
    ),
    "sql": (NUMBER, ["number 0002"]),
    "first migrations": (({"a": "a"}, sql("001_a"), sql("001_b")), ["number 001"]),
    "flyway": ([files(f"sql/{name}.sql") for name in ("V1__a", "V1_1__b", "V1_1__c")], ["number V1_1"]),
    "up and down": (
        [files(f"db/{name}.up.sql", f"db/{name}.down.sql") for name in ("1_a", "2_b", "2_c")],
        ["number 2"],
    ),
    "folders": ([files(f"migrations/{name}/up.sql") for name in ("0001_a", "0002_b", "0002_c")], ["number 0002"]),
    "records": ([files(f"docs/ADR-{name}.md") for name in ("001-a", "002-b", "002-c")], ["number ADR-002"]),
    "alembic": (PARENT, ["parent aa"]),
    "django": (
        (TWO_APPS, django("0002_a", "shop.0001_initial"), django("0002_b", "auth.0001_initial", "shop.0001_initial")),
        ["number 0002", "parent 0001_initial"],
    ),
    "release": (RELEASE, ["release 1.1.0"]),
}  # fmt: skip
SOUND = {
    "a key that the branch alone doubles": (
        settings(),
        settings(end=',\n  "retries": 5,\n  "retries": 6'),
        settings(top='  "retries": 3,\n'),
    ),
    "one key under two others": far_apart("a.yml", "  x: 1\n", "  x: 1\n", f"{MAPPED}b:\n{MAPPED}", "a:\n"),
    "one name in two scopes": (cart(), cart(end="def total():\n    pass\n"), cart(top=total(1))),
    "two systems in Go": [{f"{name}.go": "package p\nfunc X() {}\n"} for name in ("a_js", "a_linux", "a_windows")],
    "dates": [files(f"migrations/{name}.sql") for name in ("20240101_a", "20240102_b", "20240102_c")],
    "posts": [files(f"_posts/{name}.md") for name in ("2023-01-01-a", "2024-01-02-b", "2024-01-02-c")],
    "a guide": [files(f"docs/migration/{name}.md") for name in ("v1-api", "v2-api", "v2-cli")],
    "priorities": (files("conf.d/10-a.conf"), files("conf.d/50-b.conf"), files("conf.d/50-c.conf")),
    "issue numbers": (files("news/12.bugfix.md"), files("news/340.bugfix.md"), files("news/340.feature.md")),
    "numbers that repeat already": (sql("01_a", "01_b"), sql("02_c"), sql("02_d")),
    "two parts of one item": (sql("01_a"), files("db/migrations/02_b.up.sql"), files("db/migrations/02_b.down.sql")),
    "two folders": (sql("01_a"), sql("02_b"), sql("02_c", folder="other/migrations")),
    "two apps": (TWO_APPS, django("0002_a", "shop.0001_initial"), django("0002_b", "auth.0001_initial", app="auth")),
    "a merge migration": (PARENT[0], PARENT[1] | alembic("dd", ("bb", "cc")), PARENT[2]),
    "a release that the branch makes": (RELEASE[0], RELEASE[2], RELEASE[1]),
    "an entry mended in an old release": (
        RELEASE[0],
        {"CHANGELOG.md": LOG("Unreleased", "").replace("First.", "First of all.")},
        RELEASE[2],
    ),
}  # fmt: skip


def clashes_in(cli, project, situation):
    project.diverge(*situation)
    (change,) = cli("scan", "-C", project.author, "--refs", "feature")["changes"]
    assert change["status"] == "clean"
    return sorted(f"{clash['kind']} {clash['name']}" for clash in change["clashes"])


@pytest.mark.parametrize("name", CLASHES)
def test_a_clash(cli, project, name):
    situation, expected = CLASHES[name]
    assert clashes_in(cli, project, situation) == expected


@pytest.mark.parametrize("name", SOUND)
def test_no_clash(cli, project, name):
    assert clashes_in(cli, project, SOUND[name]) == []


def test_a_file_that_cannot_be_read_is_named_with_the_check_that_skipped_it(cli, project):
    project.diverge(*far_apart("chart.yaml", "  x: 1\n", "  x: 2\n", f"{MAPPED}{{{{- if .on }}}}\n{MAPPED}", "a:\n"))
    report = cli("validate", "-C", project.author, "--head", "feature")
    assert report["status"] == "passed"
    assert "The check for doubled keys skipped chart.yaml" in report.stdout + report.stderr

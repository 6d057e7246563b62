"""Whether two new entries claim one thing, and whether two patterns overlap."""

import pytest

from merge_gate.resolving.rules.claims import claim_one_thing
from merge_gate.resolving.rules.patterns import any_shadows
from tests.support.three_versions import settled_text


def both_claim(value, *, beside, slot=()):
    return claim_one_thing([{slot: each} for each in beside], [{slot: value}], [{slot: value}])


@pytest.mark.parametrize(
    ("value", "beside", "slot"),
    [
        ("1004", ["1001", "1002"], ()),
        ("E104", [], ()),
        ("8081", [], ("server", "httpPort")),
        ("ctrl+k", ["ctrl+s"], ()),
        ("/health", ["/"], ()),
        ("billing", ["shop"], ("name",)),
        ("gone", ["new", "paid"], ()),
        ("3", ["1", "2"], ("default", "status")),
        ("err.03", ["err.01", "err.02"], ("type",)),
    ],
)
def test_what_tells_entries_apart_is_claimed(value, beside, slot):
    assert both_claim(value, beside=beside, slot=slot)


@pytest.mark.parametrize(
    ("value", "beside", "slot"),
    [
        ("^1.2.0", ["^2.0.0", "^3.1.0"], ()),
        ("1", ["0.4", "2"], ()),
        ("1", ["2", "3"], ("dev-dependencies",)),
        ("true", ["false"], ()),
        ("2024-05-01", ["2024-01-01", "2024-02-01"], ()),
        ("Save", ["Open", "Close", "Quit"], ()),
        ("404", ["400", "400"], ("code",)),
        ("30", ["10", "20"], ("timeout",)),
        ("30", ["3"], ()),
        ("integer", ["string", "array"], ("type",)),
    ],
)
def test_what_entries_may_share_is_not(value, beside, slot):
    assert not both_claim(value, beside=beside, slot=slot)


@pytest.mark.parametrize(("branch", "base"), [("0x10", "16"), ("Ctrl+Shift+K", "shift+ctrl+k"), ("/a/:id", "/a/me")])
def test_another_spelling_is_the_same_claim(branch, base):
    assert claim_one_thing([{(): "15"}], [{(): branch}], [{(): base}])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("/users/:id", "/users/{name}"),
        ("/users/<int:id>", "/users/me/"),
        ("/api/*", "/api/a/b"),
        ("/files/<path:rest>", "/files/a/b"),
        ("/:team/members", "/admin/:page"),
        ("@/*", "@/lib/db"),
        ("^@/(.*)$", r"\.css$"),
        ("/health", "/health"),
    ],
)
def test_patterns_that_match_one_text_shadow_each_other(first, second):
    assert any_shadows([first], [second])
    assert any_shadows([second], [first])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("/users/:id", "/users"),
        ("/users/:id", "/users/:id/posts"),
        ("/users/{id}/a", "/users/{id}/b"),
        ("/:page", "/"),
        ("*.js", "*.css"),
        ("^@a/(.*)$", "^@b/(.*)$"),
        ("test:unit", "test:e2e"),
    ],
)
def test_patterns_that_match_different_texts_do_not(first, second):
    assert not any_shadows([first], [second])


@pytest.mark.parametrize(
    ("path", "above", "base", "branch"),
    [
        ("a.properties", "s[0].host = a\n", "s[1].host = b\n", "s[1].port = 81\n"),
        ("a.md", "# Shop\n\nText.\n", "\n## Paying {#more}\n\nBy card.\n", "\n## Shipping {#more}\n\nBy post.\n"),
    ],
)
def test_one_new_index_or_anchor_is_left(path, above, base, branch):
    assert settled_text(path, above, above + base, above + branch) is None
    assert settled_text(path, above, above + base, above + branch.replace("[1]", "[2]").replace("#more", "#ship"))

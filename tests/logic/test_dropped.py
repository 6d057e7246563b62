"""Which answers drop a side's lines or tests, and which only move or reword them."""

from textwrap import indent

import pytest

from merge_gate.model.facts import Entry
from merge_gate.resolving.accept.dropped import find_drops
from merge_gate.resolving.accept.edits import EditedFile, SideEdit, keeps_the_text_around
from merge_gate.resolving.accept.lost_tests import find_lost_tests
from merge_gate.resolving.accept.rewording import meaning_of
from tests.support.three_versions import conflicted

FILE = Entry("100644", "0" * 40)


def edited(path, ancestor, branch, base, answer, merged=None):
    """`merged` is git's result, for sides that do not conflict. An answer of None deletes the file."""
    pieces = [merged.encode()] if merged is not None else conflicted(path, ancestor, base, branch).pieces
    sides = [
        SideEdit(name, ancestor.encode(), text.encode(), FILE) for name, text in (("branch", branch), ("base", base))
    ]
    return EditedFile(
        path, path, FILE, None if answer is None else FILE, None, sides, pieces, (answer or "").encode(), False
    )


def new_file(path, text):
    return EditedFile(path, path, None, FILE, None, [], [b""], text.encode(), False)


def retired_beside(side):
    """The base has renamed `init`, `loadUsers` and `old`."""
    return meaning_of(b"init load old" if side == "branch" else b"")


def listed(find, *files):
    found = find(files, retired_beside, is_a_rewrite=False)
    return [line.decode().strip() for drops in found.values() for drop in drops for line in drop.lines]


def dropped(ancestor, branch, base, answer):
    around = "def run(job):\n    start()\n{}\n    stop()\n".format
    return listed(find_drops, edited("a.py", *map(around, (ancestor, branch, base, answer))))


LIMIT = ("limit = 5", "limit = 20", "limit = 10")
CALL = ("send(job)", "send(job, retries=3)", "send(job, timeout=9)")
WRAPPED = ("save(job)\nlog(job)", "with lock:\n    save(job)\n    log(job)", "save(job, force)\nlog(job)")
IMPORTS = ("", "import os", "import re")
PROSE = ("It reads files.", "It reads files and folders.", "It quickly reads files.")


@pytest.mark.parametrize(
    ("sides", "answer"),
    [
        (LIMIT, "limit = max(10, 20)"),
        (LIMIT, "limit = 25"),
        (("8,", "9,", "10,"), "11,"),
        (("click>=7.1.2", "click >= 7.1.2", "click>=8"), "click >= 8"),
        (LIMIT, "limit = 20\nlimit = 10"),
        (LIMIT, "if big:\n    limit = 20\nelse:\n    limit = 10"),
        (CALL, "send(job, retries=3, timeout=9)"),
        (CALL, "send(\n    job,\n    retries=3,\n    timeout=9,\n)"),
        (CALL, "send(job, retries=3, timeout=9)  # both"),
        (("send(job, a)", "send(\n    job,\n    a,\n    b,\n)", "send(job, a, c)"), "send(job, a, b, c)"),
        (("send(job, a, b)", "send(job, b)", "send(job, a, b, c)"), "send(job, b, c)"),
        (("if a < b:", "if a <= b:", "if a < c:"), "if a <= c:"),
        (WRAPPED, "with lock:\n    save(job, force)\n    log(job)"),
        (("a()\nb()", "try:\n    a()\n    b()\nfinally:\n    c()", "a()"), "try:\n    a()\nfinally:\n    c()"),
        (IMPORTS, "import os, re"),
        (("from a import b", "from a import b, c", "from z import b"), "from z import b, c"),
        (("old(1)", "old(1)\nold(2)", "new(1)"), "new(1)\nnew(2)"),
        (("a(1)", "a(1)\nloadUsers()", "a(2)"), "a(2)\nfetchUsers()"),
        (("a(1)", "a(1)\nb()\na(1)", "z(1)"), "z(1)\nb()\nz(1)"),
        (PROSE, "It quickly reads files\nand folders."),
    ],
)
def test_a_line_that_is_kept_or_reworded_is_not_dropped(sides, answer):
    assert dropped(*sides, answer) == []


@pytest.mark.parametrize(
    ("sides", "answer", "lines"),
    [
        (LIMIT, "limit = 20", ["limit = 10"]),
        (LIMIT, "limit = 10", ["limit = 20"]),
        (LIMIT, "limit = 5", ["limit = 20", "limit = 10", "limit = 5", "limit = 5"]),
        (LIMIT, "pass", ["limit = 20", "limit = 10"]),
        (LIMIT, "limit = 20  # and 10", ["limit = 10"]),
        (LIMIT, "limit = 20\n# limit = 10", ["limit = 10"]),
        (LIMIT, "limit  =  20", ["limit = 10"]),
        (LIMIT, "    limit = 20", ["limit = 10"]),
        (LIMIT, "limit = 20\nlimit = 20", ["limit = 10"]),
        (LIMIT, "limit = int(20)", ["limit = 10"]),
        (LIMIT, "limit = 20\nprint(10)", ["limit = 10"]),
        (("A = [\n  a\n]", "A = [\n  a,\n  b\n]", "A = [\n  a,\n  c\n]"), "A = [\n  b,\n  c\n]", ["a,"]),
        (CALL, "send(job, retries=4)", ["send(job, timeout=9)"]),
        (("f(a)", "f(a, b, c)", "f(a, z)"), "f(a, b, z)", ["f(a, b, c)"]),
        (("send(job, a, b)", "send(job, b)", "send(job, a, b, c)"), "send(job, a, b, c, d)", ["send(job, b)"]),
        (("if a < b:", "if a <= b:", "if a < c:"), "if (a < c):", ["if a <= b:"]),
        (IMPORTS, "import os.path", ["import re"]),
        (("a()\nb()", "a(1)\nb()", "a()\nb(2)"), "a(1)\nb()\na()\nb(2)", ["a()", "b()"]),
        (("a()", "a()\nb()", ""), "a()\nb()", ["a()"]),
        (("a(", "a(\n)", "a(\n1"), "a(\n1", [")"]),
        (("a()", "    a()", "a(1)"), "a(1)", ["a()"]),
        (LIMIT, 'limit = 20\n"""\nlimit = 10\n"""', ["limit = 10"]),
        (LIMIT, "limit = 20\nif False:\n    limit = 10", ["if False:"]),
        (("", "log()", "authorize()"), "log()\nclean()", ["authorize()"]),
        (("f(a=True)", "f(a=True, b=False)", "f(a=False)"), "f(\n    a=True,\n    b=False,\n)", ["f(a=False)"]),
        (("move(b, a)", "move(b, a, force)", "move(a, b)"), "move(b, a, force)  # both", ["move(a, b)"]),
        (("a()\nb()", "try:\n    a()\n    b()", "a()"), "try:\n    a()\n    b()", ["b()"]),
        (("log('t')\na(1)", "log('t')\na(2)", "a(1)"), 'log("t")\na(2)', ['log("t")']),
        (PROSE, "It quickly reads files!", ["It reads files and folders."]),
    ],
)
def test_a_line_that_is_gone_or_back_is_named(sides, answer, lines):
    assert dropped(*sides, answer) == lines


def test_a_line_may_be_carried_to_where_the_code_went():
    body = "def price(item):\n    return item.net{}\n".format
    left = edited("shop.py", body(""), body(" + item.tax"), "from prices import price\n", "from prices import price\n")
    carried = edited("prices.py", "", "", body(""), body(" + item.tax"), merged=body(""))
    assert listed(find_drops, left) == ["return item.net + item.tax"]
    assert listed(find_drops, left, carried) == []


@pytest.mark.parametrize(
    ("line", "repaired"),
    [
        ("init()", "setup()"),
        ("prices.price(1, 'EUR')", "prices.price(1)"),
        ("from shop.utils.helpers.money import fmt", "from shop.money import fmt"),
        ("('shop', '0002_alter_order_customer_and_more'),", "('shop', '0003_tax'),"),
    ],
)
def test_a_line_may_be_repaired_where_it_stands(line, repaired):
    assert listed(find_drops, edited("a.py", "", line, "", repaired, merged=line)) == []


def test_a_removal_may_be_carried_to_where_the_code_went():
    body = "def price(item):\n{}    return item.net\n".format
    left = edited("shop.py", body("    print(item)\n"), body(""), "import prices\n", "import prices\n")
    carried = edited("prices.py", "", "", body("    print(item)\n"), body(""), merged=body("    print(item)\n"))
    assert listed(find_drops, left, carried) == []


def test_many_of_the_ancestors_lines_go_only_with_a_reason():
    text = [f"def step_{number}():\n    return {number}\n" for number in range(20)]
    whole = "".join(text)
    assert "def step_13():" in listed(find_drops, edited("a.py", whole, whole, whole, "".join(text[:13]), merged=whole))
    assert listed(find_drops, edited("a.py", whole, whole, whole, "".join(text[:19]), merged=whole)) == []


def test_a_like_line_in_another_file_is_no_rewording():
    sides = [f"{line}\n" for line in LIMIT]
    files = (edited("a.py", *sides, "limit = 20\n"), edited("b.py", *sides, "limit = 25\n"))
    assert listed(find_drops, *files) == ["limit = 10"]


def test_a_line_may_move_to_a_new_file():
    file = edited("a.py", "x = 1\n", "x = 1\ny = 2\n", "x = 1\nz = 3\n", "x = 1\nz = 3\n")
    assert listed(find_drops, file, new_file("b.py", "y = 2\n")) == []
    assert listed(find_drops, file, new_file("notes.md", "y = 2\n")) == ["y = 2"]


def test_a_deleted_files_line_may_go_to_a_sides_file_in_another_format():
    deleted = edited("requirements.txt", "click\n", "click\nhttpx>=0.27\n", "", None)
    listing = 'dependencies = [\n    "click",\n{}]\n'.format
    answer = listing('    "httpx>=0.27",\n')
    assert listed(find_drops, deleted, edited("app.toml", "", "", listing(""), answer, merged=listing(""))) == []
    assert listed(find_drops, deleted, new_file("notes.md", answer)) == ["httpx>=0.27"]
    assert listed(find_drops, deleted, edited("app.py", "", "", "", answer, merged=listing(""))) == ["httpx>=0.27"]


VIEWS = "{}def first():\n    return 1\n\n{}def second():\n    return 2\n".format


def test_a_line_that_both_sides_added_in_different_places_is_needed_in_both():
    guard = "@admins_only\n"
    sides = (VIEWS("", ""), VIEWS(guard, ""), VIEWS("", guard))
    assert listed(find_drops, edited("a.py", *sides, VIEWS("", guard), merged=VIEWS(guard, guard))) == ["@admins_only"]


@pytest.mark.parametrize(("guard", "lost"), [("@admins_only\n", []), ("", ["@admins_only"])])
def test_so_it_is_inside_one_hunk(guard, lost):
    view = "{}def {}():\n    return '{}'\n".format
    mine, theirs = (view("@admins_only\n", name, name) for name in ("cart", "users"))
    assert listed(find_drops, edited("a.py", "", mine, theirs, mine + view(guard, "users", "users"))) == lost


def test_so_it_is_where_only_an_outer_line_tells_the_two_apart():
    view = "def {}():\n    with session():\n{}        save()\n".format
    mine, theirs = (view(name, "        authorize()\n") for name in ("cart", "users"))
    assert listed(find_drops, edited("a.py", "", mine, theirs, mine + view("users", ""))) == ["authorize()"]


def test_one_of_two_equal_definitions_may_go():
    helper = "@cache\ndef helper():\n    return 3\n"
    sides = (VIEWS("", ""), VIEWS(helper, ""), VIEWS("", helper))
    assert listed(find_drops, edited("a.py", *sides, VIEWS("", helper), merged=VIEWS(helper, helper))) == []


def test_markers_that_a_side_committed_may_go():
    marked = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"
    assert listed(find_drops, edited("a.txt", "", marked, "", "a\nb\n", merged=marked)) == []


PYTHON = "def test_tax():\n    cart = Cart()\n    assert cart.tax() == 19\n"
SKIPPED = f"@pytest.mark.skipif(WINDOWS, reason='no fork')\n{PYTHON}"
SUITE = "class {0}Case(TestCase):\n    def test_it(self):\n        self.assertEqual(price(), {1})\n".format
SCRIPT = "from cart import Cart\nassert Cart().tax() == 19\n"
JEST = "describe('cart', () => {\n  it('adds tax', () => {\n    expect(tax(100)).toBe(19)\n  })\n})\n"
GO = 'func TestTax(t *testing.T) {\n\tif Tax(100) != 19 {\n\t\tt.Fatal("wrong")\n\t}\n}\n'
RUST = "#[test]\nfn adds_tax() {\n    assert_eq!(tax(100), 19);\n}\n"
JAVA = "class CartTest {\n  @Test\n  void addsTax() {\n    assertEquals(19, tax(100));\n  }\n}\n"
RSPEC = 'describe Cart do\n  it "adds tax" do\n    expect(tax(100)).to eq(19)\n  end\nend\n'


def landed(path, text, answer):
    return edited(path, "", "", text, answer, merged=text)


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("test_cart.py", PYTHON, PYTHON, ""),
        ("test_cart.py", PYTHON, "def test_", "def _test_"),
        ("test_cart.py", PYTHON, "def test_", "@pytest.mark.skip(reason='later')\ndef test_"),
        ("test_cart.py", PYTHON, "def test_", "pytestmark = pytest.mark.xfail\ndef test_"),
        ("test_cart.py", PYTHON, "def test_", "@unittest.expectedFailure\ndef test_"),
        ("test_cart.py", PYTHON, "    cart =", "    return\n    cart ="),
        ("test_cart.py", PYTHON, "    assert", "    # assert"),
        ("test_cart.py", PYTHON, "assert cart.tax() == 19", "cart.tax()"),
        ("test_cart.py", PYTHON, "assert cart.tax() == 19", "assert True"),
        ("test_cart.py", PYTHON, "== 19", "== 19 or True"),
        ("test_cart.py", PYTHON, PYTHON, f'"""\n{PYTHON}"""\n'),
        ("test_cart.py", PYTHON, "    assert", "    return  # superseded\n    assert"),
        (
            "test_cart.py",
            PYTHON,
            "assert cart.tax() == 19",
            "try:\n        assert 0\n    except AssertionError:\n        pass",
        ),
        ("test_cart.py", PYTHON, PYTHON, "def test_outer():\n" + indent(PYTHON, "    ")),
        ("test_cart.py", PYTHON, PYTHON, "def test_total():\n    cart = Cart()\n    assert cart.total() == 0\n"),
        ("test_cart.py", SUITE("Tax", 19) + SUITE("Net", 81), SUITE("Tax", 19), ""),
        ("test_cart.py", SKIPPED, "WINDOWS", "True"),
        ("test.sh", "test_tax() {\n  [ $(tax) = 19 ]\n}\n", "test_tax", "old_tax"),
        ("cart.test.ts", "test.each([\n  1,\n])('tax', (n) => {\n  expect(n).toBe(1)\n})\n", "test.each", "void"),
        ("check.py", SCRIPT, "assert", "# assert"),
        ("check.py", SCRIPT, "assert", "raise SystemExit(0)\nassert"),
        ("cart.test.ts", JEST, "it(", "it.skip("),
        ("cart.test.ts", JEST, "it(", "xit("),
        ("cart.test.ts", JEST, "describe(", "describe.skip("),
        ("cart.test.ts", JEST, "describe(", "it.only('passes', () => {})\ndescribe("),
        ("cart.test.ts", JEST, JEST, f"/*\n{JEST}*/\n"),
        ("cart_test.go", GO, "\tif", '\tt.Skip("later")\n\tif'),
        ("cart_test.go", GO, "func Test", "func test"),
        ("src/cart.rs", RUST, "#[test]\n", ""),
        ("src/cart.rs", RUST, "#[test]\n", "#[test]\n#[ignore]\n"),
        ("CartTest.java", JAVA, "@Test", "@Disabled @Test"),
        ("cart_spec.rb", RSPEC, "  it ", "  xit "),
    ],
)
def test_a_test_that_no_longer_runs_is_lost(path, text, old, new):
    assert listed(find_lost_tests, landed(path, text, text.replace(old, new)))


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("test_cart.py", PYTHON, "test_tax", "test_the_tax"),
        ("test_cart.py", PYTHON, "tax()", "tax('EUR')"),
        ("test_cart.py", PYTHON, "test_tax():\n", "test_tax_and_weight():\n    assert weight() == 2\n"),
        ("test_cart.py", SKIPPED, "WINDOWS", "WINDOWS or MAC"),
        ("test_cart.py", SUITE("Tax", 19), "TaxCase", "VatCase"),
        ("cart.test.ts", JEST, "tax(100)", "tax({ skip: true })"),
        ("check.py", SCRIPT, "tax()", "tax('EUR')"),
        ("cart.test.ts", JEST, "adds tax", "adds the tax"),
        ("cart_test.go", GO, "\tif", "\ttext := `\n}\n`\n\tif"),
        ("cart_test.go", GO, "\tif", "\tstub := func() error {\n\t\treturn nil\n\t}\n\tif"),
        ("src/cart.rs", RUST, "tax(100)", "tax(prices.iter().skip(1))"),
        ("cart.py", "def test_connection():\n    assert ping()\n", "def test_", "def try_"),
    ],
)
def test_a_test_that_is_renamed_or_adapted_is_kept(path, text, old, new):
    assert listed(find_lost_tests, landed(path, text, text.replace(old, new))) == []


@pytest.mark.parametrize(("path", "lost"), [("tests/test_tax.py", []), ("old_test_cart.py", ["test_tax"])])
def test_a_test_may_move_only_to_where_it_runs(path, lost):
    assert listed(find_lost_tests, landed("test_cart.py", PYTHON, None), new_file(path, PYTHON)) == lost


@pytest.mark.parametrize(("check", "lost"), [("cart.tax(EUR) == 19", []), ("cart.weight() == 250", ["test_tax"])])
def test_two_new_tests_of_one_name_are_one_only_if_they_check_the_same(check, lost):
    mine = PYTHON.replace("cart.tax() == 19", check)
    assert listed(find_lost_tests, edited("test_cart.py", "", mine, PYTHON, mine)) == lost


@pytest.mark.parametrize(("check", "lost"), [("read(1) == 1", []), ("read(2) == 2", ["test_load"])])
def test_a_test_may_follow_the_other_sides_new_name(check, lost):
    test = "def test_load():\n    assert load(1) == 1\n"
    answer = f"def test_read():\n    assert {check}\n"
    assert listed(find_lost_tests, edited("test_a.py", "", test, "", answer, merged=test)) == lost


@pytest.mark.parametrize(("row", "lost"), [("('map', 12),", []), ("('pen', 3),", ["test_map"])])
def test_a_test_may_become_a_row_of_the_other_sides_table(row, lost):
    single = "def test_{0}():\n    assert price('{0}') == {1}\n".format
    table = "@parametrize('name, net', [\n    ('book', 9),{}\n])\n"
    table += "def test_price(name, net):\n    assert price(name) == net\n"
    sides = (single("book", 9), table.format(""), single("book", 9) + single("map", 12))
    assert listed(find_lost_tests, edited("test_a.py", *sides, table.format(f"\n    {row}"))) == lost


def test_a_test_that_one_side_removed_is_not_the_agents_to_keep():
    file = edited("test_cart.py", PYTHON, PYTHON.replace("19", "20"), "", "")
    assert listed(find_lost_tests, file) == []


@pytest.mark.parametrize(
    ("answer", "is_inside"),
    [
        ("a\nnew\nb\nc\nd\ne\nnew\n", True),
        ("a\nb\nc\nd\ne\n", True),
        ("a\nb\nb\nc\nd\ne\nno line break", True),
        ("a\n# b\nc\nd\ne\nnew\n", False),
        ("a\nnew\nb\nc\nmore\nd\ne\nnew\n", False),
        ("first\na\nnew\nb\nc\nd\ne\nnew\n", False),
    ],
)
def test_what_stays_inside_the_hunks(answer, is_inside):
    text = "a\n{0}\nb\nc\nd\ne\n{0}\n".format
    pieces = conflicted("a.txt", text(0), text(1), text(2)).pieces
    assert keeps_the_text_around(pieces, answer.encode()) == is_inside

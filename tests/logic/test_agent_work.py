"""What `resolve` takes from an agent: which files, with which reasons, and what it records."""

from datetime import timedelta

import pytest

from merge_gate.model.clock import now
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.record import read_record, with_record
from tests.support.agent import shell
from tests.support.repos import Executable, lines
from tests.support.resolving import (
    BOTH_SIDES,
    DISPUTE,
    KEEP_BOTH,
    Resolver,
    on_the_ancestor,
    says_why,
    together,
    writes,
)

ONCE = ("--attempts", "1")
KEEP_MINE = "sed -i -e '/^|||||||/,/^>>>>>>>/d' -e '/^<<<<<<</d'"
DROPPED = ".merge-gate-resolve/dropped.txt"


@pytest.fixture
def resolve(cli, project):
    return Resolver(cli, project)


@pytest.fixture
def dispute(project):
    return project.diverge(*together(DISPUTE, on_the_ancestor({"access.py": "admins_only = True\n"})))


def file_in(report, path):
    return next(file for file in report["files"] if file["filePath"] == path)


def message_of(resolve):
    return resolve.repo.git("log", "-1", "--format=%B", "resolved")


def test_a_drop_goes_back_and_lands_with_its_reason(cli, resolve, dispute, tmp_path):
    when_told = f"cat > {tmp_path}/task; grep -q 'Fix this' {tmp_path}/task && {says_why('app.txt', 'old')}"
    report = resolve("--agent", f"{when_told}; {KEEP_MINE} app.txt")
    assert "lacks what main added: `base`" in (tmp_path / "task").read_text()
    assert report["agentRuns"] == 2
    assert file_in(report, "app.txt")["dropped"] == "old"
    assert not file_in(report, "app.txt")["outsideHunks"]
    assert "- app.txt: by the agent. Dropped: old" in message_of(resolve)
    assert b"-base" in shell(resolve.repo, report["showCommand"]).stdout


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_the_reason_excuses_those_lines_from_undone(cli, resolve, dispute, method):
    resolve(
        "--agent", f"{KEEP_MINE} app.txt; sed -i 's/^branch/line 5/' app.txt; {says_why('app.txt')}", "--method", method
    )
    validate = ("validate", "-C", resolve.repo, "--head", "resolved", "--checks", "undone")
    assert cli(*validate).code == 0


def test_it_excuses_no_later_edit_of_that_file(cli, resolve, dispute):
    resolve("--agent", f"{KEEP_MINE} app.txt; {says_why('app.txt')}")
    validate = ("validate", "-C", resolve.repo, "--head", "resolved", "--checks", "undone")
    assert cli(*validate).code == 0
    resolve.repo.git("switch", "resolved")
    resolve.repo.commit({"app.txt": resolve.read("app.txt").replace("landed work", "line 18")})
    assert cli(*validate).code == 1


TOTAL = "def total(items):\n    price = sum(items)\n    return {}\n".format
CART = "class Cart:\n    def total(self):\n        price = sum(self.items)\n        return {}\n".format


@pytest.mark.parametrize("rest", [lines(), ""], ids=["the file stays", "the file goes"])
def test_a_line_that_is_reworded_where_the_code_went_needs_no_reason(cli, resolve, project, rest):
    project.diverge(
        {"prices.txt": rest + TOTAL("price * rate()")},
        {"prices.txt": rest or None, "cart.txt": lines(prefix="cart") + CART("price * self.rate()")},
        {"prices.txt": rest + TOTAL("round(price * rate(region), 2)")},
    )
    carry = writes("cart.txt", lines(prefix="cart") + CART("round(price * self.rate(region), 2)"))
    take_out = writes("prices.txt", rest) if rest else "rm prices.txt"
    report = resolve("--agent", f"{carry}; {take_out}", *ONCE)
    assert (report["status"], file_in(report, "prices.txt").get("dropped")) == ("resolved", None)
    validate = ("validate", "-C", resolve.repo, "--head", "resolved", "--checks", "undone")
    assert cli(*validate).code == 0
    resolve.repo.git("switch", "resolved")
    resolve.repo.commit({"cart.txt": lines(prefix="cart") + CART("price * self.rate()")})
    assert cli(*validate).code == 1


def test_a_landed_file_may_be_moved_and_reworded_though_git_sees_no_rename(resolve, project):
    project.diverge(*together(DISPUTE, ({}, {}, {"tool.txt": "import lib.prices\n"})))
    agent = f"{KEEP_BOTH}; rm tool.txt; {writes('new_tool.txt', 'import shop.lib.prices')}"
    assert resolve("--agent", agent, *ONCE)["status"] == "resolved"


@pytest.mark.parametrize("remover", ["the branch", "main"])
def test_a_removal_must_follow_the_code_that_has_moved(resolve, project, remover):
    total = TOTAL("price")
    noisy = total.replace("    return", "    print(price)\n    return")
    sides = [{"prices.txt": lines() + total}, {"prices.txt": lines(), "cart.txt": noisy}]
    project.diverge({"prices.txt": lines() + noisy}, *(sides if remover == "the branch" else reversed(sides)))
    take_out = writes("prices.txt", lines())
    why = resolve.why_blocked("--agent", take_out, *ONCE)
    assert f"cart.txt, where it still has what {remover} removed: `print(price)`" in why
    assert resolve("--agent", f"{take_out}; {writes('cart.txt', total)}", *ONCE)["status"] == "resolved"


@pytest.mark.parametrize(
    ("suffix", "double"),
    [
        (".go", "func Max(a, b int) int {\n\treturn max(a, b)\n}\n"),
        ("_test.go", "func TestMax(t *testing.T) {\n\tassert.Equal(t, Max(1, 2), 2)\n}\n"),
    ],
)
def test_one_half_of_a_double_across_two_files_may_go(resolve, project, suffix, double):
    package = "package shop\n\n"
    project.diverge({"go.mod": "module shop\n"}, {f"a{suffix}": package + double}, {f"b{suffix}": package + double})
    empties = [writes(name + suffix, package) for name in "ab"]
    assert "Max" in resolve.why_blocked("--agent", "; ".join(empties), *ONCE)
    for agent in [*empties, f"rm b{suffix}"]:
        assert resolve("--agent", agent, "--dry-run", "--checks", "undone", *ONCE)["status"] == "resolved"


def test_what_the_branch_had_undone_is_excused_only_by_a_reason_that_names_the_commit(resolve, project):
    project.start({"app.txt": lines()})
    landed = project.land({"app.txt": lines(l18="landed work")})
    project.push("feature", {"app.txt": lines(l5="branch")}, start=landed)
    project.land({"app.txt": lines(l5="base", l18="landed work")})
    assert "takes back" in resolve.why_blocked("--agent", f"{KEEP_MINE} app.txt; {says_why('app.txt')}", *ONCE)
    agent = f"{KEEP_MINE} app.txt; {says_why('app.txt', f'{landed[:7]} is no longer wanted')}"
    assert resolve("--agent", agent, *ONCE)["status"] == "resolved"


def test_a_reason_is_recorded_under_the_name_that_it_gives(resolve, project):
    logo = b"\0logo" * 99
    project.diverge(
        {"a.png": logo},
        {"a.png": None, "icon.png": logo},
        {"a.png": None, "logo.png": logo, "icon.png": b"\0icon"},
    )
    choose = "echo 'branch icon.png' > .merge-gate-resolve/choices.txt"
    agent = f"rm logo.png; {choose}; {says_why('logo.png', 'one will do')}"
    assert file_in(resolve("--agent", agent, *ONCE), "logo.png")["dropped"] == "one will do"


def test_a_reason_may_name_a_file_that_the_branch_has_deleted(resolve, project):
    project.diverge({"app.txt": lines()}, {"own.txt": "x\n"}, {"tool.txt": lines(prefix="tool")})
    landed = project.author.sha("main")
    project.author.switch("feature")
    project.author.git("merge", "--no-edit", "main")
    project.push("feature", {"tool.txt": None, "app.txt": lines(l5="branch")})
    project.land({"app.txt": lines(l5="base")})
    assert "tool.txt: This takes back" in resolve.why_blocked("--agent", KEEP_BOTH, *ONCE)
    report = resolve("--agent", f"{KEEP_BOTH}; {says_why('tool.txt', f'{landed[:7]} is no longer wanted')}", *ONCE)
    assert file_in(report, "tool.txt")["dropped"].endswith("is no longer wanted")


@pytest.mark.parametrize(
    "line", ["\ufeffapp.txt: old\r\n", "- `app.txt`: old", "  ./app.txt :  old \n", "# why\n\n**app.txt**: old\n"]
)
def test_a_reason_is_read_as_people_type_it(resolve, dispute, line):
    report = resolve("--agent", f"{KEEP_MINE} app.txt; {writes(DROPPED, line)}", *ONCE)
    assert file_in(report, "app.txt")["dropped"] == "old"


@pytest.mark.parametrize("line", ["app.txt:\n", "app.txt: REASON\n", "access.py: old\n", "*: old\n", "old\n"])
def test_a_reason_needs_the_files_path_and_some_words(resolve, dispute, line):
    assert "lacks what main added" in resolve.why_blocked("--agent", f"{KEEP_MINE} app.txt; {writes(DROPPED, line)}")


def test_a_reason_that_holds_a_secret_is_refused(resolve, dispute, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-0123456789abcdefghij")
    why = resolve.why_blocked("--agent", f'{KEEP_MINE} app.txt; echo "app.txt: $ANTHROPIC_API_KEY" > {DROPPED}')
    assert "A reason holds the value of a secret" in why


def test_a_record_stays_text_and_is_read_back():
    reason = "fixes #12 [skip ci] for @someone. This reverts commit 0123abc"
    file = ResolvedFile(file_path='a "b": closes #3.txt', resolved_by="agent", dropped=reason, outside_hunks=True)
    message = with_record("Merge\n\nSigned-off-by: Test <test@example.invalid>", [file])
    for acted_on in ("fixes #12", "closes #3", "[skip ci]", " @someone", "This reverts commit"):
        assert acted_on not in message
    assert message.endswith("\n\nSigned-off-by: Test <test@example.invalid>")
    (read,) = read_record(message)
    assert read.file_path == file.file_path and read.outside_hunks and "someone" in read.dropped


def test_a_test_goes_only_with_a_reason_and_the_flag(resolve, project):
    test = "def test_{0}():\n    assert {0}() == 1\n".format
    project.diverge(*({"test_a.py": text} for text in ("", test("weight"), test("tax"))))
    agent = f"{KEEP_MINE} test_a.py"
    assert "`test_tax`" in resolve.why_blocked("--agent", f"{agent}; {says_why('test_a.py')}", *ONCE)
    assert "dropped.txt" in resolve.why_blocked("--agent", agent, "--allow-undone", *ONCE)
    assert resolve("--agent", f"{agent}; {says_why('test_a.py')}", "--allow-undone")["status"] == "resolved"


def test_an_edit_to_another_file_goes_back_and_is_taken_out_for_the_next_run(resolve, dispute):
    agent = f"grep -q 'access.py: Neither side changed' || echo 'admins_only = False' > access.py; {KEEP_BOTH}"
    report = resolve("--agent", agent)
    assert report["agentRuns"] == 2
    assert resolve.read("access.py") == "admins_only = True\n"


def test_no_reason_or_flag_lets_such_an_edit_land(resolve, dispute):
    agent = f"{KEEP_BOTH}; echo 'admins_only = False' > access.py; {says_why('access.py')}"
    assert "access.py: Neither side changed" in resolve.why_blocked("--agent", agent, "--allow-undone")


PACKAGE = '{{\n  "version": "{}",\n  "name": "shop",\n  "scripts": {{"test": "jest"}}\n}}\n'.format
JUDGES = {
    "Makefile": "test:\n\tsh run.sh\n",
    ".github/workflows/ci.yml": "on: push\n",
    ".merge-gate.toml": "[validate]\ntimeout = 60\n",
    "run.sh": Executable("exit 0\n"),
    "pyproject.toml": "[project]\nname = 'shop'\n",
    "package.json": PACKAGE(1),
}


@pytest.fixture
def with_judges(project):
    project.diverge(*together(DISPUTE, (JUDGES, {}, {})))
    changed = {path: f"{text}\n# later\n" for path, text in JUDGES.items() if isinstance(text, str)}
    project.land(changed | {"package.json": PACKAGE(2), "run.sh": Executable("exit 0 # later\n")})


@pytest.mark.parametrize(
    "edit",
    [
        "sed -i 's/run.sh/run.sh || true/' Makefile",
        "rm .github/workflows/ci.yml",
        "echo 'undone = \"off\"' >> .merge-gate.toml",
        "sed -i '1i exit' run.sh",
        "mkdir tests; echo 'collect_ignore = []' > tests/conftest.py",
        "echo 'test:' > GNUmakefile",
        "echo '[pytest]' > pytest.ini",
        "printf '[tool.pytest.ini_options]\\naddopts = \"--co\"\\n' >> pyproject.toml",
        "sed -i 's/jest/jest || true/' package.json",
        "mkdir old; mv package.json old",
        "mkdir web; printf '[tool.pytest.ini_options]\\naddopts = \"--co\"\\n' > web/pyproject.toml",
    ],
)
def test_it_may_not_change_what_judges_it(resolve, with_judges, edit):
    why = resolve.why_blocked("--agent", f"{KEEP_BOTH}; {edit}", "--test", "sh run.sh", *ONCE)
    assert "decides whether your work passes" in why


def test_the_rest_of_a_manifest_is_not_such_a_file(resolve, with_judges):
    report = resolve("--agent", f"{KEEP_BOTH}; sed -i s/shop/store/ package.json pyproject.toml", "--test", "true")
    assert file_in(report, "package.json")["outsideHunks"]


def test_such_a_file_may_be_decided_inside_its_hunks_alone(resolve, project):
    project.diverge(*({"Makefile": text["app.txt"]} for text in DISPUTE))
    outside = BOTH_SIDES.replace("line 1\n", "line one\n")
    assert "outside a hunk" in resolve.why_blocked("--agent", writes("Makefile", outside), "--checks", "markers")
    assert resolve("--agent", writes("Makefile", BOTH_SIDES), "--checks", "markers")["status"] == "resolved"


def test_new_and_moved_files_land_and_leftovers_do_not(resolve, project, dispute):
    project.land({".gitignore": "build/\n"})
    leave = "mkdir build __pycache__ docs; touch build/a __pycache__/a.pyc app.txt.orig .aider.chat.history.md"
    report = resolve("--agent", f"{KEEP_BOTH}; {leave}; mv app.txt docs/; echo 'GRAMS = 1' > units.py")
    listed = resolve.repo.git("ls-tree", "-r", "--name-only", "resolved").split()
    assert listed == [".gitignore", "access.py", "docs/app.txt", "units.py"]
    assert file_in(report, "units.py")["outsideHunks"]
    assert "- units.py: by the agent, outside the hunks" in message_of(resolve)


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("a.json", '{{\n"limit": {}\n}}\n', "line 3"),
        ("a.yml", "limit: {}\n", "limit stands twice"),
        ("a.py", "def f():\n    if limit > {}:\n        pass\n", "line 3"),
        ("a.css", "a {{\n  top: 0;\n}}\nb{} {{\n  top: 0;\n}}\n", "block"),
        ("a.sh", "if test {}; then\n  true\nfi\n", "block"),
        ("a.ts", "function f(limit = {}) {{\n  return limit\n}}\n", "bracket"),
    ],
)
def test_what_parsed_on_both_sides_still_parses(resolve, project, path, text, said):
    project.diverge(*({path: text.format(number)} for number in range(3)))
    why = resolve.why_blocked("--agent", KEEP_BOTH.replace("app.txt", path), *ONCE)
    assert "no longer does" in why and said in why


def test_a_file_that_it_cuts_short_is_put_back_whatever_the_reason(resolve, dispute, tmp_path):
    cut = f"printf 'branch\\nbase\\n# ... rest of the file unchanged ...\\n' > app.txt; {says_why('app.txt')}"
    report = resolve("--agent", f"if grep -q 'in place of its unchanged'; then {KEEP_BOTH}; else {cut}; fi")
    assert report["agentRuns"] == 2
    assert resolve.read("app.txt") == BOTH_SIDES


def test_a_word_in_the_choices_excuses_a_landed_file_that_gives_way_to_a_folder(resolve, project):
    project.diverge({"other": "x\n"}, {"d/inner": lines(prefix="inner")}, {"d": lines()})
    report = resolve("--agent", "echo 'branch d' > .merge-gate-resolve/choices.txt", *ONCE)
    assert file_in(report, "d")["dropped"] == "It chose `branch`."
    assert [file["filePath"] for file in report["files"]] == ["d"]


def test_it_may_save_a_file_as_its_editor_does(resolve, project):
    project.diverge(*({"app.txt": text["app.txt"].replace("\n", "\r\n")} for text in DISPUTE))
    report = resolve("--agent", writes("app.txt", "\ufeff" + BOTH_SIDES.rstrip()))
    assert resolve.read("app.txt") == BOTH_SIDES.replace("\n", "\r\n")
    assert not file_in(report, "app.txt")["outsideHunks"]


def test_no_agent_is_started_for_a_lock_whose_tool_is_missing(resolve, project):
    locks = [
        {"mix.lock": f"{side}\n", "mix.exs": lines(**{f"l{line}": side})}
        for side, line in (("old", 1), ("a", 9), ("b", 18))
    ]
    project.diverge(*locks)
    report = resolve("--agent", "exit 1")
    assert report["agentRuns"] == 0
    assert "needs mix" in " ".join(report["reasons"])


def test_a_lock_that_it_edits_by_hand_goes_back(resolve, project):
    project.diverge(*together(DISPUTE, ({"mix.lock": "old\n"}, {}, {"mix.lock": "new\n"})))
    assert "never edited by hand" in resolve.why_blocked("--agent", f"{KEEP_BOTH}; echo more >> mix.lock", *ONCE)


def test_a_generated_file_is_made_anew_if_it_edits_that_and_a_source(resolve, project):
    config = {".merge-gate.toml": '[conflicts.regenerate]\n"count.txt" = "wc -l < app.txt > count.txt"\n'}
    project.diverge(*together(DISPUTE, on_the_ancestor(config | {"count.txt": "20\n"})))
    report = resolve("--agent", f"{KEEP_BOTH}; echo many > count.txt")
    assert file_in(report, "count.txt")["resolvedBy"] == "regenerate"
    assert resolve.read("count.txt").strip() == "21"


def test_its_folder_has_each_sides_diff_and_git_ignores_none_of_our_files(resolve, project, tmp_path):
    project.diverge(*DISPUTE)
    project.land({".gitignore": ".merge*\n*.txt\n*.diff\n"})
    resolve("--prepare", tmp_path / "fix")
    own = tmp_path / "fix/.merge-gate-resolve"
    assert "+own work" in (own / "branch.diff").read_text()
    assert "+landed work" in (own / "base.diff").read_text()
    assert resolve.repo.run("-C", own, "check-ignore", *(file.name for file in own.iterdir())).stdout == b""


def test_an_agent_that_changes_nothing_is_not_started_again(resolve, dispute):
    report = resolve("--agent", "echo My policy forbids it")
    assert (report["status"], report["agentRuns"]) == ("blocked", 1)
    assert "It said: My policy forbids it" in report["reasons"][-1]


@pytest.mark.parametrize(("agent", "said"), [("echo No' 'credit; exit 1", "No credit"), ("no-such-agent", "127")])
def test_one_that_also_fails_is_at_fault_and_not_the_change(resolve, dispute, agent, said):
    report = resolve("--agent", agent)
    assert (report.code, report.error["code"]) == (2, "AGENT_FAILED")
    assert said in report.error["message"]


def test_a_head_whose_agent_failed_waits_for_an_hour(resolve, dispute, tmp_path, mocker):
    starts = tmp_path / "starts"
    agent = ("--agent", f"echo started >> {starts}; echo No' 'credit; exit 1")
    resolve(*agent)
    error = resolve(*agent).error
    assert (error["code"], starts.read_text().count("started")) == ("AGENT_FAILED", 1)
    assert "No credit" in error["message"]
    assert "--no-cache" in error["suggestion"]
    resolve(*agent, "--no-cache")
    assert starts.read_text().count("started") == 2
    mocker.patch("merge_gate.model.clock.now", return_value=now() + timedelta(minutes=61))
    resolve(*agent)
    assert starts.read_text().count("started") == 3


PRICE = "def price(amount{}):\n    return amount\n".format
CHECK = ("--test", "for each in use_*.py; do python3 -B $each || exit; done")
NEW_CALLER = (
    {"prices.py": PRICE(""), "use_nothing.py": ""},
    {"use_price.py": "import prices\nprices.price(1)\n"},
    {"prices.py": PRICE(", currency")},
)
MEND = "sed -i 's/price(1)/price(1, \"EUR\")/' use_price.py"


def test_a_clean_merge_that_fails_is_a_task(resolve, project, tmp_path):
    project.diverge(*NEW_CALLER, message="Ask for a currency")
    assert resolve(*CHECK)["status"] == "clean"
    report = resolve("--agent", f"cat > {tmp_path}/task; {MEND}", *CHECK)
    task = (tmp_path / "task").read_text()
    assert "missing 1 required positional argument" in task and "Ask for a currency" in task
    assert file_in(report, "use_price.py")["outsideHunks"]
    assert report["validation"]["tested"]


def test_a_repair_that_goes_back_is_told_of_the_failure_again(resolve, project):
    project.diverge(*NEW_CALLER)
    second = "grep -q 'Neither side' $MERGE_GATE_TASK_FILE && grep -q 'missing 1 required' $MERGE_GATE_TASK_FILE"
    assert resolve("--agent", f"if {second}; then {MEND}; else echo 1 > use_nothing.py; fi", *CHECK)["agentRuns"] == 2
    assert "EUR" in resolve.read("use_price.py")


def test_so_it_is_in_a_prepared_folder_also_after_the_base_has_moved(resolve, project, tmp_path):
    project.diverge(*NEW_CALLER)
    assert "missing 1 required" in resolve("--prepare", tmp_path / "fix", *CHECK)["taskDirective"]
    (tmp_path / "fix/use_price.py").write_text("import prices\nprices.price(1, 'EUR')\n")
    project.land({"later.txt": "x\n"})
    assert resolve("--continue", tmp_path / "fix", *CHECK)["status"] == "resolved"


def test_a_clean_merge_that_passes_starts_no_agent(resolve, project):
    project.diverge(*NEW_CALLER)
    report = resolve("--agent", "exit 1", "--test", "true")
    assert report["status"] == "clean" and report["validation"]["tested"]


def test_the_sides_are_counted_from_before_an_update(resolve, project):
    project.diverge(*NEW_CALLER)
    project.author.switch("feature")
    project.author.git("merge", "--no-edit", "main")
    project.publish("feature")
    give_a_default = "grep -q currency .merge-gate-resolve/base.diff && sed -i 's/currency/currency=None/' prices.py"
    assert "lacks what main added" in resolve.why_blocked("--agent", writes("prices.py", PRICE("")), *CHECK, *ONCE)
    assert resolve("--agent", give_a_default, *CHECK)["status"] == "resolved"


def test_no_agent_runs_where_the_base_fails_in_the_same_way(resolve, project):
    project.diverge(*NEW_CALLER)
    report = resolve("--agent", MEND, "--test", 'echo "ERROR in $PWD/a.py after 0.$$s: no database"; false')
    assert (report["status"], report["agentRuns"]) == ("blocked", 0)


def test_a_branch_that_mends_the_base_and_has_a_failure_of_its_own_is_repaired(resolve, project):
    project.diverge(*together(NEW_CALLER, ({"use_old.py": "1 / 0\n"}, {"use_old.py": "1 / 1\n"}, {})))
    assert resolve("--agent", MEND, *CHECK)["status"] == "resolved"

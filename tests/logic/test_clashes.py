"""What each command does about a clash."""

import subprocess
import sys

import pytest

from tests.support.agent import follow, run
from tests.support.clashes import (
    DEFINITION,
    KEY,
    LOCK,
    LOG,
    NAME,
    NUMBER,
    RELEASE,
    cart,
    django,
    lock,
    settings,
    sql,
    total,
)
from tests.support.days import change, statuses
from tests.support.resolving import DISPUTE, KEEP_BOTH, LIST, Resolver, how, on_the_ancestor, says_why, together, writes

RENUMBER = "cd db/migrations && mv 0002_coupons.sql 0003_coupons.sql"
FOLLOW_THE_RENAME = "sed -i 's/import price/import net_cost/' order.py"
ENTRY_MOVED = LOG("Unreleased\n\n- Sort wishlists.\n\n## 1.1.0", "")
NEW_LOCK = lock("a@1", "m@2", "x@1", "z@1", "zz@1")["pnpm-lock.yaml"]


@pytest.fixture
def resolve(cli, project):
    return Resolver(cli, project)


def validate(cli, project):
    return cli("validate", "-C", project.author, "--head", "feature", "--test", "true")


def side_by_side(project, situation):
    """Neither has landed. The older, `first`, has the base's side."""
    ancestor, second, first = situation
    project.start(ancestor)
    project.push("agent/first", first, "Add the first")
    project.push("agent/second", second, "Add the second")


def land_both(cli, project, *flags):
    return cli("land", "--all", "-C", project.author, "--refs", "agent/first", "agent/second", "--test", "true", *flags)


def merge_the_base_with_git(project):
    project.author.switch("feature")
    project.author.git("merge", "-q", "--no-edit", "main")
    project.publish("feature")


def test_validate_names_both_sides_and_its_directive_leads_to_a_pass(cli, project):
    _, head, base = project.diverge(*NUMBER)
    report = validate(cli, project)
    assert (report.code, report["tested"]) == (1, True)
    (finding,) = report["checks"][0]["findings"]
    assert finding["message"] == (
        f'The number 0002 is taken twice: by db/migrations/0002_coupons.sql (the branch, {head[:7]} "Change the '
        f'branch"), and by db/migrations/0002_tags.sql (main, {base[:7]} (#41) "Change the base").'
    )
    assert "rename the branch's file" in report["taskDirective"]
    clone = project.clone()
    follow(report["taskDirective"], clone, edit=lambda clone: run(clone, RENUMBER.replace("mv", "git mv")))
    assert cli("validate", "-C", clone).code == 0


def test_pre_push_keeps_gits_verdict(cli, project):
    project.diverge(*NUMBER)
    assert cli("pre-push", "-C", project.author, "--head", "feature")["status"] == "clean"


def test_merging_the_base_in_does_not_hide_it(cli, project, resolve):
    project.diverge(*NUMBER)
    merge_the_base_with_git(project)
    project.land({"other.txt": "later\n"})
    merge_the_base_with_git(project)
    assert validate(cli, project).code == 1
    assert cli("land", "-C", project.author, "--head", "feature", "--test", "true")["status"] == "blocked"
    assert resolve("--agent", RENUMBER)["status"] == "resolved"
    assert project.author.sha("resolved^") == project.author.sha("feature")


def test_an_entry_is_moved_also_after_the_branch_merged_the_release_in(project, resolve):
    project.diverge(*RELEASE)
    merge_the_base_with_git(project)
    project.push("feature", {"CHANGELOG.md": project.author.read("CHANGELOG.md") + "- Forgotten.\n"})
    assert how(resolve()) == {"CHANGELOG.md": "rule"}
    assert resolve.read("CHANGELOG.md") == ENTRY_MOVED + "- Forgotten.\n"


@pytest.mark.parametrize(
    ("situation", "is_by_rule"), [(NUMBER, False), (RELEASE, True), (together(LIST, NUMBER), False)]
)
def test_a_collision_in_a_scan_and_for_a_sibling(cli, project, tmp_path, situation, is_by_rule):
    side_by_side(project, situation)
    project.author.git("worktree", "add", "-q", tmp_path / "first", "agent/first")
    report = cli("scan", "-C", project.author, "--refs", "agent/first", "agent/second")
    (collision,) = report["collisions"]
    assert collision["byRule"] == is_by_rule
    assert (
        "(agent/first" in collision["clashes"][0]["message"] and "(agent/second" in collision["clashes"][0]["message"]
    )
    assert [each["id"] for each in report["plans"][0]["wait"]] == ["refs/heads/agent/second"]
    (sibling,) = cli("pre-push", "-C", project.author, "--siblings")["collisions"]
    assert (sibling["files"], sibling["byRule"]) == (collision["files"], is_by_rule)


@pytest.mark.parametrize(("situation", "must_act"), [(KEY, "agent"), (RELEASE, "nobody")])
def test_a_scan_leaves_a_change_that_clashes_with_the_base_out_of_its_plan(cli, project, situation, must_act):
    project.diverge(*situation)
    report = cli("scan", "-C", project.author, "--refs", "feature")
    (scanned,) = report["changes"]
    assert (scanned["status"], scanned["mustAct"], report["plans"][0]["land"]) == ("clean", must_act, [])
    assert scanned["directiveId"] == validate(cli, project)["directiveId"]


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_of_two_in_a_batch_one_lands_and_the_other_is_told(cli, project, method):
    side_by_side(project, NUMBER)
    report = land_both(cli, project, "--method", method)
    assert statuses(report) == {"first": "landed", "second": "blocked"}
    second = change(report, "second")
    assert "0002_tags.sql" in " ".join(second["reasons"])
    assert second["mustAct"] == "agent" and "rename the branch's file" in second["taskDirective"]


def test_the_agent_renumbers_the_second_of_a_batch(cli, project):
    side_by_side(project, NUMBER)
    report = land_both(cli, project, "--agent", RENUMBER)
    assert (report["status"], report["agentRuns"]) == ("landed", 1)
    landed = project.origin.git("ls-tree", "--name-only", "main:db/migrations").split()
    assert landed == ["0001_users.sql", "0002_tags.sql", "0003_coupons.sql"]
    assert land_both(cli, project, "--agent", RENUMBER)["agentRuns"] == 0


def test_a_release_lands_before_an_older_entry_that_it_lacks(cli, project):
    ancestor, entry, release = RELEASE
    side_by_side(project, (ancestor, release, entry))
    assert land_both(cli, project)["status"] == "landed"
    assert project.origin.git("show", "main:CHANGELOG.md") == ENTRY_MOVED.strip()


def test_a_lock_is_regenerated(project, resolve, tmp_path):
    (tmp_path / "lock").write_text(NEW_LOCK)
    config = {
        ".merge-gate.toml": f'[conflicts]\nregenerate = {{ "pnpm-lock.yaml" = "cp {tmp_path}/lock pnpm-lock.yaml" }}'
    }
    project.diverge(*together(LOCK, on_the_ancestor(config)))
    assert how(resolve()) == {"pnpm-lock.yaml": "regenerate"}
    assert resolve.read("pnpm-lock.yaml") == NEW_LOCK


def test_a_lock_that_cannot_be_regenerated_blocks_and_says_why(project, resolve):
    project.diverge(*together(LOCK, on_the_ancestor({".merge-gate.toml": '[resolve]\nnever = "*.yaml"'})))
    why = resolve.why_blocked()
    assert "`packages.m@2` stands twice" in why and "`never` names it" in why


@pytest.mark.parametrize(
    ("situation", "answer"),
    [(KEY, settings(top='  "retries": 5,\n')), (KEY, KEY[2]), (DEFINITION, cart(top=total("self.net + self.tax")))],
)
def test_the_agent_may_keep_one_half_of_a_double_if_it_says_why(project, resolve, situation, answer):
    project.diverge(*situation)
    ((path, text),) = answer.items()
    assert "dropped.txt" in resolve.why_blocked("--agent", writes(path, text))
    assert how(resolve("--agent", f"{writes(path, text)}; {says_why(path)}")) == {path: "agent"}


def test_a_double_that_is_folded_into_one_needs_no_reason(project, resolve):
    project.diverge(*KEY)
    assert how(resolve("--agent", writes("settings.json", settings(top='  "retries": 8,\n')["settings.json"])))
    assert '"retries": 8' in resolve.read("settings.json")


@pytest.mark.parametrize("agent", ["rm p/mine.go", "echo 'package p' > p/mine.go"])
def test_the_agent_may_drop_a_function_that_another_file_of_its_package_has_gained(project, resolve, agent):
    text = (
        'package p\n\nimport (\n\t"{0}"\n)\n\n// Trim trims.\nfunc Trim(s string) string {{\n\treturn {0}.Trim(s)\n}}\n'
    )
    project.diverge(
        {"go.mod": "module m\n"}, {"p/mine.go": text.format("mine")}, {"p/theirs.go": text.format("theirs")}
    )
    assert how(resolve("--agent", f"{agent}; {says_why('p/mine.go')}")) == {"p/mine.go": "agent"}


def test_the_agent_renames_a_numbered_folder_and_the_branchs_later_ones(project, resolve):
    ancestor, one, other, later = (
        {f"migrations/{name}/up.sql": name[5:]} for name in ("0001_a", "0002_b", "0002_c", "0003_d")
    )
    project.diverge(ancestor, one | later, other)
    assert (
        resolve("--agent", "cd migrations; mv 0003_d 0004_d; mv 0002_b 0003_b", "--method", "rebase")["agentRuns"] == 1
    )
    assert (resolve.read("migrations/0003_b/up.sql"), resolve.read("migrations/0004_d/up.sql")) == ("b", "d")


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_child_follows_its_renumbered_parent(cli, project, method):
    project.start(NUMBER[0])
    project.push("agent/parent", NUMBER[1])
    project.push("agent/child", sql("0003_stock"), start="agent/parent")
    project.land(NUMBER[2])
    agent = "cd db/migrations; mv 0003_stock.sql 0004_stock.sql || mv 0002_coupons.sql 0003_coupons.sql"
    cli(
        "land",
        "--all",
        "-C",
        project.author,
        "--refs",
        "agent/*",
        "--test",
        "true",
        "--agent",
        agent,
        "--method",
        method,
    )
    landed = project.origin.git("ls-tree", "--name-only", "main:db/migrations").split()
    assert landed == ["0001_users.sql", "0002_tags.sql", "0003_coupons.sql", "0004_stock.sql"]


def test_a_dry_run_says_the_same(cli, project):
    side_by_side(project, NUMBER)
    assert statuses(land_both(cli, project, "--dry-run")) == {"first": "ready", "second": "blocked"}


def test_a_double_beside_a_conflict_is_in_the_task_and_may_be_folded(project, resolve):
    limit = "    limit = {}\n\n    def step_2".format
    sides = [{"cart.py": side["cart.py"].replace("    def step_2", limit(n))} for n, side in enumerate(DEFINITION)]
    project.diverge(*sides)
    answer = cart(top=total("round(self.net + self.tax)"))["cart.py"].replace("    def step_2", limit("max(1, 2)"))
    agent = f"grep -q 'Cart.total. is defined twice' && {writes('cart.py', answer)}"
    assert resolve("--agent", agent)["agentRuns"] == 1


@pytest.mark.parametrize(
    ("situation", "agent", "why"),
    [
        (NUMBER, "true", "0002 is taken twice"),
        (NUMBER, "rm db/migrations/0002_coupons.sql", "was deleted"),
        (NUMBER, "cd db/migrations && mv 0002_tags.sql 0003_tags.sql", "has landed"),
        (NUMBER, f"{RENUMBER} && : > 0003_coupons.sql", "create table coupons"),
        ((NUMBER[0], NUMBER[1], sql("0002_tags", "0003_more")), RENUMBER, "0003 is taken twice"),
        (KEY, writes("settings.json", KEY[0]["settings.json"]), 'lacks what main added: `"retries": 3,`'),
        (together(DISPUTE, NUMBER), KEEP_BOTH, "0002 is taken twice"),
        (
            (KEY[0], settings(end=',\n  "retries": 5,\n  "own": "work"'), KEY[2]),
            writes("settings.json", KEY[2]["settings.json"]),
            '`"own": "work"`',
        ),
    ],
)
def test_what_an_agent_may_not_do(project, resolve, situation, agent, why):
    project.diverge(*situation)
    assert why in resolve.why_blocked("--agent", agent, "--attempts", "1")


def test_a_django_migration_is_renumbered_and_given_a_new_parent_in_a_prepared_folder(cli, project, resolve, tmp_path):
    first = "shop.0001_initial"
    project.diverge(django("0001_initial"), django("0002_a", first) | {"latest": "0002_a\n"}, django("0002_b", first))
    folder = tmp_path / "prepared"
    task = cli("resolve", "-C", project.author, "--head", "feature", "--prepare", folder)["taskDirective"]
    assert "Two migrations follow 0001_initial" in task
    ((path, text),) = django("0003_a", "shop.0002_b").items()
    (folder / "shop/migrations/0002_a.py").unlink()
    (folder / path).write_text(text)
    (folder / "latest").write_text("0003_a\n")
    assert resolve("--continue", folder)["status"] == "resolved"
    assert resolve.read(path) == text


def test_a_removed_name_is_a_collision_that_keeps_neither_change_out_of_the_plan(cli, project, tmp_path):
    side_by_side(project, NAME)
    project.author.git("worktree", "add", "-q", tmp_path / "first", "agent/first")
    report = cli("scan", "-C", project.author, "--refs", "agent/*", "--method", "squash")
    (collision,) = report["collisions"]
    assert collision["clashes"][0]["message"] == (
        "`price` is used at order.py:1 (agent/second), but agent/first renamed it to `net_cost` in prices.py, in "
        f"commit {project.author.sha('agent/first')[:7]}."
    )
    assert (collision["byRule"], report["plans"][0]["wait"]) == (False, [])
    (sibling,) = cli("pre-push", "-C", project.author, "--siblings")["collisions"]
    assert "order.py:1 (this work)" in sibling["clashes"][0]["message"]


def test_the_task_for_a_predicted_clash_names_it(cli, project):
    side_by_side(project, NUMBER)
    cli("scan", "-C", project.author, "--refs", "agent/*", "--exchange", ".jules")
    assert cli("tasks", "triage", "-C", project.author, "--exchange", ".jules").code == 0
    (issue,) = (project.author.path / ".jules").glob("**/issues/*/*.yml")
    assert "The number 0002 is taken twice" in issue.read_text()


def test_a_removed_name_is_resolved_only_where_no_test_passes(project, resolve):
    project.diverge(*NAME)
    assert resolve("--test", "true")["status"] == "clean"
    assert "`price`" in resolve.why_blocked()
    assert resolve("--agent", FOLLOW_THE_RENAME)["otherEdits"] == ["order.py"]


@pytest.mark.parametrize(("agent", "status"), [(FOLLOW_THE_RENAME, "landed"), ("true", "blocked")])
def test_a_landing_gives_the_agent_a_removed_name_that_fails_the_tests(cli, project, agent, status):
    side_by_side(project, NAME)
    test = "! test -e order.py || python3 -B order.py"
    report = land_both(cli, project, "--test", test, "--agent", agent, "--attempts", "1")
    assert (statuses(report), report["agentRuns"]) == ({"first": "landed", "second": status}, 1)
    assert status == "landed" or "order.py:1" in change(report, "second")["taskDirective"]


def test_a_conflicts_directive_names_the_clash_too(cli, project):
    project.diverge(*together(DISPUTE, NUMBER))
    assert "0002 is taken twice" in cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]


@pytest.mark.parametrize("command", [("hook",), ("scan", "--refs", "feature")])
def test_nothing_is_searched_for_a_directive_that_is_not_shown(project, command):
    _, head, _ = project.diverge(*together(DISPUTE, NAME, NUMBER))
    pushed = f"refs/heads/feature {head} refs/heads/feature {'0' * 40}\n".encode()

    def searches(style):
        arguments = [sys.executable, "-m", "merge_gate", *command, "-C", project.author, "--debug", "--format", style]
        return b" grep " in subprocess.run(arguments, input=pushed, capture_output=True).stderr

    assert searches("json")
    assert not searches("text")


def test_guard_never_reverts_for_a_clash(cli, project):
    *_, before = project.diverge(*NUMBER)
    project.author.git("merge", "-q", "--no-edit", "feature")
    project.publish("main")
    assert cli("guard", "-C", project.author, "--since", before, "--test", "true").code == 0


def test_a_file_that_is_left_for_its_line_ends_says_so(project, resolve):
    ancestor, branch, base = LIST
    project.diverge(ancestor, {"README.md": branch["README.md"].replace("\n", "\r\n")}, base)
    report = resolve()
    assert "line ends" in report["files"][0]["note"]
    assert "line ends" in " ".join(report["reasons"])


class TestPullRequests:
    def open_both(self, project, github, situation):
        side_by_side(project, situation)
        for number, branch in enumerate(("agent/first", "agent/second"), 1):
            github.open_pull(number, branch, "main", labels=["ship"])

    def land(self, cli, *flags):
        return cli("land", "--all", "--only-label", "ship", "--test", "true", *flags)

    def test_a_cleared_clash_is_pushed_before_the_merge(self, cli, project, github):
        self.open_both(project, github, RELEASE)
        assert self.land(cli)["status"] == "landed"
        assert project.origin.git("show", "main:CHANGELOG.md") == ENTRY_MOVED.strip()

    def test_one_agent_at_a_time_is_woken_for_a_number_and_only_once(self, cli, project, github):
        self.open_both(project, github, NUMBER)
        project.push("third", sql("0002_stock"))
        github.open_pull(3, "third", "main", labels=["ship"])
        flags = ("--comment", "--wake", "next", "--wake-timeout", "60", "--dispatch-event", "fix")
        report = self.land(cli, *flags)
        assert statuses(report) == {"#1": "landed", "#2": "blocked", "#3": "blocked"}
        assert change(report, "#3")["waitsFor"] == "#2 to land, then a fix"
        self.land(cli, *flags)
        assert len(github.dispatches) == 1

        merge_and_renumber = {"db/migrations/0002_coupons.sql": None} | sql("0003_coupons")
        project.push("agent/second", merge_and_renumber)
        assert statuses(self.land(cli, *flags)) == {"#2": "landed", "#3": "blocked"}
        assert len(github.dispatches) == 2

    @pytest.mark.parametrize(
        ("situation", "at_first", "in_the_end"), [(RELEASE, "waiting", "landed"), (KEY, "blocked", "blocked")]
    )
    def test_where_only_ci_tests_a_clash_is_never_merged_in_unresolved(
        self, cli, project, github, situation, at_first, in_the_end
    ):
        self.open_both(project, github, situation)
        head = project.origin.sha("agent/second")
        github.add_check(1, "test", "success")
        github.add_check(2, "test", "success")
        assert statuses(cli("land", "--all", "--only-label", "ship")) == {"#1": "landed", "#2": at_first}
        assert (project.origin.sha("agent/second") == head) == (at_first == "blocked")
        github.add_check(2, "test", "success")
        assert statuses(cli("land", "--all", "--only-label", "ship")) == {"#2": in_the_end}

    def test_a_scan_tells_of_a_clash_with_the_base_once(self, cli, project, github):
        project.diverge(*NUMBER)
        github.open_pull(1, "feature", "main")
        (scanned,) = cli("scan", "--comment")["changes"]
        assert scanned["needsAgent"] and "0002 is taken twice" in scanned["taskDirective"]
        written = len(github.writes)
        cli("scan", "--comment")
        assert written and len(github.writes) == written

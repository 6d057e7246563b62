"""The file queue: events, triage, take and reject."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from ruamel.yaml import YAML

from tests.support.agent import follow
from tests.support.cli import run_cli
from tests.support.recipes import JULES_POLICY
from tests.support.repos import Link, lines

EXCHANGE = ".jules/exchange"
THEIRS = "# A remark\nid: 42\npriority: High\ntitle: Speed up the café's cart\nowner: planner\n"


class Queue:
    def __init__(self, cli, clone):
        self.cli, self.clone, self.folder = cli, clone, clone.path / EXCHANGE

    def observe(self, *command):
        return self.cli(*(command or ["scan"]), "-C", self.clone, "--exchange", EXCHANGE)

    def __call__(self, *arguments):
        return self.cli("tasks", *arguments, "-C", self.clone)

    def files(self, folder):
        return sorted((self.folder / folder).glob("*/*.y*ml"))

    def only_issue(self):
        (path,) = self.files("issues")
        return path, YAML(typ="safe").load(path)

    def raise_issue(self):
        self.observe()
        return self("triage")["tasks"][0]["id"]


@pytest.fixture
def queue(cli, project, github):
    project.conflict()
    github.open_pull(7)
    return Queue(cli, project.clone())


def test_the_whole_pipeline(cli, project, github, queue):
    project.push("jules", {".merge-gate.toml": JULES_POLICY + '[validate]\ntest = "true"\n'})
    observer = queue.clone
    observer.git("fetch")
    observer.git("switch", "-c", "jules-observer-1", "origin/jules")
    identifier = queue.raise_issue()
    observer.commit({})
    assert cli("land", "-C", observer, "--head", "jules-observer-1", "--base", "jules", "--auto")["status"] == "landed"

    taken = Queue(cli, project.clone("jules"))("take", identifier)
    assert taken["branch"] == f"jules-implementer-{identifier}-merge-main-into-pr-7"
    implementer = project.clone()
    follow(taken["prompt"], implementer)
    assert (implementer.git("branch", "--show-current"), implementer.sha("HEAD^")) == (
        taken["branch"],
        github.pulls[7].head_sha,
    )
    assert cli("pre-push", "-C", observer, "--head", taken["branch"])["status"] == "clean"
    implementer.git("push", "origin", "HEAD:feature")
    github.follow_branch("feature")
    assert (queue("triage")["closed"], queue.files("issues")) == ([identifier], [])


def test_one_conflict_seen_three_times_is_one_issue(project, queue):
    queue.observe()
    project.land({"unrelated": "x"})
    queue.observe("format-ci", "--pr", "7")
    project.push("feature", {"app.txt": lines(l5="reworded")})
    queue.observe("validate", "--head", "feature")
    assert (len(queue.files("events")), queue("triage", "--dry-run")["tasks"]) == (2, [])
    report = queue("triage")
    path, issue = queue.only_issue()
    assert (report["created"], queue.files("events"), path.parent.name) == ([path.stem], [], "medium")
    expected = {
        "version": 1,
        "id": path.stem,
        "fingerprint": path.stem,
        "priority": "medium",
        "affected_areas": ["app.txt"],
    }
    assert issue.items() >= (expected | {"requires_deep_analysis": False, "deep_analysis_reason": ""}).items()
    assert "reworded" in issue["directive"]
    assert f"medium/{path.name}" in (queue.folder / "issues/index.md").read_text()
    before = queue.clone.fingerprint()
    queue.observe()
    queue("triage")
    assert queue.clone.fingerprint() == before


def test_priorities_and_root_causes(project, github, queue):
    since = project.origin.sha("main")
    for number in (1, 2, 3):
        project.push(f"b{number}", {"app.txt": lines(l5="base", l15=str(number))})
        github.open_pull(number, f"b{number}")
    project.push("b4", {"m": ">>>>>>> main\n"})
    project.land({"bad": "x"})
    queue.observe()
    queue.observe("guard", "--since", since, "--test", "test ! -f bad")
    queue.observe("validate", "--pr", "1", "--test", "test ! -f bad")
    queue.observe("validate", "--head", "b4")
    tasks = queue("triage")["tasks"]
    assert [task["priority"] for task in tasks] == ["high", "medium", "medium", "low"]
    assert sorted(task["title"] for task in tasks) == [
        "Avoid a collision in app.txt",
        "Fix the failed checks of b4",
        "Merge main into PR #7",
        "Repair main",
    ]
    assert "PR #3" in queue("take", tasks[-1]["id"], "--dry-run")["prompt"]

    project.land({"bad": None})
    project.push("b4", {"m": None})
    github.pulls[1].state = github.pulls[2].state = "closed"
    report = queue("triage")
    assert ([task["priority"] for task in report["tasks"]], "could not be checked" in report.stderr) == (
        ["high", "medium"],
        True,
    )
    assert [task["priority"] for task in queue("triage", "--test", "test ! -f bad")["tasks"]] == ["medium"]


def test_an_event_that_no_longer_holds_makes_no_issue(project, queue):
    queue.observe()
    project.land({"app.txt": lines()})
    assert (queue("triage")["tasks"], queue.files("events")) == ([], [])


def test_what_cannot_be_checked_is_kept(project, queue):
    queue.raise_issue()
    queue.observe("validate", "--head", project.push("other", {"m": ">>>>>>> main\n"}))
    shutil.rmtree(project.origin)
    report = queue("triage")
    assert (len(report["tasks"]), len(queue.files("events")), "could not be checked" in report.stderr) == (1, 1, True)


def test_a_planners_work_survives_an_update(project, queue):
    queue.raise_issue()
    path, _ = queue.only_issue()
    text = path.read_text().replace("- app.txt\n", "- app.txt\n- docs/\n", 1)
    path.write_text(
        "\ufeff# Looked at by the planner\n" + text + "plan:\n- first this  # and mind that\n", newline="\r\n"
    )
    project.land({"app.txt": None})
    assert queue("triage")["updated"] == [path.stem]
    _, issue = queue.only_issue()
    assert (issue["plan"], issue["affected_areas"], "latest_directive" in issue) == (
        ["first this"],
        ["app.txt", "docs/"],
        False,
    )
    assert (issue["requires_deep_analysis"], "modify/delete" in issue["deep_analysis_reason"]) == (True, True)
    assert all(comment in path.read_text() for comment in ("# Looked at by the planner", "# and mind that"))
    path.write_text(path.read_text().replace("  ## What to do", "  Ask the cart's owner first.\n  ## What to do"))
    project.land({"app.txt": lines(l5="back again")})
    queue("triage")
    assert all(
        said in queue("take", path.stem, "--dry-run")["prompt"] for said in ("cart's owner", "back again", "first this")
    )


@pytest.mark.parametrize(
    ("name", "saved"), [("high/theirs.yml", THEIRS), ("High/theirs.YAML", "\ufeff" + THEIRS.replace("\n", "\r\n"))]
)
def test_other_peoples_files_survive_and_can_be_taken(queue, name, saved):
    index = f"# Ours\n\nSome prose.\n\n- [The cart]({name})\n- [Elsewhere](low/other.yml)\n"
    others = {
        "events/docs/e.yml": "seen: a typo\n",
        "events/conflict/bad.yml": "a: [",
        "issues/low/list.yml": "- 1\n",
        f"issues/{name}": saved,
    }
    queue.clone.write({f"{EXCHANGE}/{path}": text for path, text in (others | {"issues/index.md": index}).items()})
    queue.observe()
    report = queue("triage")
    assert ("events/conflict/bad.yml" in report.stderr, "issues/low/list.yml" in report.stderr) == (True, True)
    assert {path: (queue.folder / path).read_bytes().decode() for path in others} == others
    assert (queue.folder / "issues/index.md").read_text().startswith(index)
    assert (
        queue("list")["tasks"][0].items()
        >= {"id": "42", "priority": "high", "title": "Speed up the café's cart"}.items()
    )
    taken = queue("take", f"{EXCHANGE}/issues/{name}")
    assert ("owner: planner" in taken["prompt"], taken["branch"]) == (
        True,
        "jules-implementer-theirs-speed-up-the-cafe-s-cart",
    )
    assert (queue.folder / "issues/index.md").read_text().startswith(index.replace(f"- [The cart]({name})\n", ""))


def test_run_gets_the_prompt_and_only_success_removes_the_issue(queue, tmp_path):
    identifier = queue.raise_issue()
    assert queue("take", "missing", "--run", f"touch {tmp_path}/ran").error["code"] == "INVALID_INPUT"
    error = queue("take", identifier, "--run", "echo no quota >&2; exit 3").error
    assert ("exited with 3: no quota" in error["message"], len(queue.files("issues")), (tmp_path / "ran").exists()) == (
        True,
        1,
        False,
    )
    taken = queue("take", identifier, "--run", f"cat > {tmp_path}/prompt")
    assert ((tmp_path / "prompt").read_text(), taken["tasks"]) == (taken["prompt"], [])


def test_two_takers_never_get_the_same_issue(queue, tmp_path):
    command = (
        "tasks",
        "take",
        queue.raise_issue(),
        "-C",
        queue.clone,
        "--run",
        f"echo ran >> {tmp_path}/runs; sleep 0.5",
    )
    with ThreadPoolExecutor(4) as pool:
        assert sorted(outcome.code for outcome in pool.map(lambda _: run_cli(*command), range(4))) == [0, 2, 2, 2]
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_a_taken_issue_comes_back_only_when_the_head_moves(project, queue):
    queue("take", queue.raise_issue())
    project.land({"app.txt": lines(l5="the base moved")})
    queue.observe()
    assert (queue.files("events"), queue("triage")["tasks"]) == ([], [])
    project.push("feature", {"try": "1"})
    assert queue.raise_issue()
    assert list((queue.folder / "taken").iterdir()) == []


def test_a_rejection_is_kept_and_covers_that_conflict_only(project, queue):
    for text in ("another conflict", "a third"):
        report = queue("reject", queue.raise_issue(), "--reason", "The PR is abandoned: 'really'")
        feedback = YAML(typ="safe").load(queue.clone.path / report["feedbackPath"])
        assert report["feedbackPath"].startswith(
            f".jules/roles/observers/merge-gate/feedbacks/{feedback['date']}_merge-main"
        )
        project.push("feature", {"unrelated": text})
        queue.observe()
        assert (feedback["reason"], queue.files("events"), report["tasks"]) == ("The PR is abandoned: 'really'", [], [])
        project.land({"app.txt": lines(l5=text)})
    assert len(list(queue.clone.path.glob(".jules/roles/**/*.yml"))) == 2


@pytest.mark.parametrize("writes_before_death", range(2))
def test_killed_during_triage_it_loses_no_event(queue, mocker, writes_before_death):
    queue.observe()
    replace, allowed = os.replace, iter(range(writes_before_death))

    def die(source, target):
        if EXCHANGE in str(target) and next(allowed, None) is None:
            raise SystemExit(137)
        replace(source, target)

    mocker.patch("os.replace", die)
    with pytest.raises(SystemExit):
        queue("triage")
    mocker.stopall()
    assert len(queue.files("events")) == 1
    assert (len(queue("triage")["tasks"]), queue.files("events")) == (1, [])


@pytest.mark.parametrize("link", [".jules", EXCHANGE, f"{EXCHANGE}/events"])
def test_a_link_cannot_lead_a_write_outside(queue, tmp_path, link):
    (tmp_path / "outside").mkdir()
    queue.clone.write({link: Link(str(tmp_path / "outside"))})
    report = queue.observe()
    assert (report["status"], "not recorded" in report.stderr, os.listdir(tmp_path / "outside")) == (
        "conflict",
        True,
        [],
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write as another user")
def test_what_the_action_writes_belongs_to_the_workspaces_owner(action, queue):
    for path in [queue.clone.path, *queue.clone.path.rglob("*")]:
        os.lchown(path, 1001, 1001)
    action("schedule", {}, queue.clone, exchange=EXCHANGE)
    (task,) = action("schedule", {}, queue.clone, mode="tasks", action="triage").report["tasks"]
    assert (
        "MERGE CONFLICT"
        in action("workflow_dispatch", {}, queue.clone, mode="tasks", action="take", id=task["path"]).outputs[
            "task-directive"
        ]
    )
    assert {path.lstat().st_uid for path in queue.clone.path.rglob("*")} == {1001}


def test_another_test_command_does_not_close_an_issue(project, queue):
    since = project.origin.sha("main")
    project.land({"bad": "x", "Makefile": "test:\n\ttrue\n"})
    queue.observe("guard", "--since", since, "--test", "test ! -f bad")
    queue("triage")
    project.land({"unrelated": "x"})
    assert [task["priority"] for task in queue("triage")["tasks"]] == ["high"]


def test_a_rejected_test_failure_does_not_silence_the_bases_later_ones(project, queue):
    def tasks():
        queue.clone.git("fetch")
        queue.observe("validate", "--all-files", "--head", "origin/main", "--test", "false")
        return queue("triage")["tasks"]

    queue("reject", tasks()[0]["id"], "--reason", "Flaky")
    assert tasks() == []
    project.land({"outage": "x"})
    assert [task["title"] for task in tasks()] == ["Repair main"]


@pytest.mark.parametrize("branch", ["b1", "b2", "b3", "b4"])  # the name decides which event's file comes first
def test_an_event_is_not_dropped_because_an_older_one_is_gone(project, queue, branch):
    project.push(branch, {"m": ">>>>>>> main\n"})
    queue.observe("validate", "--head", branch)
    project.push(branch, {"m": None, "bad": "x"})
    queue.observe("validate", "--head", branch, "--test", "test ! -f bad")
    assert len(queue("triage")["tasks"]) == 1
    assert "test ! -f bad" in queue.only_issue()[1]["directive"]


@pytest.mark.parametrize("change", [{"base": "main"}, {"state": "closed"}], ids=str)
def test_an_issue_closes_when_its_pull_request_leaves_the_base(project, github, queue, change):
    github.pulls[7].state = "closed"
    project.push("parent", {"g": "1\n"})
    project.push("child", {"g": "child\n"}, start="parent")
    project.push("parent", {"g": "2\n"})
    pull = github.open_pull(8, "child", base="parent")
    identifier = queue.raise_issue()
    vars(pull).update(change)
    project.origin.git("update-ref", "-d", "refs/heads/parent")
    assert queue("triage")["closed"] == [identifier]


@pytest.mark.parametrize("text", ["x: !!bool maybe\n", "? [a, [b]]\n: c\n", "x: !!int ''\n"])
def test_yaml_that_its_parser_trips_over_is_named_and_skipped(queue, text):
    identifier = queue.raise_issue()
    queue.clone.write({f"{EXCHANGE}/issues/low/theirs.yml": text})
    taken = queue("take", identifier)
    assert (taken["status"], "theirs.yml" in taken.stderr) == ("taken", True)


def test_an_issue_written_as_json_with_an_emoji(queue):
    queue.clone.write({f"{EXCHANGE}/issues/low/theirs.yml": json.dumps({"title": "Ship it 🚀"})})
    assert queue("triage")["tasks"][0]["title"] == "Ship it 🚀"
    assert queue("take", "theirs")["prompt"].startswith("# Ship it 🚀")


def test_take_leaves_an_index_line_that_only_refers_to_its_issue(queue):
    theirs = "- [b](low/b.yml): after low/a.yml\n"
    files = {"low/a.yml": "title: a\n", "low/b.yml": "title: b\n", "index.md": f"- [a](low/a.yml)\n{theirs}"}
    queue.clone.write({f"{EXCHANGE}/issues/{name}": text for name, text in files.items()})
    queue("take", "a")
    assert (queue.folder / "issues/index.md").read_text().startswith(theirs)


def test_a_branch_is_not_blamed_for_what_a_check_of_all_its_files_finds(project, queue):
    project.land({"marked": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"})
    project.push("innocent", {"mine": "x"}, start="main")
    queue.clone.git("fetch")
    queue.observe("validate", "--all-files", "--head", "origin/innocent", "--checks", "markers")
    assert queue("triage")["tasks"] == []

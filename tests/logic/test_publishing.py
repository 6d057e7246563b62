"""land --head and guard --revert publish as the user's own git would."""

import hashlib
import shutil

import pytest

from merge_gate.model.context import Context
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.local_branches import move_branch
from merge_gate.repository.pushing import Moved, Push, push_commit
from merge_gate.repository.replaying import replay_commits
from merge_gate.repository.workspace import open_workspace
from tests.support.repos import Executable, Link, Project, Repo, Submodule, lines

REFUSING = Executable("#!/bin/sh\necho secret found >&2; exit 1\n")
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")


@pytest.fixture
def clone(project):
    project.diverge({"f": lines()}, {"mine": "my work"}, {"theirs": "their work"})
    return project.clone()


@pytest.fixture
def land(cli, clone):
    def run(*options, head="feature", repo=clone):
        return cli("land", "-C", repo, "--head", head, "--allow-untested", *options)

    return run


def files(repo, branch="main"):
    return repo.git("ls-tree", "-r", "--name-only", branch).split()


@pytest.mark.parametrize("command", ["land", "guard"])
def test_a_commit_that_was_forced_off_the_base_does_not_come_back(cli, project, clone, command):
    since = project.origin.sha("main")
    kept = project.land({"bad": "x"})
    project.land({"leaked": "x"})
    rewind = f"mkdir .git/once && git -C {project.origin} update-ref refs/heads/main {kept}; true"
    clone.write({".git/hooks/pre-push": Executable(rewind)})
    options = ["--head", "feature", "--test", "true"]
    if command == "guard":
        options = ["--since", since, "--revert", "--test", "test ! -f bad"]
    assert cli(command, "-C", clone, *options)["status"] in ("landed", "reverted")
    assert project.origin.sha("main^") == kept


def test_a_branch_that_the_remote_deleted_does_not_land(land, project, clone):
    clone.git("switch", "-q", "feature")
    project.origin.git("branch", "-D", "feature")
    assert land(head="origin/feature").error["code"] == "UNKNOWN_REF"
    assert "has been deleted" in land()["reasons"][0]
    clone.commit({"more": "x"})
    assert land()["status"] == "landed"


@pytest.mark.parametrize("folder", [".git/hooks", "../shared-hooks"])
def test_the_hook_runs_with_gits_input_and_can_refuse(land, project, clone, folder):
    clone.git("config", "core.hooksPath", folder)
    hook = 'read _ new ref old; echo "$1 $ref: $(git diff --name-only $old $new)"; exit 1'
    clone.write({f"{folder}/pre-push": Executable(hook)})
    assert "origin refs/heads/main: mine" in land()["reasons"][0]
    assert "mine" not in files(project.origin)
    assert land("--no-verify")["status"] == "landed"


@pytest.mark.parametrize(
    ("hooks_path", "on_base", "change", "is_refused"),
    [
        ("hooks", {"hooks/pre-push": REFUSING}, {"hooks/pre-push": Executable("touch ran")}, True),
        ("hooks", {"hooks/pre-push": REFUSING}, {"hooks/pre-push": None}, True),
        ("hooks", {"hooks/pre-push": Executable(". hooks/lib"), "hooks/lib": ""}, {"hooks/lib": "touch ran"}, True),
        ("hooks", {"hooks/pre-push": Link("../check"), "check": REFUSING}, {"check": Executable("touch ran")}, True),
        (".husky/_", {".husky/pre-push": "false"}, {".husky/pre-push": "touch ran"}, True),
        ("hooks", {"hooks/pre-push": Executable("true")}, {"hooks/pre-commit": Executable("true")}, False),
    ],
)
def test_work_that_changes_the_hook(land, clone, hooks_path, on_base, change, is_refused):
    clone.commit(on_base)
    clone.git("push", "-q")
    clone.git("switch", "-q", "-c", "work")
    clone.commit(change)
    clone.git("config", "core.hooksPath", hooks_path)
    for options in (["--dry-run"], []):
        reasons = land("--allow-undone", *options, head="work")["reasons"]
        assert ["changes the pre-push hook" in reason for reason in reasons] == [True] * is_refused
    assert not (clone.path / "ran").exists()


def test_identity_and_signature_are_gits_own(land, project, clone, tmp_path, monkeypatch):
    monkeypatch.setenv("EMAIL", "me@example.com")
    signer = 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo "the signature"'
    Repo(tmp_path).write({"sign": Executable(f"#!/bin/sh\n{signer}\n")})
    settings = {"user.name": "Me", "committer.name": "Lander", "commit.gpgsign": "yes", "gpg.program": "false"}
    for key, value in settings.items():
        clone.git("config", key, value)
    assert (land("--dry-run")["status"], "could not be signed" in land().error["message"]) == ("ready", True)
    clone.git("config", "gpg.program", tmp_path / "sign")
    stored = project.origin.git("cat-file", "commit", land()["mergedSha"])
    for line in ("author Me <me@example.com>", "committer Lander <me@example.com>", "gpgsig the signature"):
        assert line in stored


@pytest.mark.parametrize("options", [[], ["--depth=1"], ["--filter=blob:none"]])
def test_the_tracking_ref_moves_and_the_local_base_is_spoken_of(land, project, clone, options):
    ours = project.clone(None, *options)
    local = ours.commit({"unpushed": "x"})
    project.land({"late": "x"})
    report = land(repo=ours)
    assert (ours.sha("origin/main"), ours.sha("main")) == (report["mergedSha"], local)
    assert ("1 unpushed commit" in report.stderr, "git pull" in report.stderr) == (True, True)
    ours.git("fsck")


def test_the_push_url_is_honoured(land, project, clone):
    project.author.git("clone", "-q", "--bare", project.origin, project.folder / "other.git")
    clone.git("config", "remote.origin.pushurl", "../no-such-place")
    assert "push URL" in land().error["suggestion"]
    clone.git("config", "remote.origin.pushurl", "../other.git")
    assert land()["mergedSha"] == Repo(project.folder / "other.git").sha("main")
    assert "mine" not in files(project.origin)


@pytest.mark.parametrize("setting", ["pushurl", "pushInsteadOf"])
def test_every_kind_of_push_goes_to_the_push_url(land, cli, project, clone, setting):
    """One repository by two addresses, of which the one for fetching refuses a push."""
    since = project.origin.sha("main")
    clone.git(
        "config", "remote.origin.receivepack", f'sh -c \'test "$0" != {project.origin} && git-receive-pack "$0"\''
    )
    assert land().code == 2
    (writable := project.folder / "writable.git").symlink_to(project.origin)
    if setting == "pushurl":
        clone.git("config", "remote.origin.pushurl", writable)
    else:
        clone.git("config", f"url.{writable}.pushInsteadOf", f"file://{project.origin}")
    clone.write({".git/hooks/pre-push": Executable('echo "$2" > .git/pushed-to')})
    assert land("--delete-branch")["mergedSha"] == project.origin.sha("main")
    assert (project.origin.git("branch", "--list", "feature"), clone.read(".git/pushed-to")) == ("", f"{writable}\n")
    reverted = cli("guard", "-C", clone, "--since", since, "--revert", "--test", "test ! -e mine")
    assert reverted["revertSha"] == project.origin.sha("main")


@pytest.mark.parametrize("state", ["checked out", "elsewhere", "edited", "untracked", "ignored", "bisecting"])
def test_with_no_remote_the_local_base_moves(land, cli, clone, state):
    clone.git("branch", "feature", "origin/feature")
    clone.git("remote", "remove", "origin")
    before = clone.sha("main")
    if state in ("elsewhere", "bisecting"):
        clone.git(*(["switch", "-q", "feature"] if state == "elsewhere" else ["bisect", "start"]))
    written = {"edited": {"f": "unsaved"}, "untracked": {"mine": "unsaved"}}
    written["ignored"] = {"mine": "unsaved", ".git/info/exclude": "mine"}
    clone.write(written.get(state, {}))
    report = land("--delete-branch")
    assert all(clone.read(name) == text for name, text in written.get(state, {}).items())
    if state in ("untracked", "ignored", "bisecting"):
        assert (report["status"], clone.sha("main")) == ("blocked", before)
        return
    assert (clone.sha("main"), clone.read("mine")) == (report["mergedSha"], "my work")
    assert cli("reconcile", "-C", clone)["landings"][0]["state"] == "completed"


def test_with_no_remote_guard_reverts_on_the_local_base(cli, clone):
    clone.git("remote", "remove", "origin")
    since = clone.sha()
    clone.commit({"bad": "x"})
    report = cli("guard", "-C", clone, "--since", since, "--revert", "--test", "test ! -f bad")
    assert (clone.sha("main"), (clone.path / "bad").exists()) == (report["revertSha"], False)


def test_a_rewritten_branch_moves_as_by_reset_keep(clone):
    before, older = clone.sha(), clone.sha("HEAD^")
    clone.write({"f": "unsaved"})
    with open_workspace(RepositoryInput(directory=str(clone)), Context()) as workspace:
        with pytest.raises(Moved):
            move_branch(workspace, "main", before, older)
        move_branch(workspace, "main", older, before)
    assert (clone.sha("main"), clone.git("status", "--porcelain")) == (older, "M f")


def test_a_replay_goes_on_from_a_settled_conflict_and_is_pushed_over_its_branch(project, clone):
    project.push("feature", {"theirs": "mine"}, "Conflict")
    head = project.push("feature", {"more": "x"}, "More")
    clone.git("fetch", "-q")
    base = clone.sha()
    with open_workspace(RepositoryInput(directory=str(clone)), Context()) as workspace:
        assert list(replay_commits(workspace, head, base).merge.unmerged) == ["theirs"]
        tip = replay_commits(workspace, head, base, settle=lambda stop: workspace.scratch.tree_of(stop.onto))
        with pytest.raises(Moved):
            push_commit(workspace, Push(tip, "feature", None, base))
        push_commit(workspace, Push(tip, "feature", head, base))
    assert project.origin.git("log", "--format=%s", "main..feature").split("\n") == ["More", "Change the branch"]


def test_a_rebase_keeps_each_commit_and_its_author(land, project):
    project.push("feature", {"theirs": "their work"}, "What the base has already")
    project.push("feature", {"more": "x"}, "More\n\nAnd why.")
    base = project.origin.sha("main")
    tip = land("--method", "rebase")["mergedSha"]
    form = "--format=%an %ad %B"
    assert project.origin.git("log", form, f"{base}..{tip}").split("\n\n")[0] in project.origin.git(
        "log", form, "feature"
    )
    assert project.origin.git("log", "--format=%s", f"{base}..main").split("\n") == ["More", "Change the branch"]
    assert (land("--method", "rebase")["mergedSha"], project.origin.sha("main")) == (tip, tip)


@pytest.mark.parametrize("said", ["alone conflicts", "would differ"])
def test_a_rebase_that_is_not_the_merge_blocks(land, project, said):
    if said == "alone conflicts":
        project.push("feature", {"theirs": "mine"})
        project.push("feature", {"theirs": None})
    else:
        project.author.git("switch", "-q", "feature")
        project.author.git("merge", "--no-commit", "main")
        project.push("feature", {"made-in-the-merge": "x"})
    assert said in land("--method", "rebase")["reasons"][0]


def test_a_submodule_commit_that_its_remote_lacks_blocks(land, project, tmp_path):
    library = Project(tmp_path / "library")
    library.start({"a": "x"})
    unpushed = library.author.commit({"b": "x"})
    project.push("feature", {"lib": Submodule(unpushed)})
    assert "no URL in .gitmodules" in land()["reasons"][0]
    project.push("feature", {".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {library.origin}\n'})
    assert "its remote lacks" in land("--dry-run")["reasons"][0]
    library.publish("main")
    assert land()["status"] == "landed"


@needs_lfs
@pytest.mark.parametrize("kept", ["here", "there", "nowhere", "nowhere, and no LFS file"])
def test_lfs_content_is_on_the_remote_first(land, project, clone, kept):
    oid = hashlib.sha256(b"model").hexdigest()
    stored = f"lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
    attributes = "" if "no LFS" in kept else "*.bin filter=lfs -text\n"
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 5\n"
    project.push("feature", {".gitattributes": attributes, "a.bin": pointer})
    if kept == "here":
        clone.write({f".git/{stored}": "model"})
    if kept == "there":
        project.origin.write({stored: "model"})
    report = land()
    assert ["a.bin" in reason for reason in report["reasons"]] == [True] * (kept == "nowhere")
    assert (project.origin.path / stored).exists() == (kept in ("here", "there"))


def test_an_empty_branch_has_not_landed(land, clone):
    clone.git("switch", "-q", "-c", "work")
    assert "never had one" in land(head="work")["reasons"][0]
    clone.write({"src/feature.py": "x"})
    assert "src/feature.py" in land(head="work")["reasons"][0]
    tip = clone.commit({})
    assert [land("--method", "rebase", head="work")["mergedSha"] for _ in range(2)] == [tip, tip]


@pytest.mark.parametrize("method", ["merge", "rebase"])
@pytest.mark.parametrize("reverted", [["More", "Change the branch"], ["Change the branch"]])
def test_work_that_was_reverted_commit_by_commit_has_not_landed(land, project, clone, method, reverted):
    project.push("feature", {"more": "x"}, "More")
    land("--method", method)
    clone.git("pull", "-q")
    for subject in reverted:
        clone.git("revert", f"HEAD^{{/^{subject}}}")
    clone.git("push", "-q")
    assert "was reverted" in land("--method", method)["reasons"][0]


@pytest.mark.parametrize("said", ["was reverted", "no longer on main"])
def test_a_merged_pull_request_that_no_longer_stands(cli, project, github, clone, said):
    github.open_pull(7)
    github.merge(7)
    clone.git("pull", "-q")
    clone.git(*(["revert", "-m1", "HEAD"] if said == "was reverted" else ["reset", "--hard", "HEAD^"]))
    clone.git("push", "-qf")
    assert said in cli("land", "--pr", "7")["reasons"][0]


def test_a_revert_within_the_branch_is_part_of_its_work(land, project):
    project.push("feature", {"more": "x"})
    project.author.git("revert", "HEAD")
    project.publish("feature")
    landed = land()["mergedSha"]
    assert land()["mergedSha"] == landed


@pytest.mark.parametrize("test", ["! { test -f mine && test -f late; }", "test ! -f mine", "test ! -f late"])
def test_guard_reverts_only_the_culprits_side_of_a_pull(cli, land, project, clone, test):
    since = clone.sha()
    own = clone.commit({"mine": "x"})
    project.land({"innocent": "x"})
    project.land({"late": "x"})
    clone.git("pull", "-q", "--no-rebase")
    clone.git("push", "-q")
    assert cli("guard", "-C", clone, "--since", since, "--revert", "--test", test)["status"] == "reverted"
    kept = "late" if "mine" in test else "mine"
    assert set(files(project.origin)) == {"f", "theirs", "innocent", kept}
    assert land(head=own)["status"] == ("landed" if kept == "mine" else "blocked")


@pytest.mark.parametrize(("options", "checks_out"), [([], False), (["--test", "true"], True)])
def test_a_dry_run_checks_out_only_for_a_command(land, options, checks_out):
    report = land("--dry-run", "--debug", *options)
    assert (report["status"], "read-tree -u" in report.stderr) == ("ready", checks_out)

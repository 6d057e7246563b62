"""The git commands that directives share: get the branch, get the base, push."""

from merge_gate.core.facts import Base, Squashed, Work, pull_ref
from merge_gate.core.text import fenced, git_on_paths, one_line, shell_word


def shell_block(*commands: str) -> str:
    return fenced("\n".join(commands), "sh")


def numbered(steps: list[str]) -> str:
    return "\n\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def get_on_branch(work: Work, base: Base) -> str:
    if not work.task_branch:
        return _get_on_own_branch(work, base)
    source = pull_ref(work.pull_number) if work.pull_number else work.head_sha
    fetch = _fetch_head(work, base, source)
    start = shell_block(*fetch, f"git switch -c {shell_word(work.task_branch)} {work.head_sha}")
    return f"Start a new branch at the head of {one_line(work.title)}.\n{start}"


def _get_on_own_branch(work: Work, base: Base) -> str:
    remote = shell_word(base.remote or "origin")
    if work.source == "working tree":
        return "Commit your edits; leave out any file that should not be committed.\n" + shell_block(
            *_stage_all(work), "git commit -m 'Save work before merging'"
        )
    if work.source == "patch":
        return _commit_patch(work, base)
    if work.pull_number:
        note = f" {remote} must be the repository that has the pull request, not the fork." if work.fork else ""
        return f"Check out the pull request, unless you are on its latest commit already.{note}\n" + shell_block(
            f"git fetch {remote} {pull_ref(work.pull_number)}", "git switch --detach FETCH_HEAD"
        )
    detach = f"git switch --detach {work.head_sha}"
    if not work.branch:
        return "Check out the work.\n" + shell_block(*_fetch_head(work, base, work.head_sha), detach)
    wanted = shell_word(f"+refs/heads/{work.branch}:refs/remotes/{work.push_remote or base.remote}/{work.branch}")
    switch = f"git switch {shell_word(work.branch)} && git merge --ff-only {work.head_sha} || {detach}"
    said = "Check out the work. A local branch that is ahead brings its commits; one that has diverged is left alone.\n"
    return said + shell_block(*_fetch_head(work, base, wanted), switch)


def _commit_patch(work: Work, base: Base) -> str:
    if work.session:
        said = "In a clone with no edits, commit the session's work where it began. This needs JULES_API_KEY."
    else:
        said = f"In a clone with no edits, commit the patch (here {one_line(work.patch_file)}) where it was made."
    if work.is_plain_patch and not work.session:
        apply = f"git apply --index -- {shell_word(work.patch_file)}"
        commit = [f"git switch --detach {work.head_sha}", apply, "git commit -m 'Apply the patch'"]
    else:
        branch = shell_word(f"session-{work.session}" if work.session else f"patch-{work.commit[:8]}")
        # Against the commit that it started from, a patch has nothing to resolve.
        rebaseline = gate_command(f"rebaseline {patch_flags(work)} --branch {branch}", Base.at(work.head_sha))
        commit = [rebaseline, f"git switch {branch}"]
    return f"{said}\n{shell_block(*_fetch_head(work, base, work.head_sha), *commit)}"


def patch_flags(work: Work) -> str:
    if work.session:
        return f"--session {shell_word(work.session)}"
    return f"--patch {shell_word(work.patch_file)} --patch-base {work.head_sha}"


def _fetch_head(work: Work, base: Base, source: str) -> list[str]:
    remote = base.remote and (base.remote if work.pull_number else work.push_remote or base.remote)
    return [f"git cat-file -e {work.head_sha} || git fetch {shell_word(remote)} {source}"] if remote else []


def fetch_base(base: Base) -> list[str]:
    if not base.remote:
        return []
    remote = shell_word(base.remote)
    return [
        f'test "$(git rev-parse --is-shallow-repository)" = false || git fetch --unshallow {remote}',
        f"git fetch {remote} {shell_word(f'+refs/heads/{base.name}:refs/remotes/{base.ref}')}",
    ]


def gate_command(command: str, base: Base) -> str:
    """A merge-gate command line that judges against the same base."""
    if not base.remote:
        return f"merge-gate {command} --no-fetch --base {shell_word(base.ref)}"
    remote = "" if base.remote == "origin" else f" --remote {shell_word(base.remote)}"
    return f"merge-gate {command}{remote} --base {shell_word(base.name)}"


def push(work: Work, base: Base) -> str:
    if not (target := _push_target(work, base)):
        return f"Hand in the result as you would have handed in {one_line(work.title)}."
    remote, ref = target
    command = f"git push {shell_word(remote)} {shell_word(f'HEAD:{ref}')}"
    return f"Push{' to the fork' if remote == work.fork else ''}, without force.\n{shell_block(command)}"


def _push_target(work: Work, base: Base) -> tuple[str, str] | None:
    own_remote = work.fork or work.push_remote or base.remote
    branch, remote = (work.task_branch, base.remote) if work.task_branch else (work.branch, own_remote)
    return (
        (remote, f"refs/heads/{branch}") if branch and remote and (remote, branch) != (base.remote, base.name) else None
    )


def replay_and_push(work: Work, base: Base, squashed: Squashed) -> tuple[str, str]:
    """The command that replays, and the step that pushes the result."""
    if work.task_branch or not (target := _push_target(work, base)):
        return _replay(base, squashed), push(work, base)
    (remote, ref), head = target, work.head_sha
    # Only a finished replay moves this branch, so after any failed step the forced push has nothing to destroy.
    copy = f"replay-{head[:8]}"
    lease = f'{shell_word(f"--force-with-lease={ref}")}:"$pushed"'
    said = (
        f"Push, and go on from {copy}. This replaces the remote's branch only if that holds nothing that the failing "
        "commit lacks; if it does, see who pushed.\n"
    )
    return f"{on_the_work(work)} && git switch -C {copy} && {_replay(base, squashed)}", said + shell_block(
        f"pushed=$(git ls-remote {shell_word(remote)} {shell_word(ref)} | cut -f1)",
        f'git merge-base --is-ancestor "${{pushed:-{head}}}" {head} && '
        f"git push {lease} {shell_word(remote)} {shell_word(f'{copy}:{ref}')}",
    )


def on_the_work(work: Work) -> str:
    """A command that fails if something else is checked out."""
    return f"git merge-base --is-ancestor {work.head_sha} HEAD"


def _stage_all(work: Work) -> list[str]:
    return ["git add -A", *([git_on_paths("reset -q", *work.stale_submodules)] if work.stale_submodules else [])]


def first_commands(work: Work, base: Base, squashed: Squashed | None) -> list[str]:
    """The short way, for a person who is on the branch."""
    if work.stopped_in:
        return [f"git status  # the {work.stopped_in} has stopped on these files"]
    if work.source == "patch":
        return [
            "# Rewrite each file to suit the base, then use `merge-gate rebaseline`; or commit the patch and merge."
        ]
    save = [" && ".join([*_stage_all(work), "git commit"])] if work.source == "working tree" else []
    fetch = [f"git fetch {shell_word(base.remote)}"] if base.remote else []
    return [*save, *fetch, _replay(base, squashed) if squashed else f"git merge {shell_word(base.ref)}"]


def _replay(base: Base, squashed: Squashed) -> str:
    return f"git rebase --onto {shell_word(base.ref)} {squashed.commit}"

"""A directive's one block of plain git, and the commands that its steps share.

Each step is one `&&` chain, which puts the work in place or checks that it is before it changes anything. So a step
is safe alone, and so is the whole block, pasted once or again.
"""

from collections.abc import Sequence
from typing import NamedTuple

from merge_gate.model.facts import Base, Squashed, Work
from merge_gate.model.text import one_line, shell_word
from merge_gate.model.urls import pull_ref
from merge_gate.render.quoting import fenced, git_on_paths, inline_code

# In a step, this stands for the commands that fail if other work is checked out.
ON_THE_WORK = "on_work"
_NOTHING_UNSTAGED = "git diff --stat --exit-code --ignore-submodules"
NO_UNSAVED_EDITS = f"{_NOTHING_UNSTAGED} HEAD"


class Step(NamedTuple):
    # It becomes a comment. Some shells run those when pasted, so it holds no name, quote or backtick.
    said: str
    commands: Sequence[str]


def git_block(work: Work, steps: Sequence[Step]) -> str:
    """The guard is written once: in its place, or as a function if several steps need it."""
    guard = " && ".join(_guard(work))
    lines = []
    if sum(ON_THE_WORK in step.commands for step in steps) > 1:
        lines += ["# Define this in each new shell. It fails on any other work.", f"{ON_THE_WORK}() {{ {guard}; }}"]
        guard = ON_THE_WORK
    for step in steps:
        if step.said:
            lines.append(f"# {step.said}")
        lines.append(" &&\n".join(guard if command == ON_THE_WORK else command for command in step.commands))
    return fenced("\n".join(lines), "sh")


def _guard(work: Work) -> list[str]:
    commands = [*_go_to_its_folder(work), f"git merge-base --is-ancestor {short_id(work.head_sha)} HEAD"]
    if branch := work.branch_to_be_on:  # a detached HEAD has no name, and passes
        commands.append(f"! git branch --show-current | grep -vxF {shell_word(branch)}")
    return commands


def is_at(ref: str, sha: str) -> str:
    return f"git rev-parse {shell_word(ref)} | grep '^{short_id(sha)}'"


def _go_to_its_folder(work: Work) -> list[str]:
    return [f"cd {shell_word(work.folder)}"] if work.folder else []


def inline_command(work: Work, *commands: str) -> str:
    return inline_code(" && ".join([*_go_to_its_folder(work), *commands]))


def _either(first: str, otherwise: str) -> str:
    """The braces keep an earlier command's failure from running `otherwise`."""
    return f"{{ {first} || {otherwise}; }}"


def short_id(sha: str) -> str:
    return sha[:10]


def base_ref(base: Base) -> str:
    return short_id(base.sha) if base.is_a_commit else base.ref


def gate_command(command: str, base: Base) -> str:
    """A merge-gate command line that judges against the same base."""
    if not base.remote:
        return f"merge-gate {command} --no-fetch --base {shell_word(base_ref(base))}"
    if base.remote != "origin":
        command += f" --remote {shell_word(base.remote)}"
    return f"merge-gate {command} --base {shell_word(base.name)}"


def first_steps(work: Work, base: Base, *commands: str) -> list[Step]:
    """They run `commands` on the work, once it is committed and checked out, with no unsaved edits."""
    # What can be done only once is a step of its own, so that the next may be tried again.
    if once := _make_the_work(work, base):
        return [once, Step("Then:", [ON_THE_WORK, NO_UNSAVED_EDITS, *commands])]
    if work.folder:
        return [Step("", [ON_THE_WORK, NO_UNSAVED_EDITS, *commands])]
    head = short_id(work.head_sha)
    switch = f"git switch --detach {head}"
    if work.branch and not work.fork:
        # A local branch that is ahead brings its commits. One that has diverged is left alone.
        switch = _either(f"git switch {shell_word(work.branch)} && git merge --ff-only {head}", switch)
    checks = [NO_UNSAVED_EDITS, *_fetch_head(work, base)]
    if push_target(work, base):
        # After a push has failed, the block is often pasted again. Its result may then be on no branch.
        checks.append(f"! git rev-list --ancestry-path {head}.. --not --glob='*' | grep .")
    return [Step("", [*checks, switch, *commands])]


def _make_the_work(work: Work, base: Base) -> Step | None:
    if work.task_branch:
        switch = f"git switch -c {shell_word(work.task_branch)} {short_id(work.head_sha)}"
        return Step("Start a new branch.", [NO_UNSAVED_EDITS, *_fetch_head(work, base), switch])
    if work.source == "working tree":
        # Run again during the merge, it would commit the markers. Another merge may be part of the work.
        is_not_merging = [
            "! git ls-files --unmerged | grep .",
            f"! git merge-base --is-ancestor {short_id(base.sha)} MERGE_HEAD 2>/dev/null",
        ]
        commit = [*_stage_all(work), "git commit -m 'Save work before merging'"]
        save = [ON_THE_WORK, is_at("HEAD", work.head_sha), *is_not_merging, *commit]
        return Step("Commit your edits. First remove any file that must not be committed.", save)
    if work.source != "patch":
        return None
    if work.is_plain_patch and not work.session:
        apply = f"git apply --index -- {shell_word(_patch_file(work))}"
        commit = [f"git switch --detach {short_id(work.head_sha)}", apply, "git commit -m 'Apply the patch'"]
    else:
        branch = shell_word(f"session-{work.session}" if work.session else work.own_name("patch"))
        # Against the commit that it started from, a patch has nothing to resolve.
        rebaseline = gate_command(f"rebaseline {patch_flags(work)} --branch {branch}", Base.at(work.head_sha))
        commit = [rebaseline, f"git switch {branch}"]
    said = "Commit the patch where it was made."
    if work.session:
        said += " This needs JULES_API_KEY."
    return Step(said, [NO_UNSAVED_EDITS, *_fetch_head(work, base), *commit])


def _stage_all(work: Work) -> list[str]:
    commands = ["git add -A"]
    if work.stale_submodules:
        commands.append(git_on_paths("reset -q", *work.stale_submodules))
    return commands


def _patch_file(work: Work) -> str:
    return work.patch_file or f"../{work.own_name('work')}.patch"


def patch_flags(work: Work) -> str:
    if work.session:
        return f"--session {shell_word(work.session)}"
    return f"--patch {shell_word(_patch_file(work))} --patch-base {work.head_sha}"


def _fetch_head(work: Work, base: Base) -> list[str]:
    if work.source == "patch" or not base.remote:
        return fetch_commit(base.remote, work.head_sha)
    if work.pull_number:  # its ref is on the base's remote
        return fetch_commit(base.remote, work.head_sha, pull_ref(work.pull_number))
    return fetch_commit(work.push_remote or base.remote, work.head_sha, work.branch and f"refs/heads/{work.branch}")


def _fetch_unless(is_here: str, remote: str | None, *wanted: str) -> list[str]:
    """A clone that has what the steps need never asks the remote for it."""
    if not remote:
        return []
    return [_either(is_here, " ".join(map(shell_word, ["git", "fetch", remote, *wanted])))]


def fetch_commit(remote: str | None, sha: str, ref: str | None = None) -> list[str]:
    return _fetch_unless(f"git cat-file -e {short_id(sha)}", remote, ref or sha)


def fetch_base(base: Base, tip: str | None = None) -> list[str]:
    """Also where the clone's copy is ahead, since it may hold a commit that was taken off the base."""
    is_current = is_at(base.ref, tip or base.sha)
    return _fetch_unless(is_current, base.remote, f"+refs/heads/{base.name}:refs/remotes/{base.ref}")


def fetch_ancestor(base: Base, tip: str = "HEAD") -> list[str]:
    """Git calls a shallow clone's oldest commits grafted. One that only one side has may hide the true ancestor."""
    is_whole = f"! git log --format=%D {tip}...{shell_word(base.ref)} | grep -E '^grafted(,|$)'"
    return _fetch_unless(is_whole, base.remote, "--unshallow")


def fetch_parents(base: Base, commits: Sequence[str]) -> list[str]:
    """To apply or revert a commit, git needs its parent."""
    parents = " ".join(f"{short_id(sha)}~" for sha in dict.fromkeys(commits))
    return _fetch_unless(f"git rev-parse {parents}", base.remote, "--unshallow") if parents else []


def fetch_to_merge(base: Base) -> list[str]:
    return [*fetch_base(base), *fetch_ancestor(base)]


def push_target(work: Work, base: Base) -> tuple[str, str] | None:
    """The remote and the ref. None if there is nowhere to push, or only the base itself."""
    branch = work.branch
    remote = work.fork or work.push_remote or base.remote
    if work.task_branch:
        branch = work.task_branch
        remote = base.remote
    if not branch or not remote or (remote, branch) == (base.remote, base.name):
        return None
    return remote, f"refs/heads/{branch}"


def push(work: Work, base: Base, source: str = "HEAD") -> list[str]:
    target = push_target(work, base)
    if not target:
        return []
    remote, ref = target
    return [f"git push {shell_word(remote)} {shell_word(f'{source}:{ref}')}"]


def ready_to_commit(other_side: str) -> list[str]:
    """The agent stages each file itself, so that none is committed while it is undecided."""
    return [_NOTHING_UNSTAGED, _no_new_markers("$(git write-tree)", "HEAD", other_side)]


def _no_new_markers(result: str, *sides: str) -> str:
    """In a combined diff, `++` starts a line that neither side has."""
    return f"! git diff --no-color {result} {' '.join(sides)} | grep '^++[<|>]\\{{7\\}}'"


def replay_steps(work: Work, base: Base, squashed: Squashed) -> list[Step]:
    said = "If git stops, fix each hunk, git add it and git rebase --continue. Test. Then:"
    target = push_target(work, base)
    replay = [_replay(base, squashed)]
    # By name, since a replayed branch no longer holds the head by which the guard knows the work.
    result = work.task_branch or "HEAD"
    publish = push(work, base, result)
    if target and not work.task_branch:
        # Only a finished replay moves this branch, so after any failed step the forced push has nothing to destroy.
        result = work.own_name("replay")
        replay.insert(0, f"git switch -c {result}")
        remote, ref = map(shell_word, target)
        head = short_id(work.head_sha)
        said += "\n# The push stops if the remote has a commit that the failing one lacks. If so, see who pushed."
        said += "\n# Go on from the new branch, since the old one stays as it was."
        publish = [
            f"pushed=$(git ls-remote {remote} {ref} | cut -f1)",
            f'git merge-base --is-ancestor "${{pushed:-{head}}}" {head}',
            f'git push --force-with-lease={ref}:"$pushed" {remote} {result}:{ref}',
        ]
    sides = (shell_word(base_ref(base)), short_id(work.head_sha))
    proof = [
        f"git merge-base --is-ancestor {sides[0]} {shell_word(result)}",
        _no_new_markers(shell_word(result), *sides),
    ]
    return [
        *first_steps(work, base, *fetch_to_merge(base), *replay),
        Step(said, [*_go_to_its_folder(work), *proof, *publish]),
    ]


def _replay(base: Base, squashed: Squashed) -> str:
    return f"git rebase --onto {shell_word(base.ref)} {squashed.commit}"


def what_to_do(said: str, work: Work, base: Base, steps: Sequence[Step]) -> str:
    """Every directive's last section."""
    lines = ["## What to do", said, git_block(work, steps)]
    if work.fork:
        lines.append(f"{one_line(base.remote or 'origin')} must be the repository of the pull request, not the fork.")
    elif work.pull_number and not (work.branch or work.task_branch):
        lines.append(f"Then push the result to the branch of {work.title}, which is not known here.")
    return "\n".join(lines)


def first_commands(work: Work, base: Base, squashed: Squashed | None) -> list[str]:
    """The short way, for a person who is on the branch."""
    if work.stopped_in:
        return [f"git status  # the {work.stopped_in} has stopped on these files"]
    if work.source == "patch":
        return [
            "# Rewrite each file to suit the base, then use `merge-gate rebaseline`; or commit the patch and merge."
        ]
    commands = []
    if work.source == "working tree":
        commands.append(" && ".join([*_stage_all(work), "git commit"]))
    if base.remote:
        commands.append(f"git fetch {shell_word(base.remote)}")
    if squashed:
        commands.append(_replay(base, squashed))
    else:
        commands.append(f"git merge {shell_word(base.ref)}")
    return commands

"""The commands with which a person sees what an agent wrote, and takes a landing back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from merge_gate.adapters.git.log import read_graph
from merge_gate.landing.assemble.batch import by_the_agent
from merge_gate.landing.change import AgentEdits, Landed
from merge_gate.landing.run import Run
from merge_gate.model.text import shell_word
from merge_gate.repository.workspace import Workspace


def show_command(run: Run) -> str | None:
    """Each diff is from git's own merge, with its markers, to what the agent made of that."""
    edits = [each for _, landing in _landings(run) for each in landing.agent_edits]
    for _, commit, resolved in run.pushed_resolutions:  # it may wait for checks or an approval
        pushed = AgentEdits(commit, by_the_agent(resolved.files))
        if pushed.paths and not any(each.commit == commit for each in edits):
            edits.append(pushed)
    return command_that_shows(run.workspace, edits)


def command_that_shows(workspace: Workspace, edits: Sequence[AgentEdits]) -> str | None:
    if not edits:
        return None
    steps = _going_to(workspace.checkout.root if workspace.checkout else None, workspace)
    needed = [sha for each in edits for sha in (each.commit, each.squashed_head) if sha]
    if missing := [sha for sha in needed if not (workspace.checkout and workspace.checkout.commit_of(sha))]:
        steps.append(_git("fetch", "-q", workspace.inputs.remote, *missing))
    return " && ".join([*steps, *map(_showing, edits)])


def revert_command(run: Run) -> str | None:
    """For all that this run has landed, the newest first."""
    workspace = run.workspace
    by_base: dict[str, list[str]] = defaultdict(list)
    for base, landing in reversed(_landings(run)):
        by_base[base] += _commits_of(workspace, landing)
    steps = []
    for base, commits in by_base.items():
        # A branch can be checked out in one worktree only.
        steps += _going_to(workspace.worktree_of_branch.get(base), workspace)
        steps.append(_git("switch", base))
        revert = _git("revert", "--no-edit", "-m", "1", *map(_short, commits))
        if workspace.has_no_remote:
            steps.append(revert)
        else:
            remote = workspace.inputs.remote
            steps += [_git("pull", "--ff-only", remote, base), revert, _git("push", remote, base)]
    return " && ".join(steps) or None


def _landings(run: Run) -> list[tuple[str, Landed]]:
    """Each with its base's name. A dry run has none."""
    states = [(change.target.base.name, change.state) for change in run.landed_now]
    return [(base, state) for base, state in states if isinstance(state, Landed) and state.commit]


def _commits_of(workspace: Workspace, landing: Landed) -> list[str]:
    assert landing.commit
    if not (landing.rebased_onto and workspace.scratch.has_commit(landing.commit)):
        return [landing.commit]
    nodes = read_graph(workspace.scratch, [landing.commit, f"^{landing.rebased_onto}"])
    # `git revert` stops at an empty commit.
    return [node.sha for node in nodes if node.tree != workspace.scratch.tree_of(node.parents[0])]


def _showing(edits: AgentEdits) -> str:
    commit, paths = _short(edits.commit), _words(edits.paths)
    if not edits.squashed_head:
        return f"git show --remerge-diff {commit} -- {paths}"
    plain_merge = f"git merge-tree --write-tree {_short(edits.squashed_head)} {commit}~ | head -n 1"
    return f"git diff $({plain_merge}) {commit} -- {paths}"


def _going_to(folder: Path | None, workspace: Workspace) -> list[str]:
    folder = (folder or Path(workspace.inputs.directory)).resolve()
    return [] if folder == Path.cwd() else [f"cd {shell_word(str(folder))}"]


def _git(*arguments: str) -> str:
    return _words(["git", *arguments])


def _words(words: Iterable[str]) -> str:
    return " ".join(map(shell_word, words))


def _short(sha: str) -> str:
    return sha[:12]

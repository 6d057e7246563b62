"""The command that a person would run after reading a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class NextCommand:
    """It inherits each flag that the user gave and that it takes too, apart from those in `without`."""

    # Follows "Next, ".
    purpose: str
    # None for the command that has just run.
    name: str | None = None
    arguments: Sequence[str] = ()
    # Names of inputs.
    without: Sequence[str] = ()


TRY_AGAIN = NextCommand("put that right, and run it again")
FOR_REAL = NextCommand("do it for real", without=["dry_run", "no_cache"])
PRINT_THE_TASK = NextCommand("print the task for an agent", arguments=["--format", "task"])
CLEAN_UP = NextCommand("see which branches and worktrees can go", "cleanup")
TRY_LANDING = NextCommand("see whether it can land", "land", ["--dry-run"], without=["no_cache"])
VALIDATE = NextCommand("build and test the merged result", "validate")


def resolve_it(pr: int | None, head: str | None, remote: str) -> NextCommand:
    """What is on the remote alone has no local branch to take the result."""
    is_remote = pr or (head or "").removeprefix("refs/remotes/").startswith(f"{remote}/")
    if not is_remote:
        return NextCommand("settle what the rules can", "resolve")
    # `resolve` takes only one of the two.
    return NextCommand("settle what the rules can, and push", "resolve", ["--push"], without=["head"] if pr else [])


def try_landing(pr: int | None, head: str | None) -> NextCommand:
    if pr:
        return replace(TRY_LANDING, without=["head", "no_cache"])
    if head:
        return TRY_LANDING
    return NextCommand("see whether what is committed can land", "land", ["--head", "HEAD", "--dry-run"])

"""Inputs that several commands share, read the way people type them."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from merge_gate.core.spec import Effect, Flag, Input
from merge_gate.core.urls import parse_repo


def _revision(text: str) -> str:
    if text.startswith("-") or re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError("a branch or commit cannot start with '-' or hold a control character")
    return text


def _pull_number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if found := re.fullmatch(r"(?:(?:pr ?)?#?|\S+/pulls?/)(\d+)(?:[/?#]\S*)?", value.strip(), re.IGNORECASE):
        return int(found[1])
    raise ValueError("expected a pull request as 42, #42 or its URL")


def _repo(text: str) -> str:
    if repo := parse_repo(text):
        return repo.slug
    raise ValueError("expected OWNER/NAME or the repository's URL")


def _label(text: str) -> str | None:
    return None if text.lower() == "none" else text


def _mention(text: str) -> str:
    names = [name.removeprefix("@") for name in re.split(r"[\s,]+", text) if name]
    if not all(re.fullmatch(r"[\w.-]+(/[\w.-]+|\[bot\])?", name) for name in names):
        raise ValueError("expected @name or @org/team")
    return " ".join(f"@{name}" for name in names)


Revision = Annotated[str, AfterValidator(_revision)]
PullNumber = Annotated[int, Field(gt=0), BeforeValidator(_pull_number)]
Pr = Annotated[PullNumber | None, Field(alias="pullRequestNumber"), Flag("N")]


class RepositoryInput(Input):
    directory: Annotated[str, Flag("DIR", short="-C")] = Field(
        default=".", description="Any folder of a checkout, a linked worktree or a bare repository."
    )
    base: Annotated[Revision | None, Flag("B")] = Field(
        default=None, description="The branch that work lands on, or a commit id. Default: the remote's default branch."
    )
    remote: Annotated[Revision, Flag("NAME")] = Field(default="origin", description="The remote to fetch from.")
    no_fetch: bool = Field(default=False, description="Use local history only; the base is then any local revision.")
    repo: Annotated[Annotated[str, AfterValidator(_repo)] | None, Flag("OWNER/NAME")] = Field(
        default=None, description="The GitHub repository. Default: GITHUB_REPOSITORY, else read from the remote's URL."
    )


class DeliveryInput(Input):
    comment: Annotated[bool, Effect()] = Field(
        default=False, description="Keep one comment on the pull request up to date."
    )
    label: Annotated[Annotated[str, AfterValidator(_label)] | None, Flag("NAME"), Effect()] = Field(
        default=None, description="A label that a pull request has while it conflicts; 'none' for no label."
    )
    commit_status: Annotated[bool, Effect()] = Field(
        default=False, description="Set the 'merge-gate' commit status on every judged head."
    )
    mention: Annotated[Annotated[str, AfterValidator(_mention)] | None, Flag("@NAME"), Effect()] = Field(
        default=None, description="Wake this agent with a short new comment, once per conflict and attempt."
    )
    dispatch_event: Annotated[Annotated[str, Field(max_length=100)] | None, Flag("TYPE"), Effect()] = Field(
        default=None,
        description="Wake an agent with a repository_dispatch of this type, once per conflict and attempt.",
    )
    max_wakes: Annotated[int, Flag("N"), Effect()] = Field(
        default=5, ge=0, description="How many pull requests may wake an agent in one run."
    )
    allow_forks: Annotated[bool, Effect()] = Field(
        default=False, description="Let a fork's pull request wake an agent."
    )
    dry_run: Annotated[bool, Effect()] = Field(default=False, description="Judge, but write nothing.")

    @property
    def delivers(self) -> bool:
        wanted = self.comment or self.label or self.commit_status or self.mention or self.dispatch_event
        return bool(wanted) and not self.dry_run

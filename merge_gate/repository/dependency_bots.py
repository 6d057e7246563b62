"""The bots that rebase their own branches, and stop doing so once anyone else has pushed to one."""

import re

from merge_gate.adapters.git.authoring import read_authored
from merge_gate.adapters.git.scratch import Scratch

_LOGIN = re.compile(r"(dependabot|renovate|depfu|pyup|snyk)(-preview|[ -]bot)?(\[bot\])?")
_HOW_TO_ASK = {
    "dependabot": "Have a person comment `@dependabot {}` on the pull request; it does not obey a bot.",
    "renovate": "Give the pull request the `rebase` label, or tick the rebase box in its description.",
}


def dependency_bot(branch: str, *authors: str | None) -> str | None:
    """Its name. A team can choose a bot's branch names, and the login of one that it hosts, so either counts."""
    if found := re.match(r"(dependabot|renovate)/", branch):
        return found[1]
    for author in filter(None, authors):
        if found := _LOGIN.fullmatch(author.lower()):
            return found[1]
    return None


def how_to_ask(scratch: Scratch, bot: str, head_sha: str) -> str:
    """For a new head from the bot. Dependabot will not rebase a branch that the base was merged into."""
    command = "recreate" if len(scratch.stored_parents(head_sha)) > 1 else "rebase"
    return _HOW_TO_ASK.get(bot, "Ask it to rebase, as its pull request describes.").format(command)


def bot_of_head(scratch: Scratch, head_sha: str, branch: str, opener: str | None) -> str | None:
    """One that runs with a person's token is named only as the author of its commit."""
    authors = [commit.author.name for commit in read_authored(scratch, [f"{head_sha}^!"])]
    return dependency_bot(branch, opener, *authors)

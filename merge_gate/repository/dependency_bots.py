"""The bots that rebase their own branches, and stop doing so once anyone else has pushed to one."""

import re

_LOGIN = re.compile(r"(dependabot|renovate|depfu|pyup|snyk)(-preview|[ -]bot)?(\[bot\])?")


def dependency_bot(branch: str, *authors: str | None) -> str | None:
    """Its name. A team can choose a bot's branch names, and the login of one that it hosts, so either counts."""
    if found := re.match(r"(dependabot|renovate)/", branch):
        return found[1]
    for author in filter(None, authors):
        if found := _LOGIN.fullmatch(author.lower()):
            return found[1]
    return None

"""Makes commits that outlive the scratch repository, and hands one to the checkout as a new branch."""

import os

from merge_gate.adapters.files import return_to_owner
from merge_gate.adapters.git.access import Settings
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.process import terminated
from merge_gate.adapters.git.scratch import Scratch


def author_commit(
    scratch: Scratch, user_config: Settings, tree: str, parents: list[str], message: str, **author: str
) -> str:
    """By the user, or by merge-gate where git knows no user. `author` takes git's name, email and date."""
    config = dict(user_config)
    identity = {
        "name": config.get("user.name") or "merge-gate",
        "email": config.get("user.email") or "merge-gate@invalid",
    }
    names = {f"GIT_{role}_{key.upper()}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
    variables = {name: os.environ.get(name) or value for name, value in names.items()}
    git = scratch.git.with_environment(
        **variables | {f"GIT_AUTHOR_{key.upper()}": value for key, value in author.items()}
    )
    options = [f"-p{parent}" for parent in parents]
    return git.run("commit-tree", *options, tree, stdin=terminated([message])).text


def create_branch(checkout: Checkout, scratch: Scratch, name: str, commit: str, base: tuple[str | None, str]) -> None:
    """Writes the objects and the one ref, which must be new. `base` is the remote and the commit that came from it."""
    fetch = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
    remote, base_sha = base
    try:
        # The scratch copy of a partial clone lacks blobs too, and so cannot serve the base's history.
        if remote and checkout.setting(f"remote.{remote}.promisor"):
            checkout.git.run(*fetch, remote, base_sha)
        scratch.git.run("update-ref", "refs/heads/handed-over", commit)
        checkout.git.run(
            "-c", "protocol.file.allow=always", *fetch, "--update-shallow", str(scratch.path), "handed-over"
        )
        checkout.git.run("update-ref", "-m", "merge-gate rebaseline", f"refs/heads/{name}", commit, "")
    finally:
        return_to_owner(checkout.common_dir)

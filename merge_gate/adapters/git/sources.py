"""Where the content of a repository or a submodule can be had: on this machine first, then from its remote."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.git.access import REMOTE, Settings, access_settings, trust_local_remotes
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError


def remote_url(scratch: Scratch) -> str | None:
    urls = scratch.ask("config", "--get-all", f"remote.{REMOTE}.url", ok=(0, 1)).lines
    return urls[0] if urls else None


@dataclass(frozen=True)
class Source:
    scratch: Scratch
    url: str | None
    # The user's copies of this repository, which are only read.
    git_dirs: Sequence[Path]
    worktrees: Sequence[Path]
    user_config: Settings
    context: Context
    may_fetch: bool
    # From the root of the outermost repository.
    path: Path = Path()

    def new_scratch(self, url: str | None, lenders: Sequence[Path], settings: Settings = ()) -> Scratch:
        """A repository that reaches `url` as the user would, and borrows the objects of `lenders`."""
        access = access_settings(url, None, self.user_config, self.context) if url else []
        scratch = Scratch(self.scratch.new_path("source"), self.scratch.object_format, None, [*settings, *access])
        self.scratch.on_close.callback(scratch.close)
        trust_local_remotes(scratch.path, self.user_config)
        alternates = b"".join(os.fsencode(lender / "objects") + b"\n" for lender in lenders)
        (scratch.path / "objects/info/alternates").write_bytes(alternates)
        edges = [(lender / "shallow").read_text() for lender in lenders if (lender / "shallow").exists()]
        if edges:
            (scratch.path / "shallow").write_text("".join(edges))
        return scratch

    def cannot_check_out(self, what: str, why: str, suggestion: str) -> GateError:
        message = self.context.redact(f"Nothing was built or tested: {what} could not be checked out. {why}")
        return GateError(Code.TESTS_NOT_RUN, message, suggestion, recoverable=True)


def is_local(url: str) -> bool:
    return url.startswith("file://") or not re.match(r"[^/]+:", url)

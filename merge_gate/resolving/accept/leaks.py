"""Finds a secret that a resolution would commit."""

import os
import re
from collections.abc import Iterator

from merge_gate.adapters.git.trees import files_with_words
from merge_gate.directives.agent_task import DROPPED_FILE
from merge_gate.model.secrets import secrets_in
from merge_gate.model.validation import Finding
from merge_gate.resolving.accept.edits import AgentAnswer, finding_in
from merge_gate.resolving.merge import Merge

# Anthropic's, OpenAI's and Google's. The agent may have run in another job, whose variables we never see.
_MODEL_KEY = r"(?a)(?<![\w-])(?:sk-(?:ant|proj|svcacct|admin)-[\w-]{40,}|sk-[A-Za-z\d]{48}|AIza[\w-]{35})(?![\w-])"


def find_secrets_in_reasons(merge: Merge, answer: AgentAnswer) -> Iterator[Finding]:
    if _secrets_in(merge, "\n".join(answer.reasons.values())):
        yield finding_in(DROPPED_FILE, "A reason holds the value of a secret variable. Take it out.")


def find_new_secrets(merge: Merge, tree: str, answer: AgentAnswer | None) -> Iterator[Finding]:
    """A value that either side has committed is not the resolution's to keep out."""
    if not (answer or merge.workspace.context.distinctive_secrets):
        return
    scratch = merge.workspace.scratch
    changes = scratch.changes(merge.trial.merge.tree, tree)
    written = {each.path: each.new.sha for each in changes if each.new and each.new.type_name != "submodule"}
    blobs = scratch.read_blobs(written.values())
    sides = [merge.target.work.commit, merge.target.base.sha]
    for path, sha in written.items():
        held = _secrets_in(merge, f"{path}\n{os.fsdecode(blobs[sha])}")
        if any(not any(files_with_words(scratch, sides, [secret], []).values()) for secret in held):
            yield finding_in(path, "This file holds the value of a secret variable. Take it out.")


def _secrets_in(merge: Merge, text: str) -> set[str]:
    return secrets_in(text, merge.workspace.context.distinctive_secrets) | set(re.findall(_MODEL_KEY, text))

"""Finds the workflow jobs that only run merge-gate, since their results say nothing that a landing could rest on."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from merge_gate.adapters.git.objects import FOLDER_MODE
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.model.event import value_at

_FOLDER = ".github/workflows"
_MOST_BYTES = 512_000
_OUR_NAME = re.compile(r"merge[-_ ]gate", re.IGNORECASE)
_PREPARING_ACTION = re.compile(r"[\w-]+/(checkout|create-github-app-token|setup-[\w-]+|cache|\w+-artifact)@")
_PREPARING_COMMAND = re.compile(
    r"#|set |cd |echo |git (config|fetch) "
    r"|npm install --global |pipx install |corepack (enable|install)|rustup (default|toolchain) "
)
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")


class JobRole(Enum):
    # It runs something besides merge-gate, or does not run it at all.
    OTHER = auto()
    # It only runs `validate`. That may have run tests, so its failure stands.
    VALIDATES = auto()
    # It only lands, or reports conflicts. A landing judges all of that afresh.
    JUDGES = auto()


@dataclass(frozen=True)
class Job:
    path: str
    # Matches the names of its check runs.
    pattern: str
    role: JobRole

    def is_named(self, name: str) -> bool:
        return bool(re.fullmatch(self.pattern, name))


def is_our_name(name: str) -> bool:
    return bool(_OUR_NAME.fullmatch(name))


def workflow_jobs(scratch: Scratch, commits: Iterable[str]) -> tuple[Job, ...]:
    """The jobs that these commits define. Give the head and the base: the event decides whose file runs."""
    files = set()
    for folder in scratch.find_entries(f"{commit}:{_FOLDER}" for commit in commits).values():
        for name, entry in scratch.objects.list_folder(folder.sha).items() if folder.mode == FOLDER_MODE else ():
            if entry.is_file and name.endswith((".yml", ".yaml")):
                files.add((f"{_FOLDER}/{name}", entry.sha))
    sizes = scratch.sizes({blob for _, blob in files})
    contents = scratch.read_blobs(blob for blob, size in sizes.items() if size <= _MOST_BYTES)
    return tuple(job for path, blob in sorted(files) if blob in contents for job in parse_jobs(path, contents[blob]))


@lru_cache(maxsize=256)  # most pull requests have the same workflow files
def parse_jobs(path: str, content: bytes) -> tuple[Job, ...]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        jobs = value_at(YAML(typ="safe").load(content), "jobs")
    except (YAMLError, ValueError, TypeError, RecursionError):
        return ()  # GitHub cannot run it either
    if not isinstance(jobs, dict):
        return ()
    return tuple(Job(path, _name_pattern(_text(job, "name") or str(key)), _role(job)) for key, job in jobs.items())


def _text(node: Any, path: str) -> str | None:
    value = value_at(node, path)
    return value if isinstance(value, str) else None


def _name_pattern(name: str) -> str:
    """An expression may stand for anything, a matrix adds its values in brackets, and a called workflow its job."""
    pieces = re.split(r"\$\{\{.*?\}\}", name, maxsplit=3)
    return ".*".join(map(re.escape, pieces)) + r"( \(.*\))?( / .*)?"


def _role(job: Any) -> JobRole:
    steps = value_at(job, "steps")
    if not isinstance(steps, list):
        return JobRole.OTHER
    roles = {role for step in steps for role in _roles_of_step(step)}
    if not roles or JobRole.OTHER in roles:
        return JobRole.OTHER
    if JobRole.VALIDATES in roles:
        return JobRole.VALIDATES
    return JobRole.JUDGES


def _roles_of_step(step: Any) -> list[JobRole]:
    """Empty for a step that only prepares."""
    if action := _text(step, "uses"):
        if _PREPARING_ACTION.match(action):
            return []
        if not _OUR_NAME.search(action):
            return [JobRole.OTHER]
        return [_role_of_command(_text(step, "with.mode"))]
    script = _text(step, "run")
    if not script:
        return [JobRole.OTHER]
    roles = []
    for line in re.split(r"&&|\|\||[;\n]", _QUOTED.sub(_one_word, script.replace("\\\n", " "))):
        command = line.strip()
        if not command or _PREPARING_COMMAND.match(command):
            continue
        if not _OUR_NAME.search(command):
            roles.append(JobRole.OTHER)
        elif found := re.search(r"merge[-_]gate +([a-z][a-z-]*)", command):
            roles.append(_role_of_command(found[1]))
        elif " install " not in command:
            roles.append(JobRole.OTHER)
    return roles


def _one_word(quoted: re.Match[str]) -> str:
    return re.sub(r"[\s&|;]", "_", quoted[0])


def _role_of_command(command: str | None) -> JobRole:
    if command and command.strip().lower() not in ("auto", "land", "pre-push", "format-ci", "scan"):
        return JobRole.VALIDATES
    return JobRole.JUDGES

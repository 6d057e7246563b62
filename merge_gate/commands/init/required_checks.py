"""Finds the workflow jobs that test every pull request.

A landing waits for a required check, and takes its pass for a test. So a job that is in any doubt is left out.
"""

import glob
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from merge_gate.landing.assess.policy import matches_check
from merge_gate.landing.ci.results import is_named_for_testing
from merge_gate.model.event import value_at

_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.DOTALL)
# Variables, and programs that only start another, such as `uv run` and `python -m`.
_LAUNCHERS = r"(\w+=\S* )*(\S+ (run|exec) (\S+ )*?|(python[\d.]*|npx|uvx|bash|sh) (-\S+ )*)?"
_TEST_COMMANDS = (
    r"pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest",
    r"(tox|nox)(?!.* -[es] ?(?!py|test)[a-z])",
    r"(make|just|task|npm|pnpm|yarn|bun|deno|hatch|pdm|manage\.py|cargo|go|mvnw?|gradlew?|sbt|bazel"
    r"|dotnet|swift|mix|rake|rails|composer|dart|flutter)"
    r"(?! (install|add) )( \S+)* (\S*:)?(tests?([:_-]\S+)?|nextest)",
    r"(make|gradlew?)( \S+)* check|mvnw?( \S+)* verify",
)
_RUNS_TESTS = re.compile(rf"{_LAUNCHERS}(\S*/)?({'|'.join(_TEST_COMMANDS)})( |$)")
_RUNS_A_SCRIPT = re.compile(r"(\./|(python[\d.]*|bash|sh) )(\S*/)?(?P<name>\w[\w.-]*)( |$)")


def checks_to_require(workflows: Sequence[Any], base: str) -> list[str]:
    """Globs for the names of their checks."""
    wanted = []
    untested = []
    for workflow in workflows:
        jobs = value_at(workflow, "jobs")
        if not isinstance(jobs, dict):
            continue
        for key, job in jobs.items():
            name = str(value_at(job, "name") or key)
            if not _runs_tests(job):
                untested.append(name)
            elif _starts_for_every_pull(workflow, base) and _always_runs(key, jobs):
                wanted.append(_glob_of(name, job))
    return [each for each in dict.fromkeys(wanted) if _is_specific(each, untested)]


def as_list(value: Any) -> list[str]:
    """A workflow may give one name in place of a list. Of a table, these are the keys."""
    if isinstance(value, list | dict):
        return [str(item) for item in value]
    return [] if value is None else [str(value)]


def _starts_for_every_pull(workflow: Any, base: str) -> bool:
    if "pull_request" not in as_list(value_at(workflow, "on")):
        return False
    filters = value_at(workflow, "on.pull_request")
    if not isinstance(filters, dict):
        return True
    if "paths" in filters or "paths-ignore" in filters:
        return False
    if "types" in filters and not {"opened", "synchronize"} <= set(as_list(filters["types"])):
        return False
    if _names_branch(filters.get("branches-ignore"), base):
        return False
    return _names_branch(filters.get("branches", "**"), base)


def _names_branch(patterns: Any, branch: str) -> bool:
    """As on GitHub, the last pattern that matches decides, and `!` negates one."""
    for pattern in reversed(as_list(patterns)):
        if fnmatchcase(branch, pattern.removeprefix("!")):
            return not pattern.startswith("!")
    return False


def _always_runs(key: str, jobs: Mapping[str, Any]) -> bool:
    """A job is also skipped when one that it needs is, and when a computed matrix turns out empty."""
    job = jobs.get(key)
    if not isinstance(job, dict) or "if" in job or "${{" in str(value_at(job, "strategy.matrix")):
        return False
    others = {name: other for name, other in jobs.items() if name != key}  # so that a cycle ends
    return all(_always_runs(needed, others) for needed in as_list(job.get("needs")))


def _runs_tests(job: Any) -> bool:
    """Whether the job passes only if some tests have."""
    steps = value_at(job, "steps")
    if not isinstance(steps, list) or job.get("continue-on-error"):
        return False
    for step in steps:
        script = value_at(step, "run")
        if not isinstance(script, str) or "if" in step or step.get("continue-on-error"):
            continue
        if any(map(_is_a_test_command, _commands_of(script))):
            return True
    return False


def _commands_of(script: str) -> list[str]:
    script = _EXPRESSION.sub("_", script).replace("\\\n", " ")
    script = re.sub(r"'[^'\n]*'|\"[^\"\n]*\"", "_", script)
    return [" ".join(command.split()) for command in re.split(r"&&|[;\n]", script)]


def _is_a_test_command(command: str) -> bool:
    if "||" in command or "label" in command.lower():
        return False
    if _RUNS_TESTS.match(command):
        return True
    script = _RUNS_A_SCRIPT.match(command)
    return script is not None and is_named_for_testing(script["name"])


def _glob_of(name: str, job: Any) -> str:
    """GitHub adds a matrix's values to the name, unless the name places them itself."""
    pieces = _EXPRESSION.split(name.strip())
    pattern = "*".join(map(glob.escape, pieces))
    if not value_at(job, "strategy.matrix"):
        return pattern
    if len(pieces) == 1:
        return f"{pattern} *"
    return pattern.removesuffix("*") + "*"


def _is_specific(pattern: str, untested: Sequence[str]) -> bool:
    """Whether it can be written on one line, and lets no other job's pass stand in for a test."""
    return pattern.isprintable() and any(map(str.isalnum, pattern)) and not matches_check(untested, [pattern])

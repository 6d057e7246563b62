"""Which branches may land unattended, and which are never deleted."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from merge_gate.core.config import CONFIG_PATH, Config, LandRule
from merge_gate.core.patterns import path_matcher
from merge_gate.core.text import some_of

LONG_LIVED = (
    "main",
    "master",
    "trunk",
    "develop",
    "dev",
    "next",
    "stable",
    "staging",
    "production",
    "jules",
    "gh-pages",
    "release",
    "release/*",
    "releases/*",
)


def is_long_lived(branch: str, config: Config | None = None) -> bool:
    return any(fnmatchcase(branch, pattern) for pattern in (*LONG_LIVED, *(config.cleanup.keep if config else ())))


def why_not_unattended(rules: Sequence[LandRule], branch: str | None, base: str, paths: Collection[str]) -> str | None:
    """`branch` is None for a fork's, whose name anyone can choose. `paths` has both names of a rename."""
    near_miss = ""
    for number, rule in enumerate(rules, 1):
        if (
            not branch
            or not any(fnmatchcase(branch, each) for each in rule.branches)
            or not fnmatchcase(base, rule.base or "*")
        ):
            continue
        is_covered = path_matcher(rule.paths) if rule.paths is not None else lambda path: True
        outside = sorted(path for path in paths if not is_covered(path))
        if rule.auto and not outside:
            return None
        # A rule that holds work back needs only one path, or touching another file would get around it.
        if not rule.auto and len(outside) < len(paths):
            return f"It needs a person's review: rule {number} of {CONFIG_PATH} says so."
        if rule.auto and not near_miss:
            near_miss = f" Rule {number} does not cover {some_of(outside)}."
    subject = branch or "a fork's branch or a bare commit"
    return f"It needs a person's review: no rule of {CONFIG_PATH} lets {subject} land on {base} unattended.{near_miss}"

"""The branches that are never deleted, and are not meant to merge into the base."""

from fnmatch import fnmatchcase

from merge_gate.model.config import Config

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
    patterns = list(LONG_LIVED)
    if config:
        patterns += config.cleanup.keep
    return any(fnmatchcase(branch, pattern) for pattern in patterns)

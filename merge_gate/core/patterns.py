"""Path patterns in the config, which read as in .gitignore."""

from collections.abc import Callable, Sequence


def path_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec  # most runs have no pattern, and need not pay for the import

    return GitIgnoreSpec.from_lines(
        pattern.removeprefix(".") if pattern.startswith("./") else pattern for pattern in patterns
    ).match_file

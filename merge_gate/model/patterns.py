"""Path patterns in the config, which read as in .gitignore."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def path_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: False
    return _compile(patterns).match_file


def _compile(patterns: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # most runs have no pattern, and need not pay for the import

    # People write ./docs for what .gitignore spells /docs.
    return GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", pattern) for pattern in patterns)


@cache
def _require_valid(pattern: str) -> str:
    fault = f"'{pattern}' is not a valid path pattern; write it as in .gitignore, with / between folders"
    try:
        compiled = _compile([pattern])
    except (ValueError, re.error) as error:
        raise ValueError(fault) from error
    # pathspec drops a pattern with an unclosed bracket as silently as it drops a comment.
    is_dropped = all(each.include is None for each in compiled.patterns)
    if is_dropped and "[" in pattern and not pattern.startswith("#"):
        raise ValueError(fault)
    return pattern


# The type of every path pattern in the config, so that one which does not compile is a config fault.
PathPattern = Annotated[str, AfterValidator(_require_valid)]

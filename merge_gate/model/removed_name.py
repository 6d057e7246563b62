"""A name that one side of a merge removed and the other began to use."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Remover = Literal["branch", "base"]


class Use(NamedTuple):
    """A place in the merged result. Marker lines count as lines."""

    path: str
    line: int


@dataclass(frozen=True)
class RemovedName:
    name: str
    removed_by: Remover
    # The file that defined or imported it.
    path: str
    uses: tuple[Use, ...]
    # True if the file itself is gone, and `name` is what it was imported as.
    is_module: bool = False

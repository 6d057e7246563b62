"""The exchange's files. Others write here too, so what we do not understand is left as it is."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml.scalarstring import LiteralScalarString

from merge_gate.adapters.files import inside, make_folder, write_atomically
from merge_gate.adapters.locks import locked
from merge_gate.model.context import Context
from merge_gate.model.errors import explain_validation, invalid_input
from merge_gate.render.quoting import printable_lines
from merge_gate.task_queue.problems import Priority, Problem
from merge_gate.task_queue.yaml_files import dump_yaml, load_yaml, read_text

VERSION = 1
OBSERVER = "merge-gate"
PRIORITIES: tuple[Priority, ...] = ("high", "medium", "low")


@dataclass
class Record:
    path: Path
    # With its comments and unknown keys, which are written back.
    data: Any
    # Set if the file is ours.
    problem: Problem | None

    @property
    def id(self) -> str:
        return self.text("id") or self.path.stem

    @property
    def title(self) -> str:
        return self.text("title") or self.path.stem

    @property
    def priority(self) -> str:
        return self.path.parent.name.lower()

    def text(self, key: str) -> str:
        if self.data.get(key) is None:
            return ""
        value = str(self.data[key]).strip()
        # JSON, which is YAML too, spells an emoji as two halves that the parser leaves apart.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def locate_exchange(root: Path, given: str) -> Path:
    folder = Path(os.path.normpath(root.resolve() / Path(given)))
    if not Path(given).is_absolute() and folder.parent.resolve() != folder.parent:
        raise invalid_input(f"{given} is behind a symbolic link, which a branch could point anywhere.")
    return folder


@dataclass
class Exchange:
    folder: Path
    context: Context
    # The text of each file as we last read or wrote it, and its data. Parsing takes far longer than reading.
    _seen: dict[Path, tuple[str, Any]] = field(default_factory=dict)

    @property
    def feedbacks(self) -> Path:
        return self.folder.parent / "roles" / "observers" / OBSERVER / "feedbacks"

    @cached_property
    def _real_parent(self) -> Path:
        return self.folder.parent.resolve()

    @contextmanager
    def lock(self) -> Iterator[None]:
        make_folder(self.checked(self.folder))
        with locked(self.folder):
            yield

    def checked(self, path: Path) -> Path:
        return inside(self.folder.parent, path)

    def events(self) -> list[Record]:
        return self._read_all((self.folder / "events").glob("*/*"))

    def issues(self) -> list[Record]:
        """Most urgent first."""
        paths = (path for path in (self.folder / "issues").glob("*/*") if path.parent.name.lower() in PRIORITIES)
        return sorted(self._read_all(paths), key=lambda issue: PRIORITIES.index(issue.priority))

    def taken(self) -> list[Record]:
        return self._read_all((self.folder / "taken").glob("*"))

    def rejections(self) -> list[Record]:
        return self._read_all(self.feedbacks.glob("*"))

    def _read_all(self, paths: Iterator[Path]) -> list[Record]:
        chosen = sorted(path for path in paths if path.suffix.lower() in (".yml", ".yaml"))
        records = [self.read(path) for path in chosen]
        return [record for record in records if record]

    def read(self, path: Path) -> Record | None:
        """None for a file that is gone, or is skipped with a warning."""
        try:
            return self._parse(path)
        except FileNotFoundError:  # someone has just taken it
            return None
        except ValidationError as error:
            fault = explain_validation(error, {})
        except Exception as error:  # on an odd tag or key, the parser raises more than its own errors
            fault = " ".join(str(error).split())
        self.context.warn(f"Skipped {self.shown(path)}: {fault[:300]}")
        return None

    def _parse(self, path: Path) -> Record:
        if path.is_symlink() or not path.resolve().is_relative_to(self._real_parent):
            raise ValueError("it is a link")
        text = read_text(path)
        seen_text, data = self._seen.get(path, (None, None))
        if text != seen_text:
            data = load_yaml(text)
            self._seen[path] = text, data
        if not isinstance(data, Mapping):
            raise ValueError("it holds no keys")
        if data.get("observer") != OBSERVER:
            return Record(path, data, None)
        if str(data.get("version")) != str(VERSION):
            raise ValueError(f"its format version is {data.get('version')}, and we know {VERSION}")
        return Record(path, data, Problem.model_validate(data.get("problem")))

    def write(self, path: Path, data: Any) -> None:
        data = self.context.redact(data)
        text = dump_yaml(data)
        write_atomically(self.checked(path), text.encode())
        self._seen[path] = text, data

    def move(self, source: Path, target: Path) -> None:
        """In one step. A source that is gone is no error."""
        make_folder(self.checked(target).parent)
        with suppress(FileNotFoundError):
            self.checked(source).replace(self.checked(target))

    def remove(self, path: Path) -> None:
        self.checked(path).unlink(missing_ok=True)

    def shown(self, path: Path) -> str:
        """As it is named from the folder that holds the exchange's parent."""
        return os.path.relpath(path, self.folder.parent.parent)


def ours(problem: Problem, **fields: Any) -> dict[str, Any]:
    """The content of a new file of ours."""
    return {"version": VERSION, "observer": OBSERVER, **fields, "problem": stored_problem(problem)}


def stored_problem(problem: Problem) -> dict[str, Any]:
    return problem.model_dump(mode="json", exclude_defaults=True, exclude_computed_fields=True)


def block(text: str) -> Any:
    """Text that YAML shows line by line."""
    return LiteralScalarString(printable_lines(text))


class ByRoot:
    """Our records, looked up by the root cause of their problem."""

    def __init__(self, records: list[Record]) -> None:
        self._records: dict[tuple[str, ...], list[tuple[Record, Problem]]] = defaultdict(list)
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if record.problem:
            for root in record.problem.roots:
                self._records[root].append((record, record.problem))

    def like(self, problem: Problem) -> list[tuple[Record, Problem]]:
        return [found for root in problem.roots for found in self._records.get(root, ())]


class Dismissed:
    """A rejection holds while the substance is the same; a taken issue, until a head moves."""

    def __init__(self, rejections: list[Record], taken: list[Record]) -> None:
        self._rejected = ByRoot(rejections)
        self._taken = ByRoot(taken)
        # A person's own feedback file may give no more than the fingerprint.
        self._fingerprints = {record.text("fingerprint") for record in rejections if not record.problem}

    def covers(self, problem: Problem) -> bool:
        return (
            problem.fingerprint in self._fingerprints
            or any(problem.is_the_same_as(other) for _, other in self._rejected.like(problem))
            or any(problem.heads <= other.heads for _, other in self._taken.like(problem))
        )

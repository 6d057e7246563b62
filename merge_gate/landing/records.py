"""Landing records, one JSON file each, under the repository's common git folder."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from merge_gate.adapters.files import make_folder, write_atomically
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.locks import locked
from merge_gate.landing.states import Landing, State
from merge_gate.model import clock
from merge_gate.model.errors import Code, GateError, explain_validation
from merge_gate.render.quoting import to_json_text


def new_landing(**facts: Any) -> Landing:
    moment = clock.now()
    return Landing(id=f"{moment:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}", created_at=moment, updated_at=moment, **facts)


@dataclass
class OpenRecord:
    """One landing, held by this process. With no checkout there is nowhere to keep it, and `records` is None."""

    landing: Landing
    records: "Records | None" = None
    lock: int | None = None

    def move_to(self, state: State, **facts: Any) -> None:
        moved = self.landing.moved_to(state, **facts)
        if self.records:
            self.records.save(moved)
        self.landing = moved


class Records:
    def __init__(self, checkout: Checkout) -> None:
        self._folder = checkout.common_dir / "merge-gate" / "landings"

    def ids(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json"))

    def path(self, landing_id: str) -> Path:
        return self._folder / f"{landing_id}.json"

    def load(self, landing_id: str) -> Landing:
        path = self.path(landing_id)
        try:
            landing = Landing.model_validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            fault = explain_validation(error, {}) if isinstance(error, ValidationError) else str(error)
        else:
            if landing.id == landing_id and re.fullmatch(r"[\w-]+", landing_id):
                return landing
            fault = "its id is not its file's name"
        message = f"The landing record {path} is damaged, or from a newer merge-gate: {fault}"
        raise GateError(Code.FILE_READ_FAILED, message, "Look at the base by hand, then delete the file.")

    def save(self, landing: Landing) -> None:
        write_atomically(self.path(landing.id), (to_json_text(landing.to_json(), indent=2) + "\n").encode())

    @contextmanager
    def hold(self, landing_id: str) -> Iterator[int | None]:
        """Only a landing's holder writes its record. Gives None while another process holds it."""
        lock = self._folder / f"{landing_id}.lock"
        make_folder(lock)  # the record itself is replaced by each write, and would lose its lock
        with locked(lock, wait=False) as descriptor:
            yield descriptor


@contextmanager
def start_record(checkout: Checkout | None, landing: Landing) -> Iterator[OpenRecord]:
    if not checkout:
        yield OpenRecord(landing)
        return
    records = Records(checkout)
    with records.hold(landing.id) as lock:
        records.save(landing)
        yield OpenRecord(landing, records, lock)

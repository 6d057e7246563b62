"""Landing records, one JSON file each, under the repository's common git folder."""

import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from merge_gate.adapters.files import make_folder, write_atomically
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.locks import locked
from merge_gate.model import clock
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError, explain_validation
from merge_gate.model.inputs import LandingInput
from merge_gate.model.json_model import Model
from merge_gate.render.quoting import to_json_text
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

# The records of one run share an id, and so a lock. Each after the first adds its place to that.
_PLACE_IN_RUN = re.compile(r"_\d+$")
RecordState = Literal["pending", "in_progress", "completed", "failed", "needs_reconcile"]

_NEXT: dict[RecordState, tuple[RecordState, ...]] = {
    "pending": ("in_progress", "failed"),
    # A landing whose push was refused, because the base had moved, starts over.
    "in_progress": ("in_progress", "completed", "failed", "needs_reconcile"),
    "needs_reconcile": ("needs_reconcile", "completed", "failed"),
    "completed": (),
    "failed": (),
}


class LandingRecord(Model):
    version: Literal[1] = 1
    id: str
    state: RecordState = "pending"
    created_at: datetime
    updated_at: datetime
    remote: str
    repo: str | None = None
    pull_request_number: int | None = None
    delete_branch: bool = False
    label: str | None = None
    # Written before anything is published.
    base: str | None = None
    base_sha: str | None = None
    branch: str | None = None
    head_sha: str | None = None
    candidate_sha: str | None = None
    # Written once it is known to be on the base.
    merged_sha: str | None = None
    reason: str | None = None

    @property
    def is_finished(self) -> bool:
        return not _NEXT[self.state]

    def moved_to(self, state: RecordState, **facts: Any) -> Self:
        if state not in _NEXT[self.state]:
            raise ValueError(f"a landing cannot go from {self.state} to {state}")
        return self.model_copy(update={"state": state, "updated_at": clock.now(), **facts})


@dataclass
class OpenRecord:
    """One landing, held by this process. With no checkout there is nowhere to keep it, and `records` is None."""

    landing: LandingRecord
    records: "Records | None" = None

    def move_to(self, state: RecordState, **facts: Any) -> None:
        moved = self.landing.moved_to(state, **facts)
        if self.records:
            self.records.save(moved)
        self.landing = moved


class Records:
    def __init__(self, checkout: Checkout, context: Context) -> None:
        self._context = context
        self._folder = checkout.common_dir / "merge-gate" / "landings"

    def ids(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json"))

    def path(self, landing_id: str) -> Path:
        return self._folder / f"{landing_id}.json"

    def load(self, landing_id: str) -> LandingRecord:
        path = self.path(landing_id)
        try:
            landing = LandingRecord.model_validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            fault = explain_validation(error, {}) if isinstance(error, ValidationError) else str(error)
        else:
            if landing.id == landing_id and re.fullmatch(r"[\w-]+", landing_id):
                return landing
            fault = "its id is not its file's name"
        message = f"The landing record {path} is damaged, or from a newer merge-gate: {fault}"
        raise GateError(Code.FILE_READ_FAILED, message, "Look at the base by hand, then delete the file.")

    def save(self, landing: LandingRecord) -> None:
        write_atomically(
            self.path(landing.id), (to_json_text(self._context.redact(landing.to_json()), indent=2) + "\n").encode()
        )

    @contextmanager
    def hold(self, landing_id: str) -> Iterator[int | None]:
        """Only a landing's holder writes its record. Gives None while another process holds it."""
        lock = self._folder / f"{_PLACE_IN_RUN.sub('', landing_id)}.lock"
        make_folder(lock)  # the record itself is replaced by each write, and would lose its lock
        with locked(lock, wait=False) as descriptor:
            yield descriptor


class RunRecords:
    """The records of one run. Nothing is written before the first of them, and nothing in a dry run."""

    def __init__(self, workspace: Workspace, options: LandingInput, stack: ExitStack) -> None:
        self._workspace = workspace
        self._options = options
        self._stack = stack
        self._records = None
        if workspace.checkout and not options.dry_run:
            self._records = Records(workspace.checkout, workspace.context)
        self._id = f"{clock.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
        # By the change's id.
        self.open: dict[str, OpenRecord] = {}
        self.lock: int | None = None

    def of(self, change_id: str) -> OpenRecord:
        if self._records and not self.open:
            self.lock = self._stack.enter_context(self._records.hold(self._id))
        if change_id not in self.open:
            self.open[change_id] = OpenRecord(self._new_record(), self._records)
        return self.open[change_id]

    def begin(self, change_id: str, target: Target, **facts: Any) -> None:
        """Call this before anything is published."""
        self.of(change_id).move_to("in_progress", **self._facts_of(target), **facts)

    def unrecorded(self, target: Target) -> OpenRecord:
        """For the follow-ups of an earlier landing, which leave no trace if there is nothing to do."""
        return OpenRecord(self._new_record().moved_to("in_progress", **self._facts_of(target)))

    def close(self, change_id: str, reason: str, *, may_have_published: bool) -> None:
        record = self.of(change_id)
        if record.landing.is_finished or record.landing.merged_sha:
            return
        # Once publishing has begun, only the remote knows how it ended.
        is_in_doubt = may_have_published and record.landing.state == "in_progress"
        try:
            record.move_to("needs_reconcile" if is_in_doubt else "failed", reason=reason)
        except GateError as error:
            self._workspace.context.warn(
                f"The landing's record could not be closed. {error.message} Run `merge-gate reconcile`."
            )

    def _new_record(self) -> LandingRecord:
        place = f"_{len(self.open):04}" if self.open else ""
        moment = clock.now()
        return LandingRecord(
            id=self._id + place, created_at=moment, updated_at=moment, remote=self._workspace.inputs.remote
        )

    def _facts_of(self, target: Target) -> dict[str, Any]:
        workspace, options = self._workspace, self._options
        return {
            "repo": workspace.repo if target.pull else workspace.inputs.repo,
            "pull_request_number": target.work.pull_number,
            "delete_branch": options.delete_branch and not workspace.has_no_remote,
            "label": options.label if target.pull else None,
            "base": target.base.name,
            "base_sha": target.base.sha,
            "branch": target.own_branch,
            "head_sha": target.work.head_sha,
        }

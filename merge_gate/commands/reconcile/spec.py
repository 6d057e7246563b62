from typing import Annotated, Literal

from pydantic import Field

from merge_gate.landing.publish.records import RecordState
from merge_gate.model.inputs import Directory, DryRun
from merge_gate.model.json_model import Model
from merge_gate.model.spec import GIT_ERRORS, Flag, Input, Report, Spec


class ReconcileInput(Input):
    landing_id: Annotated[str | None, Flag("LANDING_ID", positional=True)] = Field(
        default=None, description="One landing. Default: all of them."
    )
    directory: Directory = "."
    dry_run: DryRun = False


class Reconciled(Model):
    id: str
    state: RecordState = Field(description="As recorded now, which a dry run does not change.")
    actions: list[str] = Field(description="What was done or, on a dry run, would be.")
    merged_sha: str | None


class ReconcileReport(Report):
    status: Literal["reconciled", "unfinished"]
    landings: list[Reconciled] = Field(description="Every unfinished landing, and the latest finished ones.")
    damaged: list[str] = Field(description="The ids of records that could not be read.")


SPEC = Spec(
    summary="Finish or fail the landings that were interrupted, by what the remote shows.",
    advice="Call this after a landing was cut short, or warned that a follow-up failed. A landing whose state is then "
    "'failed' published nothing, and may be landed again.",
    example="merge-gate reconcile --dry-run",
    input=ReconcileInput,
    report=ReconcileReport,
    errors=GIT_ERRORS,
)

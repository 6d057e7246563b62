from typing import Annotated, Any

from pydantic import Field

from merge_gate.model.inputs import UserPath
from merge_gate.model.reports import TaskReport
from merge_gate.model.spec import GIT_ERRORS, Effect, Flag, Input, Report, Spec


class DemoInput(Input):
    into: Annotated[UserPath | None, Flag("DIR"), Effect()] = Field(
        default=None, description="An empty or new folder to build the demo in. Default: a new temporary folder."
    )


class DemoReport(Report):
    checkout: str = Field(description="A clone to try the directive in.")
    summary_path: str = Field(description="The job summary that the Action wrote.")
    task: TaskReport
    scan: dict[str, Any] = Field(description="The report of a scan of all the agents' branches.")
    landing: dict[str, Any] = Field(description="The report of `land --all` on a second copy of the repository.")


SPEC = Spec(
    summary="Watch agents collide in a small repository, and their work land. No token, no network.",
    example="merge-gate demo",
    input=DemoInput,
    report=DemoReport,
    errors=GIT_ERRORS,
)

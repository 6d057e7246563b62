"""Gives a result its brief form, the same in every transport."""

from merge_gate.model.result import Failure, ReportT, Result, Success
from merge_gate.render.fitting import brief_json


def briefly(result: Result[ReportT], rest: str) -> Result[ReportT]:
    """`rest` tells the reader how to get the whole report in this transport."""
    if isinstance(result, Failure):
        return brief_failure(result)
    brief = brief_json(result.data.to_json(), rest)
    cut_report = type(result.data).model_validate(brief.with_every_key)
    return Success(cut_report, brief=brief.data)


def brief_failure(failure: Failure) -> Failure:
    data = brief_json(failure.to_json(), rest="").with_every_key
    return Failure(type(failure.error).model_validate(data["error"]), data.get("warnings", []))

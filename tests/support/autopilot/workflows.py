"""What a workflow file says: which events start it, and the values of its expressions."""

import re

from merge_gate.model.event import value_at

_TOKEN = re.compile(r"'(?:[^']|'')*'|[A-Za-z_][\w.-]*|&&|\|\||!=|!")
_IN_PYTHON = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!=", "true": "True", "false": "False", "null": "None"}
_FUNCTIONS = {
    "contains": lambda whole, part: part in (whole or ""),
    "startsWith": lambda whole, part: (whole or "").startswith(part),
}
_USUAL_TYPES = dict.fromkeys(("pull_request", "pull_request_target"), ("opened", "synchronize", "reopened"))


def evaluate(expression, contexts):
    def translate(found):
        token = found[0]
        if token.startswith("'"):
            return repr(token[1:-1].replace("''", "'"))
        if token in _IN_PYTHON or token in _FUNCTIONS:
            return _IN_PYTHON.get(token, token)
        assert token.partition(".")[0] in contexts, f"The simulation does not know `{token}`."
        return repr(value_at(contexts, token))

    bare = str(expression).strip().removeprefix("${{").removesuffix("}}")
    return eval(f"({_TOKEN.sub(translate, bare)})", dict(_FUNCTIONS))


def fill(text, contexts):
    def as_text(value):
        return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)

    return re.sub(r"\$\{\{.+?\}\}", lambda found: as_text(evaluate(found[0], contexts)), as_text(text))


def triggers(workflow):
    given = workflow["on"]
    return {name: given[name] or {} for name in given} if isinstance(given, dict) else {name: {} for name in given}


def is_started_by(workflow, name, event):
    filters = triggers(workflow).get(name)
    if filters is None:
        return False
    if name == "schedule":
        return {"cron": event["schedule"]} in filters
    assert set(filters) <= {"types", "branches", "workflows", "inputs"}, f"The simulation does not know {filters}."
    types = filters.get("types", _USUAL_TYPES.get(name))
    if types and event["action"] not in types:
        return False
    if "workflows" in filters and not _matches(filters["workflows"], event["workflow_run"]["name"]):
        return False
    branch = value_at(event, "pull_request.base.ref") or value_at(event, "workflow_run.head_branch")
    return _matches(filters.get("branches", ["**"]), branch or event.get("ref", "").removeprefix("refs/heads/"))


def _matches(patterns, name):
    """As GitHub's filters do, where `+` and `?` are about the character before them."""
    special = {"**": ".*", "*": "[^/]*", "+": "+", "?": "?"}

    def translate(found):
        return special.get(found[0]) or re.escape(found[0][-1])

    return any(re.fullmatch(re.sub(r"\\.|\*\*|.", translate, pattern), name) for pattern in patterns)


def crons_due(workflow, time):
    def is_due(cron):
        minutes, hours, *days = cron.split()
        assert days == ["*"] * 3
        return _covers(minutes, time.minute) and _covers(hours, time.hour)

    return [each["cron"] for each in triggers(workflow).get("schedule", []) if is_due(each["cron"])]


def _covers(field, value):
    if field.startswith("*"):
        return value % int(field.partition("/")[2] or 1) == 0
    return value in map(int, field.split(","))

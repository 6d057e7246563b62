"""Our requests, and the loopback GitHub's replies, against GitHub's own OpenAPI description: `make test-openapi`."""

import json
import re
from functools import cache

import jsonschema
import pytest

from tests.support.action import ROOT
from tests.support.flows import FLOWS

# GitHub serves these two spellings alike, and describes only the second.
UNDESCRIBED = (r"^GET (.*)/statuses/(\w+)$", r"GET \1/commits/\2/statuses")


@cache
def description():
    return json.loads((ROOT / ".tools/openapi/api.github.com.json").read_text())


def resolved(node):
    while "$ref" in node:
        reference, node = node["$ref"], description()
        for key in reference.split("/")[1:]:
            node = node[key]
    return node


def as_json_schema(node, *, is_reply, depth=0):
    """A reply may leave fields out, but may invent none. A deleted fork is null, although GitHub does not say so."""
    node = dict(resolved(node))
    if depth > 6:
        return {}

    def inner(child):
        return as_json_schema(child, is_reply=is_reply, depth=depth + 1)

    if "properties" in node:
        node["properties"] = {name: inner(child) for name, child in node["properties"].items()}
        node.setdefault("additionalProperties", False)
    if "items" in node:
        node["items"] = inner(node["items"])
    if choices := [*node.pop("oneOf", ()), *node.pop("anyOf", ()), *node.pop("allOf", ())]:
        node["anyOf"] = list(map(inner, choices))
    if is_reply:
        node.pop("required", None)
    return {"anyOf": [node, {"type": "null"}]} if node.pop("nullable", False) else node


def operation_for(request):
    method, path = re.sub(*UNDESCRIBED, str(request).replace("/api/v3", "")).split(" ")
    templates = [
        template
        for template, operations in description()["paths"].items()
        if method.lower() in operations and re.fullmatch(re.sub(r"\{[^}]+\}", "[^/]+", template), path)
    ]
    return description()["paths"][min(templates, key=lambda template: template.count("{"))][method.lower()]


def check_exchange(request):
    operation = operation_for(request)
    parameters = {each["name"]: each for each in map(resolved, operation.get("parameters", ()))}
    for name, value in request.query.items():
        assert value in resolved(parameters[name]["schema"]).get("enum", [value])
    if request.body and request.json is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        # PyGithub sends labels as a bare array, which the description allows in words only.
        body = {"labels": request.json} if request.path.endswith("/labels") else request.json
        jsonschema.Draft4Validator(as_json_schema(schema, is_reply=False)).validate(body)
    response = resolved(operation["responses"][str(request.reply.status)])
    if request.reply.body is not None:
        schema = response["content"]["application/json"]["schema"]
        jsonschema.Draft4Validator(as_json_schema(schema, is_reply=True)).validate(request.reply.body)


@pytest.mark.parametrize("name", [name for name in FLOWS if name != "push"])  # that one uses git alone
def test_every_exchange_of_a_flow(action, project, github, name):
    FLOWS[name].prepare(action, project, github)
    assert FLOWS[name].run(action, github).status == FLOWS[name].status
    rest = [request for request in github.api_calls if "graphql" not in request.path]
    assert rest
    for request in rest:
        assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
        check_exchange(request)


def test_the_replies_that_no_flow_reaches(action, project, github):
    FLOWS["land"].prepare(action, project, github)
    github.retarget(7, "main")
    assert FLOWS["land"].run(action, github).status == "waiting"
    github.pulls[7].is_in_native_stack = True
    assert "own stacks" in FLOWS["land"].run(action, github).report["reasons"][0]
    for request in github.api_calls:
        check_exchange(request)


def test_an_invented_field_is_noticed(action, project, github):
    FLOWS["conflict"].prepare(action, project, github)
    action.on_pull(7)
    github.api_calls[0].reply.body["invented"] = 1
    with pytest.raises(jsonschema.ValidationError):
        check_exchange(github.api_calls[0])

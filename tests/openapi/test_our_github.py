"""Our requests, and the loopback GitHub's replies, against GitHub's own OpenAPI description: `make test-openapi`."""

import json
import re
from functools import cache

import jsonschema
import pytest

from tests.support import batch_stages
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

    for part in map(resolved, node.pop("allOf", ())):
        node |= part | {"properties": node.get("properties", {}) | part.get("properties", {})}
    if "properties" in node:
        node["properties"] = {name: inner(child) for name, child in node["properties"].items()}
        node.setdefault("additionalProperties", False)
    if "items" in node:
        node["items"] = inner(node["items"])
    if choices := [*node.pop("oneOf", ()), *node.pop("anyOf", ())]:
        node["anyOf"] = list(map(inner, choices))
    if is_reply:
        node.pop("required", None)
    return {"anyOf": [node, {"type": "null"}]} if node.pop("nullable", False) else node


def as_pattern(template):
    """The name of a git ref holds slashes."""
    return re.sub(r"\{[^}]+\}", ".+" if "/git/ref" in template else "[^/]+", template)


def operation_for(request):
    method, path = re.sub(*UNDESCRIBED, str(request).replace("/api/v3", "")).split(" ")
    templates = [
        template
        for template, operations in description()["paths"].items()
        if method.lower() in operations and re.fullmatch(as_pattern(template), path)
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
    if request.reply.body not in (None, b""):
        schema = response["content"]["application/json"]["schema"]
        jsonschema.Draft4Validator(as_json_schema(schema, is_reply=True)).validate(request.reply.body)


def check_exchanges(github):
    rest = [request for request in github.api_calls if "graphql" not in request.path]
    assert rest
    for request in rest:
        assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
        check_exchange(request)


@pytest.mark.parametrize("name", [name for name in FLOWS if name != "push"])  # that one uses git alone
def test_every_exchange_of_a_flow(action, project, github, name):
    FLOWS[name].prepare(action, project, github)
    assert FLOWS[name].run(action, github).status == FLOWS[name].status
    check_exchanges(github)


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_every_exchange_of_a_batch_with_a_culprit(cli, github, method):
    github.takes_a_pushed_pull = method == "squash"
    stage = batch_stages.Stage(cli, github, method, culprit="b")
    stage.advance(5)
    stage.assert_finished()
    check_exchanges(github)


def test_the_replies_that_no_flow_reaches(action, project, github):
    FLOWS["land"].prepare(action, project, github)
    github.retarget(7, "main")
    assert FLOWS["land"].run(action, github).status == "waiting"
    github.pulls[7].is_in_native_stack = True
    assert "own stacks" in FLOWS["land"].run(action, github).report["reasons"][0]
    check_exchanges(github)


def test_the_routes_that_write_branches_and_pull_requests(project, github):
    FLOWS["refuse"].prepare(None, project, github)
    github.require_checks("test")
    tip = github.tip("main")
    commit = github.call("POST", "git/commits", message="A", tree=project.origin.sha("feature^{tree}"), parents=[tip])
    sha = commit.json()["sha"]
    calls = [
        ("POST", "git/refs", {"ref": "refs/heads/new", "sha": tip}, 201),
        ("POST", "pulls", {"title": "A", "head": "new", "base": "main"}, 422),
        ("PATCH", "git/refs/heads/new", {"sha": sha}, 200),
        ("PATCH", "git/refs/heads/main", {"sha": sha}, 422),
        ("GET", "git/ref/heads/new", {}, 200),
        ("GET", f"git/commits/{sha}", {}, 200),
        ("GET", f"commits/{sha}", {}, 200),
        ("POST", "pulls", {"title": "A", "body": "B", "head": "new", "base": "main"}, 201),
        ("GET", "pulls/8/commits", {}, 200),
        ("PUT", "pulls/8/merge", {"sha": sha, "merge_method": "merge"}, 405),
        ("PATCH", "pulls/8", {"state": "closed", "body": "C"}, 200),
        ("GET", "pulls?state=closed&sort=updated&direction=desc", {}, 200),
        ("DELETE", "git/refs/heads/new", {}, 204),
        ("POST", "actions/runs/3/rerun-failed-jobs", {}, 201),
        ("GET", "actions/runs/3", {}, 200),
        ("PUT", "pulls/7/update-branch", {"expected_head_sha": github.tip("feature")}, 202),
        ("PUT", "pulls/7/update-branch", {"expected_head_sha": tip}, 422),
        ("GET", "rules/branches/main", {}, 200),
        ("GET", "rulesets/1", {}, 200),
        ("GET", "../../../users/octocat", {}, 200),
    ]
    for method, path, body, status in calls:
        assert github.call(method, path, **body).status_code == status, path
    for request in github.api_calls:
        check_exchange(request)


def test_an_invented_field_is_noticed(action, project, github):
    FLOWS["conflict"].prepare(action, project, github)
    action.on_pull(7)
    github.api_calls[0].reply.body["invented"] = 1
    with pytest.raises(jsonschema.ValidationError):
        check_exchange(github.api_calls[0])

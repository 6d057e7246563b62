"""Every way in gives the same report for the same input, and it is the one that `schema` describes."""

import pkgutil
from importlib import import_module
from inspect import ismodule

import jsonschema
import pytest

import merge_gate
from merge_gate.catalog import COMMANDS
from merge_gate.transports.flags import flag_name
from tests.support.mcp import with_mcp_client
from tests.support.repos import lines

CALLS = {
    "pre-push": {"head": "feature", "base": "main"},
    "format-ci": {"pr": "7"},
    "resolve": {"pr": "7", "dry_run": True},
    "scan": {"method": "squash"},
    "validate": {"head": "main", "test": "test -f app.txt", "no_cache": True},
    "land": {"pr": "7", "dry_run": True},
    "guard": {"since": "origin/main~1", "test": "false"},
    "reconcile": {},
    "cleanup": {},
    "tasks": {"action": "list"},
    "rebaseline": {"head": "feature", "resolved": "app.txt", "output_patch": "../out.patch"},
}


def test_every_automated_command_has_a_call_here():
    assert CALLS.keys() == {name for name, command in COMMANDS.items() if command.is_automated}


@pytest.mark.slow
def test_the_cli_the_library_mcp_and_the_action_agree(cli, action, project, github):
    project.conflict()
    github.open_pull(7)
    project.push("feature", {"app.txt": lines(l5="branch\nbase")})
    clone = project.clone("feature")

    async def conversation(client):
        tools = {name: COMMANDS[name].tool_name or name for name in CALLS}
        return {name: (await client.call_tool(tools[name], given)).structured_content for name, given in CALLS.items()}

    by_mcp = with_mcp_client(conversation, "-C", clone, "--allow-writes")
    assert by_mcp["rebaseline"]["data"]["status"] == "rebaselined"
    for name, given in CALLS.items():
        fields = COMMANDS[name].spec.input.model_fields
        flags = [
            value if key == "action" else flag_name(key) + ("" if value is True else f"={value}")
            for key, value in given.items()
        ]
        report = cli(name, "-C", clone, *flags).json
        jsonschema.validate(report, cli("schema", name)["report"])
        assert getattr(merge_gate, name.replace("-", "_"))(directory=clone, **given).to_json() == by_mcp[name]
        assert by_mcp[name] == {"success": True, "data": report}
        quiet = {"comment": "false", "label": "none"} if "comment" in fields else {}
        assert action("workflow_dispatch", {}, clone, mode=name, **given, **quiet).report == report
        for style in ("text", "markdown"):
            assert cli(name, "-C", clone, *flags, "--format", style).stdout.strip()


@pytest.mark.parametrize(
    "command", [each for each in COMMANDS.values() if each.name != "hook"], ids=lambda each: each.name
)
def test_the_library_never_raises_and_never_prints(command, capfd):
    function = getattr(merge_gate, command.name.replace("-", "_"))
    for result in (function(no_such_input=1), function(42), function({}, directory=".")):
        assert (result.success, result.error.code, result.exit_code) == (False, "INVALID_INPUT", 2)
    assert getattr(merge_gate, command.spec.input.__name__) is command.spec.input
    assert capfd.readouterr() == ("", "")


def test_no_subpackage_hides_a_function_of_the_library():
    for module in pkgutil.iter_modules(merge_gate.__path__):
        import_module(f"merge_gate.{module.name}")
    assert [name for name in merge_gate.__all__ if ismodule(getattr(merge_gate, name))] == []


def test_the_library_takes_and_gives_typed_objects(project):
    project.conflict()
    result = merge_gate.pre_push(merge_gate.PrePushInput(directory=str(project.author), head="feature"))
    assert isinstance(result.data, merge_gate.PrePushReport)
    assert (result.success, result.exit_code, result.data.conflicts[0].hunks[0].start_line) == (True, 1, 5)


def test_schema_describes_every_command(cli):
    schemas = cli("schema").json
    assert schemas.keys() == COMMANDS.keys()
    for schema in schemas.values():
        for part in ("input", "report"):
            jsonschema.Draft202012Validator.check_schema(schema[part])

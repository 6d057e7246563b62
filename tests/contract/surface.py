"""Every name that a user's program may rely on, one a line. `python -m tests.contract.surface` adds the new ones."""

from pathlib import Path

import merge_gate
from merge_gate.catalog import COMMANDS
from merge_gate.model.config import Config
from merge_gate.model.errors import Code
from merge_gate.transports.flags import command_parser
from merge_gate.transports.mcp.tools import Toolbox
from merge_gate.transports.schemas import schemas
from tests.support.action import ACTION

PROMISES = Path(__file__).parent / "promises"
SNAPSHOT = PROMISES / "names.txt"


def _shapes(schema, prefix):
    """Each key with each type or value that it can have. Models that several reports share are listed once."""
    for name, model in [(prefix, schema), *((f"model {name}", each) for name, each in schema.get("$defs", {}).items())]:
        for key, shape in model.get("properties", {}).items():
            for option in shape.get("anyOf", [shape]):
                inner = option.get("items", option)
                kinds = inner.get("enum") or [inner.get("type") or inner.get("$ref", "any").rpartition("/")[2]]
                yield from (f"{name} {key}{'[]' * ('items' in option)}: {kind}" for kind in kinds)


def surface():
    names = {f"library {name}" for name in merge_gate.__all__} | {f"error {code}" for code in Code}
    names |= {f"tool {tool.name}" for tool in Toolbox(".", allow_writes=True).tools()}
    names |= set(_shapes(Config.model_json_schema(), "config"))
    names |= {f"action {part} {name}" for part in ("inputs", "outputs") for name in ACTION[part]}
    for name, schema in schemas().items():
        names |= {*_shapes(schema["input"], f"input {name}"), *_shapes(schema["report"], f"report {name}")}
        names |= {f"flag {name} {flag}" for flag in command_parser(COMMANDS[name])._option_string_actions}
        names |= {f"keyword {name} {field}" for field in COMMANDS[name].spec.input.model_fields}
    return names


def promised():
    return set(SNAPSHOT.read_text().splitlines())


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{name}\n" for name in sorted(promised() | surface())))

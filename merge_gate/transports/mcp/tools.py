"""The commands as tools: their schemas, and replies that fit a model's context."""

import json
import os
from collections import OrderedDict
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field
from pydantic.alias_generators import to_camel

from merge_gate.catalog import COMMANDS, Command
from merge_gate.core.context import Context
from merge_gate.core.errors import did_you_mean, invalid_input
from merge_gate.core.fitting import fit_json
from merge_gate.core.result import Failure
from merge_gate.core.spec import Effect, Input, mark_of
from merge_gate.core.text import to_json_text
from merge_gate.transports.call import as_failure, call, parse_input

REPLY_LIMIT = 40_000  # bytes, or about 12,000 tokens
PAGE_CHARACTERS = 12_000
REPLIES_KEPT = 8
READ_MORE = "read_cut_reply"


class Tool(NamedTuple):
    name: str
    description: str
    input_schema: dict[str, Any]
    is_read_only: bool


class ReadMoreInput(Input):
    reply_id: int = Field(description="From the reply's `cut` note.")
    path: str = Field(default="", description="Keys and indexes in `data`, such as conflicts/0/remoteShadowContent.")
    offset: int = Field(default=0, ge=0, description="Where to go on from: the last page's nextOffset.")


class Toolbox:
    def __init__(self, directory: str, *, allow_writes: bool) -> None:
        self._directory = Path(os.path.expanduser(directory)).absolute()
        self._allow_writes = allow_writes
        self._commands = {
            command.tool_name or command.name.replace("-", "_"): command
            for command in COMMANDS.values()
            if command.spec.advice and (allow_writes or command.only_judges)
        }
        self._uncut: OrderedDict[int, Any] = OrderedDict()
        self._reply_ids = count(1)

    def tools(self) -> list[Tool]:
        tools = []
        for name, command in self._commands.items():
            spec, schema = command.spec, command.spec.input.model_json_schema()
            withheld = self._withheld(command)
            schema["properties"] = {key: value for key, value in schema["properties"].items() if key not in withheld}
            tools.append(Tool(name, f"{spec.summary} {spec.advice}", schema, is_read_only=not self._allow_writes))
        advice = "Call this when a reply has a `cut` note, to read any part of it whole, a page at a time."
        return [*tools, Tool(READ_MORE, advice, ReadMoreInput.model_json_schema(), is_read_only=True)]

    def _withheld(self, command: Command) -> set[str]:
        """Both spellings of each input that writes or runs a command."""
        fields = {} if self._allow_writes else command.spec.input.model_fields
        return {key for name, field in fields.items() if mark_of(field, Effect) for key in (name, str(field.alias))}

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        context = Context.from_environment(os.environ)
        context.allows_effects = self._allow_writes
        try:
            if name == READ_MORE:
                return {"success": True, "data": self._read_more(parse_input(ReadMoreInput, arguments, to_camel))}
            return self._run(name, arguments, context)
        except Exception as error:
            return as_failure(error, context).to_json()

    def _run(self, name: str, arguments: dict[str, Any], context: Context) -> dict[str, Any]:
        if not (command := self._commands.get(name)):
            message = f"There is no tool '{name}'.{'' if name in COMMANDS else did_you_mean(name, self._commands)}"
            raise invalid_input(message, "Tools that write are offered only by `merge-gate mcp --allow-writes`.")
        if refused := sorted(self._withheld(command) & arguments.keys()):
            raise invalid_input(
                f"{', '.join(refused)} would write or run a command.", "That needs `mcp --allow-writes`."
            )
        fields = command.spec.input.model_fields
        directory = self._directory / os.path.expanduser(str(arguments.get("directory") or "."))
        result = call(command, arguments | {"directory": directory}, context, lambda field: str(fields[field].alias))
        if isinstance(result, Failure):
            return result.to_json()
        data, reply_id = result.data.to_json(), next(self._reply_ids)
        rest = f"To read the rest, call {READ_MORE} with replyId {reply_id} and a path such as conflicts/0."
        fitted = json.loads(fit_json(data, REPLY_LIMIT, rest))
        if "cut" in fitted:
            self._uncut[reply_id] = data
            if len(self._uncut) > REPLIES_KEPT:
                self._uncut.popitem(last=False)
        return {"success": True, "data": fitted}

    def _read_more(self, wanted: ReadMoreInput) -> dict[str, Any]:
        if (value := self._uncut.get(wanted.reply_id)) is None:
            raise invalid_input(f"Reply {wanted.reply_id} is no longer kept.", "Call the tool that gave it again.")
        try:
            for key in filter(None, wanted.path.split("/")):
                value = value[int(key) if isinstance(value, list) else key]
        except (LookupError, ValueError, TypeError):
            raise invalid_input(f"That reply has nothing at '{wanted.path}'.") from None
        text, end = value if isinstance(value, str) else to_json_text(value), wanted.offset + PAGE_CHARACTERS
        return {"text": text[wanted.offset : end], "nextOffset": end if end < len(text) else None, "length": len(text)}

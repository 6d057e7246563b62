"""Puts our instructions and our MCP server where each of the repository's agents reads them."""

import os
import posixpath
import re
from collections.abc import Callable, Collection
from pathlib import Path

from merge_gate.adapters.files import write_atomically
from merge_gate.commands.init import mcp_settings
from merge_gate.commands.init.agent_clis import AGENT_CLIS
from merge_gate.commands.init.spec import WrittenFile
from merge_gate.commands.init.writing import read_if_present, template

AGENTS = "AGENTS.md"
_GEMINI_SETTINGS = ".gemini/settings.json"
# What shows that an agent is used in a repository. Many agents read AGENTS.md, so that shows nothing.
_SIGNS = {
    "claude": (".claude", "CLAUDE.md", "CLAUDE.local.md", ".mcp.json"),
    "codex": (".codex", "AGENTS.override.md"),
    "gemini": (".gemini", "GEMINI.md"),
}
# Claude Code and Codex read AGENTS.md only if none of their own files has any text.
_OWN_INSTRUCTIONS = {
    "claude": ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    "codex": ("AGENTS.override.md",),
}
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`|<!--.*?-->")
_BOM = "\ufeff"


def agents_in_use(root: Path, named: str | None) -> set[str]:
    in_use = set()
    for agent, signs in _SIGNS.items():
        if agent == named or any(os.path.lexists(root / sign) for sign in signs):
            in_use.add(agent)
    return in_use


def write_mcp_entries(root: Path, in_use: Collection[str]) -> list[WrittenFile]:
    in_use = in_use or ["claude"]
    as_json = f"Under mcpServers, ours would be {mcp_settings.JSON_ENTRY}"
    files = []
    if "claude" in in_use:
        files.append(_extend(root, ".mcp.json", mcp_settings.add_to_plain_json, as_json))
    if "codex" in in_use:
        as_toml = f"Ours would be:\n{mcp_settings.TOML_TABLE}"
        files.append(_extend(root, ".codex/config.toml", mcp_settings.add_to_toml, as_toml))
    if "gemini" in in_use:
        files.append(_extend(root, _GEMINI_SETTINGS, mcp_settings.add_to_json, as_json))
    return _with_note_for([agent for agent in _SIGNS if agent not in in_use], "--mcp", files)


def write_instructions(root: Path, in_use: Collection[str]) -> list[WrittenFile]:
    names = [AGENTS]
    for own in _OWN_INSTRUCTIONS.values():
        with_text = [name for name in own if (root / name).is_file() and (root / name).read_bytes().strip()]
        names += with_text[:1]
    if "gemini" in in_use:
        names.append(_geminis_instructions(root))
    files = [_add_section(root, name) for name in dict.fromkeys(names)]
    return _with_note_for({"gemini"} - set(in_use), "--agents", files)


def _with_note_for(left_out: Collection[str], flag: str, files: list[WrittenFile]) -> list[WrittenFile]:
    """Adds a note to the first file, which says how the agents that were left out can get the same."""
    notes = [files[0].note]
    for agent in left_out:
        notes.append(f"For {AGENT_CLIS[agent].title} too, run `merge-gate init {flag} --agent {agent} --no-workflow`.")
    return [files[0].model_copy(update={"note": " ".join(notes).strip()}), *files[1:]]


def _geminis_instructions(root: Path) -> str:
    """It always reads GEMINI.md, and AGENTS.md only if its settings say so."""
    try:
        names = mcp_settings.read_json((root / _GEMINI_SETTINGS).read_text("utf-8-sig"))["context"]["fileName"]
    except (OSError, ValueError, LookupError, TypeError):
        return "GEMINI.md"
    if names == AGENTS or (isinstance(names, list) and AGENTS in names):
        return AGENTS
    return "GEMINI.md"


def _add_section(root: Path, name: str) -> WrittenFile:
    section = template("agents.md")
    marker = section.splitlines()[0]

    def add(text: str) -> str | None:
        if marker in text or _imports_agents(name, text):
            return None
        return mcp_settings.with_paragraph(text, section)

    return _extend(root, name, add, "Tell your agent to run `merge-gate pre-push --brief` before each push.")


def _imports_agents(name: str, text: str) -> bool:
    """Claude Code and Gemini take `@PATH` for that file's text. Codex does not."""
    if name.startswith("AGENTS"):
        return False
    paths = re.findall(r"(?<!\S)@(\S+)", _CODE.sub("", text))
    return any(posixpath.normpath(posixpath.join(posixpath.dirname(name), path)) == AGENTS for path in paths)


def _extend(root: Path, name: str, add: Callable[[str], str | None], by_hand: str) -> WrittenFile:
    """A link is written through, so it stays a link."""
    path = Path(os.path.realpath(root / name))
    try:
        if not path.is_relative_to(root.resolve()):
            raise ValueError("it leads outside the repository")
        text = read_if_present(path).decode(errors="surrogateescape")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text")
        extended = add(text.removeprefix(_BOM))
    except (ValueError, OSError) as error:
        return WrittenFile(path=name, action="kept", note=f"Nothing was added: {error}. {by_hand}")
    if extended is None:
        return WrittenFile(path=name, action="unchanged")
    if text.startswith(_BOM):
        extended = _BOM + extended
    existed = path.exists()
    write_atomically(path, extended.encode(errors="surrogateescape"))
    return WrittenFile(path=name, action="extended" if existed else "created")

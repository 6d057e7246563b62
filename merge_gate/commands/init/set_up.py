"""Chooses the steps that give a job the project's toolchains, by the lock files and version files that git tracks."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.checks.toolchains import NOT_THE_PROJECTS
from merge_gate.commands.init.tools import TOOL_VERSIONS, TOOLS, Tool, VersionFile
from merge_gate.commands.init.writing import template
from merge_gate.conflicts.generated import is_lock_file

# The version files are checked out in a folder of their own, so that we do not take them for the job's checkout.
_CHECKOUT = "versions"
_ROOT = PurePosixPath(".")
# Each of these asks for a toolchain, so the user is told if no step reads it.
_ASKS_FOR_A_TOOL = re.compile(
    r"\.nvmrc|\.(node|bun|python|go|ruby|java|php|swift)-version|rust-toolchain(\.toml)?"
    r"|\.?mise\.toml|\.sdkmanrc|pom\.xml"
)
# Any other path could be read as an expression, as YAML or as a pattern.
_PLAIN_PATH = re.compile(r"[\w.@][\w.@/ +-]*")


@dataclass(frozen=True)
class Choice:
    tool: Tool
    version: str
    # If there is one, the job reads the version from it on each run.
    file: PurePosixPath | None = None

    @property
    def title(self) -> str:
        if self.file:
            return f"{self.tool.name} as {self.file} says"
        return f"{self.tool.name} {self.version}"

    @property
    def steps(self) -> list[str]:
        if not self.file or not self.tool.by_file:
            return [step.format(version=self.version) for step in self.tool.by_version]
        file = _CHECKOUT / self.file
        return [step.format(file=file, folder=file.parent) for step in self.tool.by_file]


@dataclass(frozen=True)
class SetUp:
    choices: list[Choice]
    # The files that name something which no step sets up.
    left_out: list[str]

    @property
    def steps(self) -> str:
        """As YAML, not indented."""
        steps = []
        if folders := sorted({str(choice.file.parent) for choice in self.choices if choice.file}):
            listed = textwrap.indent("\n".join(folders), " " * 6)
            steps.append(template("versions.yml").replace("CHECKOUT", _CHECKOUT) + listed)
        for choice in self.choices:
            steps += choice.steps
        return "".join(f"{step}\n" for step in dict.fromkeys(steps))

    @property
    def note(self) -> str:
        if not self.choices:
            return ""
        return f"The recommended one sets up {', '.join(choice.title for choice in self.choices)}."


def find_set_up(checkout: Checkout, root: Path) -> SetUp:
    files = _lock_and_version_files(checkout, root)
    choices = [choice for tool in TOOLS if (choice := _choose(tool, files))]
    return SetUp(choices, _left_out(files))


def _lock_and_version_files(checkout: Checkout, root: Path) -> dict[PurePosixPath, str]:
    """The text of each, the shallowest first. A job would not find a file that is not tracked."""
    known = {version_file.name for tool in TOOLS for version_file in tool.version_files}
    files = {}
    for path in map(PurePosixPath, checkout.git.run("ls-files", "-z").fields):
        is_wanted = path.name in known or is_lock_file(path.name) or _ASKS_FOR_A_TOOL.fullmatch(path.name)
        if not is_wanted or not NOT_THE_PROJECTS.isdisjoint(path.parts):
            continue
        files[path] = ""
        if path.name in known and (root / path).is_file():
            files[path] = (root / path).read_text(encoding="utf-8", errors="replace")
    return dict(sorted(files.items(), key=lambda file: len(file[0].parts)))


def _choose(tool: Tool, files: dict[PurePosixPath, str]) -> Choice | None:
    folder = _folder_that_uses(tool, files)
    if not folder:
        return None
    for version_file in tool.version_files:
        for place in (folder, *folder.parents):
            path = place / version_file.name
            if path in files and (found := _search(version_file, files[path])):
                version = found.groupdict().get("version") or version_file.version
                return _follow_or_copy(tool, path, files[path], version)
    return Choice(tool, tool.default_version)


def _follow_or_copy(tool: Tool, path: PurePosixPath, text: str, version: str | None) -> Choice:
    # The set-up Actions fail on a byte order mark, and take a comment or a stray space for a part of the version.
    would_be_misread = text.startswith("\ufeff") or (version is not None and _tidied(text) != text)
    if tool.by_file and _PLAIN_PATH.fullmatch(str(path)) and not would_be_misread:
        return Choice(tool, tool.default_version, path)
    return Choice(tool, version or tool.default_version)


def _folder_that_uses(tool: Tool, files: dict[PurePosixPath, str]) -> PurePosixPath | None:
    """The root if it names a version, since a lock below may be an example's. Else a lock's folder comes first."""
    with_a_lock = [path.parent for path in files if path.name in tool.locks]
    with_a_version = [path.parent for path in files if _is_near_the_top(path) and _names(tool, path, files[path])]
    if _ROOT in with_a_version:
        return _ROOT
    return next(iter(with_a_lock + with_a_version), None)


def _left_out(files: dict[PurePosixPath, str]) -> list[str]:
    left_out = []
    for path, text in files.items():
        if is_lock_file(path.name) and not any(path.name in tool.locks for tool in TOOLS):
            left_out.append(str(path))
        if not _is_near_the_top(path):
            continue
        if _ASKS_FOR_A_TOOL.fullmatch(path.name) and not any(_names(tool, path, text) for tool in TOOLS):
            left_out.append(str(path))
        if path.name == TOOL_VERSIONS:
            for line in filter(None, _tidied(text).splitlines()):
                if not any(_names(tool, path, line) for tool in TOOLS):
                    left_out.append(f"{line.split()[0]} in {path}")
    return left_out


def _is_near_the_top(path: PurePosixPath) -> bool:
    """Tests are detected in the root and in its folders. What lies deeper, with no lock, is mostly an example."""
    return len(path.parts) <= 2


def _names(tool: Tool, path: PurePosixPath, text: str) -> bool:
    return any(each.name == path.name and _search(each, text) for each in tool.version_files)


def _search(version_file: VersionFile, text: str) -> re.Match[str] | None:
    return re.search(version_file.pattern, _tidied(text), re.MULTILINE | re.ASCII)


def _tidied(text: str) -> str:
    """Without a byte order mark, comments and trailing space."""
    uncommented = re.sub(r"(?m)(^|[ \t])#.*", "", text.removeprefix("\ufeff"))
    return "\n".join(line.rstrip() for line in uncommented.split("\n"))

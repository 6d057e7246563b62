"""The public shape of a conflict, and of how it was settled."""

from typing import Literal, NamedTuple

from pydantic import Field

from merge_gate.model.json_model import Model

Kind = Literal[
    "content",
    "add/add",
    "modify/delete",
    "rename/delete",
    "rename/rename",
    "file/directory",
    "directory-rename",
    "type",
    "binary",
    "submodule",
    "overlap",
]
ClashKind = Literal["key", "definition", "number", "parent", "release", "name"]


class Note(NamedTuple):
    """A remark on a place in a file, for the Action to annotate."""

    title: str
    message: str
    path: str
    lines: tuple[int, int] | None = None
    level: Literal["error", "warning"] = "error"


class ClashReport(Model):
    kind: ClashKind
    name: str = Field(description="The key, definition, number, parent, release or name.")
    files: list[str]
    message: str = Field(description="What each side did, and where.")


class Hunk(Model):
    start_line: int = Field(description="The first conflicting line in the branch's file.")
    end_line: int = Field(description="The last one; startLine - 1 where the branch has no lines here.")
    branch: str
    ancestor: str
    remote: str

    @property
    def visible_lines(self) -> tuple[int, int]:
        """A range that an editor can show, also where the branch deleted the lines."""
        end = max(self.end_line, 1)
        return min(self.start_line, end), end


class CausingCommit(Model):
    sha: str
    subject: str
    pull_request_number: int | None
    author: str

    @property
    def title(self) -> str:
        """The subject, for use beside `short_name`, which has the number already."""
        return self.subject.removesuffix(f" (#{self.pull_request_number})")

    @property
    def short_name(self) -> str:
        return self.sha[:7] + (f" (#{self.pull_request_number})" if self.pull_request_number else "")


class Conflict(Model):
    file_path: str
    kind: Kind
    conflict_reason: str
    instruction: str = Field(description="What to do about this path.")
    base_commit_sha: str = Field(description="The ancestor that the branch and the base share.")
    git_conflict_markers: str = Field(description="The conflicting hunks, as git would mark them.")
    remote_shadow_content: str = Field(description="The whole file on the base; empty if binary or absent.")
    remote_blob_sha: str | None
    hunks: list[Hunk]
    caused_by: list[CausingCommit] = Field(
        description="The base's commits that touched the conflicting lines, newest first."
    )
    related_paths: list[str] = Field(description="The other names in a rename.")
    regenerate_command: str | None = Field(description="Rebuilds this file, if it is generated.")
    truncated: bool = Field(description="Some text or list here was cut.")
    lossy: bool = Field(description="Bytes that were not UTF-8 were replaced.")


class ResolvedFile(Model):
    file_path: str
    resolved_by: Literal["rule", "regenerate", "agent"] | None = Field(
        default=None, description="Null for a file that is left."
    )
    rule: str | None = Field(default=None, description="The rule that settled it; several are joined by commas.")
    note: str | None = Field(
        default=None, description="The command that regenerated it, its clash, or why it was left."
    )
    dropped: str | None = Field(default=None, description="The agent's reason for dropping a side's lines.")
    outside_hunks: bool = Field(default=False, description="The agent changed more than the conflicting hunks.")

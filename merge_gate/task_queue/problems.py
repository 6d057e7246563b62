"""A finding as the exchange stores it, and what makes two of them one problem."""

import re
import unicodedata
from typing import Literal

from pydantic import BaseModel, ConfigDict

from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.validation import Validation

Priority = Literal["high", "medium", "low"]
Category = Literal["broken-base", "conflict", "validation", "collision"]
PRIORITY_OF: dict[Category, Priority] = {
    "broken-base": "high",
    "conflict": "medium",
    "validation": "medium",
    "collision": "low",
}


class ExchangeModel(BaseModel):
    """The exchange's files use snake_case."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)


class Subject(ExchangeModel):
    head_sha: str
    pr: int | None = None
    branch: str | None = None  # never a fork's

    @property
    def name(self) -> str:
        if self.pr:
            return f"PR #{self.pr}"
        return self.branch or self.head_sha[:7]

    @property
    def keys(self) -> list[str]:
        """One change can be seen as a pull request by one run, and as a branch by another."""
        keys = []
        if self.branch:
            keys.append(f"branch:{self.branch}")
        if self.pr:
            keys.append(f"pr:{self.pr}")
        return keys or [self.head_sha]


class Problem(ExchangeModel):
    category: Category
    base: str
    base_sha: str
    # Empty for a broken base, one for a conflict or a validation, several for a collision.
    subjects: list[Subject] = []
    paths: list[str] = []
    # Changes when the substance does: a directive's id, or the changes that collide.
    signature: str
    method: str = "merge"
    # For failed checks: what they showed, and the flags that repeat them. These are quoted, never run.
    validation: Validation | None = None
    flags: str = ""
    culprit: str | None = None

    @property
    def roots(self) -> list[tuple[str, ...]]:
        """Problems that share one of these have one root cause."""
        if self.category in ("conflict", "validation"):
            return [(self.category, self.base, key) for subject in self.subjects for key in subject.keys]
        if self.category == "collision":
            return [(self.category, self.base, *self.paths)]
        return [(self.category, self.base)]

    @property
    def heads(self) -> frozenset[str]:
        return frozenset(subject.head_sha for subject in self.subjects) or frozenset([self.base_sha])

    def is_the_same_as(self, other: "Problem") -> bool:
        """All failures of one command share a signature, so only the commit that failed tells them apart."""
        if self.signature != other.signature:
            return False
        if self.validation and not self.culprit and any(check.command for check in self.validation.failures):
            return self.heads == other.heads
        return True

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.roots[:1], self.signature)[:12]

    @property
    def title(self) -> str:
        names = [subject.name for subject in self.subjects]
        return {
            "broken-base": f"Repair {self.base}",
            "conflict": f"Merge {self.base} into {''.join(names)}",
            "validation": f"Fix the failed checks of {''.join(names)}",
            "collision": f"Avoid a collision in {', '.join(self.paths[:2])}",
        }[self.category]


def slug(text: str) -> str:
    plain = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))[:40].strip("-") or "task"


def implementer_branch(issue_fingerprint: str, title: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", issue_fingerprint).strip("-")
    return f"jules-implementer-{name}-{slug(title)}"

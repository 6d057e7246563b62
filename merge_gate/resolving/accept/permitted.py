"""Which edits an agent may make: to the files that either side changed, and new ones, but not to what judges it."""

import json
import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from merge_gate.adapters.git.plain_checkout import LINK
from merge_gate.checks.edited_rules import scripts_run_by
from merge_gate.checks.recipes import SCRIPT
from merge_gate.conflicts.clashes.edits import block_at
from merge_gate.conflicts.hunks import Pieces, Versions
from merge_gate.model.config import CONFIG_PATH
from merge_gate.model.facts import Clash
from merge_gate.resolving.accept.edits import EditedFile, keeps_the_text_around
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import Merge
from merge_gate.syntax.lines import as_text

# CI, and the files from which a test runner takes its configuration.
_JUDGES = re.compile(
    r"""^(\.github/(workflows|actions)|\.(gitea|forgejo)/workflows|\.(ci|circleci|buildkite|woodpecker|husky))/
    | (^|/)(
        \.gitlab-ci\.yml | \.travis\.yml | \.drone\.yml | (azure|bitbucket)-pipelines\.ya?ml | jenkinsfile | codeowners
      | (gnu)?makefile(\.\w+)? | [^/]+\.mk | \.?justfile | taskfile\.ya?ml | rakefile | \.pre-commit-config\.yaml
      | conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.coveragerc
      | (site|user)customize\.py | [^/]+\.pth
      | (jest|vite|vitest|playwright|cypress|karma|ava|wdio)\.(conf|config|workspace|setup)(\.\w+)+
      | \.(mocharc|nycrc|c8rc)(\.\w+)? | bunfig\.toml | \.npmrc | \.rspec | phpunit\.xml(\.dist)?
      | \.cargo/config(\.toml)? | nextest\.toml
    )$""",
    re.IGNORECASE | re.VERBOSE,
)
# A manifest has other jobs too, so only these of its keys count.
_JUDGING_KEYS = {
    "package.json": r"scripts\.(pre|post)?(test|check|lint|typecheck|build|ci)|(jest|mocha|ava|vitest|c8|nyc|tap)\.",
    "deno.json": r"tasks\.(test|check)|test\.",
    "pyproject.toml": r"tool\.(pytest|coverage|tox|poe|(hatch\.envs\.[^.]+|pdm)\.scripts)\.",
    "setup.cfg": r"(tool:pytest|tox:tox|testenv[^.]*|coverage:\w+)\.",
    "Cargo.toml": r"package\.autotests|lib\.(doc)?test|lib\.harness|test$|workspace\.(default-members|exclude)",
}


def why_not_permitted(merge: Merge, draft: Draft, files: Sequence[EditedFile]) -> dict[str, str]:
    """For each path whose edit can never land, a sentence."""
    refused = {}
    outside = [file for file in files if file.is_outside_hunks]
    scripts = _test_scripts(merge, draft) if outside else set()
    for file in outside:
        if file.given and not _is_part_of_the_merge(merge, draft, file.old_path):
            refused[file.old_path] = f"Neither side changed this file, so it may not be {_what_was_done(file)}."
        elif file.path != file.old_path and any(_has_landed(clash, file.old_path) for clash in draft.clashes):
            refused[file.old_path] = "This file has landed, so it keeps its name. Renumber the branch's."
        elif what := _judging_part(file, scripts, draft):
            where = "added" if not file.given else "edited outside a hunk"
            refused[file.path] = f"{what} decides whether your work passes, so it may not be {where}."
    for file in files:
        if file.result and file.result.mode == LINK and not _may_be_a_link(file):
            refused[file.path] = "This is now a symbolic link, which is never followed. Put the file's content here."
    return refused


def _what_was_done(file: EditedFile) -> str:
    if not file.result:
        return "deleted"
    return "edited" if file.path == file.old_path else "moved"


def _is_part_of_the_merge(merge: Merge, draft: Draft, path: str) -> bool:
    if any(path in side.touched for _, side in merge.sides):
        return True
    return any(path in clash.paths for clash in draft.clashes) or any(each.covers(path) for each in draft.decisions)


def _has_landed(clash: Clash, path: str) -> bool:
    return clash.kind in ("number", "parent") and clash.on_base.path == path


def _may_be_a_link(file: EditedFile) -> bool:
    """It may be a link that was given, or that a side has. A conflict over a link may be decided by a new one."""
    entries = [file.given, *(side.entry for side in file.sides)]
    return file.result in entries or bool(file.decision and any(entry and entry.mode == LINK for entry in entries))


def _test_scripts(merge: Merge, draft: Draft) -> set[str]:
    commit = merge.validator.rules.sha
    lines = [each.text for each in merge.test_commands(draft.tree)]
    command = "\n".join([merge.config.validation.setup or "", *lines])
    return {CONFIG_PATH, SCRIPT, *scripts_run_by(merge.workspace.scratch, commit, command)}


def _judging_part(file: EditedFile, scripts: Collection[str], draft: Draft) -> str | None:
    """What the edit changes of all that judges the agent, as the subject of a sentence."""
    for path in dict.fromkeys((file.old_path, file.path)):
        name = posixpath.basename(path)
        if name in _JUDGING_KEYS and file.has_lines:
            # To move a manifest is to take its keys from where they count, unless its place is the conflict.
            is_gone = not file.result or (path != file.path and not any(each.covers(path) for each in draft.decisions))
            if key := next(_changed_keys(file, name, is_gone=is_gone), None):
                return f"`{key}`"
            continue
        is_a_judge = name in _JUDGING_KEYS or path in scripts or _JUDGES.search(path)
        if is_a_judge and not _only_clears_doubles(file, draft.clashes):
            return "This file"
    return None


def _only_clears_doubles(file: EditedFile, clashes: Sequence[Clash]) -> bool:
    """The two halves of a double are to the agent what a hunk is."""
    if len(file.pieces) != 1 or not isinstance(file.pieces[0], bytes) or file.path != file.old_path:
        return False
    lines = file.pieces[0].splitlines(keepends=True)
    texts = [as_text(line).rstrip("\n") for line in lines]
    places = [place for clash in clashes if clash.is_a_double for place in (clash.on_branch, clash.on_base)]
    starts = [place.line - 1 for place in places if place.path == file.path and place.line]
    pieces: Pieces = []
    position = 0
    for block in sorted((block_at(texts, start) for start in starts), key=lambda block: block.start):
        pieces += [b"".join(lines[position : block.start]), Versions(b"", b"", b"")]
        position = max(position, block.stop)
    return bool(pieces) and keeps_the_text_around([*pieces, b"".join(lines[position:])], file.text)


def _changed_keys(file: EditedFile, name: str, *, is_gone: bool) -> Iterator[str]:
    """The manifest's judging keys that lack their merged value, though the sides did not dispute it."""
    if not file.given and name in ("package.json", "deno.json"):
        return  # a new package has scripts of its own
    result = {} if is_gone else _settings(name, file.text)
    edits = [(_settings(name, side.before), _settings(name, side.after)) for side in file.sides] or [({}, {})]
    if not result and not is_gone:
        return  # it no longer parses, which is said in its own words
    for key in sorted({*result, *(key for edit in edits for settings in edit for key in settings)}):
        values = [after.get(key) for before, after in edits if before.get(key) != after.get(key)]
        values = values or [edits[0][1].get(key)]
        is_disputed = any(value != values[0] for value in values)
        if re.match(_JUDGING_KEYS[name], key) and not is_disputed and result.get(key) != values[0]:
            yield key


def _settings(name: str, content: bytes) -> dict[str, object]:
    """Each value, by its keys joined with dots. Empty for a file that cannot be read."""
    text = as_text(content)
    if name.endswith(".cfg"):
        return {f"{title}.": body.split() for title, body in re.findall(r"(?ms)^\[(.*?)\](.*?)(?=^\[|\Z)", text)}
    try:
        return dict(_leaves(json.loads(text) if name.endswith(".json") else tomllib.loads(text), ""))
    except (ValueError, RecursionError):
        return {}


def _leaves(value: Any, key: str) -> Iterator[tuple[str, object]]:
    if not isinstance(value, Mapping):
        yield key.removeprefix("."), value
        return
    for name, inner in value.items():
        yield from _leaves(inner, f"{key}.{name}")

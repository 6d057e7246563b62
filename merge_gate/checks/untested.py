"""Finds the projects that a change edits and whose tests no detected command runs.

They are not run instead: a project in a folder may need its workspace's install, or another one built first.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import files_with_words
from merge_gate.checks.recipes import ROOT, Folder, Layout, Project, Recipes, read_layout
from merge_gate.checks.toolchains import TEST_FILES, detect_languages, is_workspace, words_of_test

# A project in one of these folders is an example or a test's input, and no part of the product.
_SAMPLE = re.compile(r"(?i)(^|/)_*(example|sample|demo|template|test|test[-_](data|fixture|project)|fuzz)s?_*(/|$)")
# A Rust file with a test has one of these. The last ends an example in a comment, which Cargo runs.
_RUST_TESTS = ("test", "rstest", "test_case", "```")


def untested_projects(recipes: Recipes, commit: str) -> list[Project]:
    """Empty where the test is named, since that answers for the whole tree, and where nothing is tested at all."""
    tested = [command.project for command in recipes.commands(commit)["test"] if command.project]
    if not tested:
        return []
    scratch = recipes.workspace.scratch
    edited = recipes.edited_folders(commit)
    if edited <= {ROOT}:
        return []
    layout = read_layout(scratch, commit, lambda folder: folder in edited)
    not_run = [each for each in _projects(layout) if not any(_runs_tests_of(other, each, layout) for other in tested)]
    return [each for each in not_run if _has_tests(scratch, commit, each, layout[each.folder])]


def _projects(layout: Layout) -> Iterator[Project]:
    for name, folder in sorted(layout.items()):
        if name != ROOT and not _SAMPLE.search(name):
            yield from (Project(name, toolchain) for toolchain in detect_languages(folder.files))


def _has_tests(scratch: Scratch, commit: str, project: Project, folder: Folder) -> bool:
    kind = project.toolchain.kind
    if kind in TEST_FILES:
        return kind in folder.kinds_with_tests
    if kind == "cargo" and b"[[test]]" not in folder.files["Cargo.toml"]:
        with_tests = files_with_words(scratch, [commit], _RUST_TESTS, ["*.rs"])[commit]
        return any(path.startswith(f"{project.folder}/") for path in with_tests)
    return bool(project.toolchain.test)


def _runs_tests_of(tested: Project, other: Project, layout: Layout) -> bool:
    if tested.name == other.name:
        return True
    path = PurePosixPath(other.folder)
    if tested.folder not in layout or not path.is_relative_to(tested.folder):
        return False
    kind, files = tested.toolchain.kind, layout[tested.folder].files
    if kind == other.toolchain.kind and is_workspace(kind, files):
        return True
    folders_between = [name.lower() for name in path.relative_to(tested.folder).parts]
    return not words_of_test(kind, files).isdisjoint(folders_between)

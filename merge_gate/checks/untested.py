"""Finds the projects that a change edits and whose tests no detected command runs.

They are not run instead: a project in a folder may need its workspace's install, or another one built first.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath

from merge_gate.checks.folders.listing import parents_of
from merge_gate.checks.recipes import ROOT, Layout, Project, Recipes, read_layout
from merge_gate.checks.toolchains import TEST_FILES, detect_languages, is_workspace, words_of_test

# A project in one of these folders is an example or a test's input, and no part of the product.
_SAMPLES = {"example", "examples", "sample", "samples", "template", "templates", "test", "tests", "__tests__", "fuzz"}


def untested_projects(recipes: Recipes, commit: str) -> list[Project]:
    """Empty where the test is named, since that answers for the whole tree, and where nothing is tested at all."""
    tested = [command.project for command in recipes.commands(commit)["test"] if command.project]
    if not tested:
        return []
    scratch = recipes.workspace.scratch
    changes = scratch.changes(recipes.rules_from, commit)
    edited = {folder or ROOT for change in changes for folder in parents_of(change.path)}
    if edited <= {ROOT}:
        return []
    layout = read_layout(scratch, commit, lambda folder: folder in edited)
    return [each for each in _with_tests(layout) if not any(_runs_tests_of(other, each, layout) for other in tested)]


def _with_tests(layout: Layout) -> Iterator[Project]:
    for name, folder in sorted(layout.items()):
        if name == ROOT or not _SAMPLES.isdisjoint(name.split("/")):
            continue
        for toolchain in detect_languages(folder.files):
            lacks_test_files = toolchain.kind in TEST_FILES and toolchain.kind not in folder.kinds_with_tests
            if toolchain.test and not lacks_test_files:
                yield Project(name, toolchain)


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

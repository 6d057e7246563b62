"""Regenerating a lock undoes no version that a side chose."""

import pytest

from merge_gate.conflicts.generated import LOCK_FILES
from merge_gate.conflicts.packages import moved_packages, why_versions_are_lost
from tests.support.lock_files import LAYOUTS, lock
from tests.support.resolving import DISPUTE, KEEP_BOTH, Resolver, how, together, writes


def loss(layout, *, ancestor, branch, base, result, declared=""):
    locks = [lock(layout, **versions).encode() for versions in (ancestor, branch, base, result)]
    return why_versions_are_lost(layout.split()[0], locks, declared)


def loss_of_alpha(declared="", **versions):
    return loss("Cargo.lock", declared=declared, **{key: {"z": "1", "alpha": each} for key, each in versions.items()})


def test_every_text_lock_has_a_sample():
    assert {name.split()[0] for name in LAYOUTS} == LOCK_FILES.keys() - {"bun.lockb"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_packages_that_moved(layout):
    before = lock(layout, same="1.0.0", raised="1.0.0", dropped="1.0.0")
    after = lock(layout, same="1.0.0", raised="2.0.0", added="0.1.0")
    moved = moved_packages(layout.split()[0], before.encode(), after.encode())
    assert ", ".join(moved).replace(" v", " ") == "added 0.1.0, dropped removed, raised 2.0.0"


@pytest.mark.parametrize(
    ("layout", "old", "new"),
    [(name, "1.0.0", "1.0.1") for name in LAYOUTS]
    + [(name, "a" * 40, "b" * 40) for name, layout in LAYOUTS.items() if layout.pinned_entry],
)
def test_the_branchs_bump_must_be_kept_and_its_new_package_may_have_any_version(layout, old, new):
    sides = {
        "ancestor": {"alpha": old},
        "branch": {"alpha": new, "gamma": "2.0.0"},
        "base": {"alpha": old, "beta": "1.0.0"},
    }
    others = {"beta": "1.0.0", "gamma": "1.9.0"}
    assert "alpha" in loss(layout, **sides, result={"alpha": old} | others)
    assert loss(layout, **sides, result={"alpha": new} | others) is None


def test_a_package_does_not_move_when_yarn_adds_an_alias_to_its_entry():
    before = b'"width@npm:^4.1.0":\n  version: 4.2.3\n'
    after = b'"width-cjs@npm:width@^4.2.0, width@npm:^4.1.0":\n  version: 4.2.3\n'
    assert moved_packages("yarn.lock", before, after) == ()


@pytest.mark.parametrize(
    "downloads",
    [
        'sdist = { url = "https://mirror.example/ID/a.tar.gz", size = 1 }',
        'wheels = [\n    { url = "https://mirror.example/ID/a.whl", size = 1 },\n]',
        'files = [\n    {file = "a.whl", hash = "sha1:ID"},\n]',
    ],
)
def test_a_package_does_not_move_with_the_files_to_download(downloads):
    entry = f'[[package]]\nname = "a"\nversion = "1.0"\n{downloads}\n'
    before, after = (entry.replace("ID", digit * 40).encode() for digit in "12")
    assert moved_packages("uv.lock", before, after) == ()
    assert moved_packages("uv.lock", before, after.replace(b"1.0", b"2.0")) == ("a 2.0",)


def test_a_version_that_the_base_replaced_must_not_come_back():
    said = loss_of_alpha(ancestor="1.0", branch="1.0", base="1.1", result="1.0")
    assert said == "Regenerating it brings back alpha 1.0, which the base replaced with 1.1."


def test_one_of_several_versions_is_followed():
    assert "alpha 1.0," in loss_of_alpha(ancestor="1.0 2.0", branch="1.1 2.0", base="1.0 2.0", result="1.0 1.1 2.0")
    assert "alpha 1.0," in loss_of_alpha(ancestor="1.0 2.0", branch="2.0", base="1.0 2.0", result="1.0 2.0")


def test_an_old_version_that_both_sides_kept_may_stay_beside_a_new_one():
    assert loss_of_alpha(ancestor="1.0", branch="1.0 2.1", base="1.0", result="1.0 2.0") is None


def test_a_package_that_one_side_removed_may_be_needed_by_the_other():
    assert loss_of_alpha(ancestor="1.0", branch="", base="1.0", result="1.0") is None


@pytest.mark.parametrize("base", ["1.9", "1.10"])
def test_where_both_sides_bumped_a_package_the_same_or_a_later_version_will_do(base):
    assert loss_of_alpha(ancestor="1.0", branch="1.9", base=base, result=base) is None


def test_the_bases_smaller_bump_does_not_stand_in_for_one_that_the_branch_made_only_in_the_lock():
    versions = {"ancestor": "1.0", "branch": "1.10", "base": "1.9", "result": "1.9"}
    assert loss_of_alpha(**versions) == "Regenerating it gives alpha 1.9, where the branch has 1.10."
    assert loss_of_alpha(**versions, declared='alpha = "1"') is None


@pytest.mark.parametrize("layout", ["composer.lock", "Pipfile.lock"])
def test_a_tool_that_may_upgrade_everything_must_leave_alone_what_both_sides_did(layout):
    sides = {side: {"alpha": "1.0"} for side in ("ancestor", "branch", "base")}
    assert "alpha 1.1, which nobody asked for" in loss(layout, **sides, result={"alpha": "1.1"})
    assert loss(layout, **sides, result={"alpha": "1.1"}, declared='"alpha": "^1.1"') is None


def test_pipenv_must_drop_the_package_that_the_branch_removed():
    both = {"alpha": "1.0", "beta": "1.0"}
    assert "beta 1.0" in loss("Pipfile.lock", ancestor=both, branch={"alpha": "1.0"}, base=both, result=both)


@pytest.mark.parametrize("name", ["bun.lockb", "package-lock.json", "yarn.lock"])
def test_a_lock_that_cannot_be_read_passes_only_if_both_sides_only_added_lines(name):
    assert "cannot be read" in why_versions_are_lost(name, [b"a 1\n", b"a 2\n", b"a 1\nb 1\n", b"a 1\nb 1\n"], "")
    assert why_versions_are_lost(name, [b"a\n", b"a\nc\n", b"a\nb\n", b"a\nb\nc\n"], "") is None


@pytest.mark.parametrize("written", [b"", b"{", b"[]", b"\xff"])
def test_a_result_that_cannot_be_read_does_not_pass(written):
    sides = [lock("package-lock.json", alpha="1.0.0").encode()] * 3
    assert "cannot be read" in why_versions_are_lost("package-lock.json", [*sides, written], "")


def crate(**versions):
    needs = "".join(f'{name} = "1"\n' for name in versions)
    return {"Cargo.toml": f"[dependencies]\n{needs}", "Cargo.lock": lock("Cargo.lock", **versions)}


def bump_beside_a_new_dependency(tool):
    config = {".merge-gate.toml": f"[conflicts.regenerate]\n'Cargo.lock' = '''{tool}; true'''\n"}
    return crate(alpha="1.0") | config, crate(alpha="1.1", gamma="3.0"), crate(alpha="1.0", beta="2.0")


def locks_alpha_at(version):
    return writes("Cargo.lock", lock("Cargo.lock", alpha=version, beta="2.0", gamma="3.0"))


def test_a_lock_that_loses_the_bump_is_left_with_a_note_that_names_the_package(cli, project):
    project.diverge(*bump_beside_a_new_dependency(locks_alpha_at("1.0")))
    report = Resolver(cli, project)("--checks", "markers")
    assert how(report) == {"Cargo.lock": None, "Cargo.toml": "rule"}
    assert "alpha 1.0, which the branch replaced with 1.1" in report["files"][0]["note"]


def test_a_lock_that_keeps_the_bump_is_taken(cli, project):
    project.diverge(*bump_beside_a_new_dependency(locks_alpha_at("1.1")))
    assert how(Resolver(cli, project)("--checks", "markers"))["Cargo.lock"] == "regenerate"


def test_the_bump_must_be_kept_after_an_agents_edit_to_the_manifest_too(cli, project):
    tool = f"if grep delta Cargo.toml; then {locks_alpha_at('1.0')}; else {locks_alpha_at('1.1')}; fi"
    project.diverge(*together(DISPUTE, bump_beside_a_new_dependency(tool)))
    agent = f"{KEEP_BOTH}; echo 'delta = \"1\"' >> Cargo.toml"
    reasons = Resolver(cli, project).why_blocked("--checks", "markers", "--attempts", "1", "--agent", agent)
    assert "brings back alpha 1.0" in reasons

"""Random histories against a real `git merge`, and random input against the parsers that we wrote."""

import json
import os
import random
import re
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from merge_gate.adapters.git import output
from merge_gate.checks.markers.lines import find_markers
from merge_gate.conflicts.hunks import MARKER_SIZE, Versions, split_markers
from merge_gate.model.errors import GateError
from merge_gate.model.text import shell_word
from merge_gate.notify.comment_state import CommentState, read_state
from merge_gate.render.document import Mono, Table
from merge_gate.render.fitting import fit_json
from merge_gate.render.markdown import to_markdown
from tests.support.fleets import build_fleet
from tests.support.markdown import spans

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


@pytest.mark.parametrize("seed", range(6))
def test_verdict_and_paths_are_those_of_a_real_merge(cli, project, seed):
    chance = random.Random(seed)
    build_fleet(project.origin, chance, 10)
    clone, verdicts = project.clone(), set()
    for _ in range(16):
        head, base = (f"origin/c{number}" for number in chance.sample(range(10), 2))
        clone.git("checkout", "-q", "-f", "--detach", head)
        report = cli("pre-push", "-C", clone, "--no-fetch", "--base", base)
        merged = clone.run("merge", "--no-commit", "--no-ff", base)
        unmerged = {row.split("\t")[1].split("~")[0] for row in clone.git("ls-files", "-u").splitlines()}
        # Git can stop on a directory rename and leave no path; we then name the directory.
        paths = {
            each["filePath"]
            for each in report["conflicts"]
            if each["kind"] != "directory-rename" or each["filePath"] in unmerged
        }
        assert (report.code, paths) == (merged.returncode, unmerged)
        verdicts.add(report["status"])
        clone.git("reset", "-q", "--hard")
        clone.git("clean", "-q", "-f", "-d")
    assert verdicts == {"clean", "conflict"}


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.binary(max_size=3), max_size=30).map(b"".join)


MARKS = [
    sign * MARKER_SIZE + label for sign, label in ((b"<", b" a\n"), (b"|", b" b\n"), (b"=", b"\n"), (b">", b" c\n"))
]
LOOK_ALIKES = (b"<<<<<<< HEAD", b"=======", b">>>>>>> main", b"||||||| x", b"\n", b"\r\n", b"<", b"\xff")
texts = made_of(*LOOK_ALIKES).map(lambda text: text + b"\n")


@seeded
@given(st.lists(st.tuples(texts, texts, texts, texts), max_size=3), texts)
def test_marked_text_is_split_as_it_was_joined(hunks, rest):
    merged = b"".join(text + mark for hunk in hunks for text, mark in zip(hunk, MARKS, strict=True)) + rest
    assert split_markers(merged) == [piece for before, *sides in hunks for piece in (before, Versions(*sides))] + [rest]


@seeded
@given(made_of(*LOOK_ALIKES))
def test_a_leftover_marker_is_on_the_line_that_is_named(text):
    for marker in find_markers(text):
        assert re.match(rb"(\xef\xbb\xbf)?([<|>])\2{6}", text.split(b"\n")[marker.line - 1])


GIT_WORDS = (
    b"a" * 40,
    b"\0",
    b"\n",
    b"\t",
    b" ",
    b"1",
    b"2",
    b"100644",
    b":100644 100644 a b ",
    b"R100",
    b"M",
    b"CONFLICT (x)",
)


@seeded
@given(made_of(*GIT_WORDS, b"index a..b", b"@@ -1 +1,2 @@", b"-x", b"+y", *MARKS))
def test_output_that_git_would_never_print_is_parsed_or_is_our_error(printed):
    fields = os.fsdecode(printed).split("\0")
    with suppress(GateError):
        assert not output.parse_merge(iter(["a" * 40, *fields]), is_clean=False).is_clean
    with suppress(GateError):
        assert len(output.parse_raw_log(fields)) <= len(fields)
    with suppress(GateError):
        assert isinstance(split_markers(printed)[-1], bytes)
    assert all(edit.old.start <= edit.old.stop for edits in output.parse_edits(printed).values() for edit in edits)
    assert len(output.parse_hunk_texts(printed)) <= printed.count(b"index ")


@seeded
@given(
    st.builds(
        CommentState,
        directive_id=st.none() | st.from_regex(r"[0-9a-f]{16}", fullmatch=True),
        attempts=st.integers(0, 99),
    ),
    st.text(),
    st.integers(0, 200),
)
def test_the_state_line_reads_back_and_damage_never_reads_as_resolved(state, noise, position):
    line = state.as_line()
    assert read_state(f"{line}\n{noise}") == state
    damaged = read_state(line[:position] + noise + line[position:])
    assert damaged.attempts >= 0
    assert damaged.directive_id or not state.directive_id
    assert read_state(line[: position % len(line)]).directive_id == "unreadable"


@seeded
@given(st.text(st.sampled_from("`|\\<>@*_[]()#!& a\n"), min_size=1))
def test_any_name_stays_in_its_cell(name):
    page = to_markdown([Table(("A", "B"), [(Mono(f"x{name}x"), "end"), (f"x{name}x", "end")])])
    assert (spans(page, "text").count("end"), spans(page, "html_inline"), spans(page, "link_open")) == (2, [], [])


@settings(seeded, max_examples=40)
@given(st.lists(st.binary(min_size=1, max_size=12).filter(lambda name: b"\0" not in name), min_size=1, max_size=20))
def test_any_path_survives_the_shell(names):
    script = "printf '%s\\0' " + " ".join(shell_word(os.fsdecode(name)) for name in names)
    assert subprocess.run(["sh", "-c", script], capture_output=True).stdout.split(b"\0")[:-1] == names


@seeded
@given(st.text(max_size=30), st.integers(0, 300), st.integers(0, 300), st.integers(300, 20_000))
def test_a_cut_report_is_valid_and_fits(text, repeats, files, limit):
    conflict = {"filePath": text, "remoteShadowContent": text * repeats, "truncated": False}
    report = {"status": "conflict", "taskDirective": text * repeats, "conflicts": [conflict] * (files // 10)}
    encoded = fit_json(report, limit, "Elsewhere.")
    assert len(encoded.encode()) <= limit
    assert json.loads(encoded) == report or "Elsewhere." in json.loads(encoded)["cut"]


def test_a_cut_report_keeps_the_names_of_branches():
    entries = [{"branch": f"agent/{'long-' * 20}{number}", "hunks": [{"branch": "x" * 900}]} for number in range(300)]
    cut = json.loads(fit_json({"entries": entries}, 40_000, ""))["entries"]
    assert cut == [{"branch": entry["branch"], "hunks": [{"branch": ""}]} for entry in entries[:200]]

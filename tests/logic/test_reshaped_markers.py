"""Markers that a formatter has reshaped, and the healthy text that looks like them."""

import pytest

from merge_gate.checks.markers.lines import find_markers, might_have_markers

INDENTED = "    <<<<<<< HEAD\n    a\n    =======\n    b\n    >>>>>>> topic\n"


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("a.md", "# Blue\n\nRed\n\n> > > > > > > topic\n> > > > > > > after\n", [5]),
        ("a.md", "b\r\n\r\n> > > > > > > 1a2b3c4 (Fix a conflict)\r\n", [3]),
        ("a.md", "# <<<<<<< HEAD\n", [1]),
        ("a.md", "\\<<<<<<< HEAD\na\n\n\\<\\<\\<\\<\\<\\<\\< topic\n", [1, 4]),
        ("a.md", "- a\n  <<<<<<< HEAD\n- b\n  \\=======\n- c\n  > > > > > > > feat/x\n", [2, 6]),
        ("a.md", "| a | b |\n| <<<<<<< HEAD |\n", [2]),
        ("a.md", "Press <<<<<<< HEAD blue. ======= red. >>>>>>> topic Done.\n", [1]),
        ("a.md", "text <<<<<<< HEAD Blue.\n=======\n\nRed.\n\n> > > > > > > topic after\n", [1, 6]),
        ("a.c", "<< << << < HEAD int a;\n== == == = int b;\n>> >> >> > my / topic\n", [1, 3]),
        ("a.js", "f();\n>>> >>> > topic\n", [2]),
        ("a.html", "<div>\n" + INDENTED, [2, 6]),
    ],
)
def test_a_reshaped_marker_is_found(path, text, lines):
    assert might_have_markers(text.encode())
    assert [marker.line for marker in find_markers(text.encode(), path=path)] == lines


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.md", "> > > > > > > thanks\n> > > > > > welcome\n"),
        ("a.md", "> > > > > > > Sounds good to me.\n"),
        ("a.eml", ">>>>>> Why?\n>>>>>>> It broke.\n"),
        ("a.py", '"""\n>>> 1 << 7\n>>> >>> > x\n"""\n'),
        ("a.md", "Git writes `<<<<<<< HEAD`, `=======` and `>>>>>>> main`.\n"),
        ("a.md", "Look for <<<<<<< HEAD and ======= and >>>>>>> main in it.\n"),
        ("a.md", "```\n> > > > > > > main\n```\n"),
        ("a.md", "Like this:\n\n" + INDENTED),
        ("a.rst", "Like this::\n\n" + INDENTED),
        ("a.py", f'TEXT = """\n{INDENTED}"""\n'),
        ("a.yml", "text: |\n" + INDENTED),
        ("a.sh", "# <<<<<<< HEAD\n# =======\n# >>>>>>> main\n"),
    ],
)
def test_healthy_text_is_no_alarm(path, text):
    assert find_markers(text.encode(), path=path) == []

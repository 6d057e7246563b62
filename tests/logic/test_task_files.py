"""A task file that would take too long or too much memory to read is named and skipped."""

import pytest

from merge_gate.model.context import Context
from merge_gate.task_queue.store import Exchange
from merge_gate.task_queue.yaml_files import MOST_BYTES


def chain(link, length):
    links = [f"a{number}: &a{number} " + link.replace("PREVIOUS", f"*a{number - 1}") for number in range(1, length)]
    return "\n".join(["a0: &a0 {k: v}", *links])


RUNAWAY = {
    "aliases": (chain("[PREVIOUS, PREVIOUS]", 40), "too large"),
    "merge keys": (chain("{<<: [PREVIOUS, PREVIOUS]}", 25), "too large"),
    "a long text, many times": (f"a: &a {'x' * 10_000}\ntitle: [{'*a, ' * 1000}]", "too large"),
    "nesting by aliases": (chain("[PREVIOUS]", 200), "nested"),
    "a cycle": ("title: &a [*a]", "nested"),
    "nesting": ("title:\n" + "- " * 5000, "nested"),
    "size": ("#" * (MOST_BYTES + 1), "larger than"),
}


def read(tmp_path, text):
    folder = tmp_path / "issues" / "high"
    folder.mkdir(parents=True)
    (folder / "first.yml").write_text(text)
    (folder / "sound.yml").write_text("title: Sound")
    context = Context()
    return [issue.title for issue in Exchange(tmp_path, context).issues()], list(context.warnings)


@pytest.mark.parametrize("name", RUNAWAY)
def test_a_runaway_file_is_named_and_skipped(tmp_path, name):
    text, cause = RUNAWAY[name]
    titles, (warning,) = read(tmp_path, text)
    assert titles == ["Sound"]
    assert "first.yml" in warning
    assert cause in warning


def test_ordinary_anchors_work(tmp_path):
    text = "name: &name Shared\ndefaults: &defaults {title: *name}\n<<: *defaults\nagain: *defaults"
    assert read(tmp_path, text) == (["Shared", "Sound"], [])

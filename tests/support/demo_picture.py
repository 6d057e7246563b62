"""Draws the README's picture from a run of the demo. Run it as `python -m tests.support.demo_picture`."""

import io
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.support.terminal import run_on_terminal

PICTURE = Path(__file__).parents[2] / "docs/demo.svg"
REGENERATE = "python -m tests.support.demo_picture"
# From here on the demo names its temporary folder.
_END = "The Action's job summary"
# rich's own template loads a font from the web. The window has its own background, so it suits both of GitHub's themes.
_TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" width="620" viewBox="0 0 {width} {height}">
<style>
.{unique_id}-matrix {{
  font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  font-size: {char_height}px;
}}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g class="{unique_id}-matrix" transform="translate({terminal_x}, {terminal_y})">{matrix}</g>
</svg>
"""


def picture():
    with tempfile.TemporaryDirectory() as folder:
        status, drawn = run_on_terminal("stdout", "demo", "--into", folder)
    assert status == 0, drawn
    console = Console(file=io.StringIO(), record=True, width=72)
    console.print(Text("$ merge-gate demo\n"))
    console.print(Text.from_ansi(drawn[: drawn.index(_END)].rstrip()), soft_wrap=True)
    return console.export_svg(title="", theme=MONOKAI, code_format=_TEMPLATE, unique_id="demo")


if __name__ == "__main__":
    PICTURE.write_text(picture(), encoding="utf-8")

"""An agent that has only a directive's text and a clone. It runs the commands that are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.repos import git_environment


def shell(clone, script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = git_environment() | {"PATH": f"{clone.path.parent / 'bin'}{os.pathsep}{path}"}
    return subprocess.run(["sh", "-ec", script], cwd=clone.path, env=environment, capture_output=True)


def keep_both_sides(clone):
    for name in os.fsdecode(clone.run("diff", "--name-only", "--diff-filter=U", "-z").stdout).split("\0")[:-1]:
        path = clone.path / name
        if path.is_file() and not path.is_symlink():
            path.write_bytes(re.sub(rb"(?m)^(<{7,} HEAD.*|={7,}\r?|>{7,} .*)\n", b"", path.read_bytes()))


def command_blocks(directive):
    """Each sh block, with the heading that it is under and the paragraph before it."""
    blocks, heading, said = [], "", ""
    tokens = MarkdownIt().parse(directive)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "list_item_open":
            heading = ""
        elif token.type == "inline":
            said = token.content
            heading = said if before.type == "heading_open" and before.tag == "h3" else heading
        elif token.type == "fence" and token.info == "sh":
            blocks.append((heading, said, token.content))
    return blocks


def inline_command(directive, name):
    """The merge-gate command that a sentence offers."""
    return re.search(rf"`([^`\n]*merge-gate {name} [^`\n]*)`", directive)[1]


def count_choices(directive):
    headings = [heading for heading, _, _ in command_blocks(directive) if heading]
    return max(map(headings.count, headings), default=1)


def follow(directive, clone, choice=0, edit=keep_both_sides):
    """Where a file has alternatives, runs the one at `choice`."""
    blocks = command_blocks(directive)
    for position, (heading, said, script) in enumerate(blocks):
        alternatives = [index for index, block in enumerate(blocks) if block[0] == heading]
        if heading and position != alternatives[min(choice, len(alternatives) - 1)]:
            continue
        done = shell(clone, script)
        is_expected_to_stop = "expected to stop" in said
        assert done.returncode in ((0, 1) if is_expected_to_stop else (0,)), f"{script}\n{done.stdout}\n{done.stderr}"
        if is_expected_to_stop:
            edit(clone)

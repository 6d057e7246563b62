"""An agent that has only a directive's text and a clone. It runs the commands that are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.repos import git_environment

# How the comment on a step asks for the agent's own work.
_ASKS_FOR_EDITS = re.compile(r"\bEdit\b")


def shell(clone, script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = git_environment() | {"PATH": f"{clone.path.parent / 'bin'}{os.pathsep}{path}"}
    return subprocess.run(["sh", "-ec", script], cwd=clone.path, env=environment, capture_output=True)


def _changed(clone, *options):
    listed = clone.run("diff", "--name-only", "--ignore-submodules", "-z", *options).stdout
    return set(os.fsdecode(listed).split("\0")[:-1])


def _unmerged_texts(clone):
    paths = {name: clone.path / name for name in _changed(clone, "--diff-filter=U")}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file() and not path.is_symlink()}


def keep_both_sides(clone):
    for name, text in _unmerged_texts(clone).items():
        (clone.path / name).write_bytes(re.sub(rb"(?m)^(<{7,} HEAD.*|={7,}\r?|>{7,} .*)\n", b"", text))


def git_block(directive):
    (block,) = (token.content for token in MarkdownIt().parse(directive) if token.info == "sh")
    return block


def steps(directive):
    """Each chain of the block, with the comment on it. Each is for a new shell, and so has the block's function."""
    found, said, function, chain = [], "", "", ""
    for line in git_block(directive).splitlines(keepends=True):
        if line.startswith("on_work()"):
            said, function = "", line
        elif line.startswith("#"):
            said += line
        else:
            chain += line
            if not line.endswith("&&\n"):
                found.append((said, function + chain))
                said, chain = "", ""
    return found


def _code_in(token):
    return [child.content for child in token.children or () if child.type == "code_inline"]


def choices(directive):
    """For each file that has commands of its own, the list of them."""
    lists = []
    for token in MarkdownIt().parse(directive):
        if token.type == "bullet_list_open":
            lists.append([])
        elif token.level and re.match(r"(Take|Keep|Use|Delete|Accept|Once) [^`]*: `", token.content):
            lists[-1] += _code_in(token)
    return [each for each in lists if each]


def inline_command(directive, name):
    """The merge-gate command that a sentence offers."""
    spans = (span for token in MarkdownIt().parse(directive) for span in _code_in(token))
    return next(span for span in spans if f"merge-gate {name} " in span)


def count_choices(directive):
    return max(map(len, choices(directive)), default=1)


def run(clone, script, ok=(0,)):
    done = shell(clone, script)
    assert done.returncode in ok, f"{script}\n{done.stdout}\n{done.stderr}"


def follow(directive, clone, choice=0, edit=keep_both_sides, work_in=None):
    """Where a file has alternatives, runs the one at `choice`. It edits in `work_in`, if the steps go elsewhere."""
    for said, script in steps(directive):
        if _ASKS_FOR_EDITS.search(said):
            commands = [each[min(choice, len(each) - 1)] for each in choices(directive)]
            _edit_and_stage(work_in or clone, edit, commands, clone)
        stops_on_conflicts = "--no-commit" in script
        run(clone, script, (0, 1) if stops_on_conflicts else (0,))


def _edit_and_stage(checkout, edit, commands, start):
    before = _unmerged_texts(checkout)
    edit(checkout)
    edited = {name for name, text in _unmerged_texts(checkout).items() if text != before.get(name)}
    for command in commands:
        run(start, command)
    # A file's own command must settle it, with no help from here.
    undecided = _changed(checkout, "--diff-filter=U") - edited if commands else set()
    if paths := _changed(checkout) - undecided:
        checkout.git("--literal-pathspecs", "add", "-u", "--sparse", "--", *paths)

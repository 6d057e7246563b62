"""Settings of a whole test run that make it quicker."""

import compileall
import os
import shutil
import sys
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path

import pytest

import merge_gate

MEMORY = "/dev/shm"
PYTEST_ROOT = "PYTEST_DEBUG_TEMPROOT"
ROOM_NEEDED = 2 * 1024**3


def keep_temporary_folders_in_memory(config):
    """Git makes and deletes many small files. Set TMPDIR to keep the folders of failed tests."""
    is_chosen = "TMPDIR" in os.environ or PYTEST_ROOT in os.environ  # a worker inherits the second
    if is_chosen or not _can_hold_tests(MEMORY):
        return
    folder = tempfile.TemporaryDirectory(prefix="tests-", dir=MEMORY)
    config.add_cleanup(folder.cleanup)
    os.environ[PYTEST_ROOT] = folder.name


def _can_hold_tests(folder):
    """In a container it is often small, and refuses to run the hooks and scripts that tests write."""
    if not os.access(folder, os.W_OK):
        return False
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:
        return False
    return shutil.disk_usage(folder).free >= ROOM_NEEDED


def compile_the_package():
    """Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile it again."""
    compileall.compile_dir(Path(merge_gate.__file__).parent, quiet=2)


def put_programs_first_on_the_path(config):
    """A long PATH is searched at every start, and a version manager's `python3` is a slow script."""
    folder = tempfile.TemporaryDirectory(prefix="tests-bin-")
    config.add_cleanup(folder.cleanup)
    for name, program in {"git": shutil.which("git"), "sh": shutil.which("sh"), "python3": sys.executable}.items():
        Path(folder.name, name).symlink_to(Path(program).resolve())
    os.environ["PATH"] = folder.name + os.pathsep + os.environ["PATH"]


def mark_the_slow_ones(tests):
    """`make test` leaves out those of real processes, and two in three cases of a table that builds repositories."""
    tables = defaultdict(list)
    for test in tests:
        if test.path.parent.name == "e2e":
            test.add_marker(pytest.mark.slow)
        elif "project" in test.fixturenames and not test.get_closest_marker("slow"):
            tables[test.path, test.originalname].append(test)
    for (_, name), cases in tables.items():
        # Each table starts at a place of its own, or all would try the same one of the three methods.
        first = zlib.crc32(name.encode()) % min(len(cases), 3)
        for place, case in enumerate(cases):
            if place % 3 != first:
                case.add_marker(pytest.mark.slow)

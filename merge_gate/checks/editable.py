"""Finds the editable installs of the Pythons that a command may start, without starting one."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_RECORDS = ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py")
_RUNS_PYTHON = re.compile(r"(?i)python(?!path)|pytest|py\.test|unittest|nose|\.py\b")
_DROPS_PYTHONPATH = re.compile(
    r"""(?mx)
    (?i:python)[\d.]*["')}]*(\s+-\w+)*?\s+-[a-zA-Z]*[IE][a-zA-Z]*\b
    | \benv\s+(-i|-|--ignore-environment)\s
    | (\bunset\b.*|-u)\s*PYTHONPATH\b
    | ^[^#\n]*\bPYTHONPATH\s*:?=(?!.*\$[({]?PYTHONPATH)
    """
)


def drops_pythonpath(script: str) -> bool:
    """Whether shell or make text starts a Python that does not get the PYTHONPATH that it was given."""
    return bool(_RUNS_PYTHON.search(script) and _DROPS_PYTHONPATH.search(script))


def editable_installs(script: str, environment: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """Each file that records an install, with a path that it names."""
    for prefix in _prefixes(script, environment):
        for pattern in _RECORDS:
            for record in prefix.glob(f"lib/python*/*-packages/{pattern}"):
                yield from ((record, target) for target in _targets(record))


def _prefixes(script: str, environment: Mapping[str, str]) -> set[Path]:
    """The Pythons that the script names by their path, or else those that the environment offers."""
    named = {Path(prefix) for prefix in re.findall(r"(?<![\w.)}])(/[^\s'\";:=&|]+)/bin/(?:py|activate)", script)}
    if venvs := {prefix for prefix in named if (prefix / "pyvenv.cfg").exists()}:
        return venvs
    on_path = {Path(folder).parent for folder in environment.get("PATH", "").split(os.pathsep) if folder}
    active = {Path(environment[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if name in environment}
    return named | on_path | active | {Path(environment.get("HOME", "/"), ".local")}


def _targets(record: Path) -> list[Path]:
    text = record.read_text(errors="replace")
    if record.suffix == ".py":
        return [Path(path) for path in re.findall(r"""['"](/[^'"]+)['"]""", text)]
    lines = [line.strip() for line in text.splitlines() if not line.startswith(("#", "import "))]
    return [record.parent / line for line in lines if line]

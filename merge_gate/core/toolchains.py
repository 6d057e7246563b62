"""How a project of each kind is built and tested."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

VENV = ".merge-gate-venv"
PYTEST_FOUND_NO_TESTS = 5
_REQUIREMENTS = (
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "requirements/dev.txt",
    "requirements/tests.txt",
)
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", *_REQUIREMENTS)
_MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
MANIFESTS = (
    "package.json",
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "pom.xml",
    "mvnw",
    "Cargo.toml",
    "go.mod",
    *_PYTHON_FILES,
    *_MAKEFILES,
)

Files = Mapping[str, bytes]


class Toolchain(NamedTuple):
    program: str
    build: str | None
    test: str | None
    # Runs once, before the first of the two.
    install: str | None = None


def detect_toolchain(files: Files, on_base: Files) -> Toolchain | None:
    """The first kind that has tests, since a manifest may be there only for tooling; else the first kind.

    The base's kind comes first, so that a branch can neither choose an easier test nor drop the one there is.
    """
    found = [(detect(files), detect(on_base)) for detect in _KINDS]
    now, before = next(((now, before) for now, before in found if before and before.test), (None, None))
    if now and before:
        return now._replace(test=now.test or before.test)
    present = [now for now, _ in found if now]
    return next((each for each in present if each.test), before or next(iter(present), None))


def _node(files: Files) -> Toolchain | None:
    if "package.json" not in files:
        return None
    try:
        scripts = dict(json.loads(files["package.json"]).get("scripts") or {})
    except (ValueError, AttributeError, TypeError):
        scripts = {"build": "", "test": ""}  # the package manager will say what is wrong with it
    if "pnpm-lock.yaml" in files:
        program, install = "pnpm", "pnpm install --frozen-lockfile"
    elif "yarn.lock" in files:
        program, install = "yarn", "yarn install --frozen-lockfile"
    else:
        program, install = "npm", f"npm {'ci' if 'package-lock.json' in files else 'install'} --no-audit --no-fund"
    has_tests = "test" in scripts and "no test specified" not in str(scripts["test"])
    return Toolchain(
        program,
        f"{program} run build" if "build" in scripts else None,
        f"{program} test" if has_tests else None,
        install,
    )


def _maven(files: Files) -> Toolchain | None:
    program, run = ("java", "sh ./mvnw") if "mvnw" in files else ("mvn", "mvn")
    return Toolchain(program, f"{run} -B -DskipTests package", f"{run} -B test") if "pom.xml" in files else None


def _python(files: Files) -> Toolchain | None:
    if files.keys().isdisjoint(_PYTHON_FILES):
        return None
    import tomllib

    try:
        pyproject: dict[str, Any] = tomllib.loads(files.get("pyproject.toml", b"").decode("utf-8-sig"))
    except ValueError:
        pyproject = {"project": {}}  # pip will say what is wrong with it
    for_tests = ("test", "tests", "testing", "dev")
    pip = f"{VENV}/bin/python -m pip install --quiet --disable-pip-version-check"
    wanted = [f"-r {name}" for name in _REQUIREMENTS if name in files]
    steps = [f"python3 -m venv {VENV}"]
    if groups := [f"--group {name}" for name in for_tests if name in pyproject.get("dependency-groups", {})]:
        steps.append(f"{pip} 'pip>=25.1'")
    extras = ",".join(
        name for name in for_tests if name in pyproject.get("project", {}).get("optional-dependencies", {})
    )
    if is_package := "setup.py" in files or not pyproject.keys().isdisjoint({"project", "build-system"}):
        wanted.append(f"-e '.[{extras}]'" if extras else "-e .")
    steps.append(" ".join([pip, *wanted, *groups, "pytest"]))
    # Installing a package is its build.
    build = f"{VENV}/bin/python -m pip list --editable" if is_package else None
    return Toolchain("python3", build, f". {VENV}/bin/activate && python -m pytest", " && ".join(steps))


def _cargo(files: Files) -> Toolchain | None:
    return Toolchain("cargo", "cargo build --workspace", "cargo test --workspace") if "Cargo.toml" in files else None


def _go(files: Files) -> Toolchain | None:
    return Toolchain("go", "go build ./...", "go test ./...") if "go.mod" in files else None


def _make(files: Files) -> Toolchain | None:
    if (makefile := next((files[name] for name in _MAKEFILES if name in files), None)) is None:
        return None
    rules = re.findall(rb"(?m)^(\w[\w ./-]*):(?!=)", makefile.removeprefix(b"\xef\xbb\xbf"))
    targets = {target.decode() for rule in rules for target in rule.split()}

    def first_of(*names: str) -> str | None:
        return next((f"make {name}" for name in names if name in targets), None)

    # Never a bare `make`: the first target may as well deploy.
    return Toolchain("make", first_of("build", "all"), first_of("test", "check"))


_KINDS: tuple[Callable[[Files], Toolchain | None], ...] = (_node, _maven, _python, _cargo, _go, _make)

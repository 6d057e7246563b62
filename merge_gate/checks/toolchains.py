"""How a project of each kind is built and tested."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

VENV = ".merge-gate-venv"
PYTEST_FOUND_NO_TESTS = 5
REQUIREMENTS = (
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "requirements/dev.txt",
    "requirements/tests.txt",
)
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", *REQUIREMENTS)
MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
# The package manager that each lock file names. Where there are several, the first holds.
NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_PYTHON_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry"}
LOCKS = NODE_LOCKS | _PYTHON_LOCKS
# Where one of these is not installed, npm or pip takes its place.
OPTIONAL_MANAGERS = ("uv", "poetry", "bun")
MANIFESTS = ("package.json", "pom.xml", "mvnw", "Cargo.toml", "go.mod", *_PYTHON_FILES, *MAKEFILES, *LOCKS)
_FOR_TESTS = ("test", "tests", "testing", "dev")

# The manifests of one folder.
Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Toolchain:
    kind: str
    program: str
    build: str | None
    test: str | None
    # Runs once, before the first of the two.
    install: str | None = None


def detect_languages(files: Files) -> list[Toolchain]:
    return [read(files) for manifests, read in _LANGUAGES.items() if not files.keys().isdisjoint(manifests)]


def _node(files: Files) -> Toolchain:
    try:
        scripts = dict(json.loads(files["package.json"]).get("scripts") or {})
    except (ValueError, AttributeError, TypeError):
        scripts = {"build": "", "test": ""}  # the package manager will say what is wrong with it
    lock = next((name for name in NODE_LOCKS if name in files), None)
    program = NODE_LOCKS[lock] if lock else "npm"
    install = _node_install(program, is_pinned=lock is not None and _pins_versions(files[lock]))
    build = f"{program} run build" if "build" in scripts else None
    test = None
    if "test" in scripts and "no test specified" not in str(scripts["test"]):
        test = "bun run test" if program == "bun" else f"{program} test"  # `bun test` would ignore the script
    return Toolchain("node", program, build, test, install)


def _pins_versions(lock: bytes) -> bool:
    """An empty lock file only names its package manager, which would refuse to install from it."""
    return bool(lock.strip())


def _node_install(program: str, *, is_pinned: bool) -> str:
    if program == "npm":
        return "npm ci --no-audit --no-fund" if is_pinned else "npm install --no-audit --no-fund"
    if is_pinned:
        return f"{program} install --frozen-lockfile"
    # Under CI=true, pnpm and newer yarns freeze the lock file unless they are told not to.
    if program == "pnpm":
        return "pnpm install --no-frozen-lockfile"
    if program == "yarn":
        return "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"
    return f"{program} install"


def _maven(files: Files) -> Toolchain:
    program, run = ("java", "sh ./mvnw") if "mvnw" in files else ("mvn", "mvn")
    return Toolchain("maven", program, f"{run} -B -DskipTests package", f"{run} -B test")


def _python(files: Files) -> Toolchain:
    import tomllib

    try:
        pyproject: dict[str, Any] = tomllib.loads(files.get("pyproject.toml", b"").decode("utf-8-sig"))
        groups = [f"--group {name}" for name in _FOR_TESTS if name in pyproject.get("dependency-groups", {})]
        extras = [name for name in _FOR_TESTS if name in pyproject.get("project", {}).get("optional-dependencies", {})]
    except (ValueError, AttributeError, TypeError):
        pyproject, groups, extras = {"project": {}}, [], []  # the package manager will say what is wrong with it
    if "uv.lock" in files:
        return _uv(files["uv.lock"], groups, extras)
    if "poetry.lock" in files:
        return _poetry(files["poetry.lock"], extras)
    is_package = "setup.py" in files or not pyproject.keys().isdisjoint({"project", "build-system"})
    return _pip(files, groups, extras, is_package=is_package)


def _uv(lock: bytes, groups: list[str], extras: list[str]) -> Toolchain:
    options = " ".join(["--locked", *groups, *(f"--extra {name}" for name in extras)])
    test = f"uv run {options} --with pytest python -m pytest"
    install = None if _pins_versions(lock) else "rm -f uv.lock && uv lock"
    return Toolchain("python", "uv", f"uv sync {options}", test, install)


def _poetry(lock: bytes, extras: list[str]) -> Toolchain:
    install = " ".join(["poetry install --no-interaction", *(f"--extras {name}" for name in extras)])
    if not _pins_versions(lock):
        install = f"rm -f poetry.lock && {install}"
    test = "poetry run python -m pytest"
    if b'"pytest"' not in lock:
        test = f"poetry run python -m pip install --quiet pytest && {test}"
    return Toolchain("python", "poetry", "poetry env info --path", test, install)


def _pip(files: Files, groups: list[str], extras: list[str], *, is_package: bool) -> Toolchain:
    pip = f"{VENV}/bin/python -m pip install --quiet --disable-pip-version-check"
    steps = [f"python3 -m venv {VENV}"]
    if groups:
        steps.append(f"{pip} 'pip>=25.1'")
    wanted = [f"-r {name}" for name in REQUIREMENTS if name in files]
    build = None
    if is_package:
        wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
        build = f"{VENV}/bin/python -m pip list --editable"  # installing a package is its build
    steps.append(" ".join([pip, *wanted, *groups, "pytest"]))
    return Toolchain("python", "python3", build, f". {VENV}/bin/activate && python -m pytest", " && ".join(steps))


def detect_make(files: Files) -> Toolchain | None:
    rules = _make_rules(files)
    if not rules:
        return None

    def first_of(*names: str) -> str | None:
        return next((f"make {name}" for name in names if name in rules), None)

    # Never a bare `make`: the first target may as well deploy.
    return Toolchain("make", "make", first_of("build", "all"), first_of("test", "check"))


def words_of_make_test(files: Files) -> set[str]:
    """The words, in lower case, of the Makefile's test rule and of the rules that it names."""
    rules = _make_rules(files)
    words: set[str] = set()
    waiting = ["test" if "test" in rules else "check"]
    while waiting:
        found = re.findall(r"\w[\w-]*", rules.pop(waiting.pop(), ""))
        words.update(word.lower() for word in found)
        waiting += found
    return words


def _make_rules(files: Files) -> dict[str, str]:
    """Each target's prerequisites and commands."""
    makefile = next((files[name] for name in MAKEFILES if name in files), b"").decode("utf-8-sig", errors="replace")
    rules: dict[str, str] = {}
    for targets, body in re.findall(r"(?m)^(\w[\w ./-]*):(?!=)(.*(?:\n(?:[\t#].*|\r?$))*)", makefile):
        for target in targets.split():
            rules[target] = rules.get(target, "") + re.sub(r"#.*", "", body) + "\n"
    return rules


# By the manifests, any of which shows that a folder has the language.
_LANGUAGES: Mapping[tuple[str, ...], Callable[[Files], Toolchain]] = {
    ("package.json",): _node,
    ("pom.xml",): _maven,
    _PYTHON_FILES: _python,
    ("Cargo.toml",): lambda _: Toolchain("cargo", "cargo", "cargo build --workspace", "cargo test --workspace"),
    ("go.mod",): lambda _: Toolchain("go", "go", "go build ./...", "go test ./..."),
}

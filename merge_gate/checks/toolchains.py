"""How a project of each kind is built and tested."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

VENV = ".merge-gate-venv"
_IN_OUR_VENV = f". {VENV}/bin/activate && python"
_IN_THE_PROJECTS_VENV = 'PATH="$PWD/.venv/bin:$PWD/venv/bin:$PATH" python3'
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
_NODE_FILES = ("package.json", "pnpm-workspace.yaml")
MANIFESTS = (*_NODE_FILES, "pom.xml", "mvnw", "Cargo.toml", "go.mod", *_PYTHON_FILES, *MAKEFILES, *LOCKS)
# The manifests in these folders are other people's, or data for tests.
NOT_THE_PROJECTS = {"node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__"}
# For the kinds whose tests can be told by their paths.
TEST_FILES = {"python": r"(^|/)(test_[^/]*|[^/]*_test)\.py$", "go": r"_test\.go$", "maven": r"(^|/)src/test/"}
# These pass with no test at all. Each says the first of a part that has none, and the second of one that has some.
_SAYS_OF_ITS_TESTS = {
    "go": (r"\[no test files\]", r"(?m)^ok\s"),
    "cargo": (r"running 0 tests", r"\b[1-9]\d* passed"),
    "maven": (r"No tests to run", r"Tests run: [1-9]"),
}
# A test script that stands in for tests, as the one that `npm init` writes.
_ONLY_PRINTS = re.compile(r"echo [^&|;<>$`\n]*((&&|;) *exit \d)?")
_PYTEST_FOUND_NO_TESTS = 5
_FOR_TESTS = ("test", "tests", "testing", "dev")

# The manifests of one folder.
Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Toolchain:
    kind: str
    program: str
    # Empty where to install the project is to build it.
    build: str | None
    test: str | None
    install: str | None = None
    # For a tool that downloads as it builds. After a failure, this tells whether the dependencies can be had.
    fetch: str | None = None

    def after_setup(self) -> "Toolchain":
        """The config's `setup` takes the place of the install, and so our own venv is never made."""
        test = self.test and self.test.replace(_IN_OUR_VENV, _IN_THE_PROJECTS_VENV)
        return replace(self, test=test, install=None, fetch=None)

    def found_no_tests(self, status: int, output: str) -> bool:
        if self.kind == "python":
            return status == _PYTEST_FOUND_NO_TESTS
        if status or self.kind not in _SAYS_OF_ITS_TESTS:
            return False
        none, some = _SAYS_OF_ITS_TESTS[self.kind]
        return bool(re.search(none, output)) and not re.search(some, output)


def detect_languages(files: Files) -> list[Toolchain]:
    return [read(files) for manifests, read in _LANGUAGES.items() if not files.keys().isdisjoint(manifests)]


def is_workspace(kind: str, files: Files) -> bool:
    """Whether it takes in the projects of its own kind below it. pytest does, unless `testpaths` names folders."""
    if kind == "node":
        return "pnpm-workspace.yaml" in files or b'"workspaces"' in files.get("package.json", b"")
    if kind == "cargo":
        return b"[workspace" in files.get("Cargo.toml", b"")
    if kind == "maven":
        return b"<module>" in files.get("pom.xml", b"")
    if kind == "python":
        paths = _testpaths(files)
        return not re.search(r"\w", paths) or bool(re.search(r"""(^|[\s"'])\*+/""", paths))
    return False


def words_of_test(kind: str, files: Files) -> set[str]:
    """In lower case, the words of its test rule, its test script or pytest's `testpaths`. They may name folders."""
    text = ""
    if kind == "make":
        rules = _make_rules(files)
        text = _with_those_named(rules, "test" if "test" in rules else "check", r"\w[\w-]*")
    elif kind == "node":
        text = _with_those_named(_node_scripts(files), "test", r"\w[\w:-]*")
    elif kind == "python":
        text = _testpaths(files)
    return set(re.findall(r"\w[\w-]*", text.lower()))


def _with_those_named(rules: Mapping[str, object], first: str, name_pattern: str) -> str:
    """The text of one rule or script, and of those that it names."""
    unread = dict(rules)
    texts = []
    waiting = [first]
    while waiting:
        texts.append(str(unread.pop(waiting.pop(), "")))
        waiting += re.findall(name_pattern, texts[-1])
    return " ".join(texts)


def _testpaths(files: Files) -> str:
    settings = b"\n".join(files.get(name, b"") for name in _PYTHON_FILES).decode(errors="replace")
    return " ".join(re.findall(r"(?m)^\s*testpaths\s*=\s*(\[[^]]*|.*(?:\n[ \t].*)*)", settings))


def _node_scripts(files: Files) -> dict[str, object]:
    try:
        return dict(json.loads(files["package.json"]).get("scripts") or {})
    except (ValueError, LookupError, AttributeError, TypeError):
        return {"build": "", "test": ""}  # the package manager will say what is wrong with it


def _node(files: Files) -> Toolchain:
    scripts = _node_scripts(files)
    lock = next((name for name in NODE_LOCKS if name in files), None)
    program = NODE_LOCKS[lock] if lock else "npm"
    install = _node_install(program, is_pinned=lock is not None and _pins_versions(files[lock]))
    build = f"{program} run build" if "build" in scripts else None
    test = None
    if "test" in scripts and not _ONLY_PRINTS.fullmatch(str(scripts["test"])):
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
    try:
        pyproject = _read_toml(files.get("pyproject.toml", b""))
        groups = _for_tests(pyproject.get("dependency-groups", {}))
        extras = _for_tests(pyproject.get("project", {}).get("optional-dependencies", {}))
        tools = dict(pyproject.get("tool", {}))
        if "uv.lock" in files and "workspace" in tools.get("uv", {}):
            return _uv(files["uv.lock"], *_of_the_members(files["uv.lock"], groups, extras), has_members=True)
        if "poetry.lock" in files:
            groups += _for_tests(tools.get("poetry", {}).get("group", {}))
            extras += _for_tests(tools.get("poetry", {}).get("extras", {}))
    except (ValueError, AttributeError, TypeError):
        pyproject, groups, extras = {"project": {}}, [], []  # the package manager will say what is wrong with it
    if "uv.lock" in files:
        return _uv(files["uv.lock"], groups, extras, has_members=False)
    if "poetry.lock" in files:
        return _poetry(files["poetry.lock"], groups, extras)
    is_package = "setup.py" in files or not pyproject.keys().isdisjoint({"project", "build-system"})
    return _pip(files, groups, extras, is_package=is_package)


@lru_cache(maxsize=8)  # each tree of a batch is asked, and a lock may be large
def _read_toml(content: bytes) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(content.decode("utf-8-sig"))


def _for_tests(groups: Mapping[str, object]) -> list[str]:
    """The groups or extras that are named for tests or, failing that, the first that has pytest."""
    if named := [name for name in _FOR_TESTS if name in groups]:
        return named
    return [name for name, listed in groups.items() if "'pytest" in repr(listed)][:1]


def _of_the_members(lock: bytes, groups: list[str], extras: list[str]) -> tuple[list[str], list[str]]:
    """The root's groups and extras, with those of a uv workspace's members, which its lock lists."""
    locked = _read_toml(lock)
    members = locked.get("manifest", {}).get("members", [])
    for package in locked.get("package", []):
        if package.get("name") in members:
            groups = groups + _for_tests(package.get("dev-dependencies", {}))
            extras = extras + _for_tests(package.get("optional-dependencies", {}))
    return groups, extras


def _options(flag: str, names: list[str]) -> list[str]:
    return [f"{flag} {shlex.quote(name)}" for name in dict.fromkeys(names)]


def _uv(lock: bytes, groups: list[str], extras: list[str], *, has_members: bool) -> Toolchain:
    sync = ["uv sync --locked", *_options("--group", groups), *_options("--extra", extras)]
    if has_members:
        sync.append("--all-packages")
    steps = [" ".join(sync), "uv pip install --quiet --python .venv pytest"]
    if not _pins_versions(lock):
        steps.insert(0, "rm -f uv.lock && uv lock")
    return Toolchain("python", "uv", "", "uv run --no-sync python -m pytest", " && ".join(steps))


def _poetry(lock: bytes, groups: list[str], extras: list[str]) -> Toolchain:
    install = " ".join(["poetry install --no-interaction", *_options("--with", groups), *_options("--extras", extras)])
    # A lock may name pytest without installing it, and a venv that has it may lack pip.
    add_pytest = "poetry run python -m pip install --quiet pytest || poetry run python -m pytest --version"
    steps = [install, f"({add_pytest})"]
    if not _pins_versions(lock):
        steps.insert(0, "rm -f poetry.lock")
    return Toolchain("python", "poetry", "", "poetry run python -m pytest", " && ".join(steps))


def _pip(files: Files, groups: list[str], extras: list[str], *, is_package: bool) -> Toolchain:
    pip = f"{VENV}/bin/python -m pip install --quiet --disable-pip-version-check"
    steps = [f"python3 -m venv {VENV}"]
    if groups:
        steps.append(f"{pip} 'pip>=25.1'")
    wanted = [f"-r {name}" for name in REQUIREMENTS if name in files]
    build = None
    if is_package:
        wanted.append(f"-e {shlex.quote('.[' + ','.join(extras) + ']')}" if extras else "-e .")
        build = ""
    steps.append(" ".join([pip, *wanted, *_options("--group", groups), "pytest"]))
    return Toolchain("python", "python3", build, f"{_IN_OUR_VENV} -m pytest", " && ".join(steps))


def _cargo(files: Files) -> Toolchain:
    return Toolchain(
        "cargo", "cargo", "cargo build --workspace", "cargo test --workspace", fetch="cargo tree --workspace"
    )


def _go(files: Files) -> Toolchain:
    # The first fails for a wrong import too, and the second for a module that is vendored or not needed.
    fetch = "go list -deps -test ./... || go mod download"
    # With one program and no -o, Go would write that program, perhaps over the folder of its name.
    return Toolchain("go", "go", "go build -o /dev/null ./...", "go test ./...", fetch=fetch)


def detect_make(files: Files) -> Toolchain | None:
    rules = _make_rules(files)
    if not rules:
        return None

    def first_of(*names: str) -> str | None:
        return next((f"make {name}" for name in names if name in rules), None)

    # Never a bare `make`: the first target may as well deploy.
    return Toolchain("make", "make", first_of("build", "all"), first_of("test", "check"))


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
    ("Cargo.toml",): _cargo,
    ("go.mod",): _go,
}

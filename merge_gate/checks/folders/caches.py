"""Which files are caches, and which of them may stay for the next tree: only what came from code that it shares.

Most tools keep theirs outside the folder, and find it again by the folder's path. Python and Cargo keep it inside.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from merge_gate.checks.folders.listing import Listing, with_parents

# What tools make again by themselves, and so is nobody's work.
CACHES = {
    *("__pycache__", ".venv", "venv", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
    *("node_modules", ".next", ".nuxt", ".turbo", ".parcel-cache", ".eslintcache"),
    *(".coverage", ".gradle", ".DS_Store"),
}
_CACHE_ENDINGS = (".pyc", ".egg-info", ".tsbuildinfo")
_BYTECODE = re.compile(r"(?P<folder>(.*/)?)__pycache__/(?P<module>[^/.]+)\.[^/]+\.pyc")
# One compiled unit has the same hash in each of these folders of Cargo's.
_CARGO_FILE = re.compile(r"(?:[^/]+/){1,2}(?:\.fingerprint|build|deps)/[^/]+-(?P<hash>[0-9a-f]{16})\b.*")
_CARGO_UNIT = re.compile(r"(?:[^/]+/){1,2}\.fingerprint/(?P<package>[^/]+)-(?P<hash>[0-9a-f]{16})")
# The compiler checks these against the content of the sources, and never uses one for other code.
_CARGO_INCREMENTAL = re.compile(r"(?:[^/]+/){1,2}incremental/.*")
_CARGO_MARK = "/.rustc_info.json"


def is_named_as_a_cache(name: str) -> bool:
    return name in CACHES or name.endswith(_CACHE_ENDINGS)


def find_bytecode(listing: Listing, stays: Callable[[str], bool]) -> set[str]:
    """The bytecode of the sources that stay, with those sources.

    Any other must go: Python tells a changed source only by its size and the second at which it was written.
    """
    kept = set()
    for found in filter(None, map(_BYTECODE.fullmatch, listing)):
        source = f"{found['folder']}{found['module']}.py"
        if source in listing and stays(source):
            kept |= {source, found[0]}
    return with_parents(kept)


def find_compiled_crates(root: Path, listing: Listing) -> set[str]:
    # Cargo never looks again at a vendored crate that it has compiled, though a branch can edit it.
    if any(path.endswith("/.cargo-checksum.json") for path in listing):
        return set()
    targets = [path.removesuffix(_CARGO_MARK) for path in listing if path.endswith(_CARGO_MARK)]
    return with_parents(path for target in targets for path in _in_cargos_folder(root, listing, target))


def _in_cargos_folder(root: Path, listing: Listing, target: str) -> Iterator[str]:
    """Nothing of the project's own: Cargo never removes a program or a generated file that has lost its source."""
    others = _downloaded_packages(root / posixpath.dirname(target) / "Cargo.lock")
    names = [path.removeprefix(f"{target}/") for path in listing if path.startswith(f"{target}/")]
    units = filter(None, map(_CARGO_UNIT.fullmatch, names))
    hashes = {unit["hash"] for unit in units if unit["package"] in others}
    for name in names:
        file = _CARGO_FILE.fullmatch(name)
        if (file and file["hash"] in hashes) or _CARGO_INCREMENTAL.fullmatch(name):
            yield f"{target}/{name}"


def _downloaded_packages(lock: Path) -> set[str]:
    import tomllib

    try:
        packages = tomllib.loads(lock.read_text())["package"]
        own = {package["name"] for package in packages if "source" not in package}
        return {package["name"] for package in packages} - own
    except (OSError, ValueError, LookupError, TypeError):
        return set()

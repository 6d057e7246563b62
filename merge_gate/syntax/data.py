"""Which files hold data, and which of their keys are doubled."""

import posixpath
from collections import defaultdict

from merge_gate.syntax import keys

# Each names a package once for each version and source, in a list of tables.
_PACKAGE_LISTS = ("Cargo.lock", "uv.lock", "poetry.lock", "pdm.lock")
# By a file's name, or else by its suffix.
_KEY_READERS: dict[str, keys.KeyReader] = {
    **dict.fromkeys((".json", ".jsonc", ".json5", ".arb", ".webmanifest", ".code-workspace"), keys.json_keys),
    **dict.fromkeys((".babelrc", ".eslintrc", ".swcrc", ".xcstrings"), keys.json_keys),
    **dict.fromkeys(("composer.lock", "Pipfile.lock", "flake.lock", "deno.lock", "bun.lock"), keys.json_keys),
    **dict.fromkeys((".yml", ".yaml", ".cff", "yarn.lock", "pubspec.lock"), keys.yaml_keys),
    **dict.fromkeys((".toml", "Pipfile"), keys.toml_keys),
    **dict.fromkeys(_PACKAGE_LISTS, keys.package_keys),
    **dict.fromkeys((".ini", ".cfg", ".flake8", ".coveragerc", ".pylintrc", ".npmrc"), keys.ini_keys),
    **dict.fromkeys((".env", ".ftl", ".strings", ".tfvars"), keys.assigned_keys),
    ".properties": keys.property_keys,
    **dict.fromkeys((".xml", ".svg", ".csproj", ".props", ".targets", ".xaml", ".resx"), keys.xml_keys),
}


def is_data(path: str) -> bool:
    return _key_reader(path) is not None


def is_package_list(path: str) -> bool:
    return posixpath.basename(path) in _PACKAGE_LISTS


def doubled_keys(path: str, text: str) -> dict[str, list[int]] | None:
    """The lines of each key that stands twice in one place, by its full name. None if the keys cannot be read."""
    read = _key_reader(path)
    if not read:
        return {}
    lines: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    try:
        for key in read(text.removeprefix("\ufeff").replace("\r\n", "\n")):
            lines[key.name, key.holder].append(key.line)
    except keys.NotInFormat:
        return None
    doubled: defaultdict[str, list[int]] = defaultdict(list)
    for (name, _), where in lines.items():
        if len(where) > 1:
            doubled[name] += where
    return dict(doubled)


def _key_reader(path: str) -> keys.KeyReader | None:
    name = posixpath.basename(path)
    read = _KEY_READERS.get(name) or _KEY_READERS.get(posixpath.splitext(name)[1])
    if not read and (name.startswith(".env.") or name.endswith(("env.example", "env.sample"))):
        return keys.assigned_keys
    return read

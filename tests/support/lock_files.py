"""Lock files in each tool's format."""

from typing import NamedTuple


class Layout(NamedTuple):
    """In an entry, NAME, VERSION and COMMIT stand for the package's. In the file, ENTRIES stands for them all."""

    file: str
    entry: str
    pinned_entry: str | None = None
    between: str = ""


def _json(file, entry, pinned_entry=None):
    return Layout(file, entry, pinned_entry, between=",\n")


def _toml(source):
    entry = '\n[[package]]\nname = "NAME"\nversion = "VERSION"\n{}'.format
    return Layout("version = 1\nENTRIES", entry(""), entry(source))


# By the file's name, and after a space the format's version.
LAYOUTS = {
    "package-lock.json": _json(
        '{"lockfileVersion": 3, "packages": {"": {"version": "0.0.1"},\nENTRIES\n}}\n',
        '"node_modules/a/node_modules/NAME": {"version": "VERSION", "dependencies": {"version": "^1"}}',
        '"node_modules/NAME": {"version": "VERSION", "resolved": "git+ssh://git@example.com/a.git#COMMIT"}',
    ),
    "npm-shrinkwrap.json 1": _json(
        '{"lockfileVersion": 1, "dependencies": {"a": {"version": "1.0.0", "dependencies": {\nENTRIES\n}}}}\n',
        '"NAME": {"version": "VERSION", "requires": {"version": "^1"}}',
        '"NAME": {"version": "git+https://example.com/a.git#COMMIT"}',
    ),
    "yarn.lock 1": Layout(
        "# yarn lockfile v1\r\n\r\nENTRIES",
        'NAME@^1, NAME@^1.0:\r\n  version "VERSION"\r\n\r\n',
        '"NAME@git+https://example.com/a":\r\n  version "VERSION"\r\n  resolved "git+https://example.com/a#COMMIT"\r\n',
    ),
    "yarn.lock 4": Layout(
        "__metadata:\n  version: 8\n\nENTRIES",
        '"NAME@npm:^1":\n  version: VERSION\n  resolution: "NAME@npm:VERSION"\n\n',
        '"NAME@a/b":\n  version: VERSION\n  resolution: "NAME@https://example.com/a.git#commit=COMMIT"\n\n',
    ),
    "pnpm-lock.yaml 5": Layout(
        "lockfileVersion: 5.4\n\npackages:\nENTRIES",
        "\n  /NAME/VERSION_peer@1.0.0:\n    resolution: {integrity: x}\n",
        "\n  example.com/a/NAME/COMMIT:\n    resolution: {tarball: x}\n",
    ),
    "pnpm-lock.yaml 6": Layout(
        "lockfileVersion: '6.0'\n\npackages:\nENTRIES", "\n  /NAME@VERSION(peer@1.0.0):\n    dev: false\n"
    ),
    "pnpm-lock.yaml 9": Layout(
        "lockfileVersion: '9.0'\n\noverrides:\n  a@1: 2.0.0\n\npackages:\nENTRIES",
        "\n  'NAME@VERSION':\n    resolution: {integrity: x}\n",
        "\n  NAME@https://example.com/a_b/tar.gz/COMMIT:\n    resolution: {tarball: x}\n",
    ),
    "bun.lock": Layout(
        '{\n  "packages": {\nENTRIES  }\n}\n',
        '    "a/NAME": ["NAME@VERSION", "", {}],\n',
        '    "NAME": ["NAME@github:a/b#COMMIT", {}],\n',
    ),
    "deno.lock": _json('{"npm": {\nENTRIES\n}}\n', '  "NAME@VERSION_peer@1.0.0": {\n  }'),
    "Cargo.lock": _toml('source = "git+https://example.com/a#COMMIT"\n'),
    "uv.lock": _toml('source = { git = "https://example.com/a?rev=main#COMMIT" }\n'),
    "poetry.lock": _toml('[package.source]\ntype = "git"\nresolved_reference = "COMMIT"\n'),
    "pdm.lock": _toml('revision = "COMMIT"\n'),
    "Pipfile.lock": _json(
        '{"_meta": {"pipfile-spec": 6}, "default": {\nENTRIES\n}}\n',
        '"NAME": {"hashes": ["x"], "version": "==VERSION"}',
        '"NAME": {"git": "https://example.com/a", "ref": "COMMIT"}',
    ),
    "packages.lock.json": _json('{"dependencies": {"net8.0": {\nENTRIES\n}}}\n', '"NAME": {"resolved": "VERSION"}'),
    "composer.lock": _json(
        '{"packages": [], "packages-dev": [\nENTRIES\n]}\n',
        '{"name": "NAME", "version": "VERSION"}',
        '{"name": "NAME", "version": "dev-main", "source": {"reference": "COMMIT"}}',
    ),
    "flake.lock": _json(
        '{"nodes": {"root": {},\nENTRIES\n}}\n',
        '"NAME": {"locked": {"narHash": "VERSION"}}',
        '"NAME": {"locked": {"narHash": "x", "rev": "COMMIT"}}',
    ),
    "go.sum": Layout("ENTRIES", "NAME vVERSION h1:x\nNAME v0.0.1/go.mod h1:y\n", "NAME v0.0.0-2024-COMMIT h1:x\n"),
    "Gemfile.lock": Layout(
        "GEM\n  specs:\nENTRIES",
        "    NAME (VERSION)\n      other (>= 1)\n",
        "\nGIT\n  remote: https://example.com/NAME\n  revision: COMMIT\n  specs:\n    NAME (VERSION)\n",
    ),
    "Podfile.lock": Layout("PODS:\nENTRIES", "  - NAME (VERSION)\n", "  NAME:\n    :commit: COMMIT\n"),
    "mix.lock": Layout(
        "%{\nENTRIES}\n", '  "NAME": {:hex, :x, "VERSION", "y"},\n', '  "NAME": {:git, "https://a", "COMMIT", []},\n'
    ),
    "pubspec.lock": Layout(
        "packages:\nENTRIES",
        '  NAME:\n    source: hosted\n    version: "VERSION"\n',
        '  NAME:\n    description:\n      resolved-ref: "COMMIT"\n    version: "VERSION"\n',
    ),
}


def lock(layout_name, **versions):
    """A package may have several versions, with spaces between. One of 40 characters is a commit."""
    layout = LAYOUTS[layout_name]
    entries = []
    for name, listed in versions.items():
        for version in listed.split():
            entry = layout.entry.replace("VERSION", version)
            if len(version) == 40:
                entry = layout.pinned_entry.replace("VERSION", "1.0.0").replace("COMMIT", version)
            entries.append(entry.replace("NAME", name))
    return layout.file.replace("ENTRIES", layout.between.join(entries))

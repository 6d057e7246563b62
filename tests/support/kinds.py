"""One situation for each way in which a merge can conflict: (ancestor, branch, base, the conflicts' paths, kind)."""

from tests.support.repos import Executable, Link, Submodule, lines

TEXT, OTHER = lines(), lines(prefix="other")
BRANCH, BASE = lines(l5="branch"), lines(l5="base")
FOLDER = {"old/a": TEXT, "old/b": OTHER}
MOVED = {"old": None, "new/a": TEXT, "new/b": OTHER}

KINDS = {
    "content": ({"f": TEXT}, {"f": BRANCH}, {"f": BASE}, ["f"], "content"),
    "add/add": ({"x": TEXT}, {"f": "branch\n"}, {"f": "base\n"}, ["f"], "add/add"),
    "add/add of one text in two modes": ({"x": OTHER}, {"f": Executable(TEXT)}, {"f": TEXT}, ["f"], "add/add"),
    "the base deletes": ({"f": TEXT, "x": ""}, {"f": BRANCH}, {"f": None}, ["f"], "modify/delete"),
    "the branch deletes": ({"f": TEXT, "x": ""}, {"f": None}, {"f": BASE}, ["f"], "modify/delete"),
    "the base renames and edits": ({"f": TEXT}, {"f": BRANCH}, {"f": None, "g": BASE}, ["g"], "content"),
    "the branch renames and edits": ({"f": TEXT}, {"f": None, "g": BRANCH}, {"f": BASE}, ["g"], "content"),
    "the branch renames what the base deletes": (
        {"f": TEXT, "x": ""},
        {"f": None, "g": TEXT},
        {"f": None},
        ["g"],
        "rename/delete",
    ),
    "the base renames what the branch deletes": (
        {"f": TEXT, "x": ""},
        {"f": None},
        {"f": None, "g": TEXT},
        ["g"],
        "rename/delete",
    ),
    "rename/rename": ({"f": TEXT}, {"f": None, "g": BRANCH}, {"f": None, "h": BASE}, ["f", "g", "h"], "rename/rename"),
    "two files renamed to one name": (
        {"a": TEXT, "b": OTHER},
        {"a": None, "f": TEXT},
        {"b": None, "f": OTHER},
        ["f"],
        "add/add",
    ),
    "the branch has the file": ({"x": TEXT}, {"p": "file\n"}, {"p/in": "inside\n"}, ["p"], "file/directory"),
    "the base has the file": ({"x": TEXT}, {"d/p/in": "inside\n"}, {"d/p": "file\n"}, ["d/p"], "file/directory"),
    "an edited file becomes a directory": (
        {"p": TEXT},
        {"p": BRANCH},
        {"p": None, "p/in": "x\n"},
        ["p"],
        "file/directory",
    ),
    "the base moves a directory": (FOLDER, {"old/c": "new\n"}, MOVED, ["new/c"], "directory-rename"),
    "the branch moves a directory": (FOLDER, MOVED, {"old/c": "new\n"}, ["new/c"], "directory-rename"),
    "the base splits a directory": (
        FOLDER,
        {"old/c": "new\n"},
        {"old": None, "x/a": TEXT, "y/b": OTHER},
        ["old"],
        "directory-rename",
    ),
    "binary": ({"f": b"\0a"}, {"f": b"\0b"}, {"f": b"\0c"}, ["f"], "binary"),
    "two added binaries": ({"x": TEXT}, {"f": b"\0b"}, {"f": b"\0c"}, ["f"], "binary"),
    "symbolic link": ({"f": Link("a")}, {"f": Link("b")}, {"f": Link("c")}, ["f"], "content"),
    "the base makes a link": ({"f": TEXT}, {"f": BRANCH}, {"f": Link("c")}, ["f"], "type"),
    "the branch adds a link": ({"x": TEXT}, {"f": Link("b")}, {"f": BASE}, ["f"], "type"),
    "submodule": (
        {"s": Submodule("1" * 40)},
        {"s": Submodule("2" * 40)},
        {"s": Submodule("3" * 40)},
        ["s"],
        "submodule",
    ),
}

"""Random fleets of changes, and what plain git says of them with no filter."""

import itertools
import random
from collections import defaultdict
from functools import cache

from tests.support.repos import lines


def random_edit(chance, files):
    """Few names, so that edits, renames, moved folders and files against folders all meet."""
    files = dict(files)
    for _ in range(chance.randint(1, 2)):
        path, folder = chance.choice(sorted(files)), chance.choice("abcde")
        fresh = chance.choice([f"{folder}/{chance.choice('wxyz')}", folder, f"{folder}/x/deep"])
        is_free = not any(f"{name}/".startswith(f"{fresh}/") or fresh.startswith(f"{name}/") for name in files)
        match chance.choice(["edit"] * 4 + ["add", "add", "copy", "delete", "rename", "move folder"]):
            case "edit":
                rows = files[path].splitlines(keepends=True)
                rows[chance.randrange(len(rows))] = f"edit {chance.random()}\n"
                files[path] = "".join(rows)
            case "add" if is_free:
                files[fresh] = lines(6, prefix=f"new {chance.random()}")
            case "copy" if is_free:
                files[fresh] = files[path]
            case "rename" if is_free:
                files[fresh] = files.pop(path)
            case "delete" if len(files) > 2:
                del files[path]
            case "move folder" if not any(name.split("/")[0] == folder for name in files):
                old = path.split("/")[0]
                files = {
                    (folder + name[len(old) :] if name.split("/")[0] == old else name): text
                    for name, text in files.items()
                }
    return files


class Scattered:
    """Fleets whose changes meet in the names of files and folders."""

    edit = staticmethod(random_edit)

    @staticmethod
    def first_files(chance):
        return {name: lines(6, prefix=name) for name in ("a/x", "a/y", "b/x", "c/x/deep", "top")}


class OneHotFile:
    """Fleets whose changes meet in one file. Its lines repeat, so that a diff has many places to put a hunk."""

    ATTRIBUTES = ("hot* -merge", "hot* binary", "hot* merge=union", "hot* merge=mine", "hot* -diff", "cold -merge", "")

    @staticmethod
    def first_files(chance):
        rows = chance.choice([["\n", "}\n"], ["\n", "a\n", " b\n", "}\n"], [f"{n}\n" for n in range(40)]])
        return {"hot": "".join(chance.choices(rows, k=chance.choice([12, 40, 700]))), "cold": lines(6)}

    @classmethod
    def edit(cls, chance, files):
        files = dict(files)
        path = next(name for name in files if name.startswith("hot"))
        rows = files[path].splitlines(keepends=True)
        for _ in range(chance.randint(1, 2)):
            # Near the start of a long file, which leaves a long common end.
            start, source = chance.randint(0, min(len(rows), 40)), chance.randint(0, len(rows))
            new = chance.choice([[], [f"{chance.random()}\n"], rows[source : source + 3], rows[start : start + 2]])
            rows[start : start + chance.randint(0, 2)] = new
        files[path] = "".join(rows)
        match chance.randrange(40):
            case 0 | 1 | 2:
                files[".gitattributes"] = chance.choice(cls.ATTRIBUTES) + "\n"
            case 3:
                files[f"hot{chance.randrange(2)}"] = files.pop(path)
            case 4:
                files[path] += "\0"
            case 5:
                files[path] = files[path].removesuffix("\n")
            case 6 | 7:
                files["cold"] = lines(6, **{f"l{chance.randint(1, 6)}": chance.random()})
        return files


def fleet_history(chance: random.Random, size: int, kind=Scattered) -> bytes:
    """For fast-import: `main`, and branches `c0`... that start at various points of it or on each other."""
    stream, snapshots = [], []

    def commit(branch, parent, files, merged=None):
        snapshots.append(files)
        mark = len(snapshots)
        start = (f"from :{parent}\n" if parent else "") + (f"merge :{merged}\n" if merged else "")
        stream.append(
            f"commit refs/heads/{branch}\nmark :{mark}\ncommitter a <a@example.com> {1_700_000_000 + mark} +0000\n"
        )
        stream.append(f"data 0\n{start}deleteall\n")
        stream.extend(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())
        return mark

    starts = [commit("main", None, kind.first_files(chance))]
    for _ in range(3):
        starts.append(commit("main", starts[-1], kind.edit(chance, snapshots[-1])))
    if chance.random() < 0.5:  # a merge in the base, so that a change can have two ancestors
        added = {"side": lines(6, prefix="side")}
        side = commit("main", starts[0], snapshots[0] | added)
        starts += [side, commit("main", starts[-1], snapshots[starts[-1] - 1] | added, side)]
    for number in range(size):
        parent = len(snapshots) if number and chance.random() < 0.2 else chance.choice(starts)
        files, other = snapshots[parent - 1], chance.randint(1, len(snapshots))
        # Some start from another commit's files, as after a revert or a cherry-pick, or as the result of a merge.
        files = snapshots[other - 1] if chance.random() < 0.25 else files
        merged = other if chance.random() < 0.25 and other != parent else None
        commit(f"c{number}", parent, kind.edit(chance, files), merged)
    return "".join(stream).encode()


def build_fleet(repo, chance, size, kind=Scattered):
    repo.git("fast-import", "--quiet", "--force", stdin=fleet_history(chance, size, kind))
    return [f"refs/heads/c{number}" for number in range(size)]


class PlainGit:
    def __init__(self, repo, method):
        self._repo, self._method, self._landed = repo, method, {}
        self._attributes = cache(self._read_attributes)

    def _read_attributes(self, tip):
        """A bare repository reads none by itself. Drivers stay off, as on GitHub."""
        text = self._repo.run("cat-file", "blob", f"{tip}:.gitattributes").stdout
        file = self._repo.path / f"attributes-{text.hex()}"
        file.write_bytes(b"" if b"merge=" in text else text)
        return ("-c", f"core.attributesFile={file}")

    def land(self, tip, ref):
        """The new tip, or None on a conflict."""
        if (tip, ref) not in self._landed:
            merged = self._repo.run(*self._attributes(tip), "merge-tree", "--write-tree", tip, ref)
            assert merged.stdout
            parents = ["-p", tip] + (["-p", ref] if self._method == "merge" else [])
            tree = merged.stdout.decode().split()[0]
            self._landed[tip, ref] = (
                None if merged.returncode else self._repo.git("commit-tree", "-m", "x", *parents, tree)
            )
        return self._landed[tip, ref]

    def status(self, ref):
        tip = self.land("main", ref)
        return (
            "conflict"
            if not tip
            else "clean"
            if self._repo.run("diff", "--quiet", "main", tip).returncode
            else "landed"
        )

    def collisions(self, refs):
        """Each (first, second) where the second conflicts once the first has landed."""
        groups = defaultdict(list)
        for first, second in itertools.permutations(refs, 2):
            groups[self._attributes(self.land("main", first))].append((first, second))
        found = set()
        for options, pairs in groups.items():
            stdin = "".join(f"{self.land('main', first)} {second}\n" for first, second in pairs).encode()
            output = self._repo.git(*options, "merge-tree", "--stdin", "--no-messages", "--name-only", stdin=stdin)
            results = output.split("\0\0")[:-1]
            found |= {pair for pair, result in zip(pairs, results, strict=True) if result.startswith("0")}
        return found

    def in_order(self, refs):
        """Those that land when each is tried once, and the last tip."""
        tip, landed = "main", []
        for ref in refs:
            if following := self.land(tip, ref):
                tip, landed = following, [*landed, ref]
        return landed, tip

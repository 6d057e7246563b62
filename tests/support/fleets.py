"""Random fleets of changes, and what plain git says of them with no filter."""

import itertools
import random
import subprocess

from tests.support.repos import git_environment, lines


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


def fleet_history(chance: random.Random, size: int) -> bytes:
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

    starts = [commit("main", None, {name: lines(6, prefix=name) for name in ("a/x", "a/y", "b/x", "c/x/deep", "top")})]
    for _ in range(3):
        starts.append(commit("main", starts[-1], random_edit(chance, snapshots[-1])))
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
        commit(f"c{number}", parent, random_edit(chance, files), merged)
    return "".join(stream).encode()


def build_fleet(repo, chance, size):
    repo.git("fast-import", "--quiet", "--force", stdin=fleet_history(chance, size))
    return [f"refs/heads/c{number}" for number in range(size)]


class PlainGit:
    def __init__(self, repo, method):
        self._repo, self._method, self._landed = repo, method, {}

    def land(self, tip, ref):
        """The new tip, or None on a conflict."""
        if (tip, ref) not in self._landed:
            merged = self._repo.run("merge-tree", "--write-tree", tip, ref)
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
        pairs = list(itertools.permutations(refs, 2))
        stdin = "".join(f"{self.land('main', first)} {second}\n" for first, second in pairs).encode()
        command = ["git", "merge-tree", "--stdin", "--no-messages", "--name-only"]
        output = subprocess.run(
            command, cwd=self._repo, env=git_environment(), input=stdin, capture_output=True, check=True
        )
        results = output.stdout.split(b"\0\0")[:-1]
        return {pair for pair, result in zip(pairs, results, strict=True) if result.startswith(b"0")}

    def in_order(self, refs):
        """Those that land when each is tried once, and the last tip."""
        tip, landed = "main", []
        for ref in refs:
            if following := self.land(tip, ref):
                tip, landed = following, [*landed, ref]
        return landed, tip

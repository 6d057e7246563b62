"""Has Mermaid parse and draw scan's graph, for awkward names and titles and for a clone's 100 latest pull requests."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from shutil import which

from benchmarks.harness import Repository, borrowed_clone, clone_parser, finish, print_table
from benchmarks.scan_reference import import_history, name_recent_pulls, scan
from merge_gate.commands.scan.graph import collision_graph, hot_files
from merge_gate.commands.scan.spec import ScanReport

WIDTH = 830  # about that of a comment on GitHub
SMALLEST_SCALE = 0.7
MOST_HEIGHT = 1500
BRANCHES = ["end", 'say-"hi"', "a-->b", "<b>bold</b>", "x;y|z", "#35;&amp;", "`tick`", "(a){b}]", "__init__", "修复/é"]
TITLES = [
    'Fix "quotes" and [x]',
    "<img src=x> & <br> too",
    "%%{init: {}}%% 100%",
    "**not bold** `nor code`",
    "$$x^2$$ costs $5",
    "fa:fa-car is no icon",
    "C:\\new\\table 🎉",
    "1. classDef a fill:#f00;",
    "style a color:#fff;",
    "see https://a.example/b",
]
FILES = ['a "b".md', "src/__init__.py", "[id]/(x)|y.tsx", "<i>&lt;.html", "end"]


def awkward_report(scratch: Repository, files: Sequence[str]) -> ScanReport:
    """A real scan, where the branches take turns at `files`. Only the titles are added, as they come from GitHub."""

    def commit(branch: str, paths: Sequence[str]) -> str:
        start = "mark :1\n" if branch == "main" else ""
        text = f"commit refs/heads/{branch}\n{start}committer a <a@example.com> 1700000000 +0000\ndata 0\n"
        text += "" if start else "from :1\n"
        return text + "".join(f"M 100644 inline {path}\ndata <<EOF\n{branch}\nEOF\n" for path in paths)

    stream = commit("main", list(dict.fromkeys(files))) + "".join(
        commit(name, [files[n % len(files)]]) for n, name in enumerate(BRANCHES)
    )
    report, _ = scan(import_history(scratch, f"awkward-{len(files)}", stream.encode()), "*")
    for change, title in zip(report["changes"], TITLES, strict=True):
        change["title"] = title
    return ScanReport.model_validate(report)


def cases(clone: Repository) -> Iterator[tuple[str, ScanReport, list[str]]]:
    """Each report with the texts that must show exactly as they are."""
    scratch = Repository(clone.home, clone.home)
    yield "awkward-pairs", awkward_report(scratch, FILES), [*BRANCHES, *TITLES, *FILES]
    yield "awkward-triples", awkward_report(scratch, FILES[:4]), [*BRANCHES, *TITLES, *FILES[:4]]
    yield "awkward-tangle", awkward_report(scratch, [FILES[0]] * 6 + FILES[1:]), FILES[:1]
    yield "awkward-groups", awkward_report(scratch, FILES[:2]), [*BRANCHES, *FILES[:2]]
    name_recent_pulls(clone, "main", 100)
    report = ScanReport.model_validate(scan(clone, "pull-*")[0])
    yield "real-pulls", report, [path[-20:] for path, _, _ in hot_files(report.collisions)]


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("npm", type=Path, help="a folder where `npm install mermaid playwright-core` has run")
    parser.add_argument("--browser", default=which("chromium"), help="the path of Chromium (default: from PATH)")
    arguments = parser.parse_args()
    if not arguments.browser:
        parser.error("chromium is not on PATH; name it with --browser")
    folder, rows, misses = arguments.npm.resolve(), [], []
    draw = ("node", str(Path(__file__).with_suffix(".cjs")), str(folder), arguments.browser, str(WIDTH))
    with borrowed_clone(arguments.clone) as clone:
        for name, report, texts in cases(clone):
            source, picture = folder / f"{name}.mmd", folder / f"{name}.png"
            source.write_text(collision_graph(report), encoding="utf-8")
            drawn = json.loads(clone.run(*draw, str(source), str(picture)).stdout)
            labels = [label.replace(" ", "") for label in drawn["labels"]]  # a wrapped line loses its space
            lost = [text for text in texts if not any(text.replace(" ", "") in label for label in labels)]
            misses += [f"{name}: {text!r} is not shown as it is" for text in lost]
            if drawn["scale"] < SMALLEST_SCALE or drawn["height"] > MOST_HEIGHT:
                misses.append(f"{name}: shrunk below {SMALLEST_SCALE:.0%}, or higher than {MOST_HEIGHT} pixels")
            size = (f"{drawn['scale']:.0%}", round(drawn["height"]))
            rows.append((picture.name, len(report.collisions), f"{len(texts) - len(lost)} of {len(texts)}", *size))
    print_table((f"in {folder}", "collisions", "texts intact", "scale", "height"), *rows)
    finish(misses)


if __name__ == "__main__":
    main()

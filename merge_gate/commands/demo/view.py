from typing import Any

from merge_gate.commands.demo.spec import DemoInput, DemoReport
from merge_gate.model.next_command import NextCommand
from merge_gate.render.document import Block, Heading, Line, Mono, Paragraph, Table


def view(report: DemoReport) -> list[Block]:
    has_landed = report.landing["status"] == "landed"
    return [
        Heading("Five agents have worked on one shop, and their work collides", "bad"),
        Table(("Branch", "What scan finds"), _collisions(report.scan)),
        Heading(("One ", Mono("land --all"), " resolves, tests and lands it"), "good" if has_landed else "bad"),
        Table(("Branch", "Result", "Its conflict"), [_landing(change) for change in report.landing["changes"]]),
        Paragraph(report.landing["message"]),
        Paragraph("The agent here is a script. Yours is any command that edits files."),
        Paragraph(("The Action's job summary: ", Mono(report.summary_path))),
    ]


def next_command(inputs: DemoInput, report: DemoReport) -> NextCommand:
    arguments = ["-C", report.checkout, "--head", "token-scopes"]
    return NextCommand("look at one conflict, in a copy where nothing has landed", "pre-push", arguments)


def _collisions(scan: dict[str, Any]) -> list[tuple[Line, Line]]:
    found: dict[str, Line] = {}
    for change in scan["changes"]:
        for conflict in change["conflicts"]:
            found[change["id"]] = ("conflicts with ", Mono("main"), " in ", Mono(conflict["filePath"]))
    for pair in scan["collisions"]:
        for one, other in ((pair["a"], pair["b"]), (pair["b"], pair["a"])):
            found[one] = ("collides with ", _branch(other), " in ", Mono(", ".join(pair["files"])))
    return [(_branch(change["id"]), found.get(change["id"], "merges")) for change in scan["changes"]]


def _landing(change: dict[str, Any]) -> tuple[Line, Line, Line]:
    resolution: list[str] = []
    for file in change["files"]:
        who = f"the rule {file['rule']}" if file["rule"] else "the agent"
        resolution += [Mono(file["filePath"]), f", resolved by {who}" if file["resolvedBy"] else ", left"]
    return _branch(change["id"]), change["status"], tuple(resolution)


def _branch(change_id: str) -> Mono:
    return Mono(change_id.rpartition("/")[2])

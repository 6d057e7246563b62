"""The brief forms, the same in every transport: of a result, of a view for a person, and the directives alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from merge_gate.model.result import Failure, ReportT, Result, Success
from merge_gate.model.text import count, shorten
from merge_gate.render.document import Block, Bullets, CodeBlock, Details, Mono, Paragraph, Table, spans
from merge_gate.render.fitting import BRIEF_LIMIT, brief_json


def brief_result(result: Result[ReportT], rest: str) -> Result[ReportT]:
    """`rest` tells the reader how to get the whole report in this transport."""
    if isinstance(result, Failure):
        return brief_failure(result)
    brief = brief_json(result.data.to_json(), rest)
    cut_report = type(result.data).model_validate(brief.with_every_key)
    return Success(cut_report, brief=brief.data)


def brief_failure(failure: Failure) -> Failure:
    data = brief_json(failure.to_json(), rest="").with_every_key
    return Failure(type(failure.error).model_validate(data["error"]), data.get("warnings", []))


def brief_view(blocks: Sequence[Block], render: Callable[[Sequence[Block]], str], rest: str) -> str:
    """The view without its collapsed parts, which repeat it. If that is too long, a table keeps its first column."""
    visible = [block for block in blocks if not isinstance(block, Details)]
    text = render(visible)
    note = Paragraph(f"Cut for size. {rest}")
    most_rows = 1000
    while len(text.encode()) > BRIEF_LIMIT and most_rows:
        text = render([*(_shortened(block, most_rows) for block in visible[:most_rows]), note])
        most_rows = most_rows * 4 // 5
    return text


def _shortened(block: Block, most_rows: int) -> Block:
    match block:
        case Table():
            names = ["".join(spans(row[0])) for row in block.rows[:most_rows]]
            left_out = len(block.rows) - len(names)
            return Paragraph((Mono(", ".join(names)), f" and {left_out:,} more" if left_out else ""))
        case Bullets():
            return Bullets(block.items[: min(most_rows, 5)])
        case CodeBlock():
            return CodeBlock(shorten(block.text, 1000), block.language)
        case _:
            return block


def task_text(data: dict[str, Any]) -> str:
    """A report's directives, each whole, as many as fit. The first is always there."""
    directives = list(dict.fromkeys(_directives(data)))
    text = ""
    for position, directive in enumerate(directives):
        if text and len((text + directive).encode()) > BRIEF_LIMIT - 200:
            left_out = count(len(directives) - position, "more directive")
            how = "`--brief` names each change, and `pre-push --format task` prints the directive of one."
            return f"{text}Cut for size: {left_out}. {how}\n"
        text += directive.rstrip("\n") + "\n\n"
    return text.removesuffix("\n")


def _directives(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _directives(item)
    elif isinstance(value, dict):
        if own := value.get("taskDirective") or value.get("prompt"):
            yield own
        else:
            yield from _directives(list(value.values()))

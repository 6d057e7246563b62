"""The text of our comments and of the dispatch."""

import json
import re
from typing import Any

from merge_gate.core.document import Block, Heading, Mono, Paragraph
from merge_gate.core.facts import Pull
from merge_gate.core.fitting import fit_json
from merge_gate.core.markdown import inline, json_block, to_markdown
from merge_gate.core.standing import MOST_ATTEMPTS, Standing, Verdict, name_failures
from merge_gate.core.text import count, to_json_in_markdown

COMMENT_LIMIT = 65_000  # bytes, which are never fewer than the 65,536 characters that GitHub counts
_VIEW_LIMIT = 16_000
_DISPATCH_LIMIT = 60_000


def _report_command(verdict: Verdict, pull: Pull) -> str:
    return f"`merge-gate {'format-ci' if verdict.topic == 'conflict' else 'validate'} --pr {pull.number}`"


def comment_body(standing: Standing, verdict: Verdict, pull: Pull) -> str:
    rest = f"{_report_command(verdict, pull)} prints the whole report."
    # A bot that searches comments for its name finds it in quoted code too.
    shown = re.sub(r"(?<![\w/])@(?=\w)", "@\u200b", to_markdown(_blocks(standing, verdict), _VIEW_LIMIT, rest))
    start = f"{standing.as_line()}\n{shown}\n"
    report = fit_json(verdict.report, COMMENT_LIMIT - len(start.encode()) - 200, rest, to_json_in_markdown)
    return start + json_block("Report for agents (JSON)", report)


def _blocks(standing: Standing, verdict: Verdict) -> list[Block]:
    head = Mono(verdict.head_sha[:7])
    if not verdict.directive:
        title = "Conflict resolved" if verdict.topic == "conflict" else verdict.summary
        merges = (" now merges cleanly into ", Mono(verdict.base.name), ".")
        blocks: list[Block] = [
            Heading(title, "good"),
            Paragraph((head, *(merges if verdict.has_tried_the_merge else [" was judged as it stands."]))),
        ]
        if standing.failed:
            blocks.append(Heading(f"{name_failures(standing.failed)}, on this same commit", "bad"))
        return blocks
    title_block, *details = verdict.view
    if standing.needs_a_person:
        said = f"A person is needed. {count(standing.attempts, 'attempt')} in a row have failed, so no agent is woken."
        return [title_block, Heading(said, "warning"), *details]
    if standing.attempts:
        said = f" did not fix this: failed attempt {standing.attempts} of {MOST_ATTEMPTS}."
        return [title_block, Paragraph(("The push of ", head, said)), *details]
    return verdict.view


def wake_marker(standing: Standing) -> str:
    return f"<!-- merge-gate-wake {standing.wake_key} -->"


def mention_body(mention: str, standing: Standing, verdict: Verdict, pull: Pull, comment_url: str | None) -> str:
    problem = "conflicts with" if verdict.topic == "conflict" else "fails validation against"
    again = f" The last push did not fix it (failed attempt {standing.attempts})." if standing.attempts else ""
    where = f"the JSON block of {comment_url}" if comment_url else f"the report of {_report_command(verdict, pull)}"
    return (
        f"{mention} this pull request {problem} {inline(Mono(verdict.base.name))}.{again} "
        f"Please follow the `taskDirective` in {where}\n\n{wake_marker(standing)}"
    )


def dispatch_payload(verdict: Verdict, pull: Pull) -> dict[str, Any]:
    payload = {
        "pullRequestNumber": pull.number,
        "headRef": pull.head_ref,
        "headSha": verdict.head_sha,
        "base": verdict.base.name,
        "directiveId": verdict.directive_id,
        "taskDirective": verdict.directive,
    }
    # Measured as PyGithub sends it, with every non-ASCII character escaped.
    return dict(json.loads(fit_json(payload, _DISPATCH_LIMIT, "The pull request's comment has more.", json.dumps)))

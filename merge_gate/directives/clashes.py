"""For each kind of clash: what each side did, and how to clear it."""

from collections.abc import Iterable, Sequence

from merge_gate.directives.sections import listed
from merge_gate.model.conflict import ClashKind, ClashReport
from merge_gate.model.facts import Clash, Place
from merge_gate.model.text import shorten, valid_unicode

_SENTENCES: dict[ClashKind, str] = {
    "key": "The key `{name}` stands twice: at {branch}, and at {base}.",
    "definition": "`{name}` is defined twice: at {branch}, and at {base}.",
    "number": "The number {name} is taken twice: by {branch}, and by {base}.",
    "parent": "Two migrations follow {name}: {branch}, and {base}.",
    "release": "The entry at {branch} is inside the release {name}, which was made without it at {base}.",
}
_ADVICE: dict[ClashKind, str] = {
    "key": "Where a key stands twice, keep the base's entry, give it a value that serves both sides, and delete the "
    "branch's. If the two mean different things, rename the branch's key and its uses. Regenerate a lock file instead.",
    "definition": "Where a name is defined twice, keep the base's definition, make it do what both sides need, and "
    "delete the branch's. If the two do different jobs, rename the branch's and its uses.",
    "number": "Where a number is taken twice, rename the branch's file to the first number after the base's last. Move "
    "its other parts and the branch's later files along with it, and update what refers to them, inside them too. "
    "Never renumber the base's file, which may be in use already.",
    "parent": "Where two migrations have one parent, make the branch's follow the base's last one, in its "
    "`down_revision` or `dependencies`, and check that it still applies there. Never edit the base's.",
    "release": "Where an entry is inside a release that lacks its work, move it to the section for unreleased work. "
    "Add that section above the release if it is gone.",
    "name": "One side removed a name that the other began to use. Change each use to what replaced the name, which "
    "`git log -p -S<name>` shows. Bring the name back only if nothing did.",
}


def describe_clash(clash: Clash, base: str, branch: str = "the branch") -> str:
    """`base` and `branch` are what the sentence calls the two sides."""
    on_branch, on_base = _place(clash.on_branch, branch), _place(clash.on_base, base)
    if removal := clash.removal:
        use, remover = (on_branch, base) if removal.removed_by == "base" else (on_base, branch)
        return valid_unicode(f"`{clash.name}` is used at {use}, but {removal.what_happened(remover)}.")
    return valid_unicode(_SENTENCES[clash.kind].format(name=shorten(clash.name, 100), branch=on_branch, base=on_base))


def _place(place: Place, side: str) -> str:
    line = f":{place.line}" if place.line else ""
    commit = f', {place.commit.short_name} "{shorten(place.commit.title, 50)}"' if place.commit else ""
    return f"{place.path}{line} ({side}{commit})"


def report_clash(clash: Clash, base: str, branch: str = "the branch") -> ClashReport:
    return ClashReport(
        kind=clash.kind,
        name=valid_unicode(clash.name),
        files=[valid_unicode(path) for path in clash.paths],
        message=describe_clash(clash, base, branch),
    )


def advice_for(kinds: Iterable[ClashKind]) -> list[str]:
    return [_ADVICE[kind] for kind in dict.fromkeys(kinds)]


def clash_lines(clashes: Sequence[Clash], base: str, most: int) -> list[str]:
    """A list of them, and then how to clear them."""
    lines = listed([describe_clash(clash, base) for clash in clashes], most, "other", 600)
    return lines + advice_for(clash.kind for clash in clashes)

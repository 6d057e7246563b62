"""What the flags and the base's config demand of a landing, and which changes are meant to land at all."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from fnmatch import fnmatchcase

from merge_gate.landing.reasons import Cause, Need, Reason, listing
from merge_gate.model.config import CONFIG_PATH, LandConfig, LandRule, path_matcher
from merge_gate.model.github import Pull
from merge_gate.model.inputs import LandingInput
from merge_gate.model.text import some_of


@dataclass(frozen=True)
class Demands:
    """Checks are named by globs."""

    required: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    # True where a flag requires what only the config ignores.
    required_wins: bool = False
    require_fresh: bool = False
    hold_labels: tuple[str, ...] = ()
    check_timeout: timedelta = timedelta.max

    def ignores(self, spellings: Sequence[str]) -> bool:
        if self.required_wins and matches_check(spellings, self.required):
            return False
        return matches_check(spellings, self.ignored)

    def among(self, check_names: Iterable[str]) -> "Demands":
        """Reads "test, lint" as two globs, unless a check has that name."""
        names = list(check_names)
        return replace(self, required=_split_lists(self.required, names), ignored=_split_lists(self.ignored, names))


def demands_of(options: LandingInput, config: LandConfig) -> Demands:
    require_fresh = options.require_fresh
    if require_fresh is None:
        require_fresh = config.require_fresh
    return Demands(
        required=tuple(options.require_check or config.require_checks),
        ignored=tuple(options.ignore_check or config.ignore_checks),
        required_wins=bool(options.require_check and not options.ignore_check),
        require_fresh=require_fresh,
        hold_labels=tuple(config.hold_labels),
        check_timeout=timedelta(minutes=config.check_timeout),
    )


def lacks_label(pull: Pull, label: str | None) -> tuple[Reason, ...]:
    if not label or label.lower() in pull.labels:
        return ()
    return (Reason(Need.SKIP, Cause.NOT_OPTED_IN, f"It lacks the label {label}."),)


def reasons_in_the_pull(pull: Pull, demands: Demands) -> tuple[Reason, ...]:
    """These need no other fact, and make every other one moot."""
    name = f"PR #{pull.number}"
    if not pull.is_open:
        return (Reason(Need.SKIP, Cause.CLOSED, f"{name} is closed."),)
    reasons = []
    if pull.is_draft:
        reasons.append(Reason(Need.SKIP, Cause.DRAFT, f"{name} is a draft."))
    if holds := sorted(label for label in pull.labels if _is_hold(label, demands.hold_labels)):
        reasons += listing(Need.SKIP, Cause.HOLD, f"{name} is on hold by its label", holds)
    if pull.is_in_native_stack:
        text = f"{name} is in one of GitHub's own stacks, which cannot be merged this way; merge the stack on GitHub."
        reasons.append(Reason(Need.ACT, Cause.NATIVE_STACK, text))
    elif pull.why_base_has_ended:
        reasons.append(Reason(Need.ACT, Cause.BASE_HAS_ENDED, pull.why_base_has_ended))
    return tuple(reasons)


def _is_hold(label: str, hold_labels: Iterable[str]) -> bool:
    def plain(name: str) -> str:
        return re.sub(r"[\s_-]", "", name.casefold()) + "/"

    return any(plain(label).startswith(plain(hold)) for hold in hold_labels)


def matches_check(spellings: Sequence[str], globs: Iterable[str]) -> bool:
    """A name may be given as it is, although its square brackets mean something else in a glob."""
    names = [name.casefold() for name in spellings]
    return any(name == glob or fnmatchcase(name, glob) for glob in map(str.casefold, globs) for name in names)


def _split_lists(globs: Iterable[str], names: Sequence[str]) -> tuple[str, ...]:
    split = []
    for glob in globs:
        if matches_check(names, [glob]):
            split.append(glob)
        else:
            split += re.split(r",(?![^()]*\))", glob)  # a matrix job has commas between its brackets
    return tuple(glob.strip() for glob in split if glob.strip())


def why_not_unattended(rules: Sequence[LandRule], branch: str | None, base: str, paths: Collection[str]) -> str | None:
    """`branch` is None for a fork's, whose name anyone can choose. `paths` has both names of a rename."""
    near_miss = ""
    for number, rule in enumerate(rules, 1):
        if (
            not branch
            or not any(fnmatchcase(branch, each) for each in rule.branches)
            or not fnmatchcase(base, rule.base or "*")
        ):
            continue
        is_covered = path_matcher(rule.paths) if rule.paths is not None else lambda path: True
        outside = sorted(path for path in paths if not is_covered(path))
        if rule.auto and not outside:
            return None
        # A rule that holds work back needs only one path, or touching another file would get around it.
        if not rule.auto and len(outside) < len(paths):
            return f"It needs a person's review: rule {number} of {CONFIG_PATH} says so."
        if rule.auto and not near_miss:
            near_miss = f" Rule {number} does not cover {some_of(outside)}."
    subject = branch or "a fork's branch or a bare commit"
    return f"It needs a person's review: no rule of {CONFIG_PATH} lets {subject} land on {base} unattended.{near_miss}"

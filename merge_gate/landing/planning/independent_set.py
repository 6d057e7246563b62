"""Chooses as many changes as it can of which no two collide.

Changes are numbered from the oldest. A set of them is an int with one bit each, and `rivals[n]` is the set that n
collides with. `bits & -bits` is a set's lowest bit, and so its oldest change. The work is bounded by a count, not a
clock, so a rerun gives the same answer.
"""

from collections.abc import Iterator, Sequence

_STEPS_PER_GROUP = 20_000
_LARGEST_SEARCHED = 150


def members(chosen: int) -> Iterator[int]:
    while chosen:
        lowest = chosen & -chosen
        yield lowest.bit_length() - 1
        chosen ^= lowest


def largest_compatible_set(rivals: Sequence[int]) -> int:
    chosen = 0
    for group in _connected_groups(rivals, (1 << len(rivals)) - 1):
        best = _improve_by_swaps(rivals, group, _fewest_rivals_first(rivals, group))
        if group.bit_count() <= _LARGEST_SEARCHED:
            best = _search(rivals, group, best)
        chosen |= best
    return chosen


def _connected_groups(rivals: Sequence[int], left: int) -> Iterator[int]:
    while left:
        group = 0
        reached = left & -left
        while reached:
            group |= reached
            for member in members(reached):
                reached |= rivals[member]
            reached &= left & ~group
        yield group
        left &= ~group


def _fewest_rivals_first(rivals: Sequence[int], left: int) -> int:
    chosen = 0
    while left:
        _, best = min(((rivals[member] & left).bit_count(), member) for member in members(left))
        chosen |= 1 << best
        left &= ~(rivals[best] | 1 << best)
    return chosen


def _improve_by_swaps(rivals: Sequence[int], group: int, chosen: int) -> int:
    """Trades one chosen change for two others, or for an older one, while that is possible."""
    is_improving = True
    while is_improving:
        is_improving = False
        for member in members(chosen):
            others = chosen & ~(1 << member)
            candidates = (rivals[member] | 1 << member) & group
            freed = sum(1 << each for each in members(candidates) if not rivals[each] & others)
            instead = _fewest_rivals_first(rivals, freed)
            if _is_better(instead, 1 << member):
                chosen = others | instead
                is_improving = True
    return chosen


def _is_better(one: int, other: int) -> bool:
    """More changes or, on a tie, the oldest change that only one of them has."""
    if one.bit_count() != other.bit_count():
        return one.bit_count() > other.bit_count()
    differing = one ^ other
    return bool(one & differing & -differing)


def _search(rivals: Sequence[int], group: int, best: int) -> int:
    """Branch and bound, older changes first, so that the first set found of a size is the preferred one."""
    stack = [(0, group)]
    needed = best.bit_count()
    for _ in range(_STEPS_PER_GROUP):
        if not stack:
            break
        chosen, left = stack.pop()
        if chosen.bit_count() + _cliques_to_cover(rivals, left) < needed:
            continue
        if not left:
            best = chosen
            needed = chosen.bit_count() + 1
            continue
        oldest = left & -left
        its_rivals = rivals[oldest.bit_length() - 1] & left
        if its_rivals:
            stack.append((chosen, left & ~oldest))
        stack.append((chosen | oldest, left & ~oldest & ~its_rivals))
    return best


def _cliques_to_cover(rivals: Sequence[int], left: int) -> int:
    """Of changes that all collide with each other only one can land, so this bounds what is left to gain."""
    cliques = 0
    while left:
        cliques += 1
        candidates = left
        while candidates:
            member = candidates & -candidates
            left ^= member
            candidates &= rivals[member.bit_length() - 1]
    return cliques

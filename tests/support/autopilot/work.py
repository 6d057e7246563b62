"""The days for which merge-gate has targets. The benchmark and the tests run the same ones."""

from functools import partial

from tests.support.autopilot.day import CI_MINUTES
from tests.support.days import bad, listed, locked, plain

READY = 20
DISPUTES = 5
# Each of these has a line over which pull requests can disagree.
FILES = {f"limit{number}.txt": "limit = 1\n" for number in range(DISPUTES)}


def _open_twenty(day, special):
    """Those whose place is not in `special` add to the changelog or to the lock file, by turns."""
    for place in range(READY):
        name = f"work{place:02}"
        day.open(name, special.get(place, (listed, locked)[place % 2])(name))


def _disputed(file, name):
    return plain(name) | {f"limit{file}.txt": f"limit = {name}\n"}


def lists_and_locks(day):
    _open_twenty(day, {})


def five_pairs(day):
    """The second of each pair conflicts with the first."""
    _open_twenty(day, {2 * index: partial(_disputed, index % DISPUTES) for index in range(2 * DISPUTES)})


def five_on_one_line(day):
    _open_twenty(day, {4 * index + 1: partial(_disputed, 0) for index in range(DISPUTES)})


def one_that_breaks(day, place):
    """It passed on its own, before a module that it clashes with reached the base. Nobody mends it."""
    _open_twenty(day, {place: lambda name: plain(name) | {"src/right.txt": "right\n"}})
    day.run()
    day.project.land(plain("left"))
    day.unproved.clear()
    day.runner.silent.add(day.numbers[f"work{place:02}"])


def arrivals(day, hours, each_hour=30):
    """Each starts from the base of its moment. Gives the minute at which each will have passed its own CI."""
    ready = {}
    for index in range(hours * each_hour):
        name, wait = f"work{index:03}", index * 60 / each_hour
        day.timeline.after(wait, partial(_arrive, day, name, index))
        ready[name] = day.timeline.minute + wait + CI_MINUTES
    return ready


def _arrive(day, name, index):
    files = plain(name)
    if index % 3 == 0:
        files["CHANGELOG.md"] = f"{day.read('CHANGELOG.md')}- Add {name}\n"
    if index % 5 == 0:
        files |= {f"deps/x{name}": f"{name} 1\n", "deps.lock": f"{day.read('deps.lock')}{name} 1\n"}
    day.open(name, files)


def most_waiting(day, ready, hour):
    """The most that were ready and had not landed, at any minute of that hour."""

    def waiting(minute):
        return sum(since <= minute < day.landed.get(name, minute + 1) for name, since in ready.items())

    return max(waiting(day.began + 60 * hour + minute) for minute in range(60))


def a_hundred_that_wait(day):
    """In every state but one that can land at once: a batch is on CI, which does not end."""
    disputed = partial(_disputed, 0)
    states = [
        (plain, {}),
        (listed, {}),
        (plain, {"labels": []}),
        (disputed, {"labels": []}),
        (plain, {"draft": True}),
        (disputed, {}),
        (bad, {}),
        (plain, {"head_repo": "visitor/shop"}),
        (plain, {"author": "dependabot[bot]"}),
        (locked, {}),
    ]
    for index in range(100):
        name, (kind, details) = f"work{index:03}", states[index % len(states)]
        day.runner.silent.add(day.open(name, kind(name), **details).number)
        if index % 20 == 1:
            day.github.add_review(day.numbers[name], "reviewer", "CHANGES_REQUESTED")
    day.ci.hangs = lambda run: run.number is not None and (run.start > 0 or run.number % 20 == 1)
    day.run()
    day.project.land({"limit0.txt": "limit = 2\n"})
    day.unproved.clear()

"""Keeps one run's writes within what GitHub lets a token create in a minute, and in an hour."""

from time import monotonic, sleep

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.errors import Code

WRITES_A_MINUTE = 80
WRITES_AN_HOUR = 500


class Pacer:
    def __init__(self) -> None:
        self._times: list[float] = []

    def wait_for_a_write(self, action: str) -> None:
        """A full minute is waited out. A full hour is left to a later run."""
        if self._seconds_until_room(WRITES_AN_HOUR, 3600):
            message = f"Could not {action}: this run has made the {WRITES_AN_HOUR} writes that GitHub allows an hour."
            raise GitHubError(429, message, "A later run picks up from here.", Code.RATE_LIMIT_EXCEEDED)
        if seconds := self._seconds_until_room(WRITES_A_MINUTE, 60):
            sleep(seconds)
        self._times.append(monotonic())

    def _seconds_until_room(self, most: int, period: float) -> float:
        if len(self._times) < most:
            return 0
        return max(0, self._times[-most] + period - monotonic())

"""A clock that stands still until the test moves it."""

from datetime import UTC, datetime, timedelta


class Clock:
    """merge-gate reads it, in this process, and so does the loopback GitHub."""

    def __init__(self, patch):
        self.time = datetime.now(UTC).replace(microsecond=0)
        patch("merge_gate.model.clock.datetime", self)

    def now(self, zone=UTC):
        return self.time.astimezone(zone)

    def advance(self, **span):
        self.time += timedelta(**span)

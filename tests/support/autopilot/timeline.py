"""Things that happen at set times."""

import heapq
import itertools
from datetime import timedelta


class Timeline:
    def __init__(self, clock):
        self._clock, self._start = clock, clock.time
        self._coming = []
        self._order = itertools.count()

    @property
    def minute(self):
        """Since it began."""
        return (self._clock.time - self._start) / timedelta(minutes=1)

    @property
    def is_empty(self):
        return not self._coming

    def after(self, minutes, happening):
        heapq.heappush(self._coming, (self._clock.time + timedelta(minutes=minutes), next(self._order), happening))

    def step(self):
        """Lets the next thing happen, or else moves to the next whole minute. Then it gives that time."""
        whole_minute = self._clock.time.replace(second=0) + timedelta(minutes=1)
        if self.is_empty or self._coming[0][0] >= whole_minute:
            self._clock.time = whole_minute
            return whole_minute
        time, _, happening = heapq.heappop(self._coming)
        self._clock.time = max(time, self._clock.time)
        happening()
        return None

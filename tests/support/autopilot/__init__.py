"""A day on GitHub with a clock: the workflows that `init --autopilot` writes, the project's CI and woken agents."""

from tests.support.autopilot.day import CI_MINUTES, LABEL, ONE_AT_A_TIME, Day

__all__ = ["CI_MINUTES", "LABEL", "ONE_AT_A_TIME", "Day"]

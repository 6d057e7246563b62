"""From the trial merge to conflicts, with their kinds, hunks and causes."""

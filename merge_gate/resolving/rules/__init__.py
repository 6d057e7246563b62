"""Settles the conflicts that have one right answer. `driver.settle` is the way in; `driver.RULES` lists the rules."""

"""Settles the conflicts that have one right answer. `driver.settle` is the way in; `table.RULES` lists the rules."""

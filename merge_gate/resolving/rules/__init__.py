"""Settles the conflicts that have one right answer. `driver.settle` is the way in.

`code/`, `data/` and `prose/` hold the rules for one kind of file each, which its `kind.py` lists.
"""

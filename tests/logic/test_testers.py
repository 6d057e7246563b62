"""The one search for a culprit, over a tester that answers from a table."""

import pytest

from merge_gate.checks.testers import Answer, Search, first_failing

ANSWERS = {"P": Answer.PASSED, "F": Answer.FAILED, "?": Answer.PENDING, "f": Answer.FAILED}


class TableTester:
    """A letter for the start, then one for each commit. `f` fails once, and then passes."""

    def __init__(self, letters, at_once):
        self.at_once = at_once
        self.letters = list(letters)
        self.asked = set()

    def answer(self, commit):
        self.asked.add(commit)
        return ANSWERS[self.letters[int(commit)]]

    def repeat(self, commit):
        self.letters[int(commit)] = self.letters[int(commit)].replace("f", "P")
        return self.answer(commit)

    def known(self, commit):
        return ANSWERS[self.letters[int(commit)]] if commit in self.asked else None


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("FFFP", Search(Answer.PASSED)),
        ("PFFF", Search(Answer.FAILED, culprit=0)),
        ("PPPFF", Search(Answer.FAILED, culprit=2)),
        ("FFF", Search(Answer.FAILED, culprit=None)),
        ("PPf", Search(Answer.PASSED)),
        ("fPF", Search(Answer.FAILED, culprit=1)),
        ("PPfPF", Search(Answer.FAILED, culprit=3)),
        ("PP?", Search(Answer.PENDING)),
        ("?PF", Search(Answer.PENDING)),
        ("PP?F", Search(Answer.PENDING)),
    ],
)
@pytest.mark.parametrize("at_once", [1, 3])
def test_only_a_failure_that_repeats_is_blamed_and_nobody_while_an_answer_is_pending(letters, expected, at_once):
    commits = [str(place) for place in range(1, len(letters))]
    assert first_failing(TableTester(letters, at_once), "0", commits) == expected

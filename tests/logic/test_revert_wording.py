"""Which messages declare a revert, and of what."""

import pytest

from merge_gate.checks.undone.reverts import described_in, names, reverted_in
from merge_gate.model.conflict import CausingCommit

LANDED = CausingCommit(sha="1a2b3c4d" * 5, subject="Add search (#12)", pull_request_number=12, author="agent")


def declares(message):
    return any(names(what, LANDED) for what in reverted_in(message))


@pytest.mark.parametrize(
    "message",
    [
        'Revert "Add search"',
        f"This reverts commit {LANDED.sha}.",
        "Reverts owner/name#12",
        "fix: roll back #11 and #12",
        "Tidy up, and partially undo 1a2b3c4",
        "#12 is reverted here",
    ],
)
def test_a_message_names_what_it_reverts(message):
    assert declares(message)


@pytest.mark.parametrize(
    "message",
    [
        "Undocumented flag from #12",
        "Add undo button for #12",
        "Don't revert #12",
        "Take care not to revert #12",
        "Rollback support for #12",
        "Revert #123",
        "Revert #11 but keep #12",
        'Revert "Revert "Add search (#12)""',
        "This reverts commit 9f9f9f9, reversing changes made to 1a2b3c4",
    ],
)
def test_a_message_only_mentions_it(message):
    assert not declares(message)


@pytest.mark.parametrize(
    ("subject", "described"),
    [
        ("Revert the token change (#9)", "the token change"),
        ("revert(auth): shorter tokens", "shorter tokens"),
        ("revert(hooks): docs use the old names", "docs use the old names"),
        ("fix: back out the cache", "the cache"),
        ("Undo/redo for the editor", None),
        ("Roll back the transaction on error", None),
        ("Rollback support", None),
        ('Revert "Something else"', None),
    ],
)
def test_a_subject_describes_what_it_reverts(subject, described):
    assert described_in(subject) == described

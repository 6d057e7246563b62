"""docs/flags.md says what the specs say."""

from tests.support.flag_reference import PAGE, REGENERATE, page


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), f"docs/flags.md is stale. Run `{REGENERATE}`."

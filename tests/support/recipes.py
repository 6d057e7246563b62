"""The manual's own examples, so that tests run what it shows."""

from tests.support.action import ROOT

JULES_POLICY = (ROOT / "docs/recipes/jules-policy.toml").read_text()

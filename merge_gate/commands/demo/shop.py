"""The demo's repository: a shop on which several agents work at once."""

import os
import shlex
import time
from pathlib import Path

from merge_gate.adapters.git.process import Git

# The user's own hooks and signing keys have no part in the demo.
NO_GIT_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

AUTH = '''\
"""Signs customers in."""

from shop.tokens import sign


def issue_token(user):
    return sign(user.id, ttl=3600)


def revoke_token(token):
    token.store.delete(token.id)
'''
CART = "def total(items):\n    return sum(item.price for item in items)\n"
README = "# Shop\n\nA small shop.\n\n## Features\n\n- Signing in\n- A cart\n"
CHECK = """\
from types import SimpleNamespace

from shop import auth, cart

assert callable(auth.issue_token)
assert cart.total([SimpleNamespace(price=3, discount=0, count=1)]) == 3
"""
TOKENS = 'def sign(user_id, **claims):\n    return {"user": user_id, **claims}\n'
START = {"shop/auth.py": AUTH, "shop/tokens.py": TOKENS, "shop/cart.py": CART, "README.md": README, "check.py": CHECK}

LANDED = {"shop/auth.py": AUTH.replace("(user):", "(user, ttl=900):").replace("ttl=3600", "ttl=ttl")}
BROKEN_PULL = 42
OPEN_PULLS = {
    BROKEN_PULL: (
        "token-scopes",
        "Give tokens a scope",
        {"shop/auth.py": AUTH.replace("(user):", "(user, scope):").replace("3600)", "3600, scope=scope)")},
    ),
    43: ("discounts", "Apply discounts", {"shop/cart.py": CART.replace("item.price", "item.price - item.discount")}),
    44: ("quantities", "Count quantities", {"shop/cart.py": CART.replace("item.price", "item.price * item.count")}),
    45: (
        "search",
        "Add search",
        {"shop/search.py": "def search(words):\n    return index.find(words)\n", "README.md": README + "- Search\n"},
    ),
    46: (
        "wishlist",
        "Add a wishlist",
        {"shop/wishlist.py": "def wish(user, item):\n    user.wishes.add(item)\n", "README.md": README + "- Wishes\n"},
    ),
}

# What an agent would make of the two conflicts that no rule may settle.
ANSWERS = {
    "shop/auth.py": AUTH.replace("(user):", "(user, scope, ttl=900):").replace("3600)", "ttl, scope=scope)"),
    "shop/cart.py": CART.replace("item.price", "(item.price - item.discount) * item.count"),
}


def write_agent(path: Path) -> None:
    """A script in place of a model. It knows the answers, and writes one wherever it finds a conflict marker."""
    lines = []
    for name, text in ANSWERS.items():
        lines.append(f"if grep -q '^<<<<<<<' {name}; then printf %s {shlex.quote(text)} > {name}; fi\n")
    path.write_text("".join(lines))


def build_shop(folder: Path) -> Path:
    """Makes a remote in which one agent's change has landed under the others' pull requests. Returns a clone."""
    origin = folder / "origin.git"
    checkout = folder / "shop"
    outside = Git(folder, NO_GIT_CONFIG)
    outside.run("init", "-q", "--bare", "-b", "main", str(origin))
    outside.run("init", "-q", "-b", "main", str(checkout))
    # Older changes land first. With one date for all, they land in the same order in every run.
    date = f"{int(time.time())} +0000"
    git = Git(checkout, {**outside.environment, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date})
    git.run("remote", "add", "origin", str(origin))

    def commit(agent: str, subject: str, files: dict[str, str]) -> None:
        for name, text in files.items():
            (checkout / name).parent.mkdir(exist_ok=True)
            (checkout / name).write_text(text)
        git.run("add", "-A")
        git.run("-c", f"user.name={agent}", "-c", f"user.email={agent}@example.com", "commit", "-q", "-m", subject)

    commit("agent-a", "Open the shop", START)
    for number, (branch, subject, files) in OPEN_PULLS.items():
        git.run("switch", "-q", "-c", branch, "main")
        commit(f"agent-{number}", subject, files)
        git.run("push", "-q", "origin", branch, f"{branch}:refs/pull/{number}/head")
    git.run("switch", "-q", "main")
    commit("agent-a", "Make the token lifetime an option (#41)", LANDED)
    git.run("push", "-q", "--set-upstream", "origin", "main")
    return checkout

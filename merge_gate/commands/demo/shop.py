"""The demo's repository: a shop on which several agents work at once."""

import os
from pathlib import Path

from merge_gate.adapters.git.process import Git

AUTH = '''\
"""Signs customers in."""

from shop.tokens import sign


def issue_token(user):
    return sign(user.id, ttl=3600)


def revoke_token(token):
    token.store.delete(token.id)
'''
CART = "def total(items):\n    return sum(item.price for item in items)\n"
START = {"shop/auth.py": AUTH, "shop/cart.py": CART, "README.md": "# Shop\n\nA small shop.\n"}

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
    45: ("search", "Add search", {"shop/search.py": "def search(words):\n    return index.find(words)\n"}),
    46: ("readme", "Say what we sell", {"README.md": "# Shop\n\nA small shop for tea.\n"}),
}


def build_shop(folder: Path) -> Path:
    """Makes a remote in which one agent's change has landed under the others' pull requests. Returns a clone."""
    origin, checkout = folder / "origin.git", folder / "shop"
    outside = Git(folder, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
    outside.run("init", "-q", "--bare", "-b", "main", str(origin))
    outside.run("init", "-q", "-b", "main", str(checkout))
    git = Git(checkout, outside.environment)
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
    git.run("push", "-q", "origin", "main")
    return checkout

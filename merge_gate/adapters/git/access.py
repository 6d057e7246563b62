"""The config that lets the scratch repository reach a remote as the user's own git would."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from merge_gate.model.context import Context

Settings = Sequence[tuple[str, str]]

REMOTE = "source"  # the remote's name in the scratch repository, which keeps its URL out of argument lists
_TRANSPORT_KEYS = (
    "credential.",
    "http.",
    "url.",
    "ssh.",
    "protocol.",
    "core.sshcommand",
    "core.askpass",
    "core.gitproxy",
)
_REMOTE_KEYS = ("pushurl", "lfsurl", "lfspushurl", "proxy", "proxyauthmethod", "uploadpack", "receivepack")
STALL_SECONDS = 60


def access_settings(url: str, name: str | None, user_config: Settings, context: Context) -> Settings:
    """`name` is the user's remote that has this URL, if there is one."""
    settings = [("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", str(STALL_SECONDS)), (f"remote.{REMOTE}.url", url)]
    own_keys = {f"remote.{name}.{key}": f"remote.{REMOTE}.{key}" for key in _REMOTE_KEYS}
    for key, value in user_config:
        if key.startswith(_TRANSPORT_KEYS) or key in own_keys:
            settings.append((own_keys.get(key, key), value))
        elif key.startswith("remote.") and key.endswith(".partialclonefilter"):
            # A partial clone lacks blobs, which git must then be able to fetch on demand.
            settings += [(f"remote.{REMOTE}.promisor", "true"), (f"remote.{REMOTE}.partialclonefilter", value)]
    if context.git_gets_token and context.server_url.startswith(("https://", "http://")) and context.usable_token():
        # Scoped to the server, so no other remote sees it. The empty value drops the header that actions/checkout
        # left, since GitHub refuses two.
        key = f"http.{context.server_url}/.extraheader"
        settings += [(key, ""), (key, f"Authorization: Basic {context.git_credential}")]
    return settings


def absolute_url(url: str, root: Path) -> str:
    """Git reads a relative path from the checkout's root."""
    return url if re.match(r"[^/]+:|[/~]", url) else str(root / url)


def with_push_urls(settings: Settings, user_config: Settings, name: str, root: Path) -> Settings:
    """Git pushes to each of a remote's push URLs or, if it has none, to each of its URLs."""
    further = [value for key, value in user_config if key == f"remote.{name}.url"][1:]
    return [
        *((key, absolute_url(value, root) if key == f"remote.{REMOTE}.pushurl" else value) for key, value in settings),
        *((f"remote.{REMOTE}.url", absolute_url(url, root)) for url in further),
    ]


def trust_local_remotes(scratch: Path, user_config: Settings) -> None:
    """The git that serves a remote on this machine sees only config files, and needs the user's safe.directory."""
    trusted = [json.dumps(value, ensure_ascii=False) for key, value in user_config if key == "safe.directory"]
    text = "".join(f"[safe]\n\tdirectory = {value}\n" for value in trusted)
    (scratch / "global-config").write_text(text, errors="surrogateescape")

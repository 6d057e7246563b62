"""The host that a remote's URL leads to, behind git's `insteadOf` and ssh's aliases."""

import os
import re
import shlex

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.model.urls import Address, parse_address

_SSH_SECONDS = 5


def remote_address(checkout: Checkout, name: str) -> Address | None:
    """None for a remote on this machine, and where there is no such remote."""
    url = checkout.setting(f"remote.{name}.url")
    if not url:
        return None
    address = parse_address(url)
    # Where git rewrites one of these, it is to reach the same server in another way, or its mirror.
    if address and (address.is_web or address.cloud_host):
        return address
    if any(key.endswith(".insteadof") for key, _ in checkout.config):
        address = parse_address(checkout.git.run("remote", "get-url", "--", name).text) or address
    if address and address.scheme == "ssh" and not address.cloud_host:
        return Address("ssh", _host_behind_alias(checkout, address.host))
    return address


def _host_behind_alias(checkout: Checkout, alias: str) -> str:
    """`ssh -G` prints what its config says of a host, and does not connect."""
    from merge_gate.adapters.programs import run_program

    ssh = os.environ.get("GIT_SSH_COMMAND") or dict(checkout.config).get("core.sshcommand") or "ssh"
    command = ["sh", "-c", f"{ssh} -G {shlex.quote(alias)}"]
    ran = run_program(command, checkout.git.directory, os.environ, _SSH_SECONDS)
    found = re.search(r"(?m)^hostname (\w[\w.-]*)$", ran.output)
    return found[1].lower() if found else alias

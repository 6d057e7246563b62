"""A real Gitea on loopback: a forge whose answers we did not write."""

import os
import pwd
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import requests

from tests.support.repos import SLUG

OWNER = SLUG.partition("/")[0]
SETTINGS = """\
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def eventually(what, ask):
    """Gitea does much of its work in queues, after it has answered."""
    deadline = time.monotonic() + 120
    while not (answer := ask()):
        assert time.monotonic() < deadline, f"Gave up waiting until {what}."
        time.sleep(0.2)
    return answer


@dataclass
class Gitea:
    url: str
    token: str

    @property
    def api(self):
        return f"{self.url}/api/v1"

    def call(self, verb, path, /, **body):
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            session.headers["Authorization"] = f"token {self.token}"
            answer = session.request(verb, self.api + path, json=body or None, timeout=60)
        assert answer.ok, f"{verb} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def repo(self, verb, path, /, **body):
        return self.call(verb, f"/repos/{SLUG}{path}", **body)


@contextmanager
def running_gitea(program, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = folder / "app.ini"
    settings.write_text(SETTINGS.format(folder=folder, port=port))
    options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(folder)}}
    if os.getuid() == 0:  # Gitea refuses to run as root, and the checkout may be closed to anyone else
        nobody = pwd.getpwnam("nobody")
        program = shutil.copy(program, folder / "gitea")
        for path in (folder, settings):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    command = [program, "--config", settings]

    def run(*arguments):
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("migrate")
    user = ("--username", OWNER)
    profile = ("--email", f"{OWNER}@example.com", "--random-password", "--must-change-password=false")
    run("admin", "user", "create", *user, *profile)
    token = run("admin", "user", "generate-access-token", *user, "--scopes", "all", "--raw").split()[-1]
    gitea = Gitea(f"http://127.0.0.1:{port}", token)

    with subprocess.Popen([*command, "web"], **options) as server:

        def answers():
            assert server.poll() is None, "Gitea has stopped."
            with suppress(requests.ConnectionError):
                return gitea.call("GET", "/version")

        try:
            eventually("Gitea answers", answers)
            yield gitea
        finally:
            server.kill()

"""Builds and runs the image with Docker, or with buildah where no Docker engine runs."""

import json
import os
import ssl
import subprocess
import zlib
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMAGE = "localhost/merge-gate-test"
WORKSPACE = "/github/workspace"


def _options(mounts, variables):
    volumes = [f"--volume={source}:{target}" for source, target in mounts.items()]
    return volumes + [f"--env={name}={value}" for name, value in variables.items()]


class Engine:
    def __init__(self, program, **variables):
        self._program = program
        # Copied now, because each test replaces HOME.
        self._environment = dict(os.environ) | variables

    def _run(self, *arguments):
        command = [self._program, *map(str, arguments)]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True, timeout=900)

    def _output(self, *arguments):
        done = self._run(*arguments)
        assert done.returncode == 0, f"{done.args}\n{done.stdout}\n{done.stderr}"
        return done.stdout.strip()

    def remove(self):
        self._output("rmi", IMAGE)


class Docker(Engine):
    def __init__(self):
        super().__init__("docker")

    def build(self, *options):
        self._output("build", *options, "--tag", IMAGE, ROOT)

    def config(self):
        return json.loads(self._output("image", "inspect", IMAGE))[0]["Config"]

    def run(self, command, mounts, variables):
        options = ["--rm", "--network=host", f"--workdir={WORKSPACE}", *_options(mounts, variables)]
        return self._run("run", *options, f"--entrypoint={command[0]}", IMAGE, *command[1:])


class Buildah(Engine):
    """Needs root and mmdebstrap. Its images stay in .tools/, and it pulls none."""

    _FOLDER = ROOT / ".tools" / "buildah"
    _BUILD_BASE = Path(__file__).with_name("build-base")

    def __init__(self):
        self._FOLDER.mkdir(parents=True, exist_ok=True)
        storage = self._FOLDER / "storage.conf"
        # vfs needs no mount, so it works inside another container.
        storage.write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{self._FOLDER}/images"\nrunroot = "{self._FOLDER}/run"\n'
        )
        super().__init__("buildah", CONTAINERS_STORAGE_CONF=str(storage), BUILDAH_ISOLATION="chroot")

    def build(self, *options):
        base = f"localhost/python-stand-in:{zlib.crc32(self._BUILD_BASE.read_bytes()):x}"
        if self._run("inspect", "--type=image", base).returncode:
            subprocess.run([self._BUILD_BASE, base], env=self._environment, check=True)
        # pip trusts what the host trusts, so that the build works behind a proxy.
        pip = self._FOLDER / "pip.conf"
        pip.write_text("[global]\ncert = /run/host-ca.crt\n")
        trust = _options({ssl.get_default_verify_paths().cafile: "/run/host-ca.crt:ro", pip: "/etc/pip.conf:ro"}, {})
        options = ("--pull=never", "--jobs=2", f"--build-arg=BASE={base}", *trust, *options)
        self._output("build", *options, "--tag", IMAGE, ROOT)
        self._output("rmi", "--prune")

    def config(self):
        return json.loads(self._output("inspect", "--type=image", IMAGE))["OCIv1"]["config"]

    def run(self, command, mounts, variables):
        container = self._output("from", "--pull=never", IMAGE)
        try:
            options = [f"--workingdir={WORKSPACE}", *_options(mounts, variables)]
            return self._run("run", *options, container, "--", *command)
        finally:
            self._output("rm", container)


ENGINES = {"docker": Docker, "buildah": Buildah}

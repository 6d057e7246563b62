"""Builds the image with no cache, beside one that installs git and the same packages in the usual way."""

import argparse
import time
from collections import defaultdict
from statistics import median

from benchmarks.harness import finish, print_table, scratch_home
from tests.image.engines import ENGINES, ROOT

PLAIN = """\
ARG BASE=python:3.13-slim
FROM ${BASE}
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY requirements/image.txt /tmp/
RUN python -m pip install --no-cache-dir --requirement /tmp/image.txt
COPY merge_gate /opt/merge_gate
"""
BASE_ALONE = "ARG BASE=python:3.13-slim\nFROM ${BASE}\nLABEL nothing=added\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINES, help="buildah needs root and mmdebstrap")
    parser.add_argument("--rounds", type=int, default=3, help="how often to build each image (default: 3)")
    arguments = parser.parse_args()
    engine = ENGINES[arguments.engine]()
    dockerfiles = {"the base alone": BASE_ALONE, "plain": PLAIN, "ours": (ROOT / "Dockerfile").read_text()}
    seconds, megabytes = defaultdict(list), {}
    with scratch_home() as scratch:
        dockerfile = scratch.path / "Dockerfile"
        for _ in range(1 + arguments.rounds):
            for name, text in dockerfiles.items():
                dockerfile.write_text(text)
                started = time.perf_counter()
                engine.build("--no-cache", f"--file={dockerfile}")
                seconds[name].append(time.perf_counter() - started)
                used = engine.run(["du", "--summarize", "--bytes", "--one-file-system", "/"], {}, {})
                megabytes[name] = int(used.stdout.split()[0]) / 1e6
                engine.remove()

    # The first round gets the base image, so it does not count.
    times = {name: median(timed) for name, (_, *timed) in seconds.items()}
    print_table(
        ("", "unpacked MB", "median seconds"),
        *((name, f"{megabytes[name]:.0f}", f"{times[name]:.1f}") for name in dockerfiles),
    )
    costs = {"smaller": megabytes, "quicker to build": times}
    finish(f"ours is no {what} than the plain image" for what, cost in costs.items() if cost["ours"] >= cost["plain"])


if __name__ == "__main__":
    main()

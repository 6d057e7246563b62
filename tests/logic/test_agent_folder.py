"""What a test run in the agent's folder imports, and what it leaves there."""

import subprocess
import venv

import pytest

from tests.support.resolving import DISPUTE, KEEP_BOTH, RUNS_THE_TASKS_COMMANDS, Resolver, how, together

PRICES = ({"src/shop.py": "PRICE = 1\n"}, {"src/shop.py": "PRICE = 2\n"}, {})


@pytest.fixture
def resolve(cli, project):
    project.diverge(*together(DISPUTE, PRICES))
    return Resolver(cli, project)


@pytest.fixture
def prints_the_price(resolve, tmp_path):
    """A test command, whose Python has an editable install of the user's checkout."""
    venv.create(tmp_path / "venv", symlinks=True)
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "shop.pth").write_text(f"{resolve.repo.path}/src\n")
    assert (resolve.repo.path / "src/shop.py").read_text() == "PRICE = 1\n"
    return f"{tmp_path}/venv/bin/python -c 'import shop; print(shop.PRICE)'"


def test_the_agents_test_imports_the_merged_code_and_not_the_users_checkout(resolve, prints_the_price, tmp_path):
    report = resolve("--agent", f"{KEEP_BOTH}; {prints_the_price} > {tmp_path}/price", "--test", prints_the_price)
    assert how(report) == {"app.txt": "agent"}
    assert (tmp_path / "price").read_text() == "2\n"


@pytest.mark.parametrize("name", ["../fix", "inside the checkout"])
def test_so_does_the_test_in_a_prepared_folder(resolve, prints_the_price, name):
    report = resolve("--prepare", name, "--test", prints_the_price)
    script = f"export MERGE_GATE_TASK_FILE='{report['taskFile']}'; {KEEP_BOTH}; {RUNS_THE_TASKS_COMMANDS}"
    assert subprocess.check_output(script, shell=True, cwd=resolve.repo.path / name, text=True) == "2\n"
    assert how(resolve("--continue", name, "--test", prints_the_price)) == {"app.txt": "agent"}


def test_no_cache_lands_but_a_package_that_is_named_venv_does(resolve):
    caches = ".hypothesis/examples/a .tox/log/1.log web/.next/trace .gradle/a.bin .eslintcache tsconfig.tsbuildinfo"
    leave = f"for f in {caches} src/venv/make.py; do mkdir -p $(dirname $f); echo 'x = 1' > $f; done"
    assert how(resolve("--agent", f"{KEEP_BOTH}; {leave}")) == {"app.txt": "agent", "src/venv/make.py": "agent"}


KEYS = ["sk-ant-api03-" + "aB3_" * 20, "sk-proj-" + "aB3-" * 20, "sk-" + "aB3c" * 12, "AIza" + "aB3_x" * 7]


@pytest.mark.parametrize(
    ("key", "path"), [*((key, "notes.txt") for key in KEYS), (KEYS[0], ".merge-gate-resolve/dropped.txt")]
)
def test_a_models_key_does_not_land_from_a_job_that_never_had_it(resolve, tmp_path, key, path):
    resolve("--prepare", tmp_path / "fix")
    subprocess.run(f"{KEEP_BOTH}; echo 'app.txt: {key}' > {path}", shell=True, cwd=tmp_path / "fix", check=True)
    report = resolve("--continue", tmp_path / "fix")
    assert report["status"] == "blocked"
    assert "secret" in " ".join(report["reasons"])
    assert key not in report.stdout


def test_a_key_that_a_side_has_committed_may_stay_and_so_may_a_long_name(cli, project, tmp_path):
    project.diverge(*together(DISPUTE, ({}, {"sample.txt": f"{KEYS[0]}\n"}, {})))
    write = f"cp sample.txt copy.txt; echo task-ant-{'long-name-' * 9} > names.txt"
    assert Resolver(cli, project)("--agent", f"{KEEP_BOTH}; {write}")["status"] == "resolved"

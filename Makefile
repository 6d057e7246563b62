# Each target installs what it needs, in $(VENV) and .tools/.

PYTHON ?= python3
VENV ?= .venv
# Anything with conda's command line. `make demo`, `make test`, `make test-slow` and `make lint` do not use it.
MAMBA ?= micromamba
ENGINE ?= $(shell docker info >/dev/null 2>&1 && echo docker || echo buildah)

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
CONDA_CREATE := $(MAMBA) create --yes --quiet --override-channels --channel conda-forge --prefix
LINTERS := $(CURDIR)/.tools/linters
DEMO := .tools/demo
UV := .tools/uv/bin/uv
REQUIRE_PYTHON := $(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: set PYTHON.")'
COMPILE := $(UV) pip compile --quiet --system-certs --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: help demo test test-slow test-with test-image test-forge test-openapi test-toolchains test-agents test-runner test-install benchmarks lint lint-workflows wheel lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s%s\n", $$1, $$2 }' Makefile

demo: $(DEMO)/.installed ## Watch agents collide and their work land, with no token
	@$(DEMO)/bin/merge-gate demo --format text

test: $(INSTALLED) ## Run the tests, except the slow ones and those with a target of their own
	$(BIN)/python -m pytest -n auto --dist worksteal -m "not slow" $(PYTEST_ARGS)

test-slow: $(INSTALLED) ## Run the slow ones: real processes, the rest of each table, and sweeps of faults, kills and races
	$(BIN)/python -m pytest -n auto --dist worksteal -m slow $(PYTEST_ARGS)

test-with: WITH ?= python git
test-with: TARGETS ?= test test-slow
test-with: ## Run `make test test-slow` on conda-forge's newest Python and git, or WITH="python=3.11 git=2.39"
	rm -rf .tools/with
	$(CONDA_CREATE) "$(CURDIR)/.tools/with/tools" $(WITH)
	export PATH="$(CURDIR)/.tools/with/tools/bin:$$PATH" && python --version && git --version && \
		$(MAKE) $(TARGETS) PYTHON=python VENV=.tools/with/venv

test-image: $(INSTALLED) ## Build the image and run it as a runner does (ENGINE=docker or buildah)
	IMAGE_ENGINE=$(ENGINE) $(BIN)/python -m pytest tests/image $(PYTEST_ARGS)

test-forge: $(INSTALLED) .tools/forge/.installed ## Comment on and land a pull request on a real Gitea, on loopback
	GITEA="$(CURDIR)/.tools/forge/bin/gitea" $(BIN)/python -m pytest tests/forge $(PYTEST_ARGS)

test-openapi: $(INSTALLED) .tools/openapi/api.github.com.json ## Check our loopback GitHub against GitHub's description
	$(BIN)/python -m pytest tests/openapi $(PYTEST_ARGS)

test-toolchains: $(INSTALLED) .tools/toolchains/.installed .tools/toolchains-apart/.installed ## Lock, install and test with the real npm, pnpm, Yarn, Bun, uv, Poetry, Cargo and Go
	$(BIN)/python -m pytest -n auto --dist worksteal tests/toolchains $(PYTEST_ARGS)

test-agents: $(INSTALLED) .tools/runner/.installed .tools/agents/.installed ## Run the real Claude Code, Codex and Gemini CLIs with a scripted model, as root
	$(BIN)/python -m pytest -n auto --dist worksteal tests/agents $(PYTEST_ARGS)

test-runner: $(INSTALLED) .tools/runner/.installed .tools/agents/.installed .tools/parser/.installed .tools/toolchains-apart/.installed .tools/wheels/.installed ## Run the autopilot's workflows under act, as root
	$(BIN)/python -m pytest -n auto --dist worksteal tests/runner $(PYTEST_ARGS)

test-install: wheel ## Install the wheel, and the last commit by its git URL, elsewhere, and run the demo
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cd "$$folder" && \
	for source in "$(CURDIR)"/dist/*.whl "git+file://$(CURDIR)"; do \
		$(PYTHON) -m venv --clear venv && venv/bin/pip install --quiet "$$source" && rm -rf demo && \
		venv/bin/merge-gate demo --into demo --format text | grep "5 landed" && \
		venv/bin/merge-gate init -C demo/shop --agents --uses acme/merge-gate@v2 --format text || exit 1; \
	done

benchmarks: BENCHMARKS ?= startup resolve_time land land_all land_dry_run long_hunks tasks \
	scan_hot_file scan_plans scan_scale scale scale_fetch scale_limits batches
benchmarks: $(INSTALLED) ## Run the benchmarks that need no clone, or BENCHMARKS="startup land"; fails on a missed target
	@missed=; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(BIN)/python -m benchmarks.$$name || missed="$$missed $$name"; \
	done; \
	test -z "$$missed" || { echo "Missed a target:$$missed"; exit 1; }

lint: $(INSTALLED) ## Check style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-workflows: $(INSTALLED) .tools/linters/.installed ## Check action.yml, our workflows and the recipes
	PATH="$(LINTERS)/bin:$(BIN):$$PATH" .ci/lint-workflows

wheel: $(INSTALLED) ## Build the wheel in dist/
	$(BIN)/hatchling build --clean --target wheel

lock: $(UV) ## Bring requirements/ in step with pyproject.toml (LOCK_ARGS=--upgrade for newer versions)
	$(COMPILE) $(LOCK_ARGS) pyproject.toml --output-file requirements/image.txt
	$(COMPILE) $(LOCK_ARGS) pyproject.toml requirements/build.in --extra mcp --group dev \
		--constraints requirements/image.txt --output-file requirements/dev.txt

$(BIN)/python:
	$(REQUIRE_PYTHON)
	$(PYTHON) -m venv $(VENV)

# With --no-index, a dependency that the lock lacks is an error, not an unpinned download.
$(INSTALLED): pyproject.toml requirements/dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --require-hashes --requirement requirements/dev.txt
	$(BIN)/python -m pip install --quiet --no-index --no-build-isolation --editable '.[mcp]'
	@touch $@

# Only what the product needs to run. The package is a copy, so a change of the source installs it again.
$(DEMO)/.installed: requirements/image.txt $(shell find merge_gate -type f -not -name '*.pyc')
	@echo "Installing merge-gate in $(DEMO)"
	@$(REQUIRE_PYTHON)
	@$(PYTHON) -m venv $(DEMO)
	@$(DEMO)/bin/python -m pip install --quiet --require-hashes --requirement requirements/image.txt
	@$(DEMO)/bin/python -m pip install --quiet --no-deps --force-reinstall .
	@touch $@

$(patsubst %,.tools/%/.installed,linters forge toolchains toolchains-apart runner): .tools/%/.installed: requirements/%.txt
	rm -rf $(@D)
	$(CONDA_CREATE) "$(CURDIR)/$(@D)" --file $<
	@touch $@

.tools/openapi/api.github.com.json:
	mkdir -p $(@D)
	cd $(@D) && archive=$$(npm pack --silent @octokit/openapi@24.0.0) && \
		tar -xzf "$$archive" --strip-components=2 package/generated/$(@F) && rm "$$archive"

.tools/agents/.installed .tools/parser/.installed: .tools/%/.installed: requirements/%.txt .tools/runner/.installed
	mkdir -p $(@D)
	PATH="$(CURDIR)/.tools/runner/bin:$$PATH" npm install --silent --no-audit --no-save --prefix $(@D) $$(cat $<)
	@touch $@

# For the Python that the composite Action will choose. Its tests have no network.
.tools/wheels/.installed: requirements/image.txt | $(INSTALLED)
	rm -rf $(@D)
	$(BIN)/python -m pip --python "$$(runner/find-python)" download --quiet --require-hashes --only-binary=:all: --no-deps \
		--requirement $< --dest $(@D)
	@touch $@

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/python -m pip install --quiet 'uv>=0.13,<0.14'

# Every target sets up what it needs, in .venv.
PYTHON ?= $(firstword $(foreach name,python3 python3.13 python3.12 python3.11 python,\
	$(shell $(name) -c 'import sys; sys.version_info >= (3, 11) and print("$(name)")' 2>/dev/null)))
BIN := .venv/bin
JS_RUNNERS := $(if $(shell command -v npm),tests/runners/node_modules/.installed tests/runners/vitest5/node_modules/.installed)
PYTHON_RUNNERS := $(patsubst %/requirements.txt,%/.venv/installed,$(wildcard tests/runners/python/*/requirements.txt))
JS_VERSIONS := $(if $(JS_RUNNERS),$(patsubst %/package.json,%/node_modules/.installed,$(wildcard tests/runners/versions/*/package.json)))
PYTEST := $(BIN)/python -m compileall -q src && $(BIN)/pytest -q
# One worker more than there are cores, since tests also wait: for a timeout, a disk or a lock.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
PARALLEL := -n $(WORKERS) --dist worksteal
QUICK := -m "not (scenarios or campaign or runners or team)"
# The tests start Assay and pytest thousands of times, and neither should be compiled each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick test-scenarios test-campaign test-runners test-team test-clients test-model test-install \
	coverage fuzz lint bench generate requirements

demo: .venv/demo
	@$(BIN)/python examples/cart/demo.py
	@$(BIN)/python examples/review/demo.py
	@$(BIN)/python examples/bookings/demo.py
	@$(BIN)/python examples/beam/demo.py

# The linters use one core, so the tests run beside them.
test: .venv/dev
	@$(MAKE) --no-print-directory -j2 lint test-quick

test-quick: .venv/dev
	$(PYTEST) $(PARALLEL) $(QUICK)

# The branch coverage of `make test`, with every process that it forks or starts. Tests of speed may fail under it.
coverage: export COVERAGE_RCFILE := $(CURDIR)/tests/coverage.toml
coverage: .venv/dev
	rm -rf .venv/coverage
	-$(BIN)/coverage run -m pytest -q $(PARALLEL) $(QUICK)
	$(BIN)/coverage combine -q
	$(BIN)/coverage report
	@$(BIN)/coverage json -q -o - | $(BIN)/python -c 'import json, sys; \
		print("{covered_branches} of {num_branches} branches".format(**json.load(sys.stdin)["totals"]))'

# A task from its freeze to its end, stops, set-up and bad input, each with many runs of a real suite.
test-scenarios: .venv/dev
	$(PYTEST) $(PARALLEL) -m "scenarios and not (campaign or runners or team)"

# The false greens and honest fixes that were written blind.
test-campaign: .venv/dev $(JS_RUNNERS)
	$(PYTEST) -n auto --dist worksteal -m campaign

# vitest and jest from npm, go test, and runners that write JUnit XML.
test-runners: .venv/dev $(PYTHON_RUNNERS) $(JS_RUNNERS) $(JS_VERSIONS)
	$(PYTEST) $(PARALLEL) -m "runners and not campaign"

# PostgreSQL on loopback, workers, and the pages in Chromium.
test-team: .venv/dev
	$(PYTEST) -n auto --dist worksteal -m team

# Five real coding agents (1.5 GB from npm), driven by a scripted model, and three real MCP servers. Linux only.
test-clients: .venv/dev tests/clients/node_modules/.installed tests/clients/.venv/installed
	$(PYTEST) tests/clients

# A real, small language model (270 MB from Hugging Face) behind llama.cpp's llama-server, which must be on PATH.
test-model: .venv/dev $(if $(shell command -v llama-server),tests/model/.venv/smollm2.gguf)
	$(PYTEST) tests/model

# From a wheel and from a git URL, by pip and by uv, on each python3.N that Assay supports.
test-install: .venv/dev
	$(PYTEST) -n auto --dist worksteal tests/installing

# The five parsers under atheris, for ten minutes each. FUZZ="shell --seconds 60" chooses.
fuzz: | $(BIN)/python
	test -x fuzz/.venv/bin/python || $(BIN)/python -m venv fuzz/.venv
	fuzz/.venv/bin/python -m pip install -q -c requirements-dev.txt -r fuzz/requirements.txt -e . pytest
	fuzz/.venv/bin/python fuzz/run.py $(FUZZ)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	ASSAY_HOME=.venv/assay $(BIN)/assay align specification.yaml --threshold 90

# Every figure of docs/benchmarks.md. A missed target fails it, but only at the end. BENCH="scoreboard sealing" chooses.
BENCH ?= history selection_speed selection_safety growth http_decisions \
	scoreboard accuracy hook_latency overhead sealing claims alignment recovery_lists recovery_typos recovery_speed review_speed \
	recovery_dates ledger_appends ledger_scale many_clients pages releases scan_alarms closing_messages stop_message
bench: .venv/dev $(JS_RUNNERS)
	@failed=; for name in $(BENCH); do \
		printf '\n# %s\n' $$name; $(BIN)/python benchmarks/$$name.py || failed="$$failed $$name"; \
	done; test -z "$$failed" || { printf '\nMissed or failed:%s\n' "$$failed"; exit 1; }

# The JSON Schemas, the manual's diagrams and Claude Code's plug-in.
generate: .venv/dev
	$(BIN)/python tools/generate.py

# Pins the development dependencies again, at their newest. It needs uv.
requirements:
	uv pip compile -q --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --all-extras --group dev -o requirements-dev.txt

%/node_modules/.installed: %/package.json
	cd $* && npm install --no-package-lock --no-audit --no-fund
	@touch $@

# The first line of each list names its Python. Assay's own stands in for one that is not installed.
tests/runners/python/%/.venv/installed: tests/runners/python/%/requirements.txt | $(BIN)/python
	$$(sed -n '1s/^# //p' $<) -m venv --clear $(@D) || $(BIN)/python -m venv --clear $(@D)
	$(@D)/bin/python -m pip install -q -r $<
	@touch $@

tests/clients/.venv/installed: tests/clients/servers.txt | $(BIN)/python
	$(BIN)/python -m venv tests/clients/.venv
	tests/clients/.venv/bin/python -m pip install -q -r $<
	@touch $@

tests/model/.venv/smollm2.gguf: tests/model/requirements.txt tests/model/fetch.py | $(BIN)/python
	$(BIN)/python -m venv tests/model/.venv
	tests/model/.venv/bin/python -m pip install -q -r $<
	tests/model/.venv/bin/python tests/model/fetch.py $@

$(BIN)/python:
	$(if $(PYTHON),,$(error Assay needs Python 3.11 or later; name one with PYTHON=...))
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/demo: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c requirements-dev.txt -e . pytest
	@touch $@

.venv/dev: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements-dev.txt -e .
	@touch $@ .venv/demo

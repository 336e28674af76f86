PYTHON ?= python3
BIN := .venv/bin
NODE_LOCK := playbooks/roles/environment/files/requirements.lock
BASE_LOCK := playbooks/roles/environment/files/base.lock
CUDA_LOCK := playbooks/roles/environment/files/cuda.lock
# Later ones drop the GTX 1080, the P100 and the V100, which testbeds still have.
CUDNN := nvidia-cudnn-cu12<9.11
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--no-header --no-annotate

export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: help install programs demo check test test-long lint bench chaos lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

install: .venv/installed ## Create .venv with rayrig and its locked dependencies

programs: ## Install the programs that the tests drive; most need root
	@tests/install-system-packages
	@tests/install-seaweedfs

demo: install ## Train the example sheet on this machine and write a report
	$(BIN)/python examples/demo/make_trace.py
	$(BIN)/rayrig sweep examples/demo/grid.csv --out runs/demo

check: lint ## Lint, and run the tests that start nothing slow
	$(BIN)/pytest -m quick --numprocesses logical --dist loadfile $(ARGS)

test: install programs ## Run all tests but the long ones; those on lab nodes need root
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder --durations 25 $(ARGS)

test-long: install programs ## Run the tests that are too slow for every change
	@tests/install-system-packages qemu-system-x86
	@tests/install-openstack
	$(BIN)/pytest -m long $(ARGS)

lint: install ## Check style, types, imports and playbooks
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/ansible-lint --offline playbooks

bench: install ## Measure rayrig beside its peers; pick some with ARGS="engine sheets"
	$(BIN)/python -m benchmarks $(ARGS)

chaos: install ## Put a sweep on lab nodes through 100 faults; needs root
	@tests/install-system-packages
	$(BIN)/pytest -m long -s tests/lab/test_chaos.py

lock: $(BIN)/uv ## Lock the dependencies of pyproject.toml, for this machine and for nodes
	$(COMPILE) pyproject.toml --all-extras --group dev --output-file requirements.lock
	$(COMPILE) --group node --constraints requirements.lock --output-file $(NODE_LOCK)
	$(COMPILE) --group base --constraints $(NODE_LOCK) --output-file $(BASE_LOCK)
	sed -n 's/^tensorflow\(==[^ ]*\).*/tensorflow[and-cuda]\1\n$(CUDNN)/p' $(NODE_LOCK) | $(filter-out --quiet,$(COMPILE)) - \
		--constraints $(NODE_LOCK) | awk '/^[a-z]/ {kept = /^(tensorflow=|nvidia|cuda)/} kept' >$(CUDA_LOCK)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	$(BIN)/python -m compileall -q rayrig rayrig_common provision mltasks monitoring
	@touch $@

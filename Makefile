PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# Under `make --jobs`, the checks that never wait get the CPU that the tests on a cluster leave over.
NICE := nice -n 5

.PHONY: bytecode chaos bench plot help demo sandbox test lint test-unit test-cluster test-node test-torchrun generate clean

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

$(VENV)/.sandbox: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox]'
	@touch $@

$(VENV)/.dev: $(VENV)/.sandbox
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox,dev]'
	@touch $@

# Tests and benchmarks start the operator and the command very often. Where PYTHONDONTWRITEBYTECODE is set, as in many
# containers, each start would otherwise compile the source again.
bytecode: $(VENV)/.sandbox
	@$(BIN)/python -m compileall -q operator tests

demo: bytecode ## A guided run on a local control plane with simulated GPU nodes
	@$(BIN)/usher demo

sandbox: bytecode ## Keep that cluster up, to try things with kubectl
	@$(BIN)/usher sandbox

test: lint test-unit test-cluster ## Every check that needs no root

lint: $(VENV)/.dev ## ruff, mypy and the import contracts
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(NICE) $(BIN)/mypy
	$(BIN)/lint-imports

test-unit: $(VENV)/.dev bytecode ## The tests that need no cluster
	$(NICE) $(BIN)/pytest -q -n 2 tests/unit

# Each worker has a control plane, which uses a twelfth of a core even when idle. So on two cores, more are slower.
test-cluster: $(VENV)/.dev bytecode ## The tests against a real API server
	MAKEFLAGS= $(BIN)/pytest -q -n 3 --dist loadfile --no-loadscope-reorder --durations 15 tests/cluster

test-node: TESTS ?= tests/node --ignore tests/node/test_torchrun.py
test-node: $(VENV)/.dev bytecode ## The image and the chart with a real kubelet. Needs root
	$(BIN)/python -m tests.node.lane -q $(TESTS)

test-torchrun: $(VENV)/.dev bytecode ## A real two-pod torchrun on that kubelet. Needs root, and downloads PyTorch
	$(BIN)/python -m tests.node.lane --torch -q tests/node/test_torchrun.py

bench: $(VENV)/.dev bytecode ## Speed and memory, beside Kubernetes' Job controller; over two hours
	$(BIN)/python -m tests.benchmarks $(BENCH)

plot: $(VENV)/.dev ## Draw docs/reference/performance.png from the last benchmarks
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[plot]'
	$(BIN)/python -m tests.benchmarks.plot bench docs/reference/performance.png

chaos: $(VENV)/.dev bytecode ## 340 requests under ten minutes of random faults, judged from the API alone
	$(BIN)/python -m tests.chaos $(CHAOS)

generate: $(VENV)/.dev ## Write the CRDs and the reference page from the models
	$(BIN)/python -m usher.api.generate .

clean: ## Remove the virtual environment and the caches
	rm -rf $(VENV) dist .hypothesis .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

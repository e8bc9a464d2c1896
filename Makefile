PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: all test test-quick test-cluster lint bench gallery lock

all: .venv/run.installed
	$(BIN)/snakemake --cores $(CORES)

test: .venv/run.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-quick: .venv/run.installed
	$(BIN)/pytest -m "not slow"

test-cluster: .venv/run.installed
	$(BIN)/pytest tests/cluster

lint: .venv/all.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

bench: .venv/all.installed
	$(BIN)/python benchmarks/pipeline.py
	$(BIN)/python benchmarks/comparing.py
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/simulations.py
	$(BIN)/python benchmarks/any_n.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/wait.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/verdicts.py

# The pictures in the README and the docs.
gallery: all
	$(BIN)/knnexp run examples/weighting.yaml results/figures/gain.png
	cp $(patsubst docs/gallery/%,results/figures/%,$(wildcard docs/gallery/*.png)) docs/gallery/
	sed '/^```mermaid/q' docs/architecture.md > docs/architecture.new
	$(BIN)/snakemake --rulegraph mermaid-js | sed -n '/^flowchart/,$$p' | grep -v style >> docs/architecture.new
	sed -n '/^```$$/,$$p' docs/architecture.md >> docs/architecture.new
	mv docs/architecture.new docs/architecture.md

# Needs uv. run.txt is what the pipeline and its tests need; all.txt adds linters and peers.
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--fork-strategy fewest --no-header --no-annotate
lock:
	$(COMPILE) --all-extras --output-file requirements/all.txt
	$(COMPILE) --extra slurm --extra test --constraints requirements/all.txt --output-file requirements/run.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "knnexp needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --requirement $< --editable .
	touch $@

CORES ?= 8
BIN := .venv/bin
# A .venv keeps its Python, unless you name another or its first install did not finish.
HAS_VENV := $(if $(wildcard .venv/unfinished),,$(realpath $(BIN)/python))
PYTHON ?= $(if $(HAS_VENV),$(BIN)/python,python3)
export USERS_PATH := $(PATH)
INSTALL := PATH="$$USERS_PATH" $(PYTHON) requirements/install.py
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: all install install-tools test test-quick test-cluster test-arm lint bench gallery lock

all: install
	@$(BIN)/snakemake --cores $(CORES)

install:
	@$(INSTALL)

install-tools: install
	@$(INSTALL) all

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-quick: install
	$(BIN)/pytest -m "not slow"

test-cluster: install-tools
	$(BIN)/pytest tests/cluster

test-arm:
	.ci/try-arm

lint: install-tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

bench: install-tools
	$(BIN)/python benchmarks/pipeline.py
	$(BIN)/python benchmarks/excess.py
	$(BIN)/python benchmarks/comparing.py
	$(BIN)/python benchmarks/script.py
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
COMPILE := uv pip compile pyproject.toml --quiet --universal --upgrade \
	--no-header --no-annotate
lock:
	$(COMPILE) --all-extras --output-file requirements/all.txt
	$(COMPILE) --extra slurm --extra test --constraints requirements/all.txt --output-file requirements/run.txt

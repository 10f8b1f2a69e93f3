# make [STUDY=paper] [CORES=8] [GPU=cuda13] [ARGS="more options for Snakemake"]
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode
RUNTIME := .venv/$(or $(GPU),cpu).done
FLAGS := --cores $(CORES) --quiet rules reason host
CHOICE := $(if $(STUDY),--config study=$(STUDY))

# Snakemake and uv need a cache, also where the home folder cannot be written.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)
ifeq ($(shell mkdir -p "$(CACHE)" 2>/dev/null && test -w "$(CACHE)" && echo yes),)
export XDG_CACHE_HOME := $(CURDIR)/.snakemake/cache
endif

.PHONY: study publish figures report docs test pytest lint test-cluster test-gpu bench lock schemas models

study: $(RUNTIME)
	@$(BIN)/snakemake $(FLAGS) $(ARGS) $(CHOICE)

publish: $(RUNTIME)
	$(BIN)/snakemake publish --force $(FLAGS) $(ARGS) $(CHOICE)

figures: $(RUNTIME)
	$(BIN)/snakemake redraw $(FLAGS) --force

report: study
	$(BIN)/snakemake $(FLAGS) --report results/report.html $(ARGS) $(CHOICE)

# Any warning fails the build: a broken link, or a page that the README's table does not list.
docs: $(RUNTIME) .venv/docs.done
	$(BIN)/python -m sphinx --quiet --fresh-env --fail-on-warning --conf-dir docs . site
	@echo "Open site/index.html"

test: lint pytest

# Bytecode that is checked by hash also serves the tests' copies of the source, which have new times.
pytest: .venv/dev.done
	$(BIN)/python -m compileall -q --invalidation-mode checked-hash boltzdyn kernels
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

test-cluster: .venv/dev.done
	tests/cluster/with-slurm.sh $(BIN)/pytest tests/cluster/check_slurm.py $(ARGS)

test-gpu:
	PYTHONPATH=.:kernels $(PYTHON) tests/cuda_check.py hardware
	PYTHONPATH=.:kernels $(PYTHON) -m benchmarks --device cuda $(ARGS)

bench: .venv/bench.done
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "boltzdyn needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv==0.13.15

.venv/%.done: envs/%.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) --require-hashes --requirement $<
	$(INSTALL) --no-deps --editable .
	@touch $@

# The peers are left unlocked, so that pip takes whichever builds suit the machine.
.venv/bench.done: $(RUNTIME)
	$(BIN)/pip install --quiet --disable-pip-version-check torch==2.13.0 diffrax==0.7.2 jax==0.10.2 \
		jax-sysid==1.0.1
	@touch $@

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 \
	--generate-hashes --no-header --no-annotate
LOCK := $(COMPILE) pyproject.toml --extra photographs --extra slurm

lock: | $(BIN)/uv
	$(LOCK) --group dev --output-file envs/dev.txt
	$(LOCK) --constraint envs/dev.txt --output-file envs/cpu.txt
	$(LOCK) --constraint envs/cpu.txt --extra cuda12 --output-file envs/cuda12.txt
	$(LOCK) --constraint envs/cpu.txt --extra cuda13 --output-file envs/cuda13.txt
	$(COMPILE) --group docs --constraint envs/dev.txt --output-file envs/docs.txt

schemas: $(RUNTIME)
	$(BIN)/python -m boltzdyn.studies.config workflow/schemas

models: $(RUNTIME)
	$(BIN)/python -m boltzdyn.figures.family docs

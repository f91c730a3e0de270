# Each target first installs what it needs in .venv, at the pinned versions.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# Faster than pip's own compiling: it uses every core, and leaves out other packages' tests.
COMPILE := -$(BIN)/python -W ignore -m compileall -qq -j0 -x '\Wtests\W' .venv src
BOOK := .venv/.book
ALL := .venv/.all
LAB := .venv/.lab

.PHONY: book quick pdf check expected data lab test lint bench bench-book scale lock

book: $(BOOK) ## Build _build/html/index.html. Pass options with ARGS="--only k_valley".
	$(BIN)/elogit build $(ARGS)

quick: $(BOOK) ## Build the book with smaller sizes.
	$(BIN)/elogit build --quick $(ARGS)

pdf: $(BOOK) ## Build _build/elogit.pdf. Needs Chromium or Chrome.
	$(BIN)/elogit build --pdf $(ARGS)

check: $(BOOK) ## Build the book, and compare its results with book/expected.
	$(BIN)/elogit build --check $(ARGS)

expected: $(BOOK) ## Build the book, and record its results in book/expected.
	$(BIN)/elogit build --update-expected $(ARGS)

data: $(BOOK) ## Download the census's real games.
	$(BIN)/elogit data $(ARGS)

lab: $(LAB) ## Open the notebooks in JupyterLab.
	$(BIN)/jupyter-lab --LabApp.default_url=/lab/tree/notebooks/k_valley.ipynb $(ARGS)

test: $(ALL)
	$(BIN)/pytest --numprocesses auto --dist loadgroup $(ARGS)

lint: $(ALL)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(ALL) ## Time whole commands, and the library beside its peers.
	$(BIN)/python -m benchmarks.commands $(ARGS)
	$(BIN)/python -m benchmarks.peers $(ARGS)
	$(BIN)/python -m benchmarks.forecasting

bench-book: $(BOOK) ## Time a first build of the book, and rebuilds after edits.
	$(BIN)/python -m benchmarks.build

scale: $(ALL) ## Time awkward and very large inputs and each feature, and write the manual's tables.
	$(BIN)/python -m benchmarks.scale $(ARGS)
	$(BIN)/python -m benchmarks.features $(ARGS)

LOCK := uv pip compile --quiet --universal --python-version 3.14 --no-header --no-annotate
lock: ## Pin any new dependency; ARGS=--upgrade moves every pin. Needs uv.
	$(LOCK) --all-extras $(ARGS) pyproject.toml --output-file requirements.lock
	$(LOCK) --extra book --constraint requirements.lock pyproject.toml > requirements-book.lock

$(BOOK): pyproject.toml requirements-book.lock
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 14) or sys.exit('elogit needs Python 3.14 or later: try make PYTHON=python3.14')"
	@$(PYTHON) -c "import os, venv; os.path.exists('.venv/pyvenv.cfg') or venv.create('.venv', with_pip=True, symlinks=os.name != 'nt')"
	@echo Installing the pinned packages in .venv, which takes a minute or so.
	$(INSTALL) --no-deps --requirement requirements-book.lock
	$(INSTALL) --no-deps --editable .
	$(COMPILE)
	@echo > $@

$(ALL): $(BOOK) requirements.lock
	$(INSTALL) --no-deps --requirement requirements.lock
	$(COMPILE)
	@echo > $@

$(LAB): $(BOOK) requirements.lock
	$(INSTALL) --no-warn-conflicts --constraint requirements.lock jupyterlab
	$(COMPILE)
	@echo > $@

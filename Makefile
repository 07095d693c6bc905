PYTHON ?= python3
VENV ?= .venv
PYTEST_FLAGS ?= -n 2 --dist loadfile

BIN := $(VENV)/bin
READY := $(VENV)/.installed
RUN := runs/make_demo
GOLD := fixtures/demo/dev_trees.txt

# pip is told not to compile 6 GB ahead. If Python kept no bytecode either, every start of
# AllenNLP would compile it again, for 20 s.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs install lock

demo: $(READY)
	ALLENNLP_LOG_LEVEL=WARNING PYTHONWARNINGS=ignore::FutureWarning \
		$(BIN)/allennlp train training_configs/vgnsl_hi.jsonnet -s $(RUN) --force
	@for model in random $(RUN)/model.tar.gz; do \
		printf '\nScores of %s on the synthetic demo corpus\n' $$model; \
		$(BIN)/vgnsl parse --model $$model --gold $(GOLD) | $(BIN)/vgnsl score $(GOLD) - || exit; \
	done
	@printf '\nTrees of the trained model, with the concreteness of each word\n\n'
	@sed -n '1p;6p;11p' fixtures/demo/dev_caps.txt | \
		$(BIN)/vgnsl parse --model $(RUN)/model.tar.gz --tokenized --format text --shade concreteness

# One thread for each of the test processes, which share the cores. The tests of worker processes
# unset these variables, because one thread would hide a hang.
test: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest $(PYTEST_FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The pages are gathered in the repository's layout, so that one link works in both places.
docs: $(READY)
	rm -rf build/pages && mkdir -p build/pages
	tar -cf - *.md LICENSE docs vgnsl_plugin/bundled/*/MODEL_CARD.md | tar -xf - -C build/pages
	$(BIN)/mkdocs build --strict
	@echo "To read it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory site"

install: $(READY)

# --no-deps, because AllenNLP's own pins can't be met on these Pythons.
$(READY): requirements.lock setup.py
	@python=$(PYTHON); [ ! -x $(BIN)/python ] || python=$(BIN)/python; \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || { \
		echo "make needs Python 3.11 to 3.13, and $$python is $$($$python -V 2>&1)."; \
		echo "Choose one: make PYTHON=python3.12 VENV=.venv312."; \
		exit 1; } >&2
	[ -x $(BIN)/pip ] || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --no-deps --no-compile -r requirements.lock
	$(BIN)/python -m pip install --no-deps --no-build-isolation -e .
	touch $@

# Needs uv. Versions that are already in the file are kept; delete a line to upgrade it.
lock:
	sed '/^allennlp==/d' requirements.lock > requirements.lock.new
	uv pip compile setup.py --extra train --extra ja --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock.new
	{ echo allennlp==2.10.1; cat requirements.lock.new; } > requirements.lock
	rm requirements.lock.new

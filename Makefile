# Each target sets up what it needs in $(VENV), from the locks in requirements/.
PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin

.PHONY: help demo test test-models lint bench reproduce lock

help:
	@echo "make demo                 train on WordNet and show the results"
	@echo "make test [ARGS=...]      run the tests"
	@echo "make test-models          run those that need PyTorch, and download pretrained models"
	@echo "make lint                 check style, types and imports"
	@echo "make bench DATA=folder    measure against other toolkits; ONLY=text runs one section"
	@echo "make reproduce            the paper's tables and figures; DATASET=folder for your own data"
	@echo "make lock [ARGS=-U]       pin the dependencies of pyproject.toml in requirements/"

demo: $(VENV)/demo.stamp
	$(BIN)/python -m scripts.demo

test: $(VENV)/dev.stamp
	$(BIN)/python -m pytest --numprocesses 2 $(ARGS)

test-models: $(VENV)/dev.stamp $(VENV)/models.stamp
	$(BIN)/python -m pytest -m models $(ARGS)

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/bench.stamp $(VENV)/models.stamp
	$(BIN)/python -m scripts.bench "$(DATA)" $(addprefix --only ,$(ONLY)) $(ARGS)

reproduce: $(VENV)/dev.stamp
	@$(BIN)/python -m scripts.reproduce $(if $(DATASET),--dataset "$(DATASET)",--standard "$(DATA)") \
		$(addprefix --questions ,$(QUESTIONS)) $(addprefix --sentences ,$(SENTENCES)) \
		$(if $(OUT),--out "$(OUT)") $(ARGS)

# The groups share one environment, so the others take the versions that dev has.
COMPILE = $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make lock" $(ARGS)

lock: $(VENV)/lock.stamp
	$(COMPILE) pyproject.toml --group dev -o requirements/dev.txt
	$(COMPILE) pyproject.toml --group demo -c requirements/dev.txt -o requirements/demo.txt
	$(COMPILE) pyproject.toml --group bench -c requirements/dev.txt -o requirements/bench.txt
	$(COMPILE) pyproject.toml --group models -c requirements/dev.txt -c requirements/bench.txt \
		-o requirements/models.txt
	$(COMPILE) --group lock -o requirements/lock.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "joiner needs Python 3.11 or later. Name one: make PYTHON=python3.12 ..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.stamp: requirements/%.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --requirement $< --editable .
	@touch $@

# Without the project, whose dependencies may be ahead of the locks.
$(VENV)/lock.stamp: requirements/lock.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --requirement $<
	@touch $@

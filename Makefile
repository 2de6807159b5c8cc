PYTHON ?= python3
BIN := .venv/bin
JS_BIN := .venv/js/node_modules/.bin
SKIPSTREAM_DATA ?= ../shared/data
TRAINING := $(filter-out %2016test-A.tsv,$(sort $(wildcard $(SKIPSTREAM_DATA)/semeval/*.tsv)))
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable
# Which build of torch uv installs: cpu, auto, one such as cu128, or nothing for PyPI's, which on Linux brings CUDA.
TORCH_BACKEND ?= cpu
TORCH := $(addprefix --torch-backend=,$(TORCH_BACKEND))
# Tests often wait for Kafka, so three processes suit two cores. A file's tests stay together and in order.
JOBS ?= 3
PARALLEL := --numprocesses=$(JOBS) --dist=loadfile --no-loadscope-reorder

.PHONY: demo test test-distill test-lowest lint format system bench soak model window-lexicon toward

demo: .venv/installed
	$(BIN)/skipstream demo

test: lint system
	$(BIN)/pytest $(PARALLEL)

# The few tests that need torch. `make test` skips them until it is installed.
test-distill: .venv/installed-dev .venv/installed-distill
	$(BIN)/pytest tests/core/test_distill.py tests/core/test_teaching.py

lint: .venv/installed-dev .venv/installed-js
	$(JS_BIN)/biome check --error-on-warnings
	$(JS_BIN)/tsc
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typing && ln -sfn ../.. .venv/typing/skipstream
	$(BIN)/lint-imports --no-cache --no-logo
	MYPYPATH=.venv/typing $(BIN)/mypy -p skipstream.core -p skipstream.streams -p skipstream.lexicons

format: .venv/installed-dev .venv/installed-js
	$(JS_BIN)/biome check --write
	$(BIN)/ruff format .

# The suite, with the oldest version of each dependency that pyproject.toml allows.
test-lowest: system | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[distill,excel]" $(TORCH)
	$(BIN)/uv pip install --quiet --python .venv/lowest --editable ".[dev]" uv
	.venv/lowest/bin/pytest $(PARALLEL) $(TESTS)

system:
	.ci/install-system-packages

bench: .venv/installed-bench system
	$(BIN)/python -m tests.benchmarks

soak: .venv/installed-dev system
	$(BIN)/python -m tests.benchmarks.soak

model: .venv/installed
	$(BIN)/skipstream train $(TRAINING) teaching/posts/reviews-and-stories.tsv --out core/data/default.model \
		--language en --balanced --from-scratch \
		--test $(SKIPSTREAM_DATA)/semeval/twitter-2016test-A.tsv \
		--credits "SemEval 2013-2016, Sentiment Analysis in Twitter (Nakov, Rosenthal and others), CC BY 3.0; MAMS (Jiang and others), Apache-2.0; NewsMTSC (Hamborg and Donnay), MIT; SEntFiN (Sinha and others), MIT; and model-written posts"

# The network for topics, and then the model with it. A few minutes on one core.
toward: .venv/installed-distill
	OMP_NUM_THREADS=1 $(BIN)/skipstream distill toward $(SKIPSTREAM_DATA) --out lexicons/data/toward.safetensors
	$(MAKE) model

# A few minutes on one core. Run `make model toward` afterwards.
window-lexicon: .venv/installed-distill
	OMP_NUM_THREADS=1 $(BIN)/skipstream distill teach $(SKIPSTREAM_DATA)/pool/model-labelled.tsv.xz \
		--out lexicons/data/window.safetensors

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("skipstream needs Python 3.11 to 3.13: try make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	@echo "Installing skipstream in .venv"
	$(INSTALL) . && touch $@

.venv/installed-distill: pyproject.toml | $(BIN)/uv
	$(INSTALL) ".[distill]" $(TORCH) && touch $@

.venv/installed-js: package.json | $(BIN)/uv
	command -v npm >/dev/null || .ci/install-system-packages
	mkdir -p .venv/js && cp package.json .venv/js
	npm install --prefix .venv/js --include=dev --no-package-lock --no-audit --no-fund --ignore-scripts && touch $@

.venv/installed-%: pyproject.toml | $(BIN)/uv
	$(INSTALL) ".[$*]" && touch $@

PYTHON ?= python3
BIN := .venv/bin

.PHONY: lint
lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typing && ln -sfn ../.. .venv/typing/skipstream
	MYPYPATH=.venv/typing $(BIN)/mypy -p skipstream.core -p skipstream.streams -p skipstream.lexicons

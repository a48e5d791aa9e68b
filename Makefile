PYTHON ?= python3
BIN := .venv/bin
PROTOC := $(BIN)/python -m grpc_tools.protoc -Iprotos protos/physdiff/v1/*.proto

.PHONY: demo test lint stubs

demo: .venv/ready
	$(BIN)/physdiff generate "a person walks forward" --seconds 5 --seed 0 -o out/walk.bvh -o out/walk.gif

test: .venv/ready
	$(BIN)/pytest

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

stubs: .venv/ready
	$(PROTOC) --python_out=core --pyi_out=core --grpc_python_out=core

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "PhysDiff needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

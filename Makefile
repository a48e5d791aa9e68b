PYTHON ?= python3
BIN := .venv/bin
PROTOC := $(BIN)/python -m grpc_tools.protoc -Iprotos protos/physdiff/v1/*.proto

.PHONY: demo picture test containers lint stubs protos tools

demo: .venv/ready
	$(BIN)/physdiff generate "a person walks forward" --seconds 5 --seed 0 -o out/walk.bvh -o out/walk.gif

picture: .venv/ready
	rm -rf out/picture
	$(BIN)/physdiff generate --from examples/scene.csv --start -3 0.6 --heading 90 -o out/picture
	$(BIN)/python -m benchmarks.quality.film out/picture/scene.npz docs/scene.gif

test: .venv/ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# As in: make containers OPTIONS="--largest --build-arg BASE=my-python"
containers: .venv/ready
	$(BIN)/python -m benchmarks.speed.containers $(OPTIONS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

stubs: .venv/ready
	$(PROTOC) --python_out=core --pyi_out=core --grpc_python_out=core

# The wire stays compatible with every release, which is a commit that sets the version.
protos: tools
	.tools/bin/buf lint protos
	for release in $$(git log --format=%H -G'version_* = "' -- pyproject.toml core/physdiff/__init__.py); do \
	  [ -z "$$(git ls-tree $$release protos)" ] \
	    || .tools/bin/buf breaking protos --against ".git#ref=$$release,subdir=protos" || exit; \
	done

tools: .tools/ready

.tools/ready: Makefile
	rm -rf .tools
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools" --channel conda-forge \
	  buf docker-compose etcd grpcurl kubernetes-client kubernetes-server
	npm install --silent --no-save --prefix .tools dockerfile-utils@0.16.3 gltf-validator@2.0.0-dev.3.10 three@0.188.0
	touch $@

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "PhysDiff needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

ORG ?= AWS
DIST ?= dist
# A prebuilt handler to package in place of a release build.
BOOTSTRAP ?=
# Runs only the tests whose names contain this.
ONLY ?=

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
CONDA := $(firstword $(MAMBA_EXE) $(foreach name,micromamba mamba conda,$(shell command -v $(name))) $(CONDA_EXE))
VENV := .tools/venv/bin
CONTROL_PLANE := .tools/conda/.installed
PYTHON_TOOLS := .tools/venv/.installed

.PHONY: build demo test lint release bench package schema install tools
.NOTPARALLEL:

build:
	cargo build --locked --workspace --all-targets

demo: $(CONTROL_PLANE) build
	PATH="$(TARGET)/debug:$(CURDIR)/.tools/conda/bin:$$PATH" \
		cfn-eks sandbox --bootstrap "$(TARGET)/debug/bootstrap" -- examples/demo.sh

# The black-box tests mostly wait, so more of them run at once than there are cores.
test: tools $(if $(ONLY),,lint) build
	cargo test --locked --workspace --no-fail-fast -- --test-threads 8 $(ONLY)

lint: tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	$(VENV)/ruff check --no-cache tools
	$(VENV)/ruff format --no-cache --check tools
	$(VENV)/mypy --config-file tools/pyproject.toml --cache-dir .tools/mypy tools
	.tools/conda/bin/shellcheck .ci/run examples/demo.sh

release:
	cargo build --locked --release --package cfn-eks-handler

bench: $(CONTROL_PLANE) release
	cargo bench --locked --package cfn-eks-contract-tests --bench create

package: $(if $(BOOTSTRAP),,release)
	python3 tools/package.py --organisation "$(ORG)" --folder "$(DIST)" \
		--bootstrap "$(or $(BOOTSTRAP),$(TARGET)/release/bootstrap)"

schema: build
	"$(TARGET)/debug/cfn-eks" schema > aws-k8s-manifest.json

install: $(CONTROL_PLANE)
	cargo install --locked --path cli

tools: $(CONTROL_PLANE) $(PYTHON_TOOLS)

$(CONTROL_PLANE): tools/conda.txt
	$(if $(CONDA),,$(error Install micromamba, mamba or conda, which fetches the Kubernetes control plane: https://mamba.readthedocs.io))
	rm -rf .tools/conda
	"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.tools/conda" --override-channels --channel conda-forge --file $<
	touch $@

$(PYTHON_TOOLS): tools/requirements.txt
	python3 -m venv --clear .tools/venv
	$(VENV)/pip install --quiet --requirement $<
	touch $@

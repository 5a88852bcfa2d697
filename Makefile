ORG ?= AWS
DIST ?= dist
BIN ?= $(HOME)/.cargo/bin
# A prebuilt handler to package in place of a release build.
BOOTSTRAP ?=
# A packaged chart whose install the benchmark also measures.
CHART ?=
# A kustomization that the benchmark also creates in the small function, as ROOT#FOLDER.
KUSTOMIZATION ?=
# Runs only the tests whose names contain this, or only these benchmarks or fuzz targets.
ONLY ?=
# Runs the black-box tests on this version, such as 1.32, in place of the pinned one.
export KUBERNETES ?=
# How long each fuzz target runs.
SECONDS ?= 180
# Further options of `cfn-eks register`.
ARGS ?=
# The EKS cluster of the smoke test.
CLUSTER ?=

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
CONDA := $(firstword $(MAMBA_EXE) $(foreach name,micromamba mamba conda,$(shell command -v $(name))) $(CONDA_EXE))
CONDA_CREATE = "$(or $(CONDA),$(error Install micromamba, mamba or conda: https://mamba.readthedocs.io))" \
	create --yes --quiet --override-channels --channel conda-forge
VENV := .tools/venv/bin
CONTROL_PLANE := .tools/conda/.installed
PYTHON_TOOLS := .tools/venv/.installed
HELM_3 := .tools/bin/helm3
REGISTRY := .tools/bin/docker-registry
LINKER := .tools/linker/bin/x86_64-conda-linux-gnu-gcc
SAM := .tools/sam/.installed
CDK_MODULES := cdk/node_modules/.package-lock.json
# With the whole workspace and the tests' feature, the dependencies are built as for the tests, and so only once.
BUILD_COMMAND := cargo build --locked --workspace --features tokio/test-util --bin cfn-eks
# The benchmark is built with these two as well, so that it shares the release's dependencies.
RELEASE_CARGO := CC="$(CURDIR)/$(LINKER)" CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER="$(CURDIR)/$(LINKER)" cargo
RELEASE_PACKAGES := --package cfn-eks-handler --package cfn-eks

.PHONY: build demo test faults changes fuzz lint release bench package cdk-packages register schema smoke install tools
.NOTPARALLEL:

build:
	cargo build --locked --workspace --all-targets

# Its inputs are small, so it builds sooner without the optimisation that large ones need.
demo: $(CONTROL_PLANE)
	$(BUILD_COMMAND) $(foreach name,engine handler,--config profile.dev.package.cfn-eks-$(name).opt-level=0)
	PATH="$(TARGET)/debug:$(CURDIR)/.tools/conda/bin:$$PATH" cfn-eks sandbox -- examples/demo.sh

# The black-box tests mostly wait, so more of them run at once than there are cores.
test: tools $(if $(ONLY),,lint cdk-packages) build
	$(if $(ONLY),,$(VENV)/python -m unittest discover --start-directory tools)
	cargo test --locked --workspace --no-fail-fast -- --test-threads 8 $(ONLY)
ifeq ($(ONLY),)
	cd cdk && CFN_EKS="$(TARGET)/debug/cfn-eks" npm test
	cd cdk && CFN_EKS="$(TARGET)/debug/cfn-eks" DIST="$(abspath $(DIST))" npm run test:packages
	PATH="$(TARGET)/debug:$(CURDIR)/.tools/bin:$(CURDIR)/.tools/conda/bin:$(CURDIR)/$(VENV):$$PATH" \
		sh -c 'cfn-eks sandbox -- examples/check-sam.sh && cfn-eks sandbox -- python3 tools/tutorial.py'
endif

faults: tools build
	FAULTS=all cargo test --locked --workspace --no-fail-fast -- --nocapture faults::

changes: tools build
	CHANGES=all cargo test --locked --workspace --no-fail-fast -- --nocapture changes::

# With --target, build scripts stay without the coverage that libFuzzer needs.
HOST = $(shell rustc --print host-tuple)
COVERAGE := -Cpasses=sancov-module -Cdebug-assertions -Cllvm-args=-sanitizer-coverage-level=4 \
	$(foreach part,inline-8bit-counters pc-table trace-compares,-Cllvm-args=-sanitizer-coverage-$(part))
fuzz:
	RUSTFLAGS="$(COVERAGE)" cargo build --locked --release --target $(HOST) --package cfn-eks-fuzz
	for name in $(or $(ONLY),yaml substitution jsonpath template); do \
		mkdir -p "$(TARGET)/corpus/$$name" && \
		FUZZ_TARGET=$$name "$(TARGET)/$(HOST)/release/fuzz" "$(TARGET)/corpus/$$name" fuzz/seeds/$$name \
			-dict=fuzz/words.dict -max_total_time=$(SECONDS) -timeout=10 -max_len=4096 -verbosity=0 \
			-print_funcs=0 -print_final_stats=1 -artifact_prefix="$(TARGET)/corpus/$$name-" || exit; \
	done

lint: tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	$(VENV)/ruff check --no-cache tools cdk/test/python
	$(VENV)/ruff format --no-cache --check tools cdk/test/python
	$(VENV)/mypy --config-file tools/pyproject.toml --cache-dir .tools/mypy tools
	.tools/conda/bin/shellcheck .ci/run examples/*.sh
	cd cdk && npm run lint
	.tools/conda/bin/actionlint -shellcheck .tools/conda/bin/shellcheck .github/workflows/*.yml examples/github/*.yaml
	python3 tools/reference.py --check
	python3 tools/compatibility.py
	python3 tools/links.py

# With its own glibc, the handler runs on Lambda whatever this machine has. The command shares its dependencies.
release: $(LINKER)
	$(RELEASE_CARGO) build --locked --release $(RELEASE_PACKAGES)

bench: $(PYTHON_TOOLS) $(CDK_MODULES) $(LINKER) package
	CHART="$(abspath $(CHART))" KUSTOMIZATION="$(abspath $(KUSTOMIZATION))" ONLY="$(ONLY)" DIST="$(abspath $(DIST))" \
		$(RELEASE_CARGO) bench --locked $(RELEASE_PACKAGES) --package cfn-eks-contract-tests --bench speed

package: $(CONTROL_PLANE) $(if $(BOOTSTRAP),,release)
	python3 tools/package.py --organisation "$(ORG)" --folder "$(DIST)" --helm .tools/conda/bin/helm \
		--bootstrap "$(or $(BOOTSTRAP),$(TARGET)/release/bootstrap)"

# pacmak runs `npm pack`, whose script would compile a second time.
cdk-packages: $(CDK_MODULES)
	cd cdk && npm run build:jsii && npm_config_ignore_scripts=true \
		npx jsii-pacmak --no-npmignore --targets python
	rm -rf "$(DIST)/cdk" && mkdir -p "$(DIST)/cdk"
	cp cdk/build/packages/python/* "$(DIST)/cdk"
	cd cdk && npm pack --ignore-scripts --loglevel warn --pack-destination "$(abspath $(DIST))/cdk"

register: $(if $(filter AWS,$(ORG)),,package)
	$(if $(filter AWS,$(ORG)),$(error Name your organisation: make register ORG=Acme))
	$(if $(BOOTSTRAP),$(BUILD_COMMAND))
	"$(TARGET)/$(if $(BOOTSTRAP),debug,release)/cfn-eks" register --org "$(ORG)" --packages "$(DIST)" $(ARGS)

schema:
	$(BUILD_COMMAND)
	"$(TARGET)/debug/cfn-eks" schema Manifest > aws-k8s-manifest.json
	"$(TARGET)/debug/cfn-eks" schema HelmRelease > aws-k8s-helmrelease.json
	python3 tools/reference.py

# The one target that uses a real account. The user's own aws and kubectl come first.
smoke:
	PATH="$$PATH:$(CURDIR)/$(VENV):$(CURDIR)/.tools/conda/bin" \
		python3 tools/smoke.py "$(or $(CLUSTER),$(error Name an EKS cluster: make smoke CLUSTER=name))"

install: $(CONTROL_PLANE)
	$(BUILD_COMMAND)
	install -D "$(TARGET)/debug/cfn-eks" "$(BIN)/cfn-eks"

tools: $(CONTROL_PLANE) $(PYTHON_TOOLS) $(HELM_3) $(REGISTRY) $(SAM) $(CDK_MODULES)

$(CONTROL_PLANE): tools/conda.txt
	rm -rf .tools/conda
	$(CONDA_CREATE) --prefix "$(CURDIR)/.tools/conda" --file $<
	python3 tools/licences.py .tools/conda
	touch $@

$(HELM_3):
	rm -rf .tools/helm3
	$(CONDA_CREATE) --prefix "$(CURDIR)/.tools/helm3" kubernetes-helm=3.19.0
	mkdir -p $(@D) && ln -sf ../helm3/bin/helm $@

$(LINKER):
	rm -rf .tools/linker
	$(CONDA_CREATE) --prefix "$(CURDIR)/.tools/linker" gcc_impl_linux-64=14 sysroot_linux-64=2.28

# conda-forge has no OCI registry. Debian's is unpacked, not installed, so that it starts no service.
$(REGISTRY):
	mkdir -p $(@D) .tools/registry
	@if installed=$$(command -v docker-registry || command -v registry); then ln -sf "$$installed" $@; \
	elif (cd .tools/registry && apt-get download docker-registry && dpkg --extract docker-registry_*.deb .); then \
		ln -sf ../registry/usr/bin/docker-registry $@; \
	else echo "Run apt-get update, or put the OCI registry of the Distribution project on PATH." >&2; exit 1; fi

$(PYTHON_TOOLS): tools/requirements.txt
	python3 -m venv --clear .tools/venv
	$(VENV)/pip install --quiet --requirement $<
	touch $@

# It needs an older cfn-lint than ours.
$(SAM): tools/sam.txt
	python3 -m venv --clear .tools/sam
	.tools/sam/bin/pip install --quiet --requirement $<
	mkdir -p .tools/bin && ln -sf ../sam/bin/sam .tools/bin/sam
	touch $@

$(CDK_MODULES): cdk/package-lock.json
	cd cdk && npm ci

# Each target sets up what it needs in .venv. The machine needs Rust, Python 3.11+ and make.
PYTHON ?= python3
export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(VIRTUAL_ENV)/bin/python
# pip leaves out bytecode, most of which is never imported. Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
RUN := $(BIN)/python

.PHONY: demo test test-rust test-python lint lint-rust lint-python bench accuracy soak \
	build build-checks

demo: .venv/demo.group build
	$(RUN) examples/demo.py

test: test-rust test-python

test-rust:
	cargo test --profile checks --workspace

test-python: build-checks
	$(RUN) -m pytest -q -n 2 --dist worksteal

lint: lint-rust lint-python build-checks
	$(RUN) -m mypy.stubtest ufo_fast._core --mypy-config-file pyproject.toml

# The profile shares the tests' macros. The other opt-level keeps its own settings of PyO3 apart
# from maturin's, which would otherwise compile the binding again.
lint-rust: .venv/pip.ready
	cargo fmt --check
	cargo clippy --all-targets --profile checks --config profile.checks.opt-level=0 -- -D warnings

lint-python: .venv/test.group
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

bench: .venv/bench.group build
	$(RUN) benchmarks/interior.py
	if $(RUN) -c "import ufo_fast as uf; exit(uf.simd_level() != 'avx512')"; \
		then UFO_FAST_SIMD=avx2 $(RUN) benchmarks/interior.py; fi
	$(if $(OTHER_BUILD),$(RUN) benchmarks/beside_build.py $(OTHER_BUILD))
	$(RUN) benchmarks/auto_speed.py
	$(RUN) benchmarks/binding.py
	$(RUN) benchmarks/custom_loss.py
	$(RUN) benchmarks/domains.py
	$(RUN) benchmarks/peers.py
	$(RUN) benchmarks/tracker_speed.py
	$(RUN) benchmarks/model_speed.py
	$(RUN) benchmarks/raw_tables.py speed
	$(RUN) benchmarks/sparse_speed.py
	$(RUN) benchmarks/sweep_threads.py
	$(RUN) benchmarks/fleet_speed.py
	$(RUN) benchmarks/service_speed.py
	$(RUN) benchmarks/analysis_cost.py

accuracy: .venv/bench.group build
	$(RUN) benchmarks/regret_growth.py
	$(RUN) benchmarks/auto_regret.py
	$(RUN) benchmarks/unbounded_loss.py
	$(RUN) benchmarks/tracker_regret.py
	$(RUN) benchmarks/progressive_loss.py
	$(RUN) benchmarks/late_loss.py
	$(RUN) benchmarks/raw_tables.py accuracy
	$(RUN) benchmarks/combiner_loss.py

soak: .venv/bench.group build
	$(RUN) benchmarks/soak.py
	$(RUN) benchmarks/soak_models.py
	$(RUN) benchmarks/raw_tables.py new_ids
	$(RUN) benchmarks/soak_fleet.py
	$(RUN) benchmarks/soak_service.py
	$(RUN) benchmarks/long_run.py
	$(RUN) tests/fuzzing.py --seconds 600

include platforms.mk

build: .venv/demo.group
	$(BIN)/maturin develop --release --quiet

# It shares one compilation of the core with the Rust tests. To time anything, `make build` first.
build-checks: .venv/test.group
	$(BIN)/maturin develop --profile checks --quiet

.venv/pip.ready:
	$(PYTHON) -m venv .venv
	$(RUN) -m pip install --quiet 'pip>=25.1'
	touch $@

.venv/%.group: pyproject.toml .venv/pip.ready
	$(RUN) -m pip install --quiet --no-compile --group $*
	touch $@

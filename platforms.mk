# Checks of other platforms, outside CI. They need x86-64 Linux and micromamba: docs/platforms.md.
PLATFORMS_CACHE ?= $(CURDIR)/target/platforms
PLATFORM_TESTS ?= tests

CACHE := $(abspath $(PLATFORMS_CACHE))
LEAST_RUST := $(shell sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
ARM := aarch64-unknown-linux-gnu
WINDOWS := x86_64-pc-windows-msvc

# The conda-forge packages of each environment.
rust.packages := rust=$(LEAST_RUST) rust-std-$(ARM)=$(LEAST_RUST) rust-std-$(WINDOWS)=$(LEAST_RUST) \
	gcc_linux-aarch64 sysroot_linux-aarch64=2.28 qemu-execve-aarch64
python-gil.packages := python=3.14 python-gil pip
python-free.packages := python=3.14 python-freethreading pip
actionlint.packages := actionlint

LEAST_CARGO := PATH="$(CACHE)/rust/bin:$$PATH" CARGO_TARGET_DIR=$(CACHE)/target/rust \
	PYO3_NO_PYTHON=1 PYO3_BUILD_EXTENSION_MODULE=1 cargo

.PHONY: platforms test-aarch64 build-least-rust check-windows test-python-gil test-python-free \
	lint-workflows

platforms: lint-workflows build-least-rust check-windows test-aarch64 test-python-gil test-python-free

lint-workflows: $(CACHE)/actionlint.ready
	$(CACHE)/actionlint/bin/actionlint .github/workflows/*.yml

build-least-rust: $(CACHE)/rust.ready
	$(LEAST_CARGO) build --locked --workspace --config profile.dev.opt-level=0

check-windows: $(CACHE)/rust.ready
	$(LEAST_CARGO) check --locked --workspace --target $(WINDOWS) --config profile.dev.opt-level=0

test-aarch64: export UFO_FAST_SIMD := neon
test-aarch64: export QEMU_LD_PREFIX := $(CACHE)/rust/aarch64-conda-linux-gnu/sysroot
test-aarch64: export QEMU_SET_ENV = LD_LIBRARY_PATH=$(shell echo $(CACHE)/rust/lib/gcc/aarch64-*/*)
test-aarch64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := aarch64-conda-linux-gnu-cc
test-aarch64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER := qemu-execve-aarch64
test-aarch64: $(CACHE)/rust.ready
	$(LEAST_CARGO) test --locked -p ufo-core --target $(ARM) --no-fail-fast

# The usual build serves every Python that has the GIL.
python-gil.requirements := --group test
test-python-gil: $(CACHE)/python-gil.installed build
	PYTHONPATH=$(CURDIR)/python $(CACHE)/python-gil/bin/python -m pytest -q $(PLATFORM_TESTS)

# This one needs a build of its own, which is put together in the cache. Some test libraries have no
# free-threaded wheels, so the tests that import them are left out.
FREE := $(CACHE)/python-free
UNAVAILABLE := clarabel|conic|dask|distributed|fastapi|httpx|numba|polars|river
python-free.requirements := --group free-threaded
test-python-free: $(FREE).installed
	PYO3_PYTHON=$(FREE)/bin/python PYO3_BUILD_EXTENSION_MODULE=1 cargo build --locked -p ufo-python \
		--target-dir $(CACHE)/target/python --config 'profile.dev.package."*".opt-level=0'
	rm -rf $(FREE)/package
	cp -R python $(FREE)/package
	rm -f $(FREE)/package/ufo_fast/*.so
	cp $(CACHE)/target/python/debug/lib_core.so $(FREE)/package/ufo_fast/_core.so
	PYTHON_GIL=0 PYTHONPATH=$(FREE)/package $(FREE)/bin/python -m pytest -q $(PLATFORM_TESTS) \
		$$(grep -lE '^ *(import|from) ($(UNAVAILABLE))\b' tests/*.py | sed 's/^/--ignore=/')

$(CACHE)/python-gil.installed $(CACHE)/python-free.installed: $(CACHE)/%.installed: \
		pyproject.toml $(CACHE)/%.ready
	$(CACHE)/$*/bin/python -m pip install --quiet --only-binary :all: $($*.requirements)
	touch $@

$(CACHE)/%.ready:
	micromamba create --yes --quiet --prefix $(CACHE)/$* --override-channels -c conda-forge \
		$($*.packages)
	touch $@

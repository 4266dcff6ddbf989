# CMake does the building. These targets add the set-up around it.

PYTHON ?= /usr/bin/python3
PRESET ?= test
BENCH ?= run
FUZZ_SECONDS ?= 60
# Jobs spend much of their start and end asleep, so more test files run at once than there are cores.
TEST_JOBS ?= $(shell echo $$(($$(nproc) + 2)))
# More options for CMake, such as -DCMAKE_PREFIX_PATH=DIR.
export CMAKE_FLAGS ?=
# Lets ccache share its results between checkouts.
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: all demo test lint fuzz sanitize bench bench-gpu install package deb tarball clean

all:
	scripts/dependencies.sh build
	cmake --preset default $(CMAKE_FLAGS)
	cmake --build build

demo: all
	scripts/dependencies.sh demo
	scripts/demo.sh

test:
	scripts/dependencies.sh build demo deb test
	cmake --preset $(PRESET) $(CMAKE_FLAGS)
	cmake --build build
	ctest --test-dir build --output-on-failure --no-tests=error
	$(PYTHON) -m pytest --numprocesses $(TEST_JOBS) --dist loadfile $(PYTEST_FLAGS)

lint:
	scripts/dependencies.sh build demo deb test lint
	cmake --preset $(PRESET) $(CMAKE_FLAGS)
	cmake --build build --target src/recording/probes/mpi/mpi_exports.inc src/recording/probes/shmem/shmem_exports.inc
	scripts/lint.sh

fuzz:
	scripts/dependencies.sh build demo test
	tests/fuzz/run.sh fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

sanitize:
	scripts/dependencies.sh build demo deb test
	tests/fuzz/run.sh threads
	tests/fuzz/run.sh tests $(PYTEST_FLAGS)

bench: all
	scripts/dependencies.sh demo bench
	$(PYTHON) bench/$(BENCH).py $(BENCH_FLAGS)

bench-gpu: all
	$(PYTHON) bench/run_gpu.py $(BENCH_FLAGS)

install: all
	cmake --install build $(if $(PREFIX),--prefix "$(PREFIX)")

package: deb tarball

deb: all
	scripts/dependencies.sh deb
	packaging/deb.sh build/package

tarball:
	scripts/dependencies.sh tarball
	packaging/tarball.sh

clean:
	rm -rf build

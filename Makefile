# Each target first installs the Debian packages that it needs and the machine lacks.

BUILD ?= build
JOBS ?= $(shell nproc)
# For a new build folder. OFF takes longer at first, and less after an edit.
UNITY ?= ON
VENV := $(BUILD)/venv
BENCH_VENV := $(BUILD)/bench-venv
export SAMEBITS_DATA ?= $(abspath ../shared/data)
export SAMEBITS_BUILD := $(abspath $(BUILD))

.PHONY: build demo examples test test-matrix lint format bench configure configure-all clean

build: configure
	@cmake --build $(BUILD) -j $(JOBS) --target samebits_command

demo: build
	$(BUILD)/samebits fit examples/loans.csv --target outcome --model $(BUILD)/demo.safetensors

examples: configure
	cmake --build $(BUILD) -j $(JOBS) --target examples/all

test: configure-all $(VENV)/ready
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	$(VENV)/bin/pytest

test-matrix: build $(VENV)/ready
	tools/install-packages test matrix
	tools/test-matrix $(BUILDS)

lint: $(VENV)/ready
	tools/install-packages build test lint peers
	tools/lint

format: $(VENV)/ready
	tools/install-packages lint
	tools/lint --fix

bench: $(BENCH_VENV)/ready
	tools/install-packages peers
	$(MAKE) configure-all
	cmake --build $(BUILD) -j $(JOBS) --target samebits_command burgers_example \
	  $(addsuffix _benchmark,softmax optimiser burgers dot)
	$(BENCH_VENV)/bin/python benchmarks/run.py --build $(BUILD) $(BENCHMARKS)

configure:
	@tools/install-packages build
	@test -f $(BUILD)/build.ninja || \
	  cmake -B $(BUILD) -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache --log-level=WARNING \
	    -DCMAKE_UNITY_BUILD=$(UNITY)

configure-all: configure
	@tools/install-packages test
	@cmake -B $(BUILD) -DSAMEBITS_TESTS=ON -DSAMEBITS_BENCHMARKS=ON --log-level=WARNING \
	  $(if $(CI),-DSAMEBITS_WERROR=ON)

$(VENV)/ready: tests/requirements.txt
$(BENCH_VENV)/ready: benchmarks/requirements.txt
$(VENV)/ready $(BENCH_VENV)/ready:
	tools/install-packages python
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

clean:
	rm -rf $(BUILD)

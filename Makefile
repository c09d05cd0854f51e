# A thin front for the presets in CMakePresets.json.

# Looked up after the packages are installed; a host that cannot have LLVM builds without `cpu`.
PRESET ?= $(if $(wildcard /usr/lib/llvm-19/include/llvm),default,no-llvm)
JOBS ?= $(shell nproc)
# The module is built for this interpreter, and the benchmark measures the peers that it can import.
export PYTHON ?= python3
BENCH_PYTHON = "$$(scripts/python-for bench)"

BUILD = cmake --build build --parallel $(JOBS)

.PHONY: build demo test test-full test-opencl test-sanitize test-arm piglit lint format
.PHONY: test-threads fuzz clean configure
.PHONY: bench bench-expressions bench-histograms bench-scans bench-widths bench-planning
.PHONY: bench-neighbours bench-scaling bench-opencl bench-check bench-lenet bench-vc4 bench-files
.NOTPARALLEL:

build: configure
	$(BUILD)

configure: packages-build
	@cmake --preset $(PRESET) --log-level=WARNING \
	  -DPython_EXECUTABLE="$$(scripts/python-for build $(PYTHON_JOBS))" > /dev/null

packages-%:
	@scripts/install-packages $*

demo: packages-demo configure
	$(BUILD) --target demo
	build/bin/demo $(ARGS)

test test-full: PYTHON_JOBS = test

test: build packages-pocl packages-oclgrind
	scripts/run-tests build --parallel $(JOBS)

test-full: build packages-pocl packages-oclgrind
	LANEFUSE_TEST_FULL=1 scripts/run-tests build --parallel $(JOBS)

# All the device-generic tests on one driver: system, old (the test driver) or oclgrind.
DRIVER ?= system
test-opencl: build packages-pocl packages-oclgrind
	scripts/run-opencl-tests build $(DRIVER) $(JOBS)

test-sanitize: packages-build
	cmake --preset sanitize
	cmake --build build-sanitize --parallel $(JOBS)
	LSAN_OPTIONS=suppressions=$(CURDIR)/tests/known_leaks.txt \
	  scripts/run-tests build-sanitize --parallel $(JOBS)

test-threads: packages-build
	cmake --preset threads
	cmake --build build-threads --parallel $(JOBS) --target test_stress
	build-threads/tests/test_stress --gtest_brief=1 --gtest_filter='*Threads*'

# ARGS are the seconds for each parser, and then perhaps which, as in ARGS="60 csv npy".
fuzz: packages-build packages-fuzz
	cmake --preset fuzz
	cmake --build build-fuzz --parallel $(JOBS) --target fuzzer
	scripts/fuzz build-fuzz $(JOBS) $(or $(ARGS),600)

# The Arm build has no Clang, so this machine's own turns OpenCL C into IR text for it.
test-arm: packages-arm configure
	$(BUILD) --target lanefuse_command
	@cmake --preset arm --log-level=WARNING > /dev/null
	cmake --build build-arm --parallel $(JOBS) --target lanefuse_command
	scripts/run-arm-tests build/bin/lanefuse build-arm/bin/lanefuse

# ARGS go to the runner, as in ARGS="--device check builtin/math".
piglit: packages-pocl configure
	$(BUILD) --target piglit_runner
	scripts/run-piglit build/bin/piglit_runner --jobs $(JOBS) $(ARGS)

# mypy reads the module's stubs, which the build writes.
lint: packages-lint configure build-lint/tools
	$(BUILD) --target lanefuse_python
	@cmake --preset lint --log-level=WARNING \
	  -DPython_EXECUTABLE="$$(scripts/python-for build)" > /dev/null
	build-lint/tools/bin/python scripts/lint.py --jobs $(JOBS)

format: packages-lint build-lint/tools
	build-lint/tools/bin/python scripts/lint.py --format

build-lint/tools: scripts/lint-requirements.txt
	python3 -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check --requirement $< || (rm -rf $@; false)
	@touch $@

# The two take different options, so ARGS select among the expressions alone.
bench: bench-expressions $(if $(ARGS),,bench-histograms bench-scans)

bench-expressions: configure
	$(BUILD) --target lanefuse_python
	PYTHONPATH=build/python $(BENCH_PYTHON) bench/run.py $(ARGS)

bench-neighbours: configure
	$(BUILD) --target lanefuse_python
	PYTHONPATH=build/python $(BENCH_PYTHON) bench/run_neighbours.py $(ARGS)

bench-scaling: configure
	$(BUILD) --target lanefuse_python
	PYTHONPATH=build/python $(BENCH_PYTHON) bench/run_scaling.py $(ARGS)

bench-histograms: configure
	$(BUILD) --target bench_histogram_programs
	$(BENCH_PYTHON) bench/run_histograms.py $(ARGS)

bench-scans: configure
	$(BUILD) --target bench_scan_programs
	$(BENCH_PYTHON) bench/run_scans.py $(ARGS)

bench-lenet: configure
	$(BUILD) --target bench_lenet
	$(BENCH_PYTHON) bench/run_lenet.py $(ARGS)

bench-files: configure
	$(BUILD) --target bench_files
	$(BENCH_PYTHON) bench/run_files.py $(ARGS)

bench-opencl: packages-pocl configure
	$(BUILD) --target bench_opencl
	build/bin/bench_opencl $(ARGS)

bench-check: packages-oclgrind configure
	$(BUILD) --target lanefuse_command
	$(BENCH_PYTHON) bench/run_check.py $(ARGS)

bench-widths bench-planning bench-vc4: bench-%: configure
	$(BUILD) --target bench_$*
	build/bin/bench_$* $(ARGS)

clean:
	rm -rf build build-arm build-fuzz build-lint build-python build-sanitize build-threads build-wheel*

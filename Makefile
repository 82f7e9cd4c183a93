# `make demo` and `make test` install all that they need on Debian or Ubuntu: system packages (as
# root, or through sudo), an OpenCL driver, and TensorFlow in a virtual environment.
BUILD ?= build
VENV ?= .venv
PYTHON ?= python3
TENSORFLOW ?= 2.22
VERSIONS ?= 2.10 2.13
TORCH ?= newest
TORCH_TESTS ?= tests/pytorch
VERSION_TESTS ?= tests/tensorflow
INSTALLS ?= $(foreach source,wheel sdist git,$(source):3.10 $(source):3.13)
CMAKE_OPTIONS ?=
CTEST_OPTIONS ?=
WINDOWS_PARTS ?= c command arrays exchange tensorflow torch
WINDOWS_PACKAGES ?= basic arrays tensorflow torch libraries
POSE ?= polaris
POSED_TESTS ?= tests/tensorflow
PYTEST_OPTIONS ?= --numprocesses 2 --dist worksteal

# Packages are installed uncompiled, and without cached bytecode each import of TensorFlow is slow.
unexport PYTHONDONTWRITEBYTECODE

TENSORFLOW_PACKAGE := tensorflow$(if $(filter x86_64,$(shell uname -m)),-cpu)
# These releases need NumPy 1, and do not say so.
NUMPY := $(if $(filter 2.10 2.11 2.14,$(TENSORFLOW)),'numpy<2')
BENCH_MODELS ?= ResNet50-64 MobileNetV2-64 EfficientNetB0-64 UNet-16 GPT2-4
RECORDINGS = $(BENCH_MODELS:%=$(BUILD)/recordings/%.rec)
# On a terminal, progress takes one line. In a log it would take one for each file.
QUIETLY = $(if $(MAKE_TERMOUT),,>$(BUILD)/build.log || { cat $(BUILD)/build.log; exit 1; })
# CI's stages run side by side, and share the folder.
CMAKE_IN_TURN = flock $(BUILD) cmake
C_FILES = $(shell find include src tests bench examples -name '*.[ch]' -o -name '*.cl')
WINDOWS_C_FILES = src/support/platform/windows.c tests/support/systems/windows.c

.PHONY: demo test test-c test-python test-programs build setup tools lint format clean
.PHONY: test-slow test-long test-version test-versions bench bench-cpu bench-gpu bench-replays
.PHONY: recordings docs
.PHONY: test-threads test-posing test-endurance test-cards test-torch bench-torch
.PHONY: dist test-installs test-c-install wine mingw dist-windows test-windows
.NOTPARALLEL:

demo: setup
	@scripts/install-packages dataset-fashion-mnist
	$(VENV)/bin/clearwing run examples/fashion_mnist.py $(DEMO_OPTIONS)

# Each case compiles kernels, so this leaves the slowest tests to `test-slow`, and the C tests'
# larger cases, the sweeps and the engine's unfused runs to `test-c`.
SLOW_C_TESTS = endurance|matrix_units|watchdog
test test-slow: export CLEARWING_TEST_SMALL ?= 1
test: CTEST_OPTIONS += --exclude-regex '$(SLOW_C_TESTS)|sweeps|engine/.*:unfused'
test: PYTEST_OPTIONS += -m 'not (slow or long or rusticl or cards)'
test: setup test-c test-python

# A make of its own, since `make test test-slow` would run those two targets only once.
test-slow: setup
	$(MAKE) test-c test-python CTEST_OPTIONS="$(CTEST_OPTIONS) --tests-regex '$(SLOW_C_TESTS)'" \
	  PYTEST_OPTIONS="$(PYTEST_OPTIONS) -m 'slow and not long'"

test-c: test-programs
	@scripts/install-packages pocl-opencl-icd
	cd $(BUILD) && ctest --output-on-failure --parallel 2 $(CTEST_OPTIONS)
	$(BUILD)/example_line_fit

test-programs: tools $(BUILD)/CMakeCache.txt
	@scripts/install-packages libcmocka-dev opencl-c-headers
	$(CMAKE_IN_TURN) -B $(BUILD) -DCLEARWING_TESTS=ON
	$(CMAKE_IN_TURN) --build $(BUILD) --target all examples bench

test-threads: tools
	@scripts/install-packages libcmocka-dev opencl-c-headers pocl-opencl-icd
	cmake -B $(BUILD)/threads -G Ninja $(CMAKE_OPTIONS) -DCLEARWING_TESTS=ON -DCLEARWING_SANITIZE=thread
	cmake --build $(BUILD)/threads --target test_driver_threads test_engine_failures
	$(BUILD)/threads/test_driver_threads
	$(BUILD)/threads/test_engine_failures

# The engine's and the kernels' C tests, and then POSED_TESTS, under the test driver. Users'
# barriers get PoCL's cure only if it keeps PoCL's name.
test-posing: test-programs setup
	cd $(BUILD) && BUILD=. $(CURDIR)/scripts/pose '$(POSE)' \
	  ctest --output-on-failure --parallel 2 --tests-regex '^(engine|kernels)/.*:gcn' \
	  $(if $(filter pocl,$(POSE)),,--exclude-regex foreign_barriers)
	BUILD=$(BUILD) scripts/pose '$(POSE)' \
	  $(VENV)/bin/python -m pytest -m 'not long and not unposed' $(PYTEST_OPTIONS) $(POSED_TESTS)

# The users' own compilers, with no card. It takes a sample; CARDS=all takes everything.
test-cards: test-programs setup $(addprefix $(BUILD)/cards/,mesa-25.0 mesa-26.1 intel intel-cpu)
	@scripts/install-packages dataset-fashion-mnist pocl-opencl-icd
	BUILD=$(BUILD) CARDS=$(CARDS) $(VENV)/bin/python -m pytest -m cards tests/cards $(PYTEST_OPTIONS)

$(BUILD)/cards/mesa-25.0:
	scripts/unpack-debian $@ trixie mesa-opencl-icd mesa-drm-shim

# This Mesa lists no APU that may share under 4 GiB, so the shim's Raven is given that instead of 3.
$(BUILD)/cards/mesa-26.1:
	scripts/unpack-debian $@ trixie-backports mesa-opencl-icd mesa-drm-shim
	LC_ALL=C sed -i 's/\x00\x00\x00\xc0\x00\x00\x00\x00/\x00\x00\x00\x00\x01\x00\x00\x00/g' \
	  $@/usr/lib/x86_64-linux-gnu/libamdgpu_noop_drm_shim.so

$(BUILD)/cards/intel:
	scripts/unpack-debian $@ bookworm intel-opencl-icd

$(BUILD)/cards/intel-cpu:
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --prefix $@ \
	  intel-opencl-rt intel-cmplr-lib-rt

# No registry has it built for Windows.
$(BUILD)/windows/cmocka: | mingw
	scripts/unpack-debian $@.source bookworm source:cmocka
	cmake -S $@.source -B $@.source/build -G Ninja --toolchain $(CURDIR)/cmake/windows.cmake \
	  --install-prefix $(abspath $@) -DWITH_STATIC_LIB=ON -DWITH_EXAMPLES=OFF >/dev/null
	cmake --build $@.source/build --target install >/dev/null

test-endurance: test-programs
	CLEARWING_TEST_LONG=1 $(BUILD)/test_driver_endurance

# gpuctypes opens the system's OpenCL loader, which PoCL's package does not bring.
test-python: setup
	@scripts/install-packages dataset-fashion-mnist pocl-opencl-icd libtcmalloc-minimal4
	@/sbin/ldconfig -p | grep -q libOpenCL.so || scripts/install-packages ocl-icd-libopencl1
	$(VENV)/bin/python -m pytest $(PYTEST_OPTIONS)

test-long: setup
	@scripts/install-packages dataset-fashion-mnist
	$(VENV)/bin/pip install --quiet --no-compile huggingface_hub safetensors scikit-image
	$(VENV)/bin/pip install --quiet --no-compile regex 'tokenizers<1'
	$(VENV)/bin/pip install --quiet --no-compile --no-deps 'keras-hub==0.32.*'
	$(VENV)/bin/pip install --quiet --no-compile 'setuptools<81' wheel
	$(VENV)/bin/pip install --quiet --no-compile --no-build-isolation chainer==7.8.1
	$(VENV)/bin/python -m pytest -m long $(PYTEST_OPTIONS)

# PyTorch has an environment of its own for each version, which also sees TensorFlow's packages.
TORCH_VENV = .venv-torch-$(TORCH)
SITE_PACKAGES = -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
test-torch: setup $(TORCH_VENV)/torch
	@scripts/install-packages dataset-fashion-mnist pocl-opencl-icd
	$(TORCH_VENV)/bin/python -m pytest $(TORCH_TESTS) $(PYTEST_OPTIONS)

$(TORCH_VENV)/torch: $(VENV)/tensorflow-$(TENSORFLOW)
	$(VENV)/bin/python -m venv $(TORCH_VENV)
	echo "import site; site.addsitedir('$$($(VENV)/bin/python $(SITE_PACKAGES))')" \
	  >"$$($(TORCH_VENV)/bin/python $(SITE_PACKAGES))/tensorflow.pth"
	$(TORCH_VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile --no-cache-dir \
	  'torch$(if $(filter-out newest,$(TORCH)),==$(TORCH).*)' torchvision expecttest \
	  transformers accelerate diffusers lightning
	@touch $@

# What can differ between TensorFlows, on the one in $(VENV).
test-version: setup
	$(VENV)/bin/python -m pytest $(VERSION_TESTS) -m 'versions and not long' $(PYTEST_OPTIONS)

# That and the demo, on each of VERSIONS and on the full wheel. PYTHON=python3.10 suits them all.
test-versions:
	for version in $(VERSIONS); do \
	  $(MAKE) test-version demo VENV=.venv-$$version TENSORFLOW=$$version \
	    DEMO_OPTIONS='--at-least 87' || exit; \
	done
	$(MAKE) test-version demo VENV=.venv-full TENSORFLOW_PACKAGE=tensorflow \
	  DEMO_OPTIONS='--at-least 87'

test-c-install: tools build
	@scripts/install-packages pkg-config pocl-opencl-icd
	tests/install/c-library $(BUILD)

# This and `dist` need micromamba.
test-installs: dist
	@scripts/install-packages dataset-fashion-mnist pocl-opencl-icd
	tests/install/python-package $(INSTALLS)

dist: tools
	@scripts/install-packages git
	scripts/build-dist $(BUILD)/dist

WINDOWS = $(BUILD)/windows
WITH_WINE = BUILD=$(BUILD) scripts/with-wine

# The cross compiler, and Windows Python for its headers. This needs micromamba.
mingw: tools $(WINDOWS)/python/python.exe
	@scripts/install-packages gcc-mingw-w64-x86-64-win32

$(WINDOWS)/python/python.exe:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --platform win-64 \
	  --override-channels --channel conda-forge python=3.11
	@rm -r $(@D)/lib # Linux's place for pip, which Windows could not tell from Lib

wine: $(WINDOWS)/python/python.exe $(WINDOWS)/prefix/ready
	@scripts/install-packages pocl-opencl-icd

dist-windows: mingw $(WINDOWS)/tools/ready
	@scripts/install-packages git libvkfft-dev
	CMAKE_OPTIONS='$(CMAKE_OPTIONS)' scripts/build-windows-wheel $(WINDOWS)

# Each part is a function of the script. PyTorch and TensorFlow take 2 GB.
test-windows: dist-windows wine $(addprefix $(WINDOWS)/packages/,$(WINDOWS_PACKAGES)) \
  $(if $(filter c,$(WINDOWS_PARTS)),$(WINDOWS)/cmocka) $(if $(filter exchange speed,$(WINDOWS_PARTS)),setup)
	@scripts/install-packages $(if $(filter tensorflow,$(WINDOWS_PARTS)),dataset-fashion-mnist)
	BUILD=$(BUILD) VENV=$(VENV) tests/install/use-wine $(WINDOWS_PARTS)

$(WINDOWS)/tools/ready: | tools
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile build wheel
	@touch $@

# The host's pip takes this system's dependencies, so Windows' are named: colorama, and PyTorch's.
WINDOWS_PIP = $(WINDOWS)/tools/bin/pip install --quiet --no-compile --target $@.part \
  --platform win_amd64 --python-version 3.11 --only-binary :all:
$(WINDOWS)/packages/basic: WANTED = pip numpy rich pytest pytest-xdist colorama cffi gpuctypes
$(WINDOWS)/packages/arrays: WANTED = hypothesis scipy 'numba<0.69' 'dask[array,distributed]' ml_dtypes
$(WINDOWS)/packages/tensorflow: WANTED = 'tensorflow-cpu==$(TENSORFLOW).*'
$(WINDOWS)/packages/torch: WANTED = --no-deps torch torchvision accelerate
$(WINDOWS)/packages/libraries: WANTED = transformers diffusers expecttest jinja2 networkx setuptools sympy
$(WINDOWS)/packages/%: | $(WINDOWS)/tools/ready
	@rm -rf $@.part
	$(WINDOWS_PIP) $(WANTED)
	@mv $@.part $@

# A new prefix poses as Windows 7. Wine 8 lacks the function that packages written in Rust call for
# random bytes, so a library forwards it to the older one.
$(WINDOWS)/prefix/ready: | mingw
	@scripts/install-packages wine wine64
	mkdir -p $(@D) && $(WITH_WINE) winecfg -v win10
	echo 'EXPORTS ProcessPrng = advapi32.SystemFunction036' >$(@D)/forward.def
	x86_64-w64-mingw32-gcc -shared $(@D)/forward.def -o $(WINDOWS)/python/bcryptprimitives.dll
	@touch $@

# Each figure of docs/performance.md beside its peers: those on an NVIDIA GPU, or else TensorFlow.
bench: bench-$(if $(shell command -v nvidia-smi),gpu,cpu)

bench-cpu: setup
	for benchmark in gemm bandwidth arrays fit; do $(VENV)/bin/python bench/$$benchmark.py || exit; done

# $(PYTHON) needs TensorFlow, Keras and the peers: JAX for CUDA, torchvision, CuPy and numba-cuda.
bench-gpu: build
	PYTHONPATH=python $(PYTHON) bench/fit_gpu.py
	PYTHONPATH=python $(PYTHON) bench/gemm.py 1024 4096
	for benchmark in attention bandwidth arrays custom_kernels numba_kernels scipy_modules; do \
	  PYTHONPATH=python $(PYTHON) bench/$$benchmark.py || exit; \
	done
	PYTHONPATH=python $(PYTHON) bench/linalg.py 2048

# Beside CUDA if $(PYTHON)'s PyTorch has that, and otherwise beside its CPU kernels.
bench-torch: build
	PYTHONPATH=python $(PYTHON) bench/torch_training.py
	PYTHONPATH=python $(PYTHON) bench/torch_ops.py

# A diagnostic: the kernels' share of a step. With the recordings copied here, it needs no TensorFlow.
bench-replays: build $(RECORDINGS)
	PYTHONPATH=python $(PYTHON) bench/replays.py $(RECORDINGS)

recordings: $(RECORDINGS)

$(BUILD)/recordings/%.rec:
	@$(MAKE) setup && mkdir -p $(@D)
	$(VENV)/bin/clearwing record bench/train.py -o $@ $(subst -, ,$*)

# Builds the libraries into the Python package, so that PYTHONPATH=python works. Installs nothing.
build: $(BUILD)/CMakeCache.txt
	@echo Building in $(BUILD)/
	@$(CMAKE_IN_TURN) --build $(BUILD) --target libraries $(QUIETLY)
	@$(CMAKE_IN_TURN) --install $(BUILD) --component python --prefix python >/dev/null

$(BUILD)/CMakeCache.txt:
	@cmake -B $(BUILD) $(if $(shell command -v ninja),-G Ninja) $(CMAKE_OPTIONS) \
	  -DCLEARWING_TESTS=$(if $(wildcard /usr/include/cmocka.h),ON,OFF) >/dev/null

setup: tools build $(VENV)/tensorflow-$(TENSORFLOW)
	@$(VENV)/bin/python scripts/install_driver.py

tools:
	@scripts/install-packages gcc libc6-dev cmake ninja-build python3-venv python3-dev opencl-c-headers
	@scripts/install-packages --optional libvkfft-dev

# The package is editable and leaves its libraries to `make build`, so they are never stale.
$(VENV)/tensorflow-$(TENSORFLOW): pyproject.toml
	@$(PYTHON) -m venv $(VENV)
	@echo "Installing TensorFlow $(TENSORFLOW) and Clearwing in $(VENV)"
	@SKBUILD_WHEEL_CMAKE=false SKBUILD_WHEEL_PY_API=py3 \
	  $(VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile --editable '.[test]' \
	  '$(TENSORFLOW_PACKAGE)$(if $(filter-out newest,$(TENSORFLOW)),==$(TENSORFLOW).*)' $(NUMPY) || { \
	  echo "If pip found no matching TensorFlow, $(TENSORFLOW) has no wheel for $$($(VENV)/bin/python -V)." \
	    "Delete $(VENV), and give make another TENSORFLOW or PYTHON, such as PYTHON=python3.12." >&2; \
	  exit 1; }
	@rm -f $(VENV)/tensorflow-* && touch $@

$(VENV)/bin/ruff: $(VENV)/tensorflow-$(TENSORFLOW)
	$(VENV)/bin/pip install --quiet 'ruff==0.17.*' 'mypy==2.5.*'
	@touch $@

lint: test-programs $(VENV)/bin/ruff
	@scripts/install-packages clang-format clang-tidy shellcheck mingw-w64-x86-64-dev
	@clang-format --dry-run --Werror $(C_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	shellcheck scripts/*-* scripts/pose tests/install/*-* .ci/run
	@mkdir -p $(BUILD)/lint # Clang refuses this option of GCC's.
	@sed 's/ -mstringop-strategy=[a-z]*//' $(BUILD)/compile_commands.json >$(BUILD)/lint/compile_commands.json
	@echo $(filter-out $(WINDOWS_C_FILES),$(filter %.c,$(C_FILES))) | \
	  xargs -n 4 -P "$$(nproc)" clang-tidy --quiet -p $(BUILD)/lint
	@clang-tidy --quiet $(WINDOWS_C_FILES) -- --target=x86_64-w64-mingw32 -Isrc -Itests \
	  -D_UCRT -D_WIN32_WINNT=0x0A00

docs: setup
	CLEARWING_DEVICE=cpu $(VENV)/bin/python scripts/ops_table.py >docs/ops.md
	$(VENV)/bin/python scripts/c_api.py >docs/c-api.md

format: tools $(VENV)/bin/ruff
	@scripts/install-packages clang-format
	@clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format

clean:
	rm -rf $(BUILD) python/clearwing/lib

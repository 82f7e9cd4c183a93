BUILD ?= build
GENERATOR := $(if $(shell command -v ninja),-G Ninja)

.PHONY: build

# Builds the libraries into the Python package, so that PYTHONPATH=python works.
build: $(BUILD)/CMakeCache.txt
	cmake --build $(BUILD) --target libraries
	cmake --install $(BUILD) --component python --prefix python >/dev/null

$(BUILD)/CMakeCache.txt:
	cmake -S . -B $(BUILD) $(GENERATOR) -DCLEARWING_TESTS=$(if $(wildcard /usr/include/cmocka.h),ON,OFF)

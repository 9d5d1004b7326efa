# A thin front for CMake. Further targets live in mk/.
BUILD ?= build
CHECKED ?= build-checked
PYTHON ?= /usr/bin/python3

.PHONY: all checked test test-checked clean packages-build packages-test
all: packages-build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING >/dev/null
	@cmake --build $(BUILD)

# The same code with sanitizers, warnings as errors and the unit tests.
checked: packages-test
	@cmake -S . -B $(CHECKED) -G Ninja --log-level=WARNING \
	    -DQUERN_SANITIZE=ON -DQUERN_WERROR=ON -DQUERN_TESTS=ON >/dev/null
	@cmake --build $(CHECKED)

test: test-engine test-checked
test-checked: all checked
	ctest --test-dir $(CHECKED) --output-on-failure -j2
	QUERN=$(abspath $(CHECKED))/bin/quern $(PYTHON) -m pytest -n2

packages-build:
	@scripts/install-packages build
packages-test:
	@scripts/install-packages build test

clean:
	rm -rf $(BUILD) $(CHECKED)

include $(wildcard mk/*.mk)

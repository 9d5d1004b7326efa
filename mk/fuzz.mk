# Fuzzes every parser under ASan and UBSan. FUZZ_TARGETS names some; FUZZ_JOBS run side by side.
FUZZ_BUILD ?= build-fuzz
FUZZ_SECONDS ?= 600
FUZZ_JOBS ?= $(shell nproc)

.PHONY: fuzz
fuzz: all
	@scripts/install-packages fuzz
	@cmake -S . -B $(FUZZ_BUILD) -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang \
	    -DQUERN_SANITIZE=ON -DQUERN_FUZZ=ON >/dev/null
	@cmake --build $(FUZZ_BUILD) --target fuzzers
	PYTHONPATH=tests $(PYTHON) tests/fuzz/run_fuzzers.py --quern $(BUILD)/bin/quern \
	    --build $(FUZZ_BUILD) --seconds $(FUZZ_SECONDS) --jobs $(FUZZ_JOBS) $(FUZZ_TARGETS)

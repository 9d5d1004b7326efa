# The translator's tests, and the long runs of them. PYTEST passes options, such as "-k fork".
ENGINE_PYTEST = QUERN=$(abspath $(BUILD))/bin/quern $(PYTHON) -m pytest $(PYTEST)
ROUNDS ?= 100

.PHONY: test-engine soak
test-engine: all packages-test
	$(ENGINE_PYTEST) -n2 tests/engine

soak: all packages-test
	$(ENGINE_PYTEST) tests/engine/test_guests.py::test_concurrent --rounds $(ROUNDS)
	$(ENGINE_PYTEST) tests/engine/test_guests.py::test_concurrent --rounds $(ROUNDS) --busy

.PHONY: soak-differential shrink
SEEDS ?= 1000:6000
soak-differential: all packages-test
	$(ENGINE_PYTEST) -n auto tests/engine/test_differential.py --seeds $(SEEDS)

shrink: all
	PYTHONPATH=tests/engine:tests/guests $(PYTHON) -m differential \
	    $(BUILD)/bin/quern $(SEED) $(BUILD)/shrunk

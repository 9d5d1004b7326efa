# The cost of exact stacks and of the flight recorder, and each trace format beside uftrace.
.PHONY: bench-trace
bench-trace: all
	@scripts/install-packages bench-core bench-eight bench-trace
	$(PYTHON) bench/traces.py --quern $(BUILD)/bin/quern $(BENCH)

# The cost of exact stacks and of the flight recorder, and each trace format beside uftrace.
.PHONY: bench-trace
bench-trace: all
	@scripts/install-packages bench-core bench-eight bench-trace
	$(PYTHON) bench/ratios.py '$(BUILD)/bin/quern record -o {out} --' \
	    '$(BUILD)/bin/quern record --stacks -o {out} --' \
	    '$(BUILD)/bin/quern trace --last 1000000 -o {out} --'
	$(PYTHON) bench/traces.py --quern $(BUILD)/bin/quern

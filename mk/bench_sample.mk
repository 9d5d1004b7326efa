# What sampling costs, beside perf. SAMPLE_BENCH passes options, such as "--runs 15".
.PHONY: bench-sample
bench-sample: all
	@scripts/install-packages bench
	$(PYTHON) bench/sample_overhead.py --quern $(BUILD)/bin/quern $(SAMPLE_BENCH)

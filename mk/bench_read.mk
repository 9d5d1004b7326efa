# Times `quern report` against callgrind_annotate on a 200 MB Callgrind file.
.PHONY: bench-read
bench-read: all
	@scripts/install-packages bench
	$(PYTHON) bench/read_speed.py $(BUILD)/bin/quern

# Opens a timeline in speedscope, in headless Chromium. Needs npm and chromium.
.PHONY: check-speedscope
check-speedscope: all
	mkdir -p $(BUILD)/speedscope
	cp tests/speedscope/package.json $(BUILD)/speedscope
	cd $(BUILD)/speedscope && npm install --silent --no-audit --no-fund
	QUERN=$(abspath $(BUILD))/bin/quern SPEEDSCOPE=$(abspath $(BUILD))/speedscope \
	    PYTHONPATH=tests/cli $(PYTHON) -m pytest tests/speedscope

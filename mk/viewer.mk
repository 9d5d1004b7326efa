# The viewer's checks and benchmark. Building quern needs neither these nor Node.
.PHONY: lint-viewer bench-viewer

viewer/node_modules: viewer/package-lock.json
	cd viewer && npm ci --no-audit --no-fund --loglevel=error
	@touch $@

lint-viewer: viewer/node_modules
	cd viewer && npm run --silent lint

# PROFILE=FILE measures that profile instead of recording clang.
bench-viewer: all
	@scripts/install-packages test-view bench-view
	PYTHONPATH=tests/cli $(PYTHON) bench/viewer.py $(BUILD)/bin/quern $(PROFILE)

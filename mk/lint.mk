# LINT narrows the run: LINT=src/report, or LINT="--only python".
.PHONY: lint lint-deep
lint: checked lint-viewer
	@scripts/install-packages lint
	$(PYTHON) scripts/lint --build $(CHECKED) $(LINT)

lint-deep: override LINT += --deep
lint-deep: lint

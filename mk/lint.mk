# LINT narrows the run: LINT=src/report, or LINT="--only python".
.PHONY: lint
lint: checked lint-viewer
	@scripts/install-packages lint
	$(PYTHON) scripts/lint --build $(CHECKED) $(LINT)

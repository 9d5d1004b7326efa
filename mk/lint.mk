# LINT narrows the run: LINT=src/report, or LINT="--only python".
# Make has a value of its own for it, which this replaces.
LINT =
.PHONY: lint lint-deep
lint: checked lint-viewer
	@scripts/install-packages lint
	$(PYTHON) scripts/lint --build $(CHECKED) $(LINT)

lint-deep: override LINT += --deep
lint-deep: lint

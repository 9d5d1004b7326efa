# Holds this tree to quern.limits, against a build of the commit BASE, or else of the previous one.
.PHONY: gate
gate: all
	scripts/gate $(BUILD) $(BASE)

# Holds this tree to quern.limits, against a build of the commit BASE.
BASE ?= HEAD~1

.PHONY: gate
gate: all
	scripts/gate $(BUILD) $(BASE)

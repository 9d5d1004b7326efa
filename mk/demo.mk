# Profiles SQLite on one of the benchmark's workloads. The translator needs x86-64; other
# processors get a sampled profile.
DEMO_COMMAND = $(if $(wildcard $(BUILD)/libexec/quern/engine),record,sample)

.PHONY: demo
demo: all
	@scripts/install-packages demo
	$(BUILD)/bin/quern $(DEMO_COMMAND) -- sqlite3 :memory: ".read bench/workloads/query.sql"
	$(BUILD)/bin/quern report --limit 20
	@echo "Next: $(BUILD)/bin/quern view"

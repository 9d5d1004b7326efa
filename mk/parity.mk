# Every option set of the parity suite on every program. $VALGRIND names the Valgrind to compare.
.PHONY: parity
parity: all packages-test
	PARITY=all VALGRIND=$(VALGRIND) $(PYTHON) -m pytest -n2 tests/compare/test_valgrind_parity.py

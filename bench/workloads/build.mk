# A parallel build of UNITS small C files, whose assembly goes to stdout as a checksum.
all: $(addprefix unit,$(shell seq $(UNITS)))
unit%:
	@echo 'int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }' | gcc -O2 -xc -S -o - - | cksum

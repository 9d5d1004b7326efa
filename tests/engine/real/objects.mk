# Compiles one folder of quern's own SOURCES into objects/.
all: $(patsubst $(SOURCES)/base/%.c,objects/%.o,$(wildcard $(SOURCES)/base/*.c))
objects/%.o: $(SOURCES)/base/%.c
	gcc -O2 -D_GNU_SOURCE -I$(SOURCES) -c $< -o $@

/* fuzz_elf.c - the symbols, lines, inlined functions and unwind tables of an ELF file. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness_check_binary(binary_open_memory(data, size, "fuzzed", &(struct error){0}));
    return 0;
}

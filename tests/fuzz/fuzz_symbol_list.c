/* fuzz_symbol_list.c - perf map files, and the symbols that nm or the kernel lists. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness_check_binary(binary_open_perf_map(harness_file(data, size), &(struct error){0}));
    harness_check_binary(binary_from_nm_output("fuzzed", data, size));
    return 0;
}

/* fuzz_symbol_list.c - perf map files and the kernel's list of symbols. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = harness_file(data, size);
    harness_check_binary(binary_open_perf_map(path, &(struct error){0}));
    harness_check_binary(__real_binary_open_kallsyms(path, &(struct error){0}));
    return 0;
}

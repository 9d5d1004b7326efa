/* fuzz_branches.c - the files of recorded branches that `quern trace --from` reads. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness_import(harness_file(data, size), data, size);
    return 0;
}

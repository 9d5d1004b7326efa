/* fuzz_limits.c - the file that `quern diff --limits` reads. */
#include "formats/limits_file.h"
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = harness_file(data, size);
    struct gate gate = {0};
    struct error err = {0};
    if (!limits_file_read(path, &gate, &err))
        harness_check_refusal(&err, path);
    gate_free(&gate);
    return 0;
}

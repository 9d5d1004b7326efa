/* fuzz_load.c - the whole way in: a file that may be gzipped, recognised and added to itself. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = harness_file(data, size);
    const struct read_options options = harness_options(data, size);
    struct error err = {0};
    struct profile *profile = format_load((const char *[]){path, path}, 2, &options, &err);
    if (profile)
        harness_check(profile, data, size);
    else
        harness_check_refusal(&err, path);
    profile_free(profile);
    return 0;
}

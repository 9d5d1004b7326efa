/* reader.c - the target for one reader of the registry, which the build names as READER. */
#include "harness.h"

extern const struct reader READER;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct input input = {.path = "fuzzed", .data = data, .size = size};
    if (READER.recognise(&input) == NOT_THIS_FORMAT)
        return 0;
    const struct read_options options = harness_options(data, size);
    struct profile *profile = profile_new();
    struct error err = {0};
    if (!READER.read(&input, &options, profile, &err))
        harness_check_refusal(&err, input.path);
    else if (!profile->overflowed)
        harness_check(profile, data, size);
    profile_free(profile);
    return 0;
}

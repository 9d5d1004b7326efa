/* fuzz_branches.c - the files of recorded branches that `quern trace --from` reads. */
#include "base/hash.h"
#include "harness.h"
#include "trace/import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {"text", "perfetto", "quern"};
    const struct import_options options = {.path = harness_file(data, size),
                                           .exe = harness_options(data, size).exe};
    const struct trace_options output = {.format = formats[(hash_bytes(data, size) >> 8) % 3],
                                         .path = "/dev/null"};
    trace_import(&options, &output, &(struct error){0});
    return 0;
}

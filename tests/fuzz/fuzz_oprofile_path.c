/* fuzz_oprofile_path.c - the path of an OProfile sample file, which is a small format itself. */
#include "formats/oprofile/session.h"
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *path = xstrndup((const char *)data, size);
    struct oprofile_session session = {0};
    oprofile_session_add(&session, path);
    oprofile_session_free(&session);
    free(path);
    return 0;
}

/* fuzz_load_map.c - the load map that `quern trace --from` finds beside a BTS file. */
#include <assert.h>
#include <unistd.h>

#include "harness.h"
#include "trace/load_map.h"

#define RECORDS "branches"
#define MAP RECORDS LOAD_MAP_SUFFIX

static char folder[] = "/tmp/quern-fuzz-XXXXXX";
static char *records_path, *map_path;

static void remove_files(void)
{
    unlink(records_path);
    unlink(map_path);
    rmdir(folder);
}

/* A fixed file of records, and beside it a link to the input. */
static void make_files(const char *input)
{
    static const uint64_t records[][3] = {
        {0x401025, 0x401110}, {0x401115, 0x401130}, {0x40113c, 0x40111a}, {0x40111d, 0x40102a}};
    assert(mkdtemp(folder));
    records_path = xasprintf("%s/" RECORDS, folder);
    map_path = xasprintf("%s/" MAP, folder);
    atexit(remove_files);
    FILE *file = fopen(records_path, "w");
    assert(file && fwrite(records, sizeof records, 1, file) == 1 && fclose(file) == 0);
    assert(symlink(input, map_path) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *input = harness_file(data, size);
    if (!records_path)
        make_files(input);
    harness_import(records_path, data, size);
    return 0;
}

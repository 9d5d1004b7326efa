/* harness.h - what the fuzz targets share. */
#pragma once

#include "formats/format.h"
#include "symbols/symbol_list.h"

/* Each target defines this for libFuzzer. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Names a small program for one input in four, which depends on the content alone. */
struct read_options harness_options(const uint8_t *data, size_t size);

/* Returns the path of a file in memory that holds `data`, until the next call. */
const char *harness_file(const uint8_t *data, size_t size);

/* Aborts unless the profile keeps the promises of profile.h. Some are also analysed and written, as
 * a profile that a reader accepts must be safe to use. */
void harness_check(const struct profile *profile, const uint8_t *data, size_t size);

/* Looks up names, lines and unwind rules all over a binary, checks them and closes it. Accepts
 * NULL. */
void harness_check_binary(struct binary *binary);

/* Rebuilds a trace from the branches at `path`, with options that depend on `data`. */
void harness_import(const char *path, const uint8_t *data, size_t size);

/* Aborts unless a refusal names the input. */
void harness_check_refusal(const struct error *err, const char *path);

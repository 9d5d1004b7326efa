/* scopes.h - the choices of region, process and thread that a page offers. */
#pragma once

#include "report/html/catalogue.h"

enum { SCOPES_MAX = 200 };

/* Writes a JSON array of Scope: the whole profile, its regions, then its processes and threads. Of
 * each kind the dearest are written, until there are SCOPES_MAX or the page has `size_limit` bytes.
 */
void scopes_write(const struct catalogue *catalogue, struct block_stream *stream,
                  uint64_t size_limit, FILE *json);

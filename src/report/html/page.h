/* page.h - writes a profile, with the viewer, as one HTML page that needs nothing else. */
#pragma once

#include <stdio.h>

#include "disasm/disasm.h"
#include "report/origins.h"

struct page_options {
    const struct profile *profile, *base; /* `base` may be NULL. */
    const char *profile_name, *base_name;
    const struct origin_search *search;
    enum disasm_syntax syntax;
    bool with_source, with_assembly;
    /* In bytes. Detail is added, dearest first, until the page has this size; a warning says what
     * was left out. The figures of the whole profile are always written. */
    uint64_t size_limit;
};

/* Stream errors are left for the caller to find. */
void page_write(const struct page_options *options, FILE *out);

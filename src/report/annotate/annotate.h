/* annotate.h - source and disassembly with their costs, for the terminal. */
#pragma once

#include "report/listing.h"
#include "report/origins.h"
#include "report/terminal.h"

struct annotate_request {
    const struct profile *profile;
    const struct origin_search *search;
    const char *glob;               /* Real or inlined functions; NULL for any. */
    int events[PROFILE_MAX_EVENTS]; /* A column each. The first ranks the functions. */
    size_t event_count;
    size_t limit;   /* The most functions to show. */
    size_t context; /* Lines or instructions around those that ran. */
    bool assembly;
    enum disasm_syntax syntax;
};

/* Fails, before writing anything, if the glob matches no function or there is no such detail. */
bool annotate(const struct annotate_request *request, const struct terminal *terminal,
              struct error *err);

/* reading.h - the state of reading one Callgrind or Cachegrind file, shared by its three parts:
 * read_callgrind.c for the body, header.c for `KEY:` lines and naming.c for names and functions. */
#pragma once

#include "formats/format.h"
#include "formats/lines.h"
#include "profile/tally.h"

enum dialect {
    DIALECT_OTHER,
    DIALECT_CALLGRIND,  /* And quern: names carry contexts, and calls say exactly whom they call. */
    DIALECT_CACHEGRIND, /* A function is repeated under each file that was inlined into it. */
    DIALECT_XDEBUG,
};

enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KINDS };
enum position_kind { POSITION_ADDRESS, POSITION_BLOCK, POSITION_LINE, POSITION_KINDS };

#define NOT_GIVEN UINT32_MAX

/* Whom a call or jump goes to, as far as the file says. Settled once all functions are known. */
struct callee {
    uint32_t name, object, file;
    bool object_given, file_given, is_jump, unused;
};

struct reading {
    struct lines lines;
    const struct read_options *options;
    struct profile *profile;
    struct tally tally;
    struct naming *naming;
    enum dialect dialect;

    /* What the header has said. */
    enum position_kind positions[POSITION_KINDS];
    size_t position_count;
    int events[PROFILE_MAX_EVENTS]; /* The profile's event for each column. */
    size_t event_count;
    VEC(struct profile_event) titles;
    struct profile_process process;
    uint32_t tid;
    uint32_t part; /* NOT_GIVEN after a change to the two above. */
    bool seen_header, seen_negative, seen_blocks;

    /* For telling whether the file is whole. */
    uint64_t before_part[PROFILE_MAX_EVENTS], before_totals[PROFILE_MAX_EVENTS];
    uint64_t summary; /* Of the part's first event. */
    bool has_costs, has_summary, has_totals;
};

/* header.c. Costs must have reached the profile before each of these. */

bool header_read_line(struct reading *in, struct span key, struct span value);
void header_start_part(struct reading *in);
uint32_t header_part(struct reading *in);
bool header_finish(struct reading *in);

/* naming.c */

struct naming *naming_new(void) NEVER_NULL;
void naming_free(struct naming *naming);
void naming_forget_ids(struct naming *naming);

/* Reads "(ID) NAME", "(ID)" or "NAME". Stores an object, a file, or a number for a function's name
 * with its context; number 0 is the unknown name. */
bool naming_read(struct reading *in, enum name_kind kind, struct span text, uint32_t *result);

/* Sets the function and context of `location`. */
void naming_locate(struct reading *in, uint32_t name, uint32_t object, uint32_t file,
                   struct profile_location *location);

/* Returns a stand-in for the target of a call or jump, of which `at` gives the position. */
uint32_t naming_target(struct reading *in, struct callee callee, struct profile_location at);
/* Replaces the stand-ins in the profile's calls and jumps with locations. */
void naming_settle_targets(struct reading *in);

/* Clears what the caller has no use for. */
static inline struct profile_location reading_trim(const struct reading *in,
                                                   struct profile_location location)
{
    if (in->options->skip_addresses)
        location.address = 0;
    if (in->options->skip_lines)
        location.file = location.line = 0;
    return location;
}

/* load.c - loads the profiles that a command line names. */
#include "cli/load.h"

#include <unistd.h>

struct profile *load_operands(const struct arguments *arguments, const struct read_options *options,
                              struct error *err)
{
    if (arguments->operand_count > 0)
        return format_load((const char *const *)arguments->operands, arguments->operand_count,
                           options, err);
    struct profile *profile = format_load((const char *[]){DEFAULT_PROFILE}, 1, options, err);
    if (!profile && access(DEFAULT_PROFILE, F_OK) != 0)
        error_set(err, "%s; name a profile, or make one with 'quern record -- PROGRAM'", err->text);
    return profile;
}

/* help.c - `quern help`. */
#include "cli/help.h"

static int run(const struct arguments *arguments)
{
    if (arguments->operand_count > 1)
        return command_fail(EXIT_ERROR, "help takes one command");
    if (arguments->operand_count == 0) {
        help_print_overview(stdout);
        return 0;
    }
    const struct command *command = command_find(arguments->operands[0]);
    if (!command)
        return command_fail_unknown(arguments->operands[0]);
    help_print_command(stdout, command);
    return 0;
}

const struct command command_help = {
    .name = "help",
    .summary = "List the commands, or explain one",
    .usage = "[COMMAND]",
    .description = "Prints the options of COMMAND with examples, or else the list of commands.",
    .options = (const struct command_option[]){{0}},
    .examples = (const struct command_example[]){{"quern help record", "Explain record."}, {0}},
    .run = run,
};

/* command.c - the list of commands, and what running any of them involves. */
#include "cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/suggest.h"
#include "cli/arguments.h"
#include "cli/help.h"

#define ENTRY(name) extern const struct command command_##name;
#include <commands.inc>
#undef ENTRY
#define ENTRY(name) extern const struct command stand_in_##name;
#include <stand_ins.inc>
#undef ENTRY

const struct command *const all_commands[] = {
#define ENTRY(name) &command_##name,
#include <commands.inc>
#undef ENTRY
    NULL,
};

const struct command *const all_stand_ins[] = {
#define ENTRY(name) &stand_in_##name,
#include <stand_ins.inc>
#undef ENTRY
    NULL,
};

static const struct command *find_in(const struct command *const *list, const char *name)
{
    while (*list && strcmp((*list)->name, name) != 0)
        list++;
    return *list;
}

const struct command *command_find_stand_in(const char *name)
{
    return find_in(all_stand_ins, strcmp(name, "pcprof.pl") == 0 ? "pcprof" : name);
}

const struct command *command_find(const char *name)
{
    const struct command *command = find_in(all_commands, name);
    return command ? command : command_find_stand_in(name);
}

int command_fail(int status, const char *format, ...)
{
    char message[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char *escaped = escape_terminal(message);
    fprintf(stderr, "quern: %s\n", escaped);
    free(escaped);
    return status;
}

int command_fail_unknown(const char *name)
{
    struct suggestion meant = {.word = name};
    for (const struct command *const *command = all_commands; *command; command++)
        suggestion_offer(&meant, (*command)->name);
    for (const struct command *const *command = all_stand_ins; *command; command++)
        suggestion_offer(&meant, (*command)->name);
    if (meant.best)
        return command_fail(EXIT_ERROR, "unknown command '%s'; did you mean '%s'?", name,
                            meant.best);
    return command_fail(EXIT_ERROR, "unknown command '%s'; see 'quern --help'", name);
}

int command_run(const struct command *command, char **words)
{
    const int failure = command->runs_program ? EXIT_OWN_FAILURE : EXIT_ERROR;
    alloc_set_failure_status(failure);
    struct arguments arguments;
    struct error err;
    int status = 0;
    switch (arguments_parse(&arguments, command, words, &err)) {
    case ARGUMENTS_READY:
        status = command->run(&arguments);
        break;
    case ARGUMENTS_ASK_FOR_HELP:
        help_print_command(stdout, command);
        break;
    case ARGUMENTS_WRONG:
        status = command_fail(failure, "%s", err.text);
        break;
    }
    arguments_free(&arguments);
    /* `trace` fails with either status, by whether it runs a program. */
    if (status != failure && status != EXIT_ERROR && (fflush(stdout) != 0 || ferror(stdout)))
        return command_fail(failure, "cannot write to standard output: %s", strerror(errno));
    return status;
}

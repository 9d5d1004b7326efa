/* command.h - a subcommand and its options, from which parsing, help, man pages and completions
 * are all derived.
 *
 * A file commands/NAME.c defines `const struct command command_NAME`, and compat/stand_in_NAME.c
 * defines `const struct command stand_in_NAME`. The build lists them. */
#pragma once

#include "base/vec.h"

#define DEFAULT_PROFILE "quern.prof"

enum exit_status {
    EXIT_LIMIT_EXCEEDED = 1,
    EXIT_ERROR = 2,
    EXIT_OWN_FAILURE = 125, /* These three are for commands that run a program. */
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

struct command_option {
    const char *name;  /* Without dashes. */
    char letter;       /* Or 0. */
    const char *value; /* Its name in help, such as "FILE"; NULL for a flag. */
    const char *help;
    const char *choices; /* "a|b|c": the only values accepted; or NULL. */
};

/* False at the end of a table of options, and for a command that has none. */
static inline bool is_option(const struct command_option *option)
{
    return option && (option->name || option->letter);
}

struct command_example {
    const char *line, *purpose;
};

struct given_option {
    int option; /* An index into the command's options. */
    const char *value;
};

struct arguments {
    VEC(struct given_option) given; /* In command-line order. */
    char **operands;                /* Ends with NULL. */
    size_t operand_count;
};

struct command {
    const char *name;
    const char *summary;                    /* One line. */
    const char *usage;                      /* What follows the name; a line per form. */
    const char *description;                /* Paragraphs, parted by blank lines. */
    const struct command_option *options;   /* Ends with a zeroed row. */
    const struct command_example *examples; /* Likewise. */
    /* Options end at the first operand, and failures exit 125 instead of 2. */
    bool runs_program;
    /* A stand-in parses another tool's syntax itself, and gets every word as an operand. */
    bool own_syntax;
    int (*run)(const struct arguments *arguments); /* Returns the exit status. */
};

/* The last value given for an option, "" for a flag that was given, else NULL. */
const char *arguments_value(const struct arguments *arguments, int option);

/* Prints "quern: MESSAGE" to stderr with control characters escaped, and returns `status`. */
int command_fail(int status, const char *format, ...) PRINTF_LIKE(2);

/* Every command and every stand-in, sorted by name. Each list ends with NULL. */
extern const struct command *const all_commands[];
extern const struct command *const all_stand_ins[];

/* Finds a command or a stand-in; a stand-in also by the name of its link. NULL if unknown. */
const struct command *command_find(const char *name);
const struct command *command_find_stand_in(const char *name);
/* Says that there is no such command, and which may have been meant. Returns the exit status. */
int command_fail_unknown(const char *name);

/* Parses the words after the command's name, which end with NULL, and runs it. */
int command_run(const struct command *command, char **words);

/* Reads a whole number from `least` to `most`, which an option `--name` was given. */
bool arguments_number(const char *name, const char *text, uint64_t least, uint64_t most,
                      uint64_t *number, struct error *err);

/* help.c - lays out help in 80 columns. */
#include "cli/help.h"

#include "base/span.h"

enum { WIDTH = 80, COMMAND_COLUMN = 22, OPTION_COLUMN = 26, PURPOSE_COLUMN = 6 };

/* Fills lines from column `indent`, with the cursor now at `column`, and ends the last one. */
static void print_wrapped(FILE *out, struct span text, int column, int indent)
{
    if (column > 0 && column >= indent) {
        fputc('\n', out);
        column = 0;
    }
    while (!span_is_empty(text)) {
        struct span line = span_until(&text, '\n');
        for (struct span word; word = span_word(&line), !span_is_empty(word);) {
            const int length = (int)span_length(word);
            if (column > indent && column + 1 + length > WIDTH) {
                fputc('\n', out);
                column = 0;
            }
            const int gap = column > indent ? 1 : indent - column;
            column += fprintf(out, "%*s%.*s", gap, "", length, word.at);
        }
    }
    fputc('\n', out);
}

static void print_list(FILE *out, const char *title, const struct command *const *list)
{
    if (*list)
        fprintf(out, "\n%s:\n", title);
    for (; *list; list++)
        print_wrapped(out, span_of((*list)->summary), fprintf(out, "  %s", (*list)->name),
                      COMMAND_COLUMN);
}

void help_print_overview(FILE *out)
{
    fputs("quern profiles native Linux programs.\n"
          "\n"
          "Usage: quern COMMAND [ARGUMENTS...]\n"
          "       quern --version\n",
          out);
    print_list(out, "Commands", all_commands);
    print_list(out, "Stand-ins, which take the arguments of another tool", all_stand_ins);
    fputs("\n"
          "Examples:\n"
          "  quern record -- ./program input.txt\n"
          "  quern report\n"
          "\n"
          "'quern help COMMAND' gives the options of a command, with examples.\n",
          out);
}

static void print_usage(FILE *out, const struct command *command)
{
    struct span forms = span_of(command->usage ? command->usage : "");
    const char *lead = "Usage:";
    do {
        const int column = fprintf(out, "%6s quern %s", lead, command->name);
        print_wrapped(out, span_until(&forms, '\n'), column, column + 1);
        lead = "";
    } while (!span_is_empty(forms));
}

/* A paragraph that starts with a blank is laid out already, as a table is. */
static void print_description(FILE *out, const char *text)
{
    while (text && *text) {
        const char *gap = strstr(text, "\n\n");
        const struct span paragraph = {text, gap ? gap : text + strlen(text)};
        fputc('\n', out);
        if (*text == ' ')
            fprintf(out, "%.*s\n", (int)span_length(paragraph), text);
        else
            print_wrapped(out, paragraph, 0, 0);
        text = gap ? gap + 2 : NULL;
    }
}

static void print_option(FILE *out, const struct command_option *option)
{
    int column = option->letter ? fprintf(out, "  -%c", option->letter) : fprintf(out, "    ");
    if (option->name)
        column += fprintf(out, "%c --%s", option->letter ? ',' : ' ', option->name);
    if (option->value)
        column += fprintf(out, " %s", option->value);
    print_wrapped(out, span_of(option->help), column, OPTION_COLUMN);
    if (!option->choices)
        return;
    char *choices = xasprintf("One of: %s", option->choices);
    for (char *bar = choices; (bar = strchr(bar, '|'));)
        *bar = ' ';
    print_wrapped(out, span_of(choices), 0, OPTION_COLUMN);
    free(choices);
}

void help_print_command(FILE *out, const struct command *command)
{
    print_wrapped(out, span_of(command->summary), 0, 0);
    fputc('\n', out);
    print_usage(out, command);
    print_description(out, command->description);
    if (is_option(command->options))
        fputs("\nOptions:\n", out);
    for (const struct command_option *option = command->options; is_option(option); option++)
        print_option(out, option);
    const struct command_example *example = command->examples;
    if (example && example->line)
        fputs("\nExamples:\n", out);
    for (; example && example->line; example++) {
        fprintf(out, "  %s\n", example->line);
        print_wrapped(out, span_of(example->purpose), 0, PURPOSE_COLUMN);
    }
}

/* man.c - writes man pages in roff. */
#include "base/span.h"
#include "describe.h"

/* Keeps `text` literal, so that what a reader copies from the page works in a shell. */
static void put_span(FILE *out, struct span text)
{
    for (const char *at = text.at; at < text.end; at++) {
        if (*at == '.' && (at == text.at || at[-1] == '\n'))
            fputs("\\&", out);
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                             : *at == '`'  ? "\\(ga"
                                           : NULL;
        if (escape)
            fputs(escape, out);
        else
            fputc(*at, out);
    }
}

static void put(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_span(out, span_of(text));
    fputs(after, out);
}

static void put_title(FILE *out, const char *command, const char *summary)
{
    fprintf(out, ".TH QUERN%s%s 1 \"\" \"quern " QUERN_VERSION "\" \"quern manual\"\n.nh\n.ad l\n",
            *command ? "-" : "", command);
    put(out, *command ? ".SH NAME\nquern\\-" : ".SH NAME\nquern", command, " \\- ");
    put(out, "", summary, "\n");
}

/* As in help, a paragraph that starts with a blank is laid out already. */
static void put_description(FILE *out, const char *text)
{
    for (const char *lead = ".SH DESCRIPTION\n"; text && *text; lead = ".PP\n") {
        const char *gap = strstr(text, "\n\n");
        fprintf(out, "%s%s", lead, *text == ' ' ? ".nf\n" : "");
        put_span(out, (struct span){text, gap ? gap : text + strlen(text)});
        fputs(*text == ' ' ? "\n.fi\n" : "\n", out);
        text = gap ? gap + 2 : NULL;
    }
}

static void put_option(FILE *out, const struct command_option *option)
{
    fputs(".TP\n", out);
    if (option->letter)
        fprintf(out, "\\fB\\-%c\\fR%s", option->letter, option->name ? ", " : "");
    if (option->name)
        put(out, "\\fB\\-\\-", option->name, "\\fR");
    if (option->value)
        put(out, " \\fI", option->value, "\\fR");
    put(out, "\n", option->help, "\n");
    if (!option->choices)
        return;
    fputs(".br\nOne of: ", out);
    for (struct span rest = span_of(option->choices); !span_is_empty(rest);) {
        put_span(out, span_until(&rest, '|'));
        fputs(span_is_empty(rest) ? ".\n" : ", ", out);
    }
}

void describe_man_command(FILE *out, const struct command *command)
{
    put_title(out, command->name, command->summary);
    fputs(".SH SYNOPSIS\n", out);
    struct span forms = span_of(command->usage ? command->usage : "");
    do {
        put(out, "\\fBquern ", command->name, "\\fR ");
        put_span(out, span_until(&forms, '\n'));
        fputs(span_is_empty(forms) ? "\n" : "\n.br\n", out);
    } while (!span_is_empty(forms));
    put_description(out, command->description);
    if (is_option(command->options))
        fputs(".SH OPTIONS\n", out);
    for (const struct command_option *option = command->options; is_option(option); option++)
        put_option(out, option);
    for (const struct command_example *example = command->examples; example && example->line;
         example++) {
        put(out, example == command->examples ? ".SH EXAMPLES\n.TP\n\\fB" : ".TP\n\\fB",
            example->line, "\\fR\n");
        put(out, "", example->purpose, "\n");
    }
    fputs(".SH SEE ALSO\n.BR quern (1)\n", out);
}

void describe_man_overview(FILE *out, command_list commands)
{
    put_title(out, "", "profile native Linux programs");
    fputs(".SH SYNOPSIS\n"
          "\\fBquern\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR...]\n"
          ".SH DESCRIPTION\n"
          "quern counts, samples or traces what a program runs, and reports, compares and\n"
          "converts the resulting profiles.\n"
          ".SH COMMANDS\n",
          out);
    for (; *commands; commands++) {
        if (*commands == all_stand_ins[0])
            fputs(".SH STAND\\-INS\n"
                  "These take the arguments of another tool. Links under the tools' own names\n"
                  "lie in \\fIlibexec/quern/compat\\fR; put that folder on PATH to switch.\n",
                  out);
        put(out, ".TP\n\\fBquern\\-", (*commands)->name, "\\fR(1)\n");
        put(out, "", (*commands)->summary, "\n");
    }
    fprintf(out,
            ".SH EXIT STATUS\n"
            "A command that runs a program passes on its status. It exits %d on a failure of its\n"
            "own, %d if the program cannot be run and %d if it is not found.\n"
            "The others exit 0, or %d on an error; \\fBdiff\\fR exits %d past a limit.\n"
            ".SH SEE ALSO\n"
            "The manual, in \\fIshare/doc/quern\\fR.\n",
            EXIT_OWN_FAILURE, EXIT_CANNOT_RUN, EXIT_NOT_FOUND, EXIT_ERROR, EXIT_LIMIT_EXCEEDED);
}

/* arguments.c - the GNU option syntax, without abbreviations: a script that used one would break
 * as soon as a similar option was added. */
#include "cli/arguments.h"

#include <inttypes.h>

#include "base/span.h"
#include "base/suggest.h"

struct parser {
    const struct command *command;
    struct arguments *arguments;
    char **next;
    struct error *err;
};

static bool is_choice(const char *choices, const char *value)
{
    for (struct span rest = span_of(choices); !span_is_empty(rest);)
        if (span_equals(span_until(&rest, '|'), value))
            return true;
    return false;
}

/* `word` is the option as typed, and `value` what was attached to it, or NULL. */
static bool take_option(struct parser *parser, const struct command_option *option,
                        struct span word, const char *value)
{
    if (!option->value && value)
        return error_set(parser->err, "%.*s takes no value", SPAN_QUOTE(word));
    if (option->value && !value) {
        if (!*parser->next)
            return error_set(parser->err, "%.*s needs a value: %s", SPAN_QUOTE(word),
                             option->choices ? option->choices : option->value);
        value = *parser->next++;
    }
    if (value && option->choices && !is_choice(option->choices, value))
        return error_set(parser->err, "%.*s takes %s, not '%s'", SPAN_QUOTE(word), option->choices,
                         value);
    vec_push(&parser->arguments->given,
             {(int)(option - parser->command->options), value ? value : ""});
    return true;
}

static bool refuse_option(const struct parser *parser, struct span word)
{
    char *typed = xstrndup(word.at, span_length(word));
    struct suggestion meant = {.word = typed + strspn(typed, "-")};
    for (const struct command_option *option = parser->command->options; is_option(option);
         option++)
        if (option->name)
            suggestion_offer(&meant, option->name);
    if (meant.best)
        error_set(parser->err, "unknown option '%s'; did you mean '--%s'?", typed, meant.best);
    else
        error_set(parser->err, "unknown option '%s'; see 'quern help %s'", typed,
                  parser->command->name);
    free(typed);
    return false;
}

static bool parse_long(struct parser *parser, const char *text)
{
    const struct span word = {text, strchrnul(text, '=')}, name = {text + 2, word.end};
    for (const struct command_option *option = parser->command->options; is_option(option);
         option++)
        if (option->name && span_equals(name, option->name))
            return take_option(parser, option, word, *word.end ? word.end + 1 : NULL);
    return refuse_option(parser, word);
}

static const struct command_option *find_letter(const struct command *command, char letter)
{
    for (const struct command_option *option = command->options; is_option(option); option++)
        if (option->letter == letter)
            return option;
    return NULL;
}

static bool parse_letters(struct parser *parser, const char *text)
{
    for (const char *at = text + 1; *at; at++) {
        const struct command_option *option = find_letter(parser->command, *at);
        if (!option)
            return refuse_option(parser, span_of(text));
        const char word[] = {'-', *at, '\0'};
        if (!take_option(parser, option, span_of(word), option->value && at[1] ? at + 1 : NULL))
            return false;
        if (option->value)
            break;
    }
    return true;
}

enum parse_result arguments_parse(struct arguments *arguments, const struct command *command,
                                  char **words, struct error *err)
{
    size_t count = 0;
    while (words[count])
        count++;
    *arguments = (struct arguments){.operands = xcalloc(count + 1, sizeof(char *))};
    struct parser parser = {command, arguments, words, err};
    bool options_ended = command->own_syntax;
    while (*parser.next) {
        char *word = *parser.next++;
        if (options_ended || word[0] != '-' || !word[1]) {
            arguments->operands[arguments->operand_count++] = word;
            options_ended |= command->runs_program;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            return ARGUMENTS_ASK_FOR_HELP;
        } else if (!(word[1] == '-' ? parse_long : parse_letters)(&parser, word)) {
            return ARGUMENTS_WRONG;
        }
    }
    return ARGUMENTS_READY;
}

void arguments_free(struct arguments *arguments)
{
    vec_free(&arguments->given);
    free(arguments->operands);
}

const char *arguments_value(const struct arguments *arguments, int option)
{
    const char *value = NULL;
    vec_for_each (given, &arguments->given)
        if (given->option == option)
            value = given->value;
    return value;
}

bool arguments_number(const char *name, const char *text, uint64_t least, uint64_t most,
                      uint64_t *number, struct error *err)
{
    struct span rest = span_of(text);
    if (span_decimal(&rest, number) && span_is_empty(rest) && *number >= least && *number <= most)
        return true;
    return error_set(err, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                     name, least, most, text);
}

/* completions.c - writes completions for bash, zsh and fish. */
#include "base/span.h"
#include "describe.h"

/* Every command takes it, so no table lists it. */
static const struct command_option help_option = {.name = "help", .help = "Explain this command"};

static void for_each_option(FILE *out, const struct command *command,
                            void (*put)(FILE *, const struct command *,
                                        const struct command_option *))
{
    for (const struct command_option *option = command->options; is_option(option); option++)
        put(out, command, option);
    put(out, command, &help_option);
}

static bool takes_path(const struct command_option *option)
{
    static const char *const names[] = {"FILE", "DIR", "OUT", "PROGRAM", "OLD", "PAGE", "PATH"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(option->value, names[i]))
            return true;
    return false;
}

static void put_choices(FILE *out, const char *choices)
{
    for (; *choices; choices++)
        fputc(*choices == '|' ? ' ' : *choices, out);
}

static void put_names(FILE *out, command_list commands)
{
    for (; *commands; commands++)
        fprintf(out, "%s%s", (*commands)->name, commands[1] ? " " : "");
}

/* Writes the first sentence inside single quotes, with a backslash before each of `special`. */
static void put_quoted(FILE *out, const char *text, const char *special)
{
    for (; *text && !(text[0] == '.' && (text[1] == ' ' || !text[1])); text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
    }
}

static void put_bash_word(FILE *out, const struct command *command,
                          const struct command_option *option)
{
    (void)command;
    if (option->name)
        fprintf(out, " --%s", option->name);
    else
        fprintf(out, " -%c", option->letter);
}

static void put_bash_value(FILE *out, const struct command *command,
                           const struct command_option *option)
{
    if (!option->value || (!option->choices && takes_path(option)))
        return;
    fputs("    ", out);
    if (option->letter)
        fprintf(out, "%s:-%c%s", command->name, option->letter, option->name ? " | " : "");
    if (option->name)
        fprintf(out, "%s:--%s", command->name, option->name);
    fputs(") words='", out);
    put_choices(out, option->choices ? option->choices : "");
    fputs("' ;;\n", out);
}

void describe_bash(FILE *out, command_list commands)
{
    fputs("# Completes quern's command line in bash. Without a reply, bash offers file names.\n"
          "_quern() {\n"
          "    local word=$2 previous=$3 words i\n"
          "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
          "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
          "        ((i == COMP_CWORD - 1)) && mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
          "        return 0\n"
          "    done\n"
          "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    case ${COMP_WORDS[1]}:$previous in\n"
          "    *:\"$1\" | help:help) words='",
          out);
    put_names(out, commands);
    fputs(" --help --version' ;;\n", out);
    for (command_list command = commands; *command; command++)
        for_each_option(out, *command, put_bash_value);
    for (command_list command = commands; *command; command++) {
        fprintf(out, "    %s:*) [[ $word == -* ]] && words='", (*command)->name);
        for_each_option(out, *command, put_bash_word);
        fputs("' ;;\n", out);
    }
    fputs("    esac\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"${words-}\" -- \"$word\")\n"
          "}\n"
          "complete -o default -o bashdefault -F _quern quern\n",
          out);
}

static void put_zsh_rest(FILE *out, const struct command_option *option)
{
    fputc('[', out);
    put_quoted(out, option->help, "\\[]:");
    fputc(']', out);
    if (option->value)
        fprintf(out, ":%s:", option->value);
    if (option->value && option->choices) {
        fputc('(', out);
        put_choices(out, option->choices);
        fputc(')', out);
    } else if (option->value) {
        fputs(takes_path(option) ? "_files" : " ", out);
    }
    fputs("' \\\n", out);
}

static void put_zsh_option(FILE *out, const struct command *command,
                           const struct command_option *option)
{
    (void)command;
    if (option->letter) {
        fprintf(out, "        '*-%c%s", option->letter, option->value ? "+" : "");
        put_zsh_rest(out, option);
    }
    if (option->name) {
        fprintf(out, "        '*--%s%s", option->name, option->value ? "=" : "");
        put_zsh_rest(out, option);
    }
}

void describe_zsh(FILE *out, command_list commands)
{
    fputs("#compdef quern\nlocal -a subcommands=(\n", out);
    for (command_list command = commands; *command; command++) {
        fprintf(out, "    '%s:", (*command)->name);
        put_quoted(out, (*command)->summary, "");
        fputs("'\n", out);
    }
    fputs(")\n"
          "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
          "    _describe command subcommands\n"
          "    return\n"
          "fi\n"
          "shift words\n"
          "((CURRENT--))\n"
          "case $words[1] in\n",
          out);
    for (command_list command = commands; *command; command++) {
        fprintf(out, "%s)\n    _arguments -S \\\n", (*command)->name);
        for_each_option(out, *command, put_zsh_option);
        fprintf(out, "        '%s' ;;\n",
                (*command)->runs_program ? "*:::program:_normal" : "*:file:_files");
    }
    fputs("esac\n", out);
}

static void put_fish_option(FILE *out, const struct command *command,
                            const struct command_option *option)
{
    fprintf(out, "complete -c quern -n '__quern_in %s'", command->name);
    if (option->letter)
        fprintf(out, " -s %c", option->letter);
    if (option->name)
        fprintf(out, " -l %s", option->name);
    if (option->value)
        fputs(!option->choices && takes_path(option) ? " -r" : " -x", out);
    if (option->choices) {
        fputs(" -a '", out);
        put_choices(out, option->choices);
        fputc('\'', out);
    }
    fputs(" -d '", out);
    put_quoted(out, option->help, "\\");
    fputs("'\n", out);
}

void describe_fish(FILE *out, command_list commands)
{
    fputs("# Completes quern's command line in fish.\n"
          "function __quern_in\n"
          "    set -l words (commandline -opc)\n"
          "    test \"$words[2]\" = \"$argv[1]\"\n"
          "end\n",
          out);
    for (; *commands; commands++) {
        fprintf(out, "complete -c quern -n '__quern_in \"\"; or __quern_in help' -f -a %s -d '",
                (*commands)->name);
        put_quoted(out, (*commands)->summary, "\\");
        fputs("'\n", out);
        for_each_option(out, *commands, put_fish_option);
    }
}

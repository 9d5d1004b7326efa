/* main.c - a build tool that writes the man pages and completions under the folder it is given,
 * whose subfolders exist already. */
#include "base/macros.h"
#include "base/output.h"
#include "describe.h"

static FILE *begin(struct output *out, const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name);
    struct error err;
    const bool opened = output_open(out, path, &err);
    free(path);
    if (!opened)
        exit(command_fail(EXIT_ERROR, "%s", err.text));
    return out->stream;
}

static void finish(struct output *out)
{
    struct error err;
    if (!output_commit(out, &err))
        exit(command_fail(EXIT_ERROR, "%s", err.text));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*write)(FILE *out, command_list commands);
    } files[] = {
        {"man1/quern.1", describe_man_overview},
        {"bash/quern", describe_bash},
        {"zsh/_quern", describe_zsh},
        {"fish/quern.fish", describe_fish},
    };
    if (argc != 2)
        return command_fail(EXIT_ERROR, "usage: describe FOLDER");
    VEC(const struct command *) commands = {0};
    for (command_list command = all_commands; *command; command++)
        vec_push(&commands, *command);
    for (command_list command = all_stand_ins; *command; command++)
        vec_push(&commands, *command);
    vec_push(&commands, NULL);

    struct output out;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        files[i].write(begin(&out, argv[1], files[i].name), commands.items);
        finish(&out);
    }
    for (command_list command = commands.items; *command; command++) {
        char *name = xasprintf("man1/quern-%s.1", (*command)->name);
        describe_man_command(begin(&out, argv[1], name), *command);
        finish(&out);
        free(name);
    }
    vec_free(&commands);
    return 0;
}

/* paths.c - puts the program's path in the place of /proc/self/exe. */
#include "engine/linux/paths.h"

#include <fcntl.h>
#include <linux/limits.h>

#include "engine/linux/repeatable.h"
#include "engine/linux/syscalls.h"

enum { LONGEST_SPELLING = 64 };

static char program_path[PATH_MAX];

void paths_start(int program)
{
    char link[32];
    text_format(link, sizeof link, "/proc/self/fd/%d", program);
    sys(SYS_readlink, link, program_path, sizeof program_path - 1);
}

const char *paths_program(void)
{
    return program_path;
}

static bool skip(const char **text, const char *prefix)
{
    const bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

bool paths_is_own_program(const char *path)
{
    if (!skip(&path, "/proc/") || !program_path[0])
        return false;
    if (!skip(&path, "self") && !skip(&path, "thread-self") &&
        text_number(&path) != sys(SYS_getpid))
        return false;
    if (skip(&path, "/task/"))
        text_number(&path);
    return strcmp(path, "/exe") == 0;
}

/* Reads a path that is short enough to be one of those that matter. */
static void read_short_path(char path[LONGEST_SPELLING], guest_addr address)
{
    path[guest_copy(path, (const void *)address, LONGEST_SPELLING - 1)] = '\0';
}

static void substitute(long *argument)
{
    char path[LONGEST_SPELLING];
    read_short_path(path, *argument);
    if (paths_is_own_program(path))
        *argument = (long)program_path;
}

long on_open(struct call *call)
{
    long *path = &call->args[call->number != SYS_open];
    if (jit.settings.repeatable) {
        char text[LONGEST_SPELLING];
        read_short_path(text, *path);
        const long file = repeatable_open(text);
        if (file >= 0)
            return file;
    }
    if (call->number == SYS_openat2 || !(path[1] & O_NOFOLLOW))
        substitute(path);
    return pass_on(call);
}

long on_stat(struct call *call)
{
    const long flags = call->number == SYS_stat ? 0 : call->args[call->number == SYS_statx ? 2 : 3];
    if (!(flags & AT_SYMLINK_NOFOLLOW))
        substitute(&call->args[call->number != SYS_stat]);
    return call->number == SYS_stat ? pass_on(call) : on_use_of_descriptor(call);
}

long on_readlink(struct call *call)
{
    long *args = call->args + (call->number == SYS_readlinkat);
    char path[LONGEST_SPELLING];
    read_short_path(path, args[0]);
    if (!paths_is_own_program(path) || (int)args[2] <= 0)
        return pass_on(call);
    const size_t size = LESSER(strlen(program_path), (size_t)(int)args[2]);
    return guest_write(args[1], program_path, size) ? (long)size : -EFAULT;
}

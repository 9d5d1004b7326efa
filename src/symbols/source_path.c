/* source_path.c - tidies the paths found in debug information. */
#include "symbols/source_path.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* Removes empty and "." components, and ".." with the component before it, in place. */
static void tidy(char *path)
{
    char *const root = path + (path[0] == '/');
    char *out = root;
    size_t removable = 0;
    for (const char *in = root; *in; in += *in == '/') {
        const size_t length = strcspn(in, "/");
        const bool up = length == 2 && in[0] == '.' && in[1] == '.';
        if (up && removable) {
            removable--;
            char *slash = memrchr(root, '/', out - root);
            out = slash ? slash : root;
        } else if (length > 1 || (length == 1 && in[0] != '.')) {
            removable += !up;
            if (out != root)
                *out++ = '/';
            out = (char *)memmove(out, in, length) + length;
        }
        in += length;
    }
    *out = '\0';
}

char *source_path_join(const char *folder, const char *name)
{
    const size_t length = folder ? strlen(folder) : 0;
    /* libdw has already joined the names that lie in the folder itself. */
    const bool complete =
        !length || name[0] == '/' || (strncmp(name, folder, length) == 0 && name[length] == '/');
    char *path = complete ? xstrdup(name) : xasprintf("%s/%s", folder, name);
    /* After a symbolic link, only the file system knows where ".." leads. */
    char *real = path[0] == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
    if (real) {
        free(path);
        return real;
    }
    tidy(path);
    return path;
}

/* cache_folder.c - finds, creates and tidies the cache folder. */
#include "symbols/cache_folder.h"

#include <dirent.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/macros.h"

enum { KEPT_SECONDS = 30 * 24 * 3600 };

char *cache_folder_path(void)
{
    const char *chosen = getenv("QUERN_CACHE"), *all = getenv("XDG_CACHE_HOME");
    if (chosen)
        return *chosen ? xstrdup(chosen) : NULL;
    if (all && all[0] == '/')
        return xasprintf("%s/quern", all);
    const char *home = getenv("HOME");
    char room[4096];
    struct passwd user, *found = NULL;
    if (!home && getpwuid_r(geteuid(), &user, room, sizeof room, &found) == 0 && found)
        home = user.pw_dir;
    return home && home[0] == '/' ? xasprintf("%s/.cache/quern", home) : NULL;
}

/* Under sudo, $HOME may be another user's, who could not remove what was left there. */
static bool make_own_folder(const char *path, int levels)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_uid == geteuid();
    char *copy = xstrdup(path);
    const char *parent = dirname(copy);
    const bool is_public = stat(parent, &status) == 0 && status.st_mode & S_ISVTX;
    const bool made =
        levels && (is_public || make_own_folder(parent, levels - 1)) && mkdir(path, S_IRWXU) == 0;
    free(copy);
    return made;
}

bool cache_folder_prepare(const char *folder, const char *suffix)
{
    DIR *listing = make_own_folder(folder, 2) ? opendir(folder) : NULL;
    if (!listing)
        return false;
    const time_t oldest = time(NULL) - KEPT_SECONDS;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *ending = strrchr(entry->d_name, '.');
        struct stat status;
        if (ending && strcmp(ending, suffix) == 0 &&
            fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 &&
            GREATER(status.st_atime, status.st_mtime) < oldest)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
    return true;
}

/* cache_folder.h - the user's own folder for files that can be made again. */
#pragma once

#include <stdbool.h>

/* $QUERN_CACHE, or else "quern" in the XDG cache folder. NULL if $QUERN_CACHE is empty or there is
 * no home. The caller frees it. */
char *cache_folder_path(void);

/* Creates the folder if need be, and removes the files named *`suffix` that have been unused for a
 * month. False if it cannot be created or is not the user's own. */
bool cache_folder_prepare(const char *folder, const char *suffix);

/* browser.h - shows a page in the user's browser. */
#pragma once

#include "base/error.h"

/* Creates an empty file NAME.html that only the user can read, in the temporary folder. It is
 * never removed, as a browser may read it at any later time. The caller frees the path. */
char *browser_new_page(struct error *err);

/* Runs the shell command in $BROWSER, or else xdg-open, on `path`, and waits for it. */
bool browser_open(const char *path, struct error *err);

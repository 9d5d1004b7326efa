/* progress.h - tells a terminal what quern is doing, once that has taken a second. */
#pragma once

/* Neither does anything unless standard error is a terminal. They do not nest. */
void progress_start(const char *activity);
void progress_stop(void);

/* event_names.h - the names that perf gives the kernel's generic events. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

/* Sets the type and config of a hardware, software or cache event, or of a raw one ("r01c4"). */
bool perf_event_from_name(const char *name, struct perf_event_attr *attr);

/* Returns the name with its modifiers, such as "cycles:up". The caller frees it. */
char *perf_event_name(const struct perf_event_attr *attr);

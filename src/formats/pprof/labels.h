/* labels.h - the sample labels in which pprof files keep who was running, and the
 * comment that marks a file as quern's. */
#pragma once

#define PPROF_OWN_MARK "Written by quern"

#define PPROF_LABEL_PID "pid"
#define PPROF_LABEL_TID "tid"
#define PPROF_LABEL_PROCESS "process"
#define PPROF_LABEL_THREAD "thread"
#define PPROF_LABEL_REGION "region"

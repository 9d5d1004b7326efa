/* launch.h - runs the user's program so that, seen from outside, quern is that program.
 *
 * Functions that return an int return 0 or the exit status for the failure, with `err` filled. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Searches PATH as a shell does. The caller frees `*path`. */
int launch_find_program(const char *name, char **path, struct error *err);

/* A child that waits before it calls exec, so that it can be observed from its start. */
struct held_child {
    pid_t pid;
    int channel;
    const char *path;
};

/* Follow success with launch_release() or launch_cancel(). `path` must live until then. */
int launch_hold(struct held_child *child, const char *path, char *const *argv, struct error *err);
/* Returns once the exec is done. After a failure the child is gone. */
int launch_release(struct held_child *child, struct error *err);
void launch_cancel(struct held_child *child);

/* From now on, signals that ask quern to end go to `pid` instead; quern lives on to write its
 * output. Call it after the fork, so that the child keeps the dispositions that it would have. */
void launch_forward_signals(pid_t pid);

/* Reaps `pid`, stops forwarding to it, and returns its status as waitpid() gives it. */
int launch_wait(pid_t pid);

/* Returns the exit code in `wait_status`, or dies of the signal in it without dumping core. */
int launch_pass_on(int wait_status);

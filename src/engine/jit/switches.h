/* switches.h - tells a stack switch from unwinding, and keeps the stacks that are not running, so
 * that a coroutine's work belongs to its own functions. All need the lock and a settled thread. */
#pragma once

#include "engine/jit/thread.h"

/* rsp has moved from `before`. `like_a_switch` says that the code looks like a context switch. */
void switches_follow_rsp(struct thread *thread, guest_addr before, bool like_a_switch);

/* Carries out a `ret` to `target` that pops `extra` more bytes. */
void switches_return(struct thread *thread, guest_addr target, unsigned extra);

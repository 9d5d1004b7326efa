/* requests.h - client requests, which the recorder answers. */
#pragma once

#include "engine/linux/task.h"

/* rax points at the request, and rdx holds the result for one that nobody knows. */
void requests_answer(struct task *task);

/* unit.h - cmocka, with the headers that it needs first, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Advances `seed` and returns a number below `bound`. The same on every machine. */
uint64_t random_below(uint64_t *seed, uint64_t bound);

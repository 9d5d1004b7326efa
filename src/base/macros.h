/* macros.h - small arithmetic helpers. Usable without libc. */
#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for sort comparators. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
/* `unit` is a power of two. */
#define ALIGN_DOWN(value, unit) ((value) & ~((__typeof__(value))(unit)-1))
#define ALIGN_UP(value, unit) ALIGN_DOWN((value) + (unit)-1, unit)

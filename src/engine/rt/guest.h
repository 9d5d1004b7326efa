/* guest.h - access to the guest's memory and state that survives a bad address or value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t guest_addr;

/* Copies until a fault, and returns how many bytes were copied. */
size_t guest_copy(void *to, const void *from, size_t size);
/* XRSTOR; false if the CPU rejects the area. */
bool guest_xrstor(const void *area, uint64_t features);

/* A fault between the first two of these must resume at the third. */
extern const char guest_access_start[], guest_access_end[], guest_access_recover[];

static inline bool guest_read(void *to, guest_addr from, size_t size)
{
    return guest_copy(to, (const void *)from, size) == size;
}

static inline bool guest_write(guest_addr to, const void *from, size_t size)
{
    return guest_copy((void *)to, from, size) == size;
}

/* Fails if the string is unreadable or does not fit. */
static inline bool guest_read_string(char *to, guest_addr from, size_t size)
{
    for (size_t i = 0; i < size && guest_read(to + i, from + i, 1); i++)
        if (!to[i])
            return true;
    return false;
}

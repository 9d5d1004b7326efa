/* message.h - what the engine says to the recorder, over one stream socket per program image.
 *
 * The engine speaks first and waits for the answer, where there is one. The recorder learns that
 * an image has ended, however it did, when the socket closes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum message_kind {
    /* An image starts. Text: its arguments. Answer: engine_settings, and the shared memory. */
    MESSAGE_HELLO,
    /* Code was mapped. Text: its path; with a descriptor, or else the image itself follows the
     * path's NUL. Answer: module_answer, then its functions. */
    MESSAGE_MODULE,
    /* The log is full. The answer, a byte, comes when it has been read. */
    MESSAGE_LOG_FULL,
    /* All threads are at rest and the cache is about to be emptied. The answer, a byte, comes when
     * the counters have been read and zeroed. */
    MESSAGE_RESET,
    /* The thread of slice `number` has finished. No answer. */
    MESSAGE_THREAD_END,
    /* Answer: a byte, with a socket and shared memory for a child that inherits the log. */
    MESSAGE_FORK,
    /* Answer: a byte, with a socket for the next image, which starts in region `number`. */
    MESSAGE_EXEC,
    /* Text for the user. No answer. */
    MESSAGE_WARNING,
    /* The same, but the engine cannot go on; quern exits with status `number`. */
    MESSAGE_FAILURE,
};

struct message {
    uint32_t kind, text_size;
    uint64_t number;  /* MESSAGE_MODULE: the file offset that is mapped at `address`. */
    uint64_t address;
};

enum { MESSAGE_MAX_TEXT = 1 << 20 };

enum cpu_model { CPU_NATIVE, CPU_X86_64, CPU_X86_64_V2, CPU_X86_64_V3, CPU_X86_64_V4 };

struct engine_settings {
    uint32_t cache_size; /* In bytes; 0 for the default. */
    uint32_t hot_count;  /* Runs after which code is optimised; 0 for the default. */
    uint8_t cpu;
    bool repeatable;
    bool regions;   /* Only regions are measured. */
    bool in_region; /* This image starts in one. */
};

enum { FUNCTION_PLT = 1, FUNCTION_REGION = 2 };

/* Sorted by start, which is a link address. */
struct module_function {
    uint64_t start;
    uint32_t size, flags;
};

struct module_answer {
    uint64_t bias;
    uint32_t module; /* 0 if the file is not ELF. */
    uint32_t function_count;
};

/* The engine is started with the guest's own arguments and environment, so that /proc shows them,
 * and with one more variable at the end: QUERN_ENGINE=SOCKET,PROGRAM,PATH. PROGRAM is an open ELF
 * file, or empty if PATH has yet to be examined. */
#define ENGINE_VARIABLE "QUERN_ENGINE="

/* Hides a variable from the engine's own dynamic linker, or shows it again, in place. */
static inline void toggle_loader_variable(char *entry)
{
    static const char *const prefixes[] = {"LD_", "GLIBC_TUNABLES="};
    for (unsigned i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if ((entry[0] & 0x7f) == prefixes[i][0] &&
            strncmp(entry + 1, prefixes[i] + 1, strlen(prefixes[i] + 1)) == 0)
            entry[0] ^= (char)0x80;
}

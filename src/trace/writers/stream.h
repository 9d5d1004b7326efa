/* stream.h - an output for very many small pieces, which remembers why a write failed. */
#pragma once

#include <string.h>

#include "base/output.h"
#include "trace/writer.h"

enum { STREAM_BUFFER_SIZE = 1 << 16 };

struct stream {
    struct output output;
    struct write_status *status;
    char *buffer; /* NULL while the stream is parked. */
    size_t used;
};

/* Failures after the opening go to `status`. Follow success with stream_close(). */
bool stream_open(struct stream *stream, const char *path, struct write_status *status,
                 struct error *err);
/* Puts the file in place if `keep` is set and nothing has failed. */
bool stream_close(struct stream *stream, bool keep, struct error *err);

void stream_flush(struct stream *stream);

/* Gives up the buffer and the descriptor of a regular file, and takes them again. Nothing may be
 * added in between. */
void stream_park(struct stream *stream);
void stream_resume(struct stream *stream);

void stream_add_slowly(struct stream *stream, const void *data, size_t size);
void stream_add_decimal(struct stream *stream, uint64_t number);
void stream_add_blanks(struct stream *stream, size_t count);
void stream_print(struct stream *stream, const char *format, ...) PRINTF_LIKE(2);

static inline void stream_add(struct stream *stream, const void *data, size_t size)
{
    if (size > STREAM_BUFFER_SIZE - stream->used) {
        stream_add_slowly(stream, data, size);
        return;
    }
    memcpy(stream->buffer + stream->used, data, size);
    stream->used += size;
}

static inline void stream_add_text(struct stream *stream, const char *text)
{
    stream_add(stream, text, strlen(text));
}

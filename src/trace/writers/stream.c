/* stream.c - buffers in front of an atomic output. */
#include "trace/writers/stream.h"

#include <stdarg.h>

#include "base/macros.h"

bool stream_open(struct stream *stream, const char *path, struct write_status *status,
                 struct error *err)
{
    *stream = (struct stream){.status = status};
    if (!output_open(&stream->output, path, err))
        return false;
    stream->buffer = xrealloc(NULL, STREAM_BUFFER_SIZE, 1);
    return true;
}

static void note_failure(struct stream *stream)
{
    if (stream->status->failed)
        return;
    const char *path = stream->output.path;
    stream->status->failed = true;
    error_errno(&stream->status->cause, "cannot write the trace to %s",
                strcmp(path, "-") == 0 ? "standard output" : path);
}

static void write_out(struct stream *stream, const void *data, size_t size)
{
    FILE *file = stream->output.stream;
    if (!stream->status->failed && (fwrite(data, 1, size, file) != size || fflush(file) != 0))
        note_failure(stream);
}

void stream_flush(struct stream *stream)
{
    if (stream->used > 0)
        write_out(stream, stream->buffer, stream->used);
    stream->used = 0;
}

void stream_park(struct stream *stream)
{
    if (!stream->buffer || !stream->output.temporary)
        return;
    stream_flush(stream);
    if (stream->output.stream && fclose(stream->output.stream) != 0)
        note_failure(stream);
    stream->output.stream = NULL;
    free(stream->buffer);
    stream->buffer = NULL;
}

void stream_resume(struct stream *stream)
{
    if (stream->buffer)
        return;
    stream->buffer = xrealloc(NULL, STREAM_BUFFER_SIZE, 1);
    stream->output.stream = fopen(stream->output.temporary, "ae");
    if (!stream->output.stream)
        note_failure(stream);
}

bool stream_close(struct stream *stream, bool keep, struct error *err)
{
    stream_resume(stream);
    stream_flush(stream);
    free(stream->buffer);
    if (keep && !stream->status->failed)
        return output_commit(&stream->output, err);
    if (keep)
        *err = stream->status->cause;
    if (!stream->output.stream) /* It could not be resumed. Standard output is never closed. */
        stream->output.stream = stdout;
    output_abandon(&stream->output);
    return !keep;
}

void stream_add_slowly(struct stream *stream, const void *data, size_t size)
{
    stream_flush(stream);
    if (size > STREAM_BUFFER_SIZE) {
        write_out(stream, data, size);
        return;
    }
    memcpy(stream->buffer, data, size);
    stream->used = size;
}

/* Four digits at a time, since each division by ten would wait for the one before. */
void stream_add_decimal(struct stream *stream, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        const unsigned high = number % 10000 / 100, low = number % 100;
        first -= 4;
        digits[first] = (char)('0' + high / 10);
        digits[first + 1] = (char)('0' + high % 10);
        digits[first + 2] = (char)('0' + low / 10);
        digits[first + 3] = (char)('0' + low % 10);
        number /= 10000;
    } while (number > 0);
    while (first < sizeof digits - 1 && digits[first] == '0')
        first++;
    stream_add(stream, digits + first, sizeof digits - first);
}

void stream_add_blanks(struct stream *stream, size_t count)
{
    while (count > 0) {
        if (stream->used == STREAM_BUFFER_SIZE)
            stream_flush(stream);
        const size_t piece = LESSER(count, STREAM_BUFFER_SIZE - stream->used);
        memset(stream->buffer + stream->used, ' ', piece);
        stream->used += piece;
        count -= piece;
    }
}

void stream_print(struct stream *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        note_failure(stream);
        return;
    }
    stream_add(stream, text, length);
    free(text);
}

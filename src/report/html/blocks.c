/* blocks.c - packs JSON into script elements. */
#include "report/html/blocks.h"

#include <assert.h>
#include <inttypes.h>
#include <resolv.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/alloc.h"

size_t base64_write(FILE *out, const void *bytes, size_t size)
{
    const size_t room = (size + 2) / 3 * 4 + 1;
    char *text = xcalloc(room, 1);
    b64_ntop(bytes, size, text, room);
    fputs(text, out);
    free(text);
    return room - 1;
}

void block_open(struct block_stream *stream, struct block *block)
{
    *block = (struct block){.number = ++stream->last_number};
    block->json = open_memstream(&block->text, &block->length);
    assert(block->json);
}

uint32_t block_close(struct block_stream *stream, struct block *block)
{
    fclose(block->json);
    block->json = NULL;
    uLongf size = compressBound(block->length);
    Bytef *packed = xcalloc(size, 1);
    const int status = compress(packed, &size, (const Bytef *)block->text, block->length);
    assert(status == Z_OK);

    stream->size += fprintf(stream->out, "<script type=\"text/plain\" id=\"block-%" PRIu32 "\">",
                            block->number);
    stream->size += base64_write(stream->out, packed, size);
    stream->size += fprintf(stream->out, "</script>\n");
    free(packed);
    free(block->text);
    return block->number;
}

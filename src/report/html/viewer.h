/* viewer.h - the viewer's own files, which the build embeds from viewer/. */
#pragma once

#include "report/html/blocks.h"

/* The blocks of a page go between these two. */
void viewer_write_start(struct block_stream *stream);
void viewer_write_end(struct block_stream *stream);

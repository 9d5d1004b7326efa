/* viewer.c - writes the viewer's markup, styles and modules into a page.
 *
 * An import map turns each module's name into a data: URL, so the browser links the modules itself
 * and the build needs no bundler. */
#include "report/html/viewer.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

#include "base/macros.h"

static const char CONTENT_MARK[] = "<!-- content -->\n";

static const struct viewer_file {
    const char *path, *text;
} files[] = {
#include <viewer_files.inc>
};

/* The next file after `previous`, or from the start if that is NULL, whose path matches. */
static const struct viewer_file *next_file(const struct viewer_file *previous, const char *glob)
{
    for (size_t i = previous ? (size_t)(previous - files) + 1 : 0; i < COUNT_OF(files); i++)
        if (fnmatch(glob, files[i].path, 0) == 0)
            return &files[i];
    return NULL;
}

static const char *markup(void)
{
    const struct viewer_file *page = next_file(NULL, "page.html");
    assert(page && strstr(page->text, CONTENT_MARK));
    return page->text;
}

static void write_modules(struct block_stream *stream)
{
    size_t count = 0;
    stream->size += fprintf(stream->out, "<script type=\"importmap\">{\"imports\": {");
    for (const struct viewer_file *file = NULL; (file = next_file(file, "*.js"));) {
        stream->size += fprintf(stream->out, "%s\n\"%s\": \"data:text/javascript;base64,",
                                comma(count++), file->path);
        stream->size += base64_write(stream->out, file->text, strlen(file->text));
        stream->size += fprintf(stream->out, "\"");
    }
    stream->size += fprintf(stream->out, "}}</script>\n");
}

void viewer_write_start(struct block_stream *stream)
{
    const char *text = markup();
    stream->size += fwrite(text, 1, strstr(text, CONTENT_MARK) - text, stream->out);
    for (const struct viewer_file *file = NULL; (file = next_file(file, "vendor/*/LICENSE"));)
        stream->size += fprintf(stream->out, "<!-- %s\n%s-->\n", file->path, file->text);
    for (const struct viewer_file *file = NULL; (file = next_file(file, "*.css"));)
        stream->size += fprintf(stream->out, "<style>\n%s</style>\n", file->text);
    write_modules(stream);
}

void viewer_write_end(struct block_stream *stream)
{
    fputs(strstr(markup(), CONTENT_MARK) + strlen(CONTENT_MARK), stream->out);
}

/* write_svg.c - draws a flame graph. It is complete without its script, which adds zoom and search
 * and repeats the first line of measures below. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/hash.h"
#include "base/macros.h"
#include "formats/flame.h"
#include "profile/names.h"
#include "profile/stack_tree.h"

static const double MARGIN = 10, WIDTH = 1180, LETTER = 7.3;
static const double NARROWEST = 0.02; /* Invisible until zoomed into. */
enum { ROW = 17, HEADER = 56, FOOTER = 30 };

static const char script[] = {
#include <flame_graph_script.inc>
    0};

struct picture {
    FILE *out;
    const struct profile_event *event;
    uint64_t total;
    uint64_t base; /* The top of the lowest row. */
};

static double share_of(const struct picture *picture, uint64_t cost)
{
    return picture->total ? (double)cost / (double)picture->total : 0;
}

static void draw_label(FILE *out, const char *name, double width)
{
    const size_t room = width > 6 ? (size_t)((width - 6) / LETTER) : 0;
    if (room < 3)
        return;
    char *text = name_shorten(name, room);
    const bool cut = strlen(text) > room;
    if (cut) {
        size_t end = room - 2;
        while (end > 0 && (text[end] & 0xc0) == 0x80) /* Inside a UTF-8 sequence. */
            end--;
        text[end] = 0;
    }
    escape_xml_to(out, text);
    fputs(cut ? ".." : "", out);
    free(text);
}

/* A function has the same warm colour wherever it appears. */
static void draw_frame(const struct picture *picture, const struct flame_frame *frame, uint64_t row)
{
    FILE *out = picture->out;
    const double start = share_of(picture, frame->start);
    const double size = row == 0 ? 1 : share_of(picture, frame->total);
    const uint64_t y = picture->base - row * ROW;
    const unsigned hash = (unsigned)hash_bytes(frame->name, strlen(frame->name));
    fprintf(out, "<g class=\"frame\" data-start=\"%.9f\" data-size=\"%.9f\"><title>", start, size);
    escape_xml_to(out, frame->name);
    fprintf(out, " (%" PRIu64 " ", frame->total);
    escape_xml_to(out, *picture->event->unit ? picture->event->unit : picture->event->name);
    fprintf(out, ", %.2f%%)</title>", 100 * size);
    fprintf(out,
            "<rect x=\"%.2f\" y=\"%" PRIu64 "\" width=\"%.2f\" height=\"%d\" "
            "fill=\"rgb(%u,%u,%u)\"/><text x=\"%.2f\" y=\"%" PRIu64 "\">",
            MARGIN + start * WIDTH, y, size * WIDTH, ROW - 1, 230 + hash % 26,
            120 + (hash >> 8) % 105, 50 + (hash >> 16) % 50, MARGIN + start * WIDTH + 3, y + 12);
    draw_label(out, frame->name, size * WIDTH);
    fputs("</text></g>\n", out);
}

static void draw_surroundings(const struct picture *picture, const char *command, bool estimated)
{
    FILE *out = picture->out;
    const double width = WIDTH + 2 * MARGIN;
    const uint64_t height = picture->base + ROW + FOOTER;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%" PRIu64 "\" "
            "viewBox=\"0 0 %.0f %" PRIu64 "\" font-family=\"monospace\" font-size=\"12\">\n"
            "<style>.frame, #search { cursor: pointer } .frame:hover rect { stroke: #000 } "
            ".found rect { fill: #8fb8ff }</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"%.0f\" y=\"22\" font-size=\"16\">",
            width, height, width, height, MARGIN);
    draw_label(out, command ? command : "Flame graph", WIDTH * 0.65);
    fprintf(out, "</text>\n<text x=\"%.0f\" y=\"42\">%" PRIu64 " ", MARGIN, picture->total);
    escape_xml_to(out, picture->event->name);
    fprintf(out,
            "%s</text>\n"
            "<text id=\"search\" x=\"%.0f\" y=\"22\" text-anchor=\"end\">Search</text>\n"
            "<text id=\"details\" x=\"%.0f\" y=\"%" PRIu64 "\">"
            "Click a frame to zoom, and press Escape to go back.</text>\n",
            estimated ? "; stacks " STACKS_ESTIMATED : "", MARGIN + WIDTH, MARGIN, height - 10);
}

static bool is_drawn(const struct picture *picture, const struct flame_frame *frame)
{
    return share_of(picture, frame->total) * WIDTH >= NARROWEST;
}

static bool write_svg(const struct profile *profile, const struct write_options *options, FILE *out,
                      struct error *err)
{
    struct flame flame;
    if (!flame_build(&flame, profile, options, err))
        return false;
    struct picture picture = {out, &profile->events.items[flame.event],
                              profile->totals[flame.event], HEADER};
    vec_for_each (frame, &flame.frames)
        if (is_drawn(&picture, frame))
            picture.base = GREATER(picture.base, HEADER + (frame->depth + 1ULL) * ROW);

    draw_surroundings(&picture, profile_fact(profile, "command"), flame.estimated);
    draw_frame(&picture, &(struct flame_frame){.name = "all", .total = picture.total}, 0);
    vec_for_each (frame, &flame.frames)
        if (is_drawn(&picture, frame))
            draw_frame(&picture, frame, frame->depth + 1ULL);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
    vec_free(&flame.frames);
    return true;
}

const struct writer writer_svg = {"svg", write_svg};

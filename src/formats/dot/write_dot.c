/* write_dot.c - writes the call graph for Graphviz. Layout time grows steeply with a graph's size,
 * so only the dearest functions and arcs are drawn, and the caption accounts for the rest. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/macros.h"
#include "formats/chosen_event.h"
#include "profile/callgraph.h"
#include "profile/names.h"

enum { MAX_NODES = 100, MAX_ARCS = 400, NAME_WIDTH = 60, MAX_TEXT = 1000 };

struct drawing {
    FILE *out;
    const struct callgraph *graph;
    int event;
};

/* Text for a quoted string. Graphviz also expands HTML entities there, and limits its length. */
static void put_text(FILE *out, const char *text, size_t most)
{
    char *clean = escape_terminal(text);
    const char *at = clean;
    for (; *at && ((size_t)(at - clean) < most || (*at & 0xc0) == 0x80); at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fputc(*at, out);
        if (*at == '&')
            fputs("amp;", out);
    }
    fputs(*at ? "..." : "", out);
    free(clean);
}

static double share_of(const struct drawing *drawing, uint64_t cost)
{
    const uint64_t total = drawing->graph->totals[drawing->event];
    return total ? LESSER((double)cost / (double)total, 1.0) : 0;
}

static void put_cost(const struct drawing *drawing, const char *label, uint64_t cost)
{
    fprintf(drawing->out, "%s%" PRIu64 " (%.1f%%)", label, cost, 100 * share_of(drawing, cost));
}

static void put_calls(FILE *out, uint64_t calls)
{
    if (calls)
        fprintf(out, "\\n%" PRIu64 " call%s", calls, calls == 1 ? "" : "s");
}

static void draw_node(const struct drawing *drawing, uint32_t id)
{
    FILE *out = drawing->out;
    const struct callgraph_node *node = &drawing->graph->nodes[id];
    const char *name = drawing->graph->profile->functions.items[id].name;
    char *brief = name_shorten(*name ? name : "[unknown]", NAME_WIDTH);
    fprintf(out, "  f%" PRIu32 " [label=\"", id);
    put_text(out, brief, 2 * (size_t)NAME_WIDTH);
    put_cost(drawing, "\\nself ", node->self[drawing->event]);
    put_cost(drawing, node->estimated ? "\\ninclusive ~" : "\\ninclusive ",
             node->inclusive[drawing->event]);
    put_calls(out, node->calls);
    fputs("\", tooltip=\"", out);
    put_text(out, name, MAX_TEXT);
    fprintf(out, "\", fillcolor=\"0.05 %.2f 1\", penwidth=%.1f];\n",
            0.03 + 0.6 * share_of(drawing, node->inclusive[drawing->event]),
            1 + 5 * share_of(drawing, node->self[drawing->event]));
    free(brief);
}

static void draw_arc(const struct drawing *drawing, const struct callgraph_arc *arc)
{
    const uint64_t cost = arc->cost[drawing->event];
    fprintf(drawing->out, "  f%" PRIu32 " -> f%" PRIu32 " [label=\"", arc->caller, arc->callee);
    if (arc->recursive && cost == 0)
        fputs("recursive", drawing->out);
    else
        put_cost(drawing, "", cost);
    put_calls(drawing->out, arc->calls);
    fprintf(drawing->out, "\", penwidth=%.1f%s];\n", 1 + 4 * share_of(drawing, cost),
            arc->recursive ? ", style=dashed" : "");
}

static int compare_arcs(const void *left, const void *right, void *event)
{
    const struct callgraph_arc *a = *(const struct callgraph_arc *const *)left;
    const struct callgraph_arc *b = *(const struct callgraph_arc *const *)right;
    const int order = ORDER(b->cost[*(int *)event], a->cost[*(int *)event]);
    return order ? order : ORDER(a, b);
}

/* Returns how many arcs between drawn functions were left out. */
static size_t draw_arcs(struct drawing *drawing, const bool *drawn)
{
    VEC(const struct callgraph_arc *) arcs = {0};
    vec_reserve(&arcs, 1);
    vec_for_each (arc, &drawing->graph->arcs)
        if (arc->caller != CALLGRAPH_ROOT && drawn[arc->caller] && drawn[arc->callee])
            vec_push(&arcs, arc);
    qsort_r(arcs.items, arcs.count, sizeof *arcs.items, compare_arcs, &drawing->event);
    const size_t shown = LESSER(arcs.count, (size_t)MAX_ARCS), hidden = arcs.count - shown;
    for (size_t i = 0; i < shown; i++)
        draw_arc(drawing, arcs.items[i]);
    vec_free(&arcs);
    return hidden;
}

static void draw_caption(const struct drawing *drawing, size_t hidden_nodes, uint64_t hidden_cost,
                         size_t hidden_arcs)
{
    FILE *out = drawing->out;
    const struct profile *profile = drawing->graph->profile;
    const char *command = profile_fact(profile, "command");
    fputs("  label=\"", out);
    if (command) {
        put_text(out, command, 2 * (size_t)NAME_WIDTH);
        fputs("\\n", out);
    }
    fprintf(out, "total %" PRIu64 " ", drawing->graph->totals[drawing->event]);
    put_text(out, profile->events.items[drawing->event].name, NAME_WIDTH);
    if (drawing->graph->estimated)
        fputs("\\n~ marks inclusive cost estimated from call pairs", out);
    if (hidden_nodes) {
        fprintf(out, "\\n%zu more functions are not drawn", hidden_nodes);
        put_cost(drawing, ": self ", hidden_cost);
    }
    if (hidden_arcs)
        fprintf(out, "\\n%zu more arcs are not drawn", hidden_arcs);
    fputs("\";\n", out);
}

static bool write_dot(const struct profile *profile, const struct write_options *options, FILE *out,
                      struct error *err)
{
    const int event = format_choose_event(profile, options->event, err);
    if (event < 0)
        return false;
    struct callgraph *graph = callgraph_new(profile, NULL);
    struct drawing drawing = {out, graph, event};
    fputs("digraph profile {\n"
          "  graph [labelloc=t, fontname=\"sans-serif\"];\n"
          "  node [shape=box, style=filled, fontname=\"sans-serif\", fontsize=11];\n"
          "  edge [fontname=\"sans-serif\", fontsize=9];\n",
          out);

    size_t count;
    uint32_t *ranked = callgraph_rank(graph, event, true, &count);
    bool *drawn = xcalloc(profile->functions.count, sizeof *drawn);
    const size_t shown = LESSER(count, (size_t)MAX_NODES);
    uint64_t hidden_cost = graph->totals[event];
    for (size_t i = 0; i < shown; i++) {
        draw_node(&drawing, ranked[i]);
        drawn[ranked[i]] = true;
        hidden_cost -= graph->nodes[ranked[i]].self[event];
    }
    draw_caption(&drawing, count - shown, hidden_cost, draw_arcs(&drawing, drawn));
    fputs("}\n", out);
    free(drawn);
    free(ranked);
    callgraph_free(graph);
    return true;
}

const struct writer writer_dot = {"dot", write_dot};

/* selection.h - which functions, arcs and regions a report lists, and in what order. */
#pragma once

#include "report/report.h"

/* How many of `count` rows are shown. */
static inline size_t selection_cap(const struct report_request *request, size_t count)
{
    return request->limit && request->limit < count ? request->limit : count;
}

/* False if `glob` is NULL. */
bool selection_matches(const struct profile *profile, uint32_t function, const char *glob);
/* Fails, with the nearest name, if a glob of the request matches no function of the graph. */
bool selection_check(const struct report_request *request, const struct callgraph *graph,
                     struct error *err);

typedef VEC(uint32_t) function_list;
/* The functions that the request's globs match, or all; dearest first. */
function_list selection_functions(const struct report_request *request,
                                  const struct callgraph *graph);

typedef VEC(const struct callgraph_arc *) arc_list;
/* The arcs into or out of a function, dearest first. */
arc_list selection_arcs(const struct report_request *request, const struct callgraph *graph,
                        uint32_t function, bool callers);

/* Sorted as the request asks. Regions always go by inclusive cost. */
struct breakdown *selection_breakdown(const struct report_request *request,
                                      enum breakdown_kind kind) NEVER_NULL;
/* The call graph of one region and those nested in it, within the request's parts. */
struct callgraph *selection_region_graph(const struct report_request *request,
                                         uint32_t region) NEVER_NULL;

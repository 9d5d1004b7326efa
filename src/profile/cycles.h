/* cycles.h - finds the functions that call each other. */
#pragma once

#include "profile/callgraph.h"

/* Sets `cycle` and `recursive` in the nodes of a graph whose arcs are indexed. Cycles are numbered
 * from 1; returns how many there are. */
uint32_t cycles_mark(struct callgraph *graph);

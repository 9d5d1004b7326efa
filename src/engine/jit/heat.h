/* heat.h - what the counters say about which code is worth optimising. All need the lock.
 *
 * Heat steers layout, inlining and the placing of counters. It never changes a count. */
#pragma once

#include "engine/jit/contexts.h"

/* How the branch or call that ends at one address has gone. */
struct site_heat {
    uint64_t total, best_count;
    guest_addr best_target;
    uint32_t epoch;
    uint16_t targets;
    uint8_t best_level;
};

void heat_start(void);
void heat_clear(void);

bool heat_is_hot(guest_addr pc);
/* All zero for a site that is not warm. */
const struct site_heat *heat_of_site(guest_addr end);
/* Whether an optimised call that has been made `count` times should be inlined. */
bool heat_favours_inlining(uint32_t caller, const struct callee *callee, uint64_t count);

/* Learns from a thread's counters, withdraws the links into cold code that has become hot, so that
 * it is translated again, and refills the thread's fuel. */
void heat_update(struct thread *thread);

void heat_refuel(struct thread *thread);

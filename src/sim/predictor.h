/* predictor.h - branch prediction. A zeroed predictor is ready. Returns are never mispredicted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PREDICTOR_HISTORY_BITS = 7, PREDICTOR_ADDRESS_BITS = 7, PREDICTOR_TARGETS = 512 };

struct predictor {
    uint32_t history; /* Of all conditional branches, the newest in bit 0. */
    uint8_t counters[1 << PREDICTOR_HISTORY_BITS][1 << PREDICTOR_ADDRESS_BITS];
    uint64_t targets[PREDICTOR_TARGETS];
};

/* Each learns from one branch, and returns whether it was mispredicted. */

/* A saturating two-bit counter, chosen by the recent outcomes and the address. */
static inline bool predictor_conditional(struct predictor *predictor, uint64_t address, bool taken)
{
    static const uint8_t after[2][4] = {{0, 0, 1, 2}, {1, 2, 3, 3}};
    uint8_t *counter = &predictor->counters[predictor->history % (1 << PREDICTOR_HISTORY_BITS)]
                                           [address % (1 << PREDICTOR_ADDRESS_BITS)];
    const bool expected = *counter >> 1;
    *counter = after[taken][*counter];
    predictor->history = predictor->history << 1 | taken;
    return expected != taken;
}

/* It goes where it went last time. */
static inline bool predictor_indirect(struct predictor *predictor, uint64_t address,
                                      uint64_t target)
{
    uint64_t *expected = &predictor->targets[address % PREDICTOR_TARGETS];
    const bool wrong = *expected != target;
    *expected = target;
    return wrong;
}

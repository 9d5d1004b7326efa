/* state.h - the floating-point and vector registers, in the form that a signal frame has them. */
#pragma once

#include "engine/rt/guest.h"

/* `components` are the bits of XCR0 that the guest knows of. */
void state_start(uint64_t components);
size_t state_frame_size(void);

bool state_save(guest_addr to);
/* `*wide` is set if the upper parts of the vector registers may be in use. An address of 0 clears.
 */
bool state_restore(guest_addr from, bool *wide);
/* As at the start of a program. */
void state_clear(void);

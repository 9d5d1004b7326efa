/* model.h - the CPU that the guest believes it runs on. */
#pragma once

#include "engine/x86/cpu.h"
#include "wire/message.h"

/* Returns NULL, or the name of a feature that the model has and the host lacks. */
const char *model_start(enum cpu_model wanted);

/* CPUID for a model other than the native one. No value comes from the host. */
void model_identify(uint32_t leaf, uint32_t subleaf, uint32_t out[4]);
uint64_t model_components(void); /* XCR0 */

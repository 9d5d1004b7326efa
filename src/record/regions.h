/* regions.h - the functions that --region names. */
#pragma once

#include "record/recorder.h"

/* Whether any glob matches a symbol, mangled or not. */
bool regions_select(const struct recorder *recorder, const char *symbol);

/* Fails for a glob whose region was never entered, and suggests the nearest names. */
bool regions_check_entered(struct recorder *recorder, struct error *err);

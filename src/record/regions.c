/* regions.c - see regions.h. */
#include "record/regions.h"

#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "base/suggest.h"
#include "profile/names.h"
#include "symbols/demangle.h"

enum { SUGGESTIONS = 3, LONGEST_SUGGESTION = 200 };

struct candidate {
    char *name;
    size_t distance;
};

static bool symbol_matches(const char *glob, const char *symbol)
{
    char *name = demangle(symbol);
    const bool matches = name_matches(glob, symbol) || (name && name_matches(glob, name));
    free(name);
    return matches;
}

bool regions_select(const struct recorder *recorder, const char *symbol)
{
    vec_for_each (glob, &recorder->region_globs)
        if (symbol_matches(*glob, symbol))
            return true;
    return false;
}

/* A name that ends like the wanted one is near it, whatever its namespaces. */
static size_t distance_between(const char *wanted, const char *name)
{
    const char *last = strrchr(name, ':');
    const size_t whole = edit_distance(wanted, name);
    return last ? LESSER(whole, edit_distance(wanted, last + 1)) : whole;
}

static void offer(struct candidate best[SUGGESTIONS], const char *wanted, const char *symbol)
{
    char *full = demangle(symbol);
    struct candidate candidate = {name_bare(full ? full : symbol), SIZE_MAX};
    free(full);
    if (strlen(candidate.name) <= LONGEST_SUGGESTION)
        candidate.distance = distance_between(wanted, candidate.name);
    for (size_t i = 0; i < SUGGESTIONS && candidate.name; i++) {
        if (best[i].name && strcmp(best[i].name, candidate.name) == 0)
            break;
        if (!best[i].name || candidate.distance < best[i].distance) {
            const struct candidate displaced = best[i];
            best[i] = candidate;
            candidate = displaced;
        }
    }
    free(candidate.name);
}

static bool explain(struct recorder *recorder, const char *glob, struct error *err)
{
    struct candidate best[SUGGESTIONS] = {0};
    char *wanted = xstrdup(glob + strspn(glob, "*"));
    wanted[strcspn(wanted, "*(")] = '\0';
    bool exists = false;
    vec_for_each (object, &recorder->objects.all) {
        size_t count = 0;
        const struct binary_function *functions =
            object->binary ? binary_functions(object->binary, &count) : NULL;
        for (size_t i = 0; i < count; i++) {
            if (!functions[i].symbol)
                continue;
            exists |= symbol_matches(glob, functions[i].symbol);
            offer(best, wanted, functions[i].symbol);
        }
    }
    error_set(err, "the region '%s' was never entered: %s", glob,
              exists ? "it matches a function that was not called, or was inlined"
                     : "no function has that name");
    for (size_t i = 0; i < SUGGESTIONS && best[i].name; i++) {
        const size_t used = strlen(err->text);
        snprintf(err->text + used, sizeof err->text - used, "%s%s", i ? ", " : "; the nearest are ",
                 best[i].name);
        free(best[i].name);
    }
    free(wanted);
    return false;
}

bool regions_check_entered(struct recorder *recorder, struct error *err)
{
    objects_wait(&recorder->objects);
    vec_for_each (glob, &recorder->region_globs) {
        bool entered = false;
        vec_for_each (symbol, &recorder->ledger.region_symbols)
            entered = entered || symbol_matches(*glob, *symbol);
        if (!entered)
            return explain(recorder, *glob, err);
    }
    return true;
}

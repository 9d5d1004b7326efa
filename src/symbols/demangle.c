/* demangle.c - bounds the work of libiberty's demanglers. */
#include "symbols/demangle.h"

#include <setjmp.h>
#include <string.h>

#include "base/vec.h"

/* libiberty declares allocators under the names of ours. The demanglers do not use them. */
#define xasprintf libiberty_xasprintf
#define xcalloc libiberty_xcalloc
#define xrealloc libiberty_xrealloc
#define xstrdup libiberty_xstrdup
#define xstrndup libiberty_xstrndup
#include <libiberty/demangle.h>
#undef xasprintf
#undef xcalloc
#undef xrealloc
#undef xstrdup
#undef xstrndup

/* The demangler's stack grows with the symbol, and its output can grow exponentially. */
enum { LONGEST_SYMBOL = 8 << 10, LONGEST_NAME = 256 << 10 };

struct name {
    VEC(char) text;
    jmp_buf too_long;
};

static void append(const char *piece, size_t length, void *context)
{
    struct name *name = context;
    if (length == 0) /* Then `piece` may be NULL. */
        return;
    if (name->text.count + length > LONGEST_NAME)
        longjmp(name->too_long, 1);
    vec_reserve(&name->text, name->text.count + length + 1);
    memcpy(name->text.items + name->text.count, piece, length);
    name->text.count += length;
    name->text.items[name->text.count] = '\0';
}

bool looks_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static bool demangle_into(struct name *name, const char *symbol)
{
    const int options = DMGL_PARAMS | DMGL_ANSI;
    if (setjmp(name->too_long))
        return false;
    /* Rust's older scheme is valid C++ too, so it goes first. */
    if (rust_demangle_callback(symbol, options, append, name))
        return true;
    name->text.count = 0;
    /* The library's own limit is 1 KiB, which real templates pass. */
    return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, append, name);
}

char *demangle(const char *symbol)
{
    if (!looks_mangled(symbol) || strnlen(symbol, LONGEST_SYMBOL + 1) > LONGEST_SYMBOL)
        return NULL;
    struct name name = {0};
    if (!demangle_into(&name, symbol) || !name.text.count)
        vec_free(&name.text);
    return name.text.items;
}

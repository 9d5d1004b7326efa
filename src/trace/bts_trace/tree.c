/* tree.c - bts_trace's rules. They are kept as they are, faults included, because scripts read the
 * output; docs/tracing.md lists them. */
#include "trace/bts_trace/tree.h"

#include <inttypes.h>
#include <stdarg.h>

enum { LONGEST_CALL = 5 };

struct level {
    uint32_t pending; /* Where its call came from. */
    size_t same_site; /* The next level out with the same `pending`, plus 1; or 0. */
    const char *name;
    uint64_t low, high; /* The current range, */
    size_t owner;       /* and the level that it belongs to. */
};

/* Missed returns make the stack deep, so matching does not walk it. */
struct site {
    uint32_t address;
    size_t innermost; /* The level whose call from here is pending, plus 1; or 0. */
};

struct tree {
    struct bts_names *names;
    int verbosity;
    FILE *out, *log;
    VEC(struct level) levels; /* The depth is one less than their number. */
    VEC(struct site) sites;
    struct row_index site_index;
    char counter[40];
};

static size_t depth_of(const struct tree *tree)
{
    return tree->levels.count - 1;
}

static struct level *current(const struct tree *tree)
{
    return &tree->levels.items[depth_of(tree)];
}

static PRINTF_LIKE(3) void comment(const struct tree *tree, int verbosity, const char *format, ...)
{
    if (tree->verbosity < verbosity)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(tree->log, format, arguments);
    va_end(arguments);
}

static void comment_on_range(const struct tree *tree, int verbosity)
{
    comment(tree, verbosity, "[%zu]: Range is [0x%" PRIx64 "-0x%" PRIx64 "]\n", depth_of(tree),
            current(tree)->low, current(tree)->high);
}

static void start_line(const struct tree *tree, const char *words, const char *address)
{
    fprintf(tree->out, "%*s%s %s", (int)(2 * depth_of(tree)), "", words, address);
}

static struct site *find_site(struct tree *tree, uint32_t address)
{
    const uint32_t row = vec_find(&tree->sites, &tree->site_index, &address);
    return row == INTERN_MISSING ? NULL : &tree->sites.items[row];
}

static void call(struct tree *tree, uint32_t from, const struct bts_name *to)
{
    if (to->started_is_inlined && !tree->names->show_inlined) {
        comment(tree, 1, "[%zu]: Ignoring inlined function %s%s\n", depth_of(tree), to->text,
                tree->counter);
        return;
    }
    comment(tree, 1, "[%zu]: Found function %s%s\n", depth_of(tree), to->text, tree->counter);
    start_line(tree, "Call to", to->text);
    fprintf(tree->out, "%s\n", tree->counter);

    struct site *site = find_site(tree, from);
    current(tree)->pending = from;
    current(tree)->same_site = site ? site->innermost : 0;
    if (site)
        site->innermost = tree->levels.count;
    else
        vec_push(&tree->sites, (struct site){from, tree->levels.count});

    struct level inner = *current(tree);
    inner.name = to->started;
    if (to->end > to->address) {
        inner.low = to->address;
        inner.high = to->end;
        inner.owner = tree->levels.count;
    }
    vec_push(&tree->levels, inner);
    if (to->end > to->address)
        comment_on_range(tree, 1);
    else
        comment(tree, 1, "WARNING: no range info for func@0x%" PRIx32 "\n", to->address);
}

/* The innermost level whose call may return to `to`, plus 1; or 0. */
static size_t find_caller(struct tree *tree, uint32_t to)
{
    size_t found = 0;
    for (uint32_t length = 1; length <= LONGEST_CALL && length <= to; length++) {
        const struct site *site = find_site(tree, to - length);
        if (site && site->innermost > found)
            found = site->innermost;
    }
    comment(tree, 2, "Compare 0x%" PRIx32 ":\n", to);
    for (size_t level = depth_of(tree); tree->verbosity >= 2 && level > 0 && level >= found;
         level--)
        comment(tree, 2, "  rstack[%zu]=0x%" PRIx32 " (in %s)\n", level - 1,
                tree->levels.items[level - 1].pending, tree->levels.items[level - 1].name);
    return found;
}

static void return_to(struct tree *tree, size_t level, uint32_t from, const struct bts_name *to)
{
    const struct level *caller = &tree->levels.items[level];
    comment(tree, 1, "[%zu]: Found return to depth %zu (%" PRIx32 " in %s) %s%s\n", depth_of(tree),
            level, caller->pending, caller->name, to->text, tree->counter);
    start_line(tree, "Return from", bts_names_look_up(tree->names, from).text);
    fprintf(tree->out, "%s\n", tree->counter);
    while (depth_of(tree) > level) {
        tree->levels.count--;
        find_site(tree, current(tree)->pending)->innermost = current(tree)->same_site;
    }
    comment_on_range(tree, 2);
}

static void check_range(struct tree *tree, uint32_t from, const struct bts_name *to)
{
    const struct level *level = current(tree);
    comment(tree, 2,
            "[%zu]: checking branch 0x%" PRIx32 " against range [0x%" PRIx64 "-0x%" PRIx64
            "] (from depth %zu (%s))\n",
            depth_of(tree), to->address, level->low, level->high, level->owner,
            tree->levels.items[level->owner].name);
    if (to->address >= level->low && to->address < level->high)
        return;
    start_line(tree, "*** branch from", bts_names_look_up(tree->names, from).text);
    fprintf(tree->out, " to %s%s out of range [0x%" PRIx64 "-0x%" PRIx32 "]\n", to->text,
            tree->counter, level->low, (uint32_t)(level->high - 1));
}

static void follow(struct tree *tree, uint32_t from, uint32_t target)
{
    const struct bts_name to = bts_names_look_up(tree->names, target);
    if (to.started) {
        call(tree, from, &to);
    } else if (depth_of(tree) > 0) {
        const size_t caller = find_caller(tree, target);
        if (caller)
            return_to(tree, caller - 1, from, &to);
        else
            check_range(tree, from, &to);
    }
}

void bts_tree_print(struct bts_records records, struct bts_names *names, int verbosity, FILE *out,
                    FILE *log)
{
    struct tree tree = {names, verbosity, out, .log = log};
    vec_push(&tree.levels, (struct level){.name = "<TOP>"});
    if (records.extended)
        comment(&tree, 1, "Dump file in extended format\n");
    for (struct bts_record record; !ferror(out) && bts_records_next(&records, &record);) {
        if (records.extended)
            snprintf(tree.counter, sizeof tree.counter, " (bctr=%012" PRIu64 ")", record.counter);
        follow(&tree, (uint32_t)record.from, (uint32_t)record.to);
    }
    vec_free(&tree.levels);
    vec_free(&tree.sites);
    row_index_free(&tree.site_index);
}

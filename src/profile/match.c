/* match.c - finds which functions of two profiles are the same in the source.
 *
 * Every function of either profile is a node of a disjoint-set forest. Each pass gives some nodes a
 * key, sorts them, and joins those whose keys are equal; the surest evidence goes first. */
#include "profile/match.h"

#include <string.h>

#include "base/span.h"
#include "profile/match_paths.h"
#include "profile/names.h"

struct node {
    enum side side;
    uint32_t function;
    const char *name, *build_id; /* Interned across both sides. */
    uint32_t object, file, line; /* The first two as match_paths() numbers them. */
    uint64_t address;
    bool real, piece, unnamed;

    uint32_t parent;
    /* These describe a whole set, at its root. */
    bool on[SIDE_COUNT], any_real;
    uint64_t cost;
};

struct key {
    const char *text;
    uint64_t first, second;
};

struct candidate {
    struct key key;
    struct node *node;
};

typedef VEC(struct candidate) candidates;

struct matcher {
    const struct profile *profiles[SIDE_COUNT];
    struct profile_match *match;
    VEC(struct node) nodes;
};

/* Sets `key` and returns true if the node takes part in a pass. */
typedef bool key_function(struct matcher *matcher, struct node *node, struct key *key);
/* Acts on candidates with one key: old before new, then by address. */
typedef void run_function(struct matcher *matcher, struct candidate *run, size_t count);

static const char *intern(struct matcher *matcher, const char *text)
{
    return string_pool_add(&matcher->match->strings, text, strlen(text));
}

/* Stripped code is named "0x4010" or "libz.so+0x4010". */
static bool is_address(const char *name)
{
    const char *plus = strrchr(name, '+');
    struct span number = span_of(plus ? plus + 1 : name);
    uint64_t address;
    return span_has_hex_prefix(number) && span_hex(&number, &address) && span_is_empty(number);
}

static struct node *node_of(struct matcher *matcher, enum side side, uint32_t function)
{
    const size_t first = side == SIDE_OLD ? 0 : matcher->profiles[SIDE_OLD]->functions.count;
    return &matcher->nodes.items[first + function];
}

static struct node *root_of(struct matcher *matcher, struct node *node)
{
    struct node *nodes = matcher->nodes.items;
    while (&nodes[node->parent] != node) {
        node->parent = nodes[node->parent].parent;
        node = &nodes[node->parent];
    }
    return node;
}

static void join(struct matcher *matcher, struct node *kept, struct node *joining)
{
    kept = root_of(matcher, kept);
    joining = root_of(matcher, joining);
    if (kept == joining)
        return;
    joining->parent = kept->parent;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        kept->on[side] |= joining->on[side];
    kept->any_real |= joining->any_real;
    kept->cost += joining->cost;
}

static bool is_paired(struct matcher *matcher, struct node *node)
{
    const struct node *root = root_of(matcher, node);
    return root->on[SIDE_OLD] && root->on[SIDE_NEW];
}

/* Whether the node stands for a set that still lacks a peer. */
static bool is_single(struct matcher *matcher, struct node *node)
{
    return root_of(matcher, node) == node && !is_paired(matcher, node);
}

static int compare_keys(const struct key *a, const struct key *b)
{
    if (a->text != b->text)
        return ORDER((uintptr_t)a->text, (uintptr_t)b->text);
    return a->first != b->first ? ORDER(a->first, b->first) : ORDER(a->second, b->second);
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    const int order = compare_keys(&a->key, &b->key);
    if (order)
        return order;
    if (a->node->side != b->node->side)
        return ORDER(a->node->side, b->node->side);
    if (a->node->address != b->node->address)
        return ORDER(a->node->address, b->node->address);
    return ORDER(a->node->function, b->node->function);
}

/* Consumes `list`. */
static void act_on_runs(struct matcher *matcher, candidates *list, run_function *act)
{
    vec_sort(list, compare_candidates);
    for (size_t start = 0, end; start < list->count; start = end) {
        struct candidate *run = &list->items[start];
        for (end = start + 1; end < list->count && !compare_keys(&list->items[end].key, &run->key);)
            end++;
        act(matcher, run, end - start);
    }
    vec_free(list);
}

static void run_pass(struct matcher *matcher, key_function *key_of, run_function *act)
{
    candidates list = {0};
    vec_for_each (node, &matcher->nodes) {
        struct key key;
        if (node->function && key_of(matcher, node, &key))
            vec_push(&list, {key, node});
    }
    act_on_runs(matcher, &list, act);
}

static void join_all(struct matcher *matcher, struct candidate *run, size_t count)
{
    for (size_t i = 1; i < count; i++)
        join(matcher, run[0].node, run[i].node);
}

static void join_if_on_both_sides(struct matcher *matcher, struct candidate *run, size_t count)
{
    if (run[0].node->side != run[count - 1].node->side)
        join_all(matcher, run, count);
}

static void join_in_pairs(struct matcher *matcher, struct candidate *run, size_t count)
{
    const size_t half = count / 2;
    if (count % 2 || run[half - 1].node->side == run[half].node->side)
        return;
    for (size_t i = 0; i < half; i++)
        join(matcher, run[i].node, run[half + i].node);
}

/* A cold or split-off part may be filed under the header whose code it starts with. */
static void adopt_pieces(struct matcher *matcher, struct candidate *run, size_t count)
{
    struct node *whole = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!run[i].node->real || run[i].node->piece)
            continue;
        if (whole && root_of(matcher, whole) != root_of(matcher, run[i].node))
            return;
        whole = run[i].node;
    }
    for (size_t i = 0; whole && i < count; i++)
        if (run[i].node->piece)
            join(matcher, whole, run[i].node);
}

/* Debug information names an inlined static C++ function "f", where the symbol says "f(int)". */
static void join_inlined_to_real(struct matcher *matcher, struct candidate *run, size_t count)
{
    struct node *real = NULL;
    for (size_t i = 0; i < count; i++) {
        if (run[i].node->any_real && real)
            return;
        if (run[i].node->any_real)
            real = run[i].node;
    }
    for (size_t i = 0; real && i < count; i++)
        if (strstr(real->name, run[i].node->name))
            join(matcher, real, run[i].node);
}

static bool by_side_and_place(struct matcher *matcher, struct node *node, struct key *key)
{
    (void)matcher;
    *key = (struct key){node->name, (uint64_t)node->object << 32 | node->file, node->side};
    return true;
}

static bool by_side_and_object(struct matcher *matcher, struct node *node, struct key *key)
{
    (void)matcher;
    *key = (struct key){node->name, node->object, node->side};
    return true;
}

static bool by_place(struct matcher *matcher, struct node *node, struct key *key)
{
    *key = (struct key){node->name, node->object, node->file};
    return !node->unnamed && is_single(matcher, node);
}

static bool by_file(struct matcher *matcher, struct node *node, struct key *key)
{
    *key = (struct key){node->name, node->file, 0};
    return !node->unnamed && is_single(matcher, node);
}

static bool by_object(struct matcher *matcher, struct node *node, struct key *key)
{
    *key = (struct key){node->name, node->object, 0};
    return !node->unnamed && is_single(matcher, node);
}

static bool by_name(struct matcher *matcher, struct node *node, struct key *key)
{
    *key = (struct key){node->name, 0, 0};
    return !node->unnamed && is_single(matcher, node);
}

static bool by_identifier(struct matcher *matcher, struct node *node, struct key *key)
{
    if (root_of(matcher, node) != node || node->unnamed)
        return false;
    char *bare = name_bare(node->name);
    const char *scope_end = strrchr(bare, ':');
    *key = (struct key){intern(matcher, scope_end ? scope_end + 1 : bare), node->file, 0};
    free(bare);
    return true;
}

static bool by_address_in_same_build(struct matcher *matcher, struct node *node, struct key *key)
{
    *key = (struct key){node->name, (uintptr_t)node->build_id, 0};
    return node->unnamed && *node->build_id && is_single(matcher, node);
}

static bool by_address_and_cost(struct matcher *matcher, struct node *node, struct key *key)
{
    *key = (struct key){node->name, node->cost, 0};
    return node->unnamed && is_single(matcher, node);
}

static bool by_cost(struct matcher *matcher, struct node *node, struct key *key)
{
    /* Objects without a peer may be one program under two names. */
    *key = (struct key){NULL, node->cost, LESSER(node->object, PATH_UNPAIRED) * 2 + node->any_real};
    return node->cost && is_single(matcher, node);
}

static bool by_address(struct matcher *matcher, struct node *node, struct key *key)
{
    *key = (struct key){node->name, LESSER(node->object, PATH_UNPAIRED), 0};
    return node->unnamed && is_single(matcher, node);
}

static bool by_line(struct matcher *matcher, struct node *node, struct key *key)
{
    *key = (struct key){NULL, node->file, node->line};
    return node->line && node->any_real && is_single(matcher, node);
}

/* Pairs stripped functions that follow the same paired function in their objects. */
static void pair_by_neighbour(struct matcher *matcher)
{
    candidates in_order = {0}, singles = {0};
    vec_for_each (node, &matcher->nodes)
        if (node->real && node->address)
            vec_push(&in_order, {{NULL, node->side, node->object}, node});
    vec_sort(&in_order, compare_candidates);
    struct key after = {0};
    vec_for_each (item, &in_order) {
        if (item == in_order.items || compare_keys(&item->key, &item[-1].key))
            after = (struct key){NULL, 0, LESSER(item->node->object, PATH_UNPAIRED)};
        if (is_paired(matcher, item->node))
            after.first = root_of(matcher, item->node)->parent;
        else if (item->node->unnamed)
            vec_push(&singles, {after, item->node});
    }
    vec_free(&in_order);
    act_on_runs(matcher, &singles, join_in_pairs);
}

/* The first event of `side` that the other side has too, taken in the old profile's order. */
static int shared_event(const struct matcher *matcher, enum side side)
{
    vec_for_each (event, &matcher->profiles[SIDE_OLD]->events)
        if (profile_find_event(matcher->profiles[SIDE_NEW], event->name) >= 0)
            return profile_find_event(matcher->profiles[side], event->name);
    return -1;
}

/* Gives each function the cost of its code, with whatever was inlined into it. */
static void weigh_nodes(struct matcher *matcher, enum side side)
{
    const struct profile *profile = matcher->profiles[side];
    const int event = shared_event(matcher, side);
    if (event < 0)
        return;
    uint64_t *of_step = xcalloc(profile->inlines.count, sizeof *of_step);
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct profile_location *at =
            &profile->locations.items[profile->costs.items[i].location];
        const uint64_t cost = profile_row(profile, &profile->cost_values, i)[event];
        node_of(matcher, side, at->function)->cost += cost;
        of_step[at->inlined] += cost;
    }
    for (size_t i = profile->inlines.count; i-- > 1;) {
        of_step[profile->inlines.items[i].parent] += of_step[i];
        node_of(matcher, side, profile->inlines.items[i].function)->cost += of_step[i];
    }
    free(of_step);
}

static void add_nodes(struct matcher *matcher, enum side side, const uint32_t *object_numbers)
{
    const struct profile *profile = matcher->profiles[side];
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        char *name = name_without_suffixes(function->name);
        const char *suffixes = function->name + strlen(name);
        struct node node = {
            .side = side,
            .function = id,
            .name = intern(matcher, name),
            .build_id = intern(matcher, profile->objects.items[function->object].build_id),
            .object = object_numbers[function->object],
            .file = matcher->match->of_file[side][function->file],
            .line = function->file ? function->line : 0,
            .address = function->address,
            .piece = strstr(suffixes, ".cold") || strstr(suffixes, ".part"),
            .unnamed = is_address(name),
            .parent = (uint32_t)matcher->nodes.count,
        };
        if (node.unnamed && !node.address)
            node.address = strtoull(strrchr(name, '+') ? strrchr(name, '+') : name, NULL, 16);
        node.on[side] = true;
        vec_push(&matcher->nodes, node);
        free(name);
    }
    vec_for_each (location, &profile->locations) {
        struct node *node = node_of(matcher, side, location->function);
        node->real = node->any_real = true;
    }
    weigh_nodes(matcher, side);
}

static void build_nodes(struct matcher *matcher)
{
    path_list files[SIDE_COUNT] = {0}, objects[SIDE_COUNT] = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        vec_for_each (file, &matcher->profiles[side]->files)
            vec_push(&files[side], file->path);
        vec_for_each (object, &matcher->profiles[side]->objects)
            vec_push(&objects[side], object->path);
    }
    uint32_t *object_numbers[SIDE_COUNT];
    match_paths(files, matcher->match->of_file);
    match_paths(objects, object_numbers);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        add_nodes(matcher, side, object_numbers[side]);
        free(object_numbers[side]);
        vec_free(&files[side]);
        vec_free(&objects[side]);
    }
}

static int standing(const struct node *node)
{
    return node->real * 2 + !node->piece;
}

static void number_sets(struct matcher *matcher)
{
    struct profile_match *match = matcher->match;
    uint32_t *row_of_root = xcalloc(matcher->nodes.count, sizeof *row_of_root);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        match->of_function[side] =
            xcalloc(matcher->profiles[side]->functions.count, sizeof(uint32_t));
    vec_resize(&match->functions, 1);
    vec_for_each (node, &matcher->nodes) {
        uint32_t *row = &row_of_root[root_of(matcher, node)->parent];
        if (node->function && !*row) {
            *row = (uint32_t)match->functions.count;
            vec_resize(&match->functions, *row + 1);
        }
        match->of_function[node->side][node->function] = *row;
        struct matched_function *set = &match->functions.items[*row];
        const struct node *best = node_of(matcher, node->side, set->function[node->side]);
        if (!set->name[node->side] || standing(node) > standing(best)) {
            set->name[node->side] = node->name;
            set->function[node->side] = node->function;
            set->real[node->side] = node->real;
        }
    }
    free(row_of_root);
}

/* A file that was renamed is known by the functions in it. */
static void pair_renamed_files(struct matcher *matcher)
{
    vec_for_each (set, &matcher->match->functions) {
        uint32_t files[SIDE_COUNT], *numbers[SIDE_COUNT];
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            files[side] = matcher->profiles[side]->functions.items[set->function[side]].file;
            numbers[side] = &matcher->match->of_file[side][files[side]];
        }
        if (!path_is_paired(*numbers[SIDE_OLD]) && !path_is_paired(*numbers[SIDE_NEW]))
            *numbers[SIDE_OLD] = *numbers[SIDE_NEW] = files[SIDE_OLD];
    }
}

struct profile_match *profile_match(const struct profile *old, const struct profile *new)
{
    static const struct {
        key_function *key_of;
        run_function *act;
    } passes[] = {
        {by_side_and_place, join_all},         {by_side_and_object, adopt_pieces},
        {by_place, join_if_on_both_sides},     {by_file, join_if_on_both_sides},
        {by_object, join_if_on_both_sides},    {by_name, join_if_on_both_sides},
        {by_identifier, join_inlined_to_real}, {by_address_in_same_build, join_in_pairs},
        {by_address_and_cost, join_in_pairs},  {by_cost, join_in_pairs},
        {by_address, join_in_pairs},           {by_line, join_in_pairs},
    };
    struct matcher matcher = {.profiles = {old, new}, .match = xcalloc(1, sizeof *matcher.match)};
    build_nodes(&matcher);
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        run_pass(&matcher, passes[i].key_of, passes[i].act);
    pair_by_neighbour(&matcher);
    number_sets(&matcher);
    pair_renamed_files(&matcher);
    vec_free(&matcher.nodes);
    return matcher.match;
}

void profile_match_free(struct profile_match *match)
{
    if (!match)
        return;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        free(match->of_function[side]);
        free(match->of_file[side]);
    }
    vec_free(&match->functions);
    string_pool_free(&match->strings);
    free(match);
}

/* flame.c - lays a stack tree out flat. */
#include "formats/flame.h"

#include <string.h>

#include "base/macros.h"
#include "formats/chosen_event.h"
#include "profile/stack_tree.h"

struct child {
    const char *name;
    uint32_t parent, node;
};

static int compare_children(const void *left, const void *right)
{
    const struct child *a = left, *b = right;
    if (a->parent != b->parent)
        return ORDER(a->parent, b->parent);
    const int order = strcmp(a->name, b->name);
    return order ? order : ORDER(a->node, b->node);
}

/* Sorted by parent, each node comes after its own, whose place is then known. */
static void lay_out(struct flame *flame, const struct profile *profile,
                    const struct stack_tree *tree)
{
    const size_t count = tree->nodes.count - 1;
    struct child *children = xcalloc(count, sizeof *children);
    struct cursor {
        uint32_t descendants, frame, depth; /* The last three are for its next child. */
        uint64_t start;
    } *cursors = xcalloc(count + 1, sizeof *cursors);
    for (uint32_t id = count; id > 0; id--) {
        const struct stack_node *node = &tree->nodes.items[id];
        const char *name = profile->functions.items[node->function].name;
        children[id - 1] = (struct child){*name ? name : "[unknown]", node->parent, id};
        cursors[node->parent].descendants += cursors[id].descendants + 1;
    }
    qsort(children, count, sizeof *children, compare_children);

    vec_resize(&flame->frames, count);
    for (const struct child *child = children; child < children + count; child++) {
        const struct stack_node *node = &tree->nodes.items[child->node];
        struct cursor *parent = &cursors[child->parent], *own = &cursors[child->node];
        flame->frames.items[parent->frame] = (struct flame_frame){
            child->name, node->function, parent->depth, parent->start, node->self, node->total};
        *own =
            (struct cursor){own->descendants, parent->frame + 1, parent->depth + 1, parent->start};
        parent->frame += own->descendants + 1;
        parent->start += node->total;
    }
    free(cursors);
    free(children);
}

bool flame_build(struct flame *flame, const struct profile *profile,
                 const struct write_options *options, struct error *err)
{
    const int event = format_choose_event(profile, options->event, err);
    if (event < 0)
        return false;
    struct stack_tree tree;
    stack_tree_build(&tree, profile, event);
    *flame = (struct flame){.event = event, .estimated = tree.estimated};
    lay_out(flame, profile, &tree);
    stack_tree_free(&tree);
    if (flame->estimated)
        flame_warn_of_estimate();
    return true;
}

void flame_warn_of_estimate(void)
{
    warning("the stacks are estimated from call pairs; 'quern record --stacks' records exact ones");
}

/* pending_calls.c - counts the keys on the stack, so that a search that would fail never starts. */
#include "trace/import/pending_calls.h"

enum key_kind { RETURN_ADDRESS, CALLING_FUNCTION, KEY_KINDS };

static uint64_t key_of(const struct pending_call *call, enum key_kind kind)
{
    return kind == RETURN_ADDRESS ? call->return_address : call->site->function;
}

static uint32_t find_key(struct pending_calls *stack, uint64_t value, enum key_kind kind)
{
    const uint64_t key[] = {value, kind};
    return vec_find(&stack->keys, &stack->index, &key);
}

static void count_keys(struct pending_calls *stack, const struct pending_call *call, int change)
{
    for (enum key_kind kind = 0; kind < KEY_KINDS; kind++) {
        const uint32_t row = find_key(stack, key_of(call, kind), kind);
        if (row == INTERN_MISSING)
            vec_push(&stack->keys, (struct pending_key){key_of(call, kind), kind, change});
        else
            stack->keys.items[row].count += change;
    }
}

void pending_calls_pop(struct pending_calls *stack, size_t count)
{
    stack->calls.count -= count;
    while (stack->indexed > stack->calls.count)
        count_keys(stack, &stack->calls.items[--stack->indexed], -1);
}

static size_t search(struct pending_calls *stack, uint64_t value, enum key_kind kind)
{
    const struct pending_call *calls = stack->calls.items;
    const size_t count = stack->calls.count;
    if (count == 0 || value == 0)
        return 0;
    if (key_of(&calls[count - 1], kind) == value)
        return 1;
    while (stack->indexed < count)
        count_keys(stack, &calls[stack->indexed++], 1);
    const uint32_t row = find_key(stack, value, kind);
    if (row == INTERN_MISSING || stack->keys.items[row].count == 0)
        return 0;
    size_t closed = 1;
    while (key_of(&calls[count - closed], kind) != value)
        closed++;
    return closed;
}

size_t pending_calls_returning_to(struct pending_calls *stack, uint64_t address)
{
    return search(stack, address, RETURN_ADDRESS);
}

size_t pending_calls_made_by(struct pending_calls *stack, uint64_t address)
{
    return search(stack, address, CALLING_FUNCTION);
}

void pending_calls_free(struct pending_calls *stack)
{
    vec_free(&stack->calls);
    vec_free(&stack->keys);
    row_index_free(&stack->index);
    stack->indexed = 0;
}

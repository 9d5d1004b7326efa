/* frame_expression.c - a stack machine for the operations that compilers, linkers (in PLT entries)
 * and hand-written assembly put in unwind tables. It has no branches, so it always ends. */
#include "symbols/frame_expression.h"

#include <dwarf.h>
#include <string.h>

enum { DEPTH = 16 };

bool stack_memory_read(const struct stack_memory *stack, uint64_t address, uint64_t *word)
{
    const uint64_t offset = address - stack->address;
    if (offset >= stack->size || stack->size - offset < stack->word_size)
        return false;
    *word = 0;
    memcpy(word, stack->bytes + offset, stack->word_size);
    return true;
}

static bool read_register(const struct frame_state *state, uint64_t number, uint64_t addend,
                          uint64_t *value)
{
    if (number >= FRAME_REGISTERS || !(state->registers->known >> number & 1))
        return false;
    *value = state->registers->values[number] + addend;
    return true;
}

/* Operations that take nothing from the stack. */
static bool produce(const Dwarf_Op *operation, const struct frame_state *state, uint64_t *value)
{
    const uint8_t atom = operation->atom;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return read_register(state, atom - DW_OP_breg0, operation->number, value);
    if (atom == DW_OP_bregx)
        return read_register(state, operation->number, operation->number2, value);
    if (atom == DW_OP_regx)
        return read_register(state, operation->number, 0, value);
    if (atom == DW_OP_call_frame_cfa)
        *value = state->frame_address;
    else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = atom - DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = operation->number;
    else
        return false;
    return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_shr:
        *left = right < 64 ? *left >> right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

bool frame_expression_evaluate(const Dwarf_Op *operations, size_t count,
                               const struct frame_state *state, uint64_t *result)
{
    uint64_t stack[DEPTH];
    size_t depth = 0;
    for (size_t i = 0; i < count; i++) {
        const Dwarf_Op *operation = &operations[i];
        if (depth < DEPTH && produce(operation, state, &stack[depth])) {
            depth++;
            continue;
        }
        if (!depth)
            return false;
        uint64_t *top = &stack[depth - 1];
        if (operation->atom == DW_OP_plus_uconst) {
            *top += operation->number;
        } else if (operation->atom == DW_OP_deref) {
            if (!stack_memory_read(state->stack, *top, top))
                return false;
        } else if (operation->atom != DW_OP_stack_value) {
            if (--depth == 0 || !combine(operation->atom, top - 1, *top))
                return false;
        }
    }
    if (depth)
        *result = stack[depth - 1];
    return depth != 0;
}

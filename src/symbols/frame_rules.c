/* frame_rules.c - asks libdw for the rule at each address once, and applies it many times. */
#include "symbols/frame_rules.h"

#include <dwarf.h>

#include "symbols/binary_private.h"
#include "symbols/frame_expression.h"
#include "symbols/inflate.h"

/* How to find one of the caller's registers. */
struct recovery {
    uint32_t first, count; /* In the rule's operations. */
    uint8_t number;
    bool is_value; /* Otherwise the expression gives where the value was saved. */
};

struct frame_rule {
    VEC(Dwarf_Op) operations; /* Those for the CFA come first. */
    size_t frame_address_count;
    VEC(struct recovery) recoveries;
    unsigned return_column;
    bool signal, outermost;
};

struct known_rule {
    uint64_t address;
    struct frame_rule *rule;
};

struct frame_tables {
    Dwarf_CFI *eh_frame;
    bool sought_debug_frame;
    struct elf_file *inflated;
    Dwarf *debug_frame;
    VEC(struct known_rule) rules;
    struct row_index index;
};

void frame_tables_free(struct frame_tables *tables)
{
    if (!tables)
        return;
    vec_for_each (known, &tables->rules) {
        if (!known->rule)
            continue;
        vec_free(&known->rule->operations);
        vec_free(&known->rule->recoveries);
        free(known->rule);
    }
    vec_free(&tables->rules);
    row_index_free(&tables->index);
    dwarf_cfi_end(tables->eh_frame);
    dwarf_end(tables->debug_frame);
    elf_file_close(tables->inflated);
    free(tables);
}

/* Go, and C built without unwind tables, have only .debug_frame. */
static Dwarf_CFI *debug_frame_of(struct binary *binary)
{
    static const char *const sections[] = {".debug_frame", NULL};
    struct frame_tables *tables = binary->frames;
    if (!tables->sought_debug_frame) {
        tables->sought_debug_frame = true;
        const struct elf_file *file = binary->file;
        if (!elf_file_section_named(file, sections[0]))
            file = binary_debug_file(binary);
        if (!file || !elf_file_section_named(file, sections[0]))
            return NULL;
        tables->inflated = inflate_sections(file, sections);
        tables->debug_frame =
            dwarf_begin_elf((tables->inflated ? tables->inflated : file)->elf, DWARF_C_READ, NULL);
    }
    return dwarf_getcfi(tables->debug_frame);
}

static void add_operations(struct frame_rule *rule, const Dwarf_Op *operations, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vec_push(&rule->operations, operations[i]);
}

/* A register without a rule keeps its value. libdw calls some of those undefined that the ABI
 * preserves, such as rbx, so "undefined" is believed only of the return address. */
static void add_recovery(struct frame_rule *rule, Dwarf_Frame *frame, unsigned number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, room, &operations, &count) != 0)
        return;
    if (!count) {
        rule->outermost |= operations && number == rule->return_column;
        return;
    }
    const uint8_t last = operations[count - 1].atom;
    vec_push(&rule->recoveries, {.first = rule->operations.count,
                                 .count = count,
                                 .number = number,
                                 .is_value = last == DW_OP_stack_value || last == DW_OP_regx});
    add_operations(rule, operations, count);
}

static struct frame_rule *read_rule(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
        return NULL;
    struct frame_rule *rule = NULL;
    bool signal;
    Dwarf_Op *operations;
    size_t count;
    const int column = dwarf_frame_info(frame, NULL, NULL, &signal);
    if (column >= 0 && column < FRAME_REGISTERS &&
        dwarf_frame_cfa(frame, &operations, &count) == 0) {
        rule = xcalloc(1, sizeof *rule);
        *rule = (struct frame_rule){
            .frame_address_count = count, .return_column = column, .signal = signal};
        add_operations(rule, operations, count);
        for (unsigned number = 0; number < FRAME_REGISTERS; number++)
            add_recovery(rule, frame, number);
    }
    free(frame);
    return rule;
}

const struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t address)
{
    if (!binary->file)
        return NULL;
    if (!binary->frames) {
        binary->frames = xcalloc(1, sizeof *binary->frames);
        binary->frames->eh_frame = dwarf_getcfi_elf(binary->file->elf);
    }
    struct frame_tables *tables = binary->frames;
    const uint32_t row = vec_find(&tables->rules, &tables->index, &address);
    if (row != INTERN_MISSING)
        return tables->rules.items[row].rule;
    struct frame_rule *rule = read_rule(tables->eh_frame, address);
    if (!rule)
        rule = read_rule(debug_frame_of(binary), address);
    vec_push(&tables->rules, {address, rule});
    return rule;
}

bool frame_rule_is_signal(const struct frame_rule *rule)
{
    return rule->signal;
}

static void recover(const struct frame_rule *rule, const struct recovery *recovery,
                    const struct frame_state *state, struct frame_registers *caller)
{
    uint64_t value;
    bool found = frame_expression_evaluate(rule->operations.items + recovery->first,
                                           recovery->count, state, &value);
    if (found && !recovery->is_value) {
        /* GCC leaves the rule in force after an epilogue has popped the register. */
        if (value < state->stack->address && recovery->number != rule->return_column)
            return;
        found = stack_memory_read(state->stack, value, &value);
    }
    const uint32_t bit = (uint32_t)1 << recovery->number;
    caller->values[recovery->number] = found ? value : 0;
    caller->known = found ? caller->known | bit : caller->known & ~bit;
}

enum frame_step frame_rule_apply(const struct frame_rule *rule, const struct stack_memory *stack,
                                 unsigned stack_pointer, struct frame_registers *registers,
                                 uint64_t *pc)
{
    if (rule->outermost)
        return FRAME_IS_OUTERMOST;
    struct frame_state state = {.registers = registers, .stack = stack};
    if (!frame_expression_evaluate(rule->operations.items, rule->frame_address_count, &state,
                                   &state.frame_address))
        return FRAME_UNKNOWN;
    struct frame_registers caller = *registers;
    caller.values[stack_pointer] = state.frame_address;
    vec_for_each (recovery, &rule->recoveries)
        recover(rule, recovery, &state, &caller);
    if (!(caller.known >> rule->return_column & 1))
        return FRAME_UNKNOWN;
    *registers = caller;
    *pc = caller.values[rule->return_column];
    return *pc ? FRAME_HAS_CALLER : FRAME_IS_OUTERMOST;
}

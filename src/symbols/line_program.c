/* line_program.c - the state machine of DWARF 2 to 5, section 6.2.
 *
 * libdw has one too, but it sorts the rows of all sequences together. The linker leaves the
 * sequences of discarded functions at address 0, from where a long one reaches into the real code
 * of a position-independent program, and its rows could then not be told from the right ones. */
#include "symbols/line_program.h"

#include <dwarf.h>

#include "base/macros.h"

struct parameters {
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts; /* Of the standard opcodes, from 1. */
};

/* A run of rows at ascending addresses. */
struct sequence {
    uint64_t start;
    size_t first, count;
};

struct machine {
    struct unit_line state;
    VEC(struct unit_line) rows;
    VEC(struct sequence) sequences;
    size_t first;   /* The row at which the open sequence began. */
    bool discarded; /* The linker threw its code away. */
};

static const struct unit_line initial_state = {.file = 1, .line = 1};

static uint64_t take_leb128(struct cursor *bytes, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        const uint64_t byte = cursor_number(bytes, 1);
        if (shift < 64)
            value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7)
                                                          : value;
    }
}

/* Narrows `bytes` to the opcodes. */
static bool take_header(struct cursor *bytes, struct parameters *parameters)
{
    const uint64_t length = cursor_u32(bytes);
    const size_t offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
    *bytes = cursor_take(bytes, offset_size == 8 ? cursor_u64(bytes) : length, 1);
    const unsigned version = cursor_number(bytes, 2);
    cursor_take(bytes, version >= 5 ? 2 : 0, 1); /* The sizes of addresses and segments. */
    struct cursor header = cursor_take(bytes, cursor_number(bytes, offset_size), 1);
    parameters->instruction_size = cursor_number(&header, 1);
    cursor_take(&header, version >= 4 ? 2 : 1, 1); /* Operations per instruction, and is_stmt. */
    parameters->line_base = (int8_t)cursor_number(&header, 1);
    parameters->line_range = cursor_number(&header, 1);
    parameters->opcode_base = cursor_number(&header, 1);
    parameters->operand_counts = cursor_take(&header, parameters->opcode_base - 1, 1).at;
    return !header.overrun && version >= 2 && version <= 5 && parameters->line_range;
}

/* Of the rows at one address, the last describes the instruction. */
static void add_row(struct machine *machine)
{
    __auto_type rows = &machine->rows;
    const struct unit_line row = machine->state;
    if (rows->count > machine->first && rows->items[rows->count - 1].address > row.address)
        return;
    rows->count -=
        rows->count > machine->first && rows->items[rows->count - 1].address == row.address;
    const struct unit_line *last =
        rows->count > machine->first ? &rows->items[rows->count - 1] : NULL;
    if (!last || last->file != row.file || last->line != row.line)
        vec_push(rows, row);
}

static void end_sequence(struct machine *machine)
{
    machine->state = (struct unit_line){machine->state.address, NO_FILE, 0};
    add_row(machine);
    const struct sequence sequence = {machine->rows.items[machine->first].address, machine->first,
                                      machine->rows.count - machine->first};
    if (sequence.count > 1 && !machine->discarded)
        vec_push(&machine->sequences, sequence);
    else
        machine->rows.count = machine->first;
    machine->first = machine->rows.count;
    machine->state = initial_state;
    machine->discarded = false;
}

static void run_extended(struct machine *machine, struct cursor operands)
{
    const uint8_t opcode = cursor_number(&operands, 1);
    if (opcode == DW_LNE_end_sequence) {
        end_sequence(machine);
    } else if (opcode == DW_LNE_set_address && (operands.left == 4 || operands.left == 8)) {
        const uint64_t highest = operands.left == 4 ? UINT32_MAX : UINT64_MAX;
        machine->state.address = cursor_number(&operands, operands.left);
        machine->discarded |= machine->state.address <= 1 || machine->state.address >= highest - 1;
    }
}

static void run_standard(struct machine *machine, const struct parameters *parameters,
                         uint8_t opcode, struct cursor *bytes)
{
    struct unit_line *state = &machine->state;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        state->address += take_leb128(bytes, false) * parameters->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += take_leb128(bytes, true);
        break;
    case DW_LNS_set_file:
        state->file = take_leb128(bytes, false);
        break;
    case DW_LNS_const_add_pc:
        state->address += (UINT8_MAX - parameters->opcode_base) / parameters->line_range *
                          parameters->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_number(bytes, 2);
        break;
    default:
        for (unsigned i = 0; i < parameters->operand_counts[opcode - 1]; i++)
            take_leb128(bytes, false);
    }
}

static int by_start(const void *a, const void *b)
{
    return ORDER(((const struct sequence *)a)->start, ((const struct sequence *)b)->start);
}

/* Folded duplicates of a function have a sequence each, and the first will do. */
static void join_sequences(struct machine *machine, struct source_unit *unit)
{
    __auto_type lines = &unit->lines;
    vec_sort(&machine->sequences, by_start);
    vec_reserve(lines, machine->rows.count);
    vec_for_each (sequence, &machine->sequences) {
        const uint64_t reached = lines->count ? lines->items[lines->count - 1].address : 0;
        if (sequence->start < reached)
            continue;
        lines->count -= lines->count && sequence->start == reached;
        for (size_t i = 0; i < sequence->count; i++)
            vec_push(lines, machine->rows.items[sequence->first + i]);
    }
}

void line_program_run(struct cursor bytes, struct source_unit *unit)
{
    struct parameters parameters;
    if (!take_header(&bytes, &parameters))
        return;
    struct machine machine = {.state = initial_state};
    while (bytes.left) {
        const uint8_t opcode = cursor_number(&bytes, 1);
        if (opcode >= parameters.opcode_base) {
            const int step = opcode - parameters.opcode_base;
            machine.state.address += step / parameters.line_range * parameters.instruction_size;
            machine.state.line += parameters.line_base + step % parameters.line_range;
            add_row(&machine);
        } else if (opcode == 0) {
            run_extended(&machine, cursor_take(&bytes, take_leb128(&bytes, false), 1));
        } else {
            run_standard(&machine, &parameters, opcode, &bytes);
        }
    }
    join_sequences(&machine, unit);
    vec_free(&machine.rows);
    vec_free(&machine.sequences);
}

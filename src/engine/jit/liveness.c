/* liveness.c - short scans of code that has not run yet. */
#include "engine/jit/liveness.h"

#include "engine/x86/decode.h"

enum { SCAN_BUDGET = 40, MAX_FORKS = 4, LARGEST_LEAF = 2048 };

struct scan {
    guest_addr pc;
    uint32_t context; /* 0 once the scan has entered a call. */
    unsigned needed;  /* Flags that are not overwritten yet. */
};

bool flags_are_live(struct place place)
{
    const struct mapping *mapping = mappings_find(place.pc);
    if (!mapping || !mapping->executable)
        return true;
    /* Where code can change, only the bytes that the first block checks are to be trusted. */
    const bool changing = mapping->writable || mapping->shared;
    struct scan scans[MAX_FORKS] = {{place.pc, place.context, ARITHMETIC_FLAGS}};
    struct scan *scan = scans;

    for (int budget = SCAN_BUDGET; budget > 0; budget--) {
        struct insn insn;
        if (scan->pc < mapping->start || scan->pc >= mapping->end ||
            insn_decode(&insn, scan->pc, mapping->end) != DECODED)
            return true;
        const struct insn_form *form = &insn.form;
        if (form->flags_read & scan->needed || (form->may_fault && jit.exact_faults) ||
            (changing && (form->kind != INSN_PLAIN || (form->stores && form->may_fault))))
            return true;
        scan->needed &= ~form->flags_written;
        scan->pc = insn_end(&insn);

        const struct edge *call = NULL;
        if (form->kind == INSN_PLAIN) {
            if (!scan->needed && scan-- == scans)
                return false;
        } else if (form->kind == INSN_JUMP || form->kind == INSN_CALL) {
            scan->pc = insn.target;
            scan->context = form->kind == INSN_CALL ? 0 : scan->context;
        } else if (form->kind == INSN_BRANCH && scan < scans + MAX_FORKS - 1) {
            scan[1] = (struct scan){insn.target, scan->context, scan->needed};
            scan++;
        } else if (form->kind == INSN_RETURN && (call = context_inlined_call(scan->context))) {
            scan->pc = call->site.return_address;
            scan->context = call->is.caller;
        } else {
            return true;
        }
    }
    return true;
}

bool callee_needs_flags(uint32_t id, struct place entry)
{
    struct function *function = function_at(id);
    const uint32_t now = (mappings_version + 1) * 2 + jit.exact_faults;
    if (function->address != entry.pc || mappings_span(entry.pc).changing)
        return flags_are_live(entry);
    if (function->ignores_flags != now && flags_are_live((struct place){.pc = entry.pc}))
        return !inlined_edge(entry.context) || flags_are_live(entry);
    function->ignores_flags = now;
    return false;
}

bool leads_to_transfer(guest_addr pc)
{
    const guest_addr limit = mappings_span(pc).limit;
    struct insn insn;
    for (int budget = SCAN_BUDGET; budget > 0 && insn_decode(&insn, pc, limit) == DECODED;
         budget--) {
        if (insn.form.kind != INSN_PLAIN)
            return insn.form.kind == INSN_RETURN || insn.form.kind == INSN_JUMP_INDIRECT;
        pc = insn_end(&insn);
    }
    return false;
}

static bool scan_for_leaf(guest_addr start)
{
    const struct code_span span = mappings_span(start);
    if (!span.known || span.changing || span.end - start > LARGEST_LEAF)
        return false;
    struct insn insn;
    bool runs_on = true;
    for (guest_addr pc = start; pc < span.end; pc = insn_end(&insn)) {
        if (insn_decode(&insn, pc, span.end) != DECODED)
            return false;
        const enum insn_kind kind = insn.form.kind;
        if (kind == INSN_JUMP || kind == INSN_BRANCH) {
            /* To Callgrind, a jump to the start is a call. */
            if (insn.target < start + jit.settings.like_valgrind || insn.target >= span.end)
                return false;
        } else if (kind != INSN_PLAIN && kind != INSN_RETURN) {
            return false;
        }
        runs_on = kind != INSN_JUMP && kind != INSN_RETURN;
    }
    return !runs_on;
}

bool function_is_leaf(uint32_t id)
{
    struct function *function = function_at(id);
    if (function->leaf == LEAF_UNKNOWN)
        function->leaf = scan_for_leaf(function->address) ? LEAF_YES : LEAF_NO;
    return function->leaf == LEAF_YES;
}

/* gates.c - emits the gates, which must be near the anchor to use per_thread(). */
#include "engine/jit/gates.h"

#include "engine/jit/cursor.h"

static cache_addr call_handler;

/* A signal between `resume` and `resume_end` sends the thread back to `resume`, so none can slip
 * in after the check. */
void gates_emit(struct emitter *out, bool (*handler)(struct thread *thread))
{
    jit.leave = out->at;
    for (enum reg reg = RAX; reg <= R15; reg++)
        emit_op(out, OP_STORE, reg, THREAD(regs[reg]));
    emit_op(out, OP_LOAD, RSP, THREAD(engine_stack));
    emit_store_flags(out, THREAD(flags));

    emit_clear_alignment_check(out, THREAD(flags));

    call_handler = out->at;
    emit_clear_direction(out);
    emit_op(out, OP_LOAD, RDI, THREAD(self));
    emit_load_value(out, RAX, (uint64_t)handler);
    emit_unary(out, UNARY_CALL, in_reg(RAX));
    emit_arithmetic(out, ALU_CMP, 1, in_reg(RAX), 0);
    const cache_addr unchecked = emit_skip(out, IF_NOT_EQUAL);

    jit.resume = out->at;
    emit_op(out, OP_LOAD, RSP, THREAD(engine_stack));
    emit_arithmetic(out, ALU_CMP, 4, THREAD(attention), 0);
    emit_branch(out, IF_NOT_EQUAL, call_handler);
    emit_skip_end(out, unchecked);
    emit_load_flags(out, THREAD(flags));
    for (enum reg reg = RAX; reg <= R15; reg++)
        emit_op(out, OP_LOAD, reg, THREAD(regs[reg]));
    emit_unary(out, UNARY_JUMP, THREAD(resume));
    jit.resume_end = out->at;
}

void gates_enter(const struct thread *thread)
{
    __asm__ volatile("mov %0, %%rsp; jmp *%1"
                     :
                     : "r"(thread->engine_stack), "r"(call_handler)
                     : "memory");
    __builtin_unreachable();
}

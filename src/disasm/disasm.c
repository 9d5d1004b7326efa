/* disasm.c - x86 instructions, through Zydis. */
#include "disasm/disasm.h"

#include <Zydis/Zydis.h>
#include <elf.h>

#include "base/macros.h"

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool disasm_mode_of(unsigned elf_machine, enum disasm_mode *mode)
{
    *mode = elf_machine == EM_386 ? DISASM_X86_32 : DISASM_X86_64;
    return elf_machine == EM_386 || elf_machine == EM_X86_64;
}

static bool decode(enum disasm_mode mode, const uint8_t *bytes, size_t size, struct decoded *out)
{
    ZydisDecoder decoder;
    if (mode == DISASM_X86_64)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, size, &out->instruction, out->operands));
}

static enum branch_kind branch_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
        return BRANCH_SYSTEM_RETURN;
    case ZYDIS_MNEMONIC_XEND: /* Zydis files these under branches, but they name no target. */
    case ZYDIS_MNEMONIC_XABORT:
    case ZYDIS_MNEMONIC_BOUND:
        return BRANCH_NONE;
    default:
        break;
    }
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_UNCOND_BR:
        return BRANCH_JUMP;
    case ZYDIS_CATEGORY_COND_BR:
        return BRANCH_CONDITIONAL;
    case ZYDIS_CATEGORY_CALL:
        return BRANCH_CALL;
    case ZYDIS_CATEGORY_RET:
        return BRANCH_RETURN;
    case ZYDIS_CATEGORY_SYSCALL:
        return BRANCH_SYSTEM_CALL;
    case ZYDIS_CATEGORY_INTERRUPT:
        return BRANCH_INTERRUPT;
    case ZYDIS_CATEGORY_SYSRET:
        return BRANCH_SYSTEM_RETURN;
    default:
        return BRANCH_NONE;
    }
}

/* Operands relative to FS or GS are offsets into a thread's storage. */
static bool is_plain_memory(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.segment != ZYDIS_REGISTER_GS;
}

bool disasm_decode(enum disasm_mode mode, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    struct decoded decoded;
    if (!decode(mode, bytes, size, &decoded))
        return false;
    *instruction = (struct instruction){
        .length = decoded.instruction.length,
        .branch = branch_of(&decoded.instruction),
        .far = decoded.instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR,
    };
    for (size_t i = 0; i < decoded.instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        ZyanU64 value;
        if (!ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded.instruction, operand, address, &value)))
            continue;
        if (mode == DISASM_X86_32)
            value = (uint32_t)value;
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            instruction->target = value;
        else if (is_plain_memory(operand))
            instruction->memory = value;
    }
    if (instruction->branch == BRANCH_JUMP || instruction->branch == BRANCH_CALL) {
        const ZydisDecodedOperand *operand = &decoded.operands[0];
        if (operand->type == ZYDIS_OPERAND_TYPE_POINTER)
            instruction->target = operand->ptr.offset;
        instruction->indirect = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ||
                                operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    }
    return true;
}

bool disasm_text(enum disasm_mode mode, enum disasm_syntax syntax, const uint8_t *bytes,
                 size_t size, uint64_t address, char text[DISASM_TEXT_SIZE])
{
    static const ZydisFormatterProperty unpadded[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    struct decoded decoded;
    if (!decode(mode, bytes, size, &decoded))
        return false;
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, syntax == DISASM_ATT ? ZYDIS_FORMATTER_STYLE_ATT
                                                        : ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    for (size_t i = 0; i < COUNT_OF(unpadded); i++)
        ZydisFormatterSetProperty(&formatter, unpadded[i], ZYDIS_PADDING_DISABLED);
    return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
        &formatter, &decoded.instruction, decoded.operands,
        decoded.instruction.operand_count_visible, text, DISASM_TEXT_SIZE, address, NULL));
}

/* disasm_test.c - one instruction of each kind, in both modes. */
#include "disasm/disasm.h"

#include "base/macros.h"
#include "support/unit.h"

#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

enum { ADDRESS = 0x1000 };

static void classifies_branches(void **state)
{
    (void)state;
    static const struct {
        const uint8_t *bytes;
        size_t size;
        enum disasm_mode mode;
        enum branch_kind branch;
        bool indirect;
        uint64_t target, memory;
    } cases[] = {
        {CODE("\x48\x89\xe5"), DISASM_X86_64, BRANCH_NONE, false, 0, 0},
        {CODE("\x48"), DISASM_X86_32, BRANCH_NONE, false, 0, 0},
        {CODE("\xe8\x10\0\0\0"), DISASM_X86_64, BRANCH_CALL, false, 0x1015, 0},
        {CODE("\xe9\0\xe0\xff\xff"), DISASM_X86_32, BRANCH_JUMP, false, 0xfffff005, 0},
        {CODE("\x75\xfe"), DISASM_X86_64, BRANCH_CONDITIONAL, false, 0x1000, 0},
        {CODE("\xe2\x02"), DISASM_X86_64, BRANCH_CONDITIONAL, false, 0x1004, 0},
        {CODE("\xff\xd0"), DISASM_X86_64, BRANCH_CALL, true, 0, 0},
        {CODE("\xff\x25\x10\0\0\0"), DISASM_X86_64, BRANCH_JUMP, true, 0, 0x1016},
        {CODE("\xff\x25\x10\0\0\0"), DISASM_X86_32, BRANCH_JUMP, true, 0, 0x10},
        {CODE("\x65\xff\x15\x10\0\0\0"), DISASM_X86_32, BRANCH_CALL, true, 0, 0},
        {CODE("\xc2\x08\0"), DISASM_X86_64, BRANCH_RETURN, false, 0, 0},
        {CODE("\x0f\x05"), DISASM_X86_64, BRANCH_SYSTEM_CALL, false, 0, 0},
        {CODE("\xcd\x80"), DISASM_X86_32, BRANCH_INTERRUPT, false, 0, 0},
        {CODE("\x48\xcf"), DISASM_X86_64, BRANCH_SYSTEM_RETURN, false, 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instruction found;
        assert_true(disasm_decode(cases[i].mode, cases[i].bytes, cases[i].size, ADDRESS, &found));
        assert_int_equal(found.length, cases[i].size);
        assert_int_equal(found.branch, cases[i].branch);
        assert_int_equal(found.indirect, cases[i].indirect);
        assert_int_equal(found.target, cases[i].target);
        assert_int_equal(found.memory, cases[i].memory);
        assert_false(
            disasm_decode(cases[i].mode, cases[i].bytes, cases[i].size - 1, ADDRESS, &found));
    }
}

static void prints_both_syntaxes(void **state)
{
    (void)state;
    char text[DISASM_TEXT_SIZE];
    assert_true(disasm_text(DISASM_X86_64, DISASM_ATT, CODE("\x48\x8b\x47\x1a"), ADDRESS, text));
    assert_string_equal(text, "mov 0x1a(%rdi), %rax");
    assert_true(disasm_text(DISASM_X86_32, DISASM_INTEL, CODE("\x8b\x47\x1a"), ADDRESS, text));
    assert_string_equal(text, "mov eax, [edi+0x1a]");
    assert_false(disasm_text(DISASM_X86_64, DISASM_ATT, CODE("\x06"), ADDRESS, text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(classifies_branches),
                                       cmocka_unit_test(prints_both_syntaxes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* decode.c - decodes guest instructions, remembering each form that Zydis has described.
 *
 * The bytes before an instruction's displacement and immediate decide everything but those two
 * values. Programs use few such forms, so most instructions never reach Zydis. */
#include "engine/x86/decode.h"

#include "engine/rt/runtime.h"
#include "engine/x86/describe.h"

enum { MEMO_BITS = 13, LONGEST_KEY = 7 };

static struct memo {
    uint64_t key; /* The bytes, under a 1 bit that gives their number. */
    struct insn_form form;
} memos[1 << MEMO_BITS];

/* Per first two bytes after any REX, the key length from there that worked last. */
static uint8_t likely_length[1 << 16];

static struct memo *memo_for(uint64_t bytes, unsigned length, uint64_t *key)
{
    const uint64_t marker = 1ull << (8 * length);
    *key = (bytes & (marker - 1)) | marker;
    return &memos[*key * 0x9e3779b97f4a7c15 >> (64 - MEMO_BITS)];
}

static const struct insn_form *recall(uint64_t bytes)
{
    const unsigned rex = (bytes & 0xf0) == 0x40;
    uint8_t *likely = &likely_length[(uint16_t)(bytes >> 8 * rex)];
    uint64_t key;
    const struct memo *memo = memo_for(bytes, *likely + rex, &key);
    for (unsigned length = 1; memo->key != key; length++) {
        if (length > LONGEST_KEY)
            return NULL;
        memo = memo_for(bytes, length, &key);
        *likely = LESSER(length - rex, LONGEST_KEY - 1);
    }
    return &memo->form;
}

static int64_t signed_field(const struct insn *insn, unsigned offset, unsigned size)
{
    int64_t value;
    __builtin_memcpy(&value, insn->bytes + offset, sizeof value);
    const unsigned unused = 64 - 8 * size;
    return size ? (int64_t)((uint64_t)value << unused) >> unused : 0;
}

static void fill_values(struct insn *insn)
{
    struct insn_form *form = &insn->form;
    insn->immediate = signed_field(insn, form->imm_at, form->imm_size);
    insn->displacement = signed_field(insn, form->disp_at, form->disp_size);
    insn->target = insn_end(insn) + (form->rip_relative ? insn->displacement : insn->immediate);
    if (form->rip_relative && form->address_32)
        insn->target = (uint32_t)insn->target;
    insn->stack_delta = form->stack_step +
                        form->stack_sign * (form->imm_size ? insn->immediate : insn->displacement);
    if (form->shifts && (insn->immediate & 31) == 0)
        form->flags_written = 0;
}

/* A client request is four rotations of rdi that cancel out, and then `xchg rbx, rbx`. */
enum { REQUEST_START = 0x03c7c148, REQUEST_END = 0xdb8748 };

static const char request[] =
    "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33\x48\x87\xdb";
bool decode_whole_requests;

static void recognise_request(struct insn *insn, uint64_t bytes)
{
    enum { SIZE = sizeof request - 1 };
    const bool whole = decode_whole_requests && (uint32_t)bytes == REQUEST_START;
    char found[SIZE];
    if ((!whole && (bytes & 0xffffff) != REQUEST_END) ||
        !guest_read(found, whole ? insn->address : insn_end(insn) - SIZE, SIZE) ||
        memcmp(found, request, SIZE) != 0)
        return;
    insn->form.kind = INSN_REQUEST;
    if (whole)
        memcpy(insn->bytes, request, insn->form.length = SIZE);
}

enum decode_result insn_decode(struct insn *insn, guest_addr address, guest_addr limit)
{
    insn->address = address;
    __builtin_memset(insn->bytes, 0, sizeof insn->bytes);
    const size_t available = guest_copy(insn->bytes, (const void *)address,
                                        LESSER(limit - address, MAX_INSN_LENGTH + 1));
    uint64_t bytes;
    __builtin_memcpy(&bytes, insn->bytes, sizeof bytes);

    const struct insn_form *known = recall(bytes);
    if (known) {
        insn->form = *known;
    } else {
        unsigned key_length;
        if (!insn_describe(insn->bytes, &insn->form, &key_length))
            return available < MAX_INSN_LENGTH ? DECODE_CUT_SHORT : DECODE_INVALID;
        if (key_length > 0 && key_length <= LONGEST_KEY) {
            uint64_t key;
            struct memo *memo = memo_for(bytes, key_length, &key);
            *memo = (struct memo){key, insn->form};
        }
    }
    if (insn->form.length > available)
        return DECODE_CUT_SHORT;
    fill_values(insn);
    recognise_request(insn, bytes);
    return DECODED;
}

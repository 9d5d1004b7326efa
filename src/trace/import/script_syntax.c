/* script_syntax.c - users choose the fields, and names may hold blanks, slashes and brackets, so
 * each form is found by its most rigid part and read outwards from there. */
#include "trace/import/script_syntax.h"

enum { LONGEST_END = 1 << 16 }; /* Of an address with its names. */

const char *span_find(struct span text, const char *word)
{
    return memmem(text.at, span_length(text), word, strlen(word));
}

static bool is_hex(struct span word, uint64_t *number)
{
    return span_hex(&word, number) && span_is_empty(word);
}

static struct span take_last_word(struct span *text)
{
    struct span word = {text->end, text->end};
    while (word.at > text->at && !is_blank(word.at[-1]))
        word.at--;
    *text = span_trim((struct span){text->at, word.at});
    return word;
}

/* Removes "(/path)" or "([name])" from the end. C++ parameters start with neither. */
static struct span take_object(struct span *text)
{
    if (span_is_empty(*text) || text->end[-1] != ')')
        return (struct span){0};
    for (const char *at = text->end - 1; at-- > text->at && text->end - at < LONGEST_END;) {
        const bool relative = at[1] == '.' && (at[2] == '/' || (at[2] == '.' && at[3] == '/'));
        if (*at != '(' || (at[1] != '/' && at[1] != '[' && !relative))
            continue;
        const struct span object = {at + 1, text->end - 1};
        *text = span_trim((struct span){text->at, at});
        return span_equals(object, "[unknown]") ? (struct span){0} : object;
    }
    return (struct span){0};
}

static void set_symbol(struct script_end *end, struct span text)
{
    const char *plus = span_is_empty(text) ? NULL : memrchr(text.at, '+', span_length(text));
    const struct span offset = {plus ? plus + 1 : text.end, text.end};
    end->has_offset = span_has_hex_prefix(offset) && is_hex(offset, &end->offset);
    if (end->has_offset)
        text.end = plus;
    if (!span_equals(text, "[unknown]"))
        end->symbol = text;
}

struct script_task script_parse_task(struct span fields)
{
    enum { MOST_WORDS_IN_NAME = 8 };
    struct span rest = fields;
    for (int i = 0; i <= MOST_WORDS_IN_NAME && !span_is_empty(rest); i++) {
        struct span word = span_word(&rest);
        const struct span name = span_trim((struct span){fields.at, word.at});
        uint64_t pid, tid;
        if (!span_decimal(&word, &pid))
            continue;
        if (!span_take(&word, "/") || !span_decimal(&word, &tid))
            tid = pid;
        /* A larger number is an address that happens to have no letters. */
        enum { HIGHEST_ID = 1 << 22 };
        if (span_is_empty(word) && pid <= HIGHEST_ID && tid <= HIGHEST_ID)
            return (struct script_task){name, pid, tid};
    }
    return (struct script_task){0};
}

static enum branch_kind kind_named(struct span word)
{
    static const struct {
        const char *name;
        enum branch_kind kind;
    } kinds[] = {
        {"CALL", BRANCH_CALL},
        {"IND_CALL", BRANCH_CALL},
        {"COND_CALL", BRANCH_CALL},
        {"call", BRANCH_CALL},
        {"RET", BRANCH_RETURN},
        {"COND_RET", BRANCH_RETURN},
        {"return", BRANCH_RETURN},
        {"COND", BRANCH_CONDITIONAL},
        {"jcc", BRANCH_CONDITIONAL},
        {"UNCOND", BRANCH_JUMP},
        {"IND", BRANCH_JUMP},
        {"jmp", BRANCH_JUMP},
        {"SYSCALL", BRANCH_SYSTEM_CALL},
        {"syscall", BRANCH_SYSTEM_CALL},
        {"IRQ", BRANCH_INTERRUPT},
        {"SYSRET", BRANCH_SYSTEM_RETURN},
        {"ERET", BRANCH_SYSTEM_RETURN},
        {"sysret", BRANCH_SYSTEM_RETURN},
        {"iret", BRANCH_SYSTEM_RETURN},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (span_equals(word, kinds[i].name))
            return kinds[i].kind;
    return BRANCH_NONE;
}

bool script_parse_arrow(struct span line, struct script_branch *branch)
{
    const char *arrow = span_find(line, " => ");
    if (!arrow)
        return false;
    *branch =
        (struct script_branch){.from.has_address = true, .to.has_address = true, .taken = true};
    struct span after = span_trim((struct span){arrow + strlen(" => "), line.end});
    if (!is_hex(span_word(&after), &branch->to.address))
        return false;
    branch->to.object = take_object(&after);
    set_symbol(&branch->to, after);

    struct span before = span_trim((struct span){line.at, arrow});
    branch->from.object = take_object(&before);
    const char *symbol_end = before.end;
    /* Both ends have the same fields, and a symbol such as "add" would pass for an address. */
    if (!span_is_empty(after))
        take_last_word(&before);
    struct span word;
    do {
        if (span_is_empty(before))
            return false;
        word = take_last_word(&before);
    } while (!is_hex(word, &branch->from.address));
    set_symbol(&branch->from, span_trim((struct span){word.end, symbol_end}));
    branch->fields = before;
    if (!span_is_empty(before))
        branch->kind = kind_named(take_last_word(&before));
    return true;
}

static struct script_end parse_entry_end(struct span text)
{
    struct script_end end = {.object = take_object(&text)};
    end.has_address = span_has_hex_prefix(text) && is_hex(text, &end.address);
    if (!end.has_address)
        set_symbol(&end, text);
    return end;
}

/* Finds "/P/-/-", the flags for prediction, transaction and abort. */
static const char *find_flags(struct span text)
{
    for (const char *at = text.at; (at = memchr(at, '/', text.end - at)); at++) {
        struct span rest = {at + 1, text.end};
        if (!span_take(&rest, "P") && !span_take(&rest, "M") && !span_take(&rest, "-"))
            continue;
        span_take(&rest, "N");
        if ((span_take(&rest, "/-") || span_take(&rest, "/X")) &&
            (span_take(&rest, "/-") || span_take(&rest, "/A")))
            return at;
    }
    return NULL;
}

/* Finds the slash between the two ends, which is the last one outside brackets. */
static const char *find_divider(struct span text)
{
    take_object(&text);
    for (const char *at = text.end; at-- > text.at;)
        if (*at == '/' && !(at - text.at >= 8 && memcmp(at - 8, "operator", 8) == 0))
            return at;
    return NULL;
}

/* Drops the other fields from before the first entry. A symbol may touch the sample's address and
 * start with hex digits itself, so the address is taken to have one of the usual lengths. */
static struct span drop_leading_fields(struct span text, bool symbolic)
{
    static const size_t usual_lengths[] = {16, 12, 7, 6};
    struct span rest = text;
    take_object(&rest);
    const struct span word = take_last_word(&rest);
    for (size_t i = 0; i < COUNT_OF(usual_lengths) && symbolic; i++) {
        const size_t length = usual_lengths[i];
        uint64_t address;
        if (length == 7 && !span_take(&(struct span){word.at, word.end}, "80"))
            continue; /* Only 32-bit programs lie there, from 0x8048000. */
        if (length < span_length(word) && (*word.at <= '9' || length == 16) &&
            is_hex((struct span){word.at, word.at + length}, &address))
            return (struct span){word.at + length, text.end};
    }
    return (struct span){word.at, text.end};
}

bool script_next_entry(struct span *line, bool first, struct script_branch *branch)
{
    const char *flags = find_flags(*line);
    const char *divider = flags ? find_divider((struct span){line->at, flags}) : NULL;
    if (!divider)
        return false;
    *branch = (struct script_branch){.to = parse_entry_end((struct span){divider + 1, flags})};
    struct span from = span_trim((struct span){line->at, divider});
    if (first) {
        from = drop_leading_fields(from, !branch->to.has_address);
        branch->fields = span_trim((struct span){line->at, from.at});
        /* A lone number is as likely the sample's address as a thread. */
        if (!memchr(line->at, ' ', span_length(branch->fields)) &&
            !memchr(line->at, '/', span_length(branch->fields)))
            branch->fields.end = branch->fields.at;
    }
    branch->from = parse_entry_end(from);

    line->at = flags + 1;
    struct span fields = span_word(line);
    const struct span prediction = span_until(&fields, '/');
    branch->taken = prediction.end[-1] != 'N';
    for (int skipped = 0; skipped < 3; skipped++)
        span_until(&fields, '/');
    branch->kind = kind_named(span_until(&fields, '/'));
    return true;
}

bool script_parse_mapping(struct span text, struct script_mapping *mapping)
{
    span_word(&text);
    if (!span_decimal(&text, &mapping->pid))
        return false;
    span_until(&text, '[');
    if (!span_hex(&text, &mapping->start) || !span_take(&text, "(") ||
        !span_hex(&text, &mapping->size) || !span_take(&text, ") @ ") ||
        !span_hex(&text, &mapping->offset))
        return false;
    span_until(&text, ':');
    while (!span_is_empty(text) && text.at[-2] != ']') /* MMAP2 has a device, "fd:01". */
        span_until(&text, ':');
    const struct span protection = span_word(&text);
    mapping->path = text;
    return !span_is_empty(text) && memchr(protection.at, 'x', span_length(protection));
}

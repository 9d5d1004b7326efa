/* read_callgrind.c - reads Callgrind and Cachegrind files, and those of the tools that borrowed the
 * format. Successive costs at one location are summed before they touch a hash table, which for a
 * report by function leaves little but the parsing of numbers. */
#include <inttypes.h>

#include "formats/callgrind/reading.h"

#define RUN_SEPARATOR "==== NEW PROFILING FILE"

enum { HEADER_LINES_SEARCHED = 1000 };

/* The line that a `calls=`, `jump=` or `jcnd=` line leaves open, and what has led up to it. */
struct edge {
    enum { NO_EDGE, CALL, JUMP, CONDITIONAL_JUMP } kind;
    uint64_t count, executed;
    struct profile_location target;
};

struct body {
    struct reading *in;
    uint32_t object, file, function_file, name;
    uint32_t call_object, call_file, call_name, jump_file, jump_name; /* Or NOT_GIVEN. */
    bool seen_fl;
    uint64_t position[POSITION_KINDS]; /* Of the last cost line. */
    struct edge edge;

    struct profile_location here;    /* Its function is 0 until a cost needs it. */
    uint32_t home_object, home_file; /* Of that function. */

    struct profile_location pending_at;
    uint32_t pending_id; /* 0 if not yet looked up. */
    bool has_pending;
    uint64_t pending[PROFILE_MAX_EVENTS];
};

static uint32_t pending_location(struct body *body)
{
    if (!body->pending_id)
        body->pending_id = profile_location(body->in->profile, body->pending_at);
    return body->pending_id;
}

static void flush(struct body *body)
{
    struct reading *in = body->in;
    if (!body->has_pending)
        return;
    tally_cost(&in->tally, (struct profile_cost){header_part(in), pending_location(body)},
               body->pending);
    memset(body->pending, 0, in->profile->events.count * sizeof *body->pending);
    body->has_pending = false;
}

static bool ends_word(struct span text)
{
    return span_is_empty(text) || is_blank(*text.at);
}

static bool refuse_word(struct body *body, const char *what, struct span text)
{
    const struct span word = span_word(&text);
    if (span_is_empty(word))
        return lines_error(&body->in->lines, "the line ends where a %s should be", what);
    const bool is_number = span_length(word) >= 20 && *word.at >= '0' && *word.at <= '9';
    return lines_error(&body->in->lines, "'%.*s' is no %s%s", SPAN_QUOTE(word), what,
                       is_number ? " that fits 64 bits" : "");
}

/* Reads the position columns, which may be relative to `position`, into it. */
static inline bool read_position(struct body *body, struct span *text, uint64_t *position)
{
    const struct reading *in = body->in;
    for (size_t i = 0; i < in->position_count; i++) {
        const struct span start = *text;
        const char sign = span_is_empty(*text) ? '\0' : *text->at;
        uint64_t number = 0, *value = &position[in->positions[i]];
        const bool relative = sign == '+' || sign == '-' || sign == '*';
        text->at += relative;
        if ((sign != '*' && !span_number(text, &number)) || !ends_word(*text))
            return refuse_word(body, "position", start);
        *value = !relative ? number : sign == '-' ? *value - number : *value + number;
        span_skip_blanks(text);
    }
    return true;
}

static void place(struct profile_location *location, const uint64_t *position)
{
    location->address = position[position[POSITION_ADDRESS] ? POSITION_ADDRESS : POSITION_BLOCK];
    /* Interpreters write -1 for "no line". */
    location->line = position[POSITION_LINE] <= UINT32_MAX ? (uint32_t)position[POSITION_LINE] : 0;
}

/* Cachegrind's "." for 0, and the negative memory costs of Xdebug 2. */
static bool skip_odd_cost(struct reading *in, struct span *text)
{
    uint64_t ignored;
    if (span_take(text, "."))
        return true;
    if (!span_take(text, "-") || !span_number(text, &ignored))
        return false;
    if (!in->seen_negative)
        warning("%s:%" PRIu64 ": negative costs count as 0", in->lines.input->path,
                in->lines.number);
    return in->seen_negative = true;
}

/* Adds the costs on the rest of a line to `sums`. */
static inline bool read_costs(struct body *body, struct span text, uint64_t *sums)
{
    struct reading *in = body->in;
    for (size_t column = 0; !span_is_empty(text); column++) {
        const struct span start = text;
        uint64_t cost = 0;
        if (!(span_number(&text, &cost) || skip_odd_cost(in, &text)) || !ends_word(text))
            return refuse_word(body, "cost", start);
        if (column == in->event_count)
            return lines_error(&in->lines, "there are more costs than events");
        uint64_t *sum = &sums[in->events[column]];
        if (__builtin_add_overflow(*sum, cost, sum))
            return lines_error(&in->lines, "the costs add up to more than 64 bits can hold");
        span_skip_blanks(&text);
    }
    return true;
}

static uint32_t given_or(uint32_t given, uint32_t otherwise)
{
    return given == NOT_GIVEN ? otherwise : given;
}

static bool finish_call(struct body *body, struct span costs)
{
    struct reading *in = body->in;
    uint64_t values[PROFILE_MAX_EVENTS];
    memset(values, 0, in->profile->events.count * sizeof *values);
    if (!read_costs(body, costs, values))
        return false;
    const struct callee callee = {.name = body->call_name,
                                  .object = given_or(body->call_object, body->object),
                                  .file = given_or(body->call_file, body->file),
                                  .object_given = body->call_object != NOT_GIVEN,
                                  .file_given = body->call_file != NOT_GIVEN};
    body->edge.target.file = callee.file;
    tally_call(&in->tally,
               (struct profile_call){header_part(in), pending_location(body),
                                     naming_target(in, callee, body->edge.target),
                                     body->edge.count},
               values);
    body->call_object = body->call_file = NOT_GIVEN;
    return true;
}

static void finish_jump(struct body *body)
{
    struct reading *in = body->in;
    struct edge *jump = &body->edge;
    const bool stays = body->jump_name == NOT_GIVEN;
    jump->target.file = given_or(body->jump_file, body->file);
    const struct callee callee = {.name = stays ? body->name : body->jump_name,
                                  .object = body->home_object,
                                  .file = stays ? body->home_file : jump->target.file,
                                  .object_given = true,
                                  .is_jump = true};
    if (!in->options->skip_addresses)
        tally_jump(&in->tally, (struct profile_jump){header_part(in), pending_location(body),
                                                     naming_target(in, callee, jump->target),
                                                     jump->kind == CONDITIONAL_JUMP, jump->count,
                                                     jump->executed});
    body->jump_file = body->jump_name = NOT_GIVEN;
}

static inline void move_here(struct body *body)
{
    const struct read_options *options = body->in->options;
    if (body->here.function && options->skip_addresses && options->skip_lines)
        return;
    if (!body->here.function) {
        body->home_object = body->object;
        body->home_file = body->function_file;
        naming_locate(body->in, body->name, body->object, body->function_file, &body->here);
    }
    struct profile_location at = body->here;
    const struct profile_location *last = &body->pending_at;
    at.file = body->file;
    place(&at, body->position);
    at = reading_trim(body->in, at);
    if (at.address == last->address && at.line == last->line && at.file == last->file &&
        at.function == last->function && at.context == last->context)
        return;
    flush(body);
    body->pending_at = at;
    body->pending_id = 0;
}

static bool read_cost_line(struct body *body, struct span line)
{
    struct reading *in = body->in;
    if (in->event_count == 0)
        return lines_error(&in->lines, "a cost comes before the events: line");
    if (!read_position(body, &line, body->position))
        return false;
    move_here(body);
    if (body->edge.kind != NO_EDGE) {
        const bool is_call = body->edge.kind == CALL;
        if (!is_call)
            finish_jump(body);
        body->edge.kind = NO_EDGE;
        if (is_call || span_is_empty(line))
            return !is_call || finish_call(body, line);
    }
    in->has_costs = body->has_pending = true;
    return read_costs(body, line, body->pending);
}

static bool read_count(struct body *body, struct span *text, uint64_t *count)
{
    const struct span start = *text;
    if (!span_number(text, count) || !(ends_word(*text) || *text->at == '/'))
        return refuse_word(body, "count", start);
    span_skip_blanks(text);
    return true;
}

/* Reads what follows `calls=`, `jump=` or `jcnd=`. Xdebug adds a spare field. */
static bool read_edge(struct body *body, int kind, struct span text)
{
    struct edge *edge = &body->edge;
    *edge = (struct edge){.kind = kind};
    if (kind == CALL && body->call_name == NOT_GIVEN)
        return lines_error(&body->in->lines, "calls= comes before any cfn=");
    if (!read_count(body, &text, &edge->count))
        return false;
    edge->executed = edge->count;
    /* Callgrind writes TAKEN/EXECUTED, and its manual says EXECUTED TAKEN. */
    if (kind == CONDITIONAL_JUMP &&
        !read_count(body, &text, span_take(&text, "/") ? &edge->executed : &edge->count))
        return false;
    uint64_t position[POSITION_KINDS];
    memcpy(position, body->position, sizeof position);
    if (span_is_empty(text))
        return true;
    if (!read_position(body, &text, position))
        return false;
    place(&edge->target, position);
    return true;
}

static bool read_function(struct body *body, struct span value)
{
    if (!body->seen_fl) /* Old Python scripts write fi= instead. */
        body->function_file = body->file;
    body->file = body->function_file;
    body->here.function = 0;
    return naming_read(body->in, NAME_FUNCTION, value, &body->name);
}

static bool read_function_file(struct body *body, struct span value)
{
    const bool ok = naming_read(body->in, NAME_FILE, value, &body->file);
    body->function_file = body->file;
    body->seen_fl = true;
    return ok;
}

static bool read_assignment(struct body *body, struct span key, struct span value)
{
    struct reading *in = body->in;
    uint32_t ignored;
    if (span_equals(key, "fn"))
        return read_function(body, value);
    if (span_equals(key, "fl"))
        return read_function_file(body, value);
    if (span_equals(key, "fi") || span_equals(key, "fe"))
        return naming_read(in, NAME_FILE, value, &body->file);
    if (span_equals(key, "ob"))
        return naming_read(in, NAME_OBJECT, value, &body->object);
    if (span_equals(key, "cfn"))
        return naming_read(in, NAME_FUNCTION, value, &body->call_name);
    if (span_equals(key, "cfi") || span_equals(key, "cfl"))
        return naming_read(in, NAME_FILE, value, &body->call_file);
    if (span_equals(key, "cob"))
        return naming_read(in, NAME_OBJECT, value, &body->call_object);
    if (span_equals(key, "calls"))
        return read_edge(body, CALL, value);
    if (span_equals(key, "jump") || span_equals(key, "jcnd"))
        return read_edge(body, key.at[1] == 'u' ? JUMP : CONDITIONAL_JUMP, value);
    if (span_equals(key, "jfi"))
        return naming_read(in, NAME_FILE, value, &body->jump_file);
    if (span_equals(key, "jfn"))
        return naming_read(in, NAME_FUNCTION, value, &body->jump_name);
    if (span_equals(key, "frfn") || span_equals(key, "cfni")) /* They may define an id. */
        return naming_read(in, NAME_FUNCTION, value, &ignored);
    in->seen_blocks |= span_equals(key, "bb");
    return span_equals(key, "bb") || span_equals(key, "ln") || span_equals(key, "rec") ||
           lines_error(&in->lines, "'%.*s=' is not part of the Callgrind format", SPAN_QUOTE(key));
}

/* Splits "KEY=VALUE" or "KEY: VALUE", and returns the separator; 0 for any other line. */
static char split(struct span line, struct span *key, struct span *value)
{
    *key = (struct span){line.at, line.at};
    while (key->end < line.end && *key->end >= 'a' && *key->end <= 'z')
        key->end++;
    *value = (struct span){key->end, line.end};
    span_skip_blanks(value);
    if (span_is_empty(*key) || span_is_empty(*value) || (*value->at != '=' && *value->at != ':'))
        return '\0';
    const char separator = *value->at++;
    span_skip_blanks(value);
    return separator;
}

static void start_run(struct body *body, struct reading *in)
{
    *body = (struct body){.in = in};
    body->call_object = body->call_file = body->call_name = NOT_GIVEN;
    body->jump_file = body->jump_name = NOT_GIVEN;
    naming_forget_ids(in->naming);
    header_start_part(in);
}

static bool read_line(struct body *body, struct span line)
{
    struct reading *in = body->in;
    const char first = *line.at;
    if ((first >= '0' && first <= '9') || first == '+' || first == '-' || first == '*')
        return read_cost_line(body, line);
    if (first == '#')
        return true;
    if (body->edge.kind == CALL)
        return lines_error(&in->lines, "a calls= line is not followed by its cost");
    if (body->edge.kind != NO_EDGE) { /* A jump may leave its source to the last cost line. */
        move_here(body);
        finish_jump(body);
        body->edge.kind = NO_EDGE;
    }
    struct span key, value;
    const char separator = split(line, &key, &value);
    if (separator == '=')
        return read_assignment(body, key, value);
    flush(body);
    if (separator == ':')
        return header_read_line(in, key, value);
    if (!span_take(&line, RUN_SEPARATOR))
        return lines_error(&in->lines, "not a line of the Callgrind format: '%.*s'",
                           SPAN_QUOTE(line));
    start_run(body, in);
    return true;
}

static bool read_lines(struct reading *in)
{
    struct body body;
    start_run(&body, in);
    for (struct span line; lines_next(&in->lines, &line);)
        if (!read_line(&body, line))
            return false;
    if (in->lines.failed)
        return false;
    if (body.edge.kind == CALL)
        return lines_error(&in->lines, "the file is cut off: it ends before the cost of a call");
    flush(&body);
    return header_finish(in);
}

static bool read_callgrind(const struct input *input, const struct read_options *options,
                           struct profile *profile, struct error *err)
{
    struct reading in = {.lines = lines_of(input, err),
                         .options = options,
                         .profile = profile,
                         .tally = {.profile = profile},
                         .naming = naming_new(),
                         .positions = {POSITION_LINE},
                         .position_count = 1};
    const bool ok = read_lines(&in);
    tally_free(&in.tally);
    if (ok)
        naming_settle_targets(&in);
    naming_free(in.naming);
    vec_free(&in.titles);
    return ok;
}

static enum recognition recognise(const struct input *input)
{
    static const char *const openers[] = {"version",   "creator", "cmd", "desc",
                                          "positions", "fl",      "fn",  "ob"};
    enum recognition answer = NOT_THIS_FORMAT;
    struct lines lines = lines_of(input, NULL);
    struct span line, key, value;
    for (size_t seen = 0; seen < HEADER_LINES_SEARCHED && lines_next(&lines, &line); seen++) {
        if (span_take(&line, "# callgrind format") || span_take(&line, RUN_SEPARATOR))
            return SURELY_THIS_FORMAT;
        if (*line.at == '#')
            continue;
        const char separator = split(line, &key, &value);
        if (!separator)
            break;
        if (separator == ':' && span_equals(key, "events"))
            return SURELY_THIS_FORMAT;
        for (size_t i = 0; i < COUNT_OF(openers); i++)
            if (span_equals(key, openers[i]))
                answer = MAYBE_THIS_FORMAT;
    }
    return answer;
}

const struct reader reader_callgrind = {
    .name = "callgrind", .recognise = recognise, .read = read_callgrind};

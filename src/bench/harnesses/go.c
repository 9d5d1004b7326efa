/* go.c - the benchmarks of Go's testing package, from Go 1.17, which passes arguments in registers.
 *
 * With -benchtime=Nx, runN() is called for one iteration and then for N. A benchmark that calls
 * Run() is a group, and its members come while it runs. */
#include <inttypes.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/hash.h"
#include "bench/harness.h"
#include "symbols/members.h"

enum {
    RUN,
    MATCH,
    RUN_N,
    LOOP,
    START,
    STOP,
    RESET,
    FAIL,
    SKIP,
    PARALLEL,
    MONITOR,
    PREEMPT,
    SCAVENGE,
    UPKEEP
};

#define HOOK(id, options, name)                                                                    \
    {                                                                                              \
        id, options, name, name                                                                    \
    }
static const struct harness_hook hooks[] = {
    HOOK(RUN_N, ON_BOTH | SIGNATURE, "testing.(*B).runN"),
    HOOK(RUN, ON_BOTH | IF_RECOGNISED, "testing.(*B).Run"),
    HOOK(MATCH, ON_RETURN | IF_RECOGNISED, "testing.(*matcher).fullName"),
    HOOK(LOOP, ON_ENTRY | IF_RECOGNISED, "testing.(*B).loopSlowPath"),
    HOOK(START, ON_BOTH | IF_RECOGNISED, "testing.(*B).StartTimer"),
    HOOK(STOP, ON_ENTRY | IF_RECOGNISED, "testing.(*B).StopTimer"),
    HOOK(RESET, ON_BOTH | IF_RECOGNISED, "testing.(*B).ResetTimer"),
    HOOK(FAIL, ON_ENTRY | IF_RECOGNISED, "testing.(*common).Fail"),
    HOOK(SKIP, ON_ENTRY | IF_RECOGNISED, "testing.(*common).SkipNow"),
    HOOK(PARALLEL, ON_ENTRY | IF_RECOGNISED, "testing.(*B).RunParallel"),
    HOOK(MONITOR, ON_ENTRY | IF_RECOGNISED, "runtime.sysmon"),
    HOOK(PREEMPT, ON_ENTRY | IF_RECOGNISED, "runtime.retake"),
    HOOK(SCAVENGE, ON_RETURN | IF_RECOGNISED, "runtime.(*scavengerState).run"),
    /* Each round starts with a new stack and empty caches of memory. What it costs to fill them
     * depends on the last collection, and could outweigh ten iterations. */
    HOOK(UPKEEP, UNCOUNTED | IF_RECOGNISED, "runtime.newstack"),
    HOOK(UPKEEP, UNCOUNTED | IF_RECOGNISED, "runtime.(*mcache).nextFree"),
    HOOK(UPKEEP, UNCOUNTED | IF_RECOGNISED, "runtime.(*mheap).alloc"),
    HOOK(UPKEEP, UNCOUNTED | IF_RECOGNISED, "runtime.stackalloc"),
    HOOK(UPKEEP, UNCOUNTED | IF_RECOGNISED, "runtime.gcTrigger.test"),
    {0},
};

/* A call of Run(). */
struct level {
    struct benchmark *benchmark; /* NULL if it does not run. */
    uint64_t object;             /* Its B. */
    uint64_t iterations;
    bool is_group, timing;
};

/* The random generators of a thread, which seed maps among others. A version has some of them. */
enum { FAST, CHEAP, CHACHA, GENERATORS };

struct state {
    uint64_t generators[GENERATORS]; /* Their offsets in a runtime.m. */
    uint64_t seeds;                  /* Since the timer was reset. */
    uint64_t sweeper_parked;         /* The address of that flag, or 0. */
    VEC(struct level) levels;
    bool matching;
    time_t last_heard;
};

static bool prepare(struct bench *bench, struct program *program, struct error *err)
{
    (void)err;
    static const char *const replaced[] = {"-*test.benchtime", "-*test.count", "-*test.cpu",
                                           "-*test.run"};
    word_list *words = &program->words;
    for (size_t at = words->count; --at > 0;) {
        char *option = xstrndup(words->items[at], strcspn(words->items[at], "="));
        for (size_t i = 0; i < COUNT_OF(replaced); i++) {
            if (!glob_matches(replaced[i], option))
                continue;
            if (!strchr(words->items[at], '=') && at + 1 < words->count)
                words_remove(words, at + 1);
            words_remove(words, at);
        }
        free(option);
    }
    char *iterations = xasprintf("-test.benchtime=%" PRIu64 "x", bench->iterations);
    words_insert(words, 1, iterations);
    words_insert(words, 1, "-test.bench=.");
    words_insert(words, 1, "-test.run=^$");
    free(iterations);
    program_set(program, "GOMAXPROCS", "1");
    program_set(program, "GOGC", "off");
    program_set(program, "GOMEMLIMIT", "4GiB");
    program_extend(program, "GODEBUG", "asyncpreemptoff=1,memprofilerate=0", ',', false);
    return true;
}

static void match(struct stop *stop, struct state *state)
{
    const uint64_t *registers = stop->registers; /* The name, whether it matches, and if in part. */
    char *name = stop_text(stop, registers[RAX], registers[RBX]);
    const bool runs = (uint8_t)registers[RCX] && suite_may_want(stop->suite, name);
    recorder_set_register(stop->at, RCX, runs);
    vec_push(&state->levels,
             {runs ? suite_begin(stop->suite, name) : NULL, .is_group = (uint8_t)registers[RDI]});
    free(name);
}

static void find_sweeper(const struct stop *stop, struct state *state, struct binary *binary)
{
    static const char *const names[] = {"g", "parked"};
    uint64_t offsets[COUNT_OF(names)], sweep, bias;
    binary_find_members(binary, "runtime.sweepdata", names, offsets, COUNT_OF(names));
    if (offsets[0] != NO_MEMBER && offsets[1] == offsets[0] + sizeof sweep &&
        binary_find_symbol(binary, "runtime.sweep", &sweep, NULL) &&
        stop_bias(stop, stop->suite->program->path, &bias))
        state->sweeper_parked = sweep + bias + offsets[1];
}

static void inspect_runtime(const struct stop *stop, struct state *state)
{
    static const char *const names[] = {
        [FAST] = "fastrand", [CHEAP] = "cheaprand", [CHACHA] = "chacha8"};
    const char *path = stop->suite->program->path;
    struct binary *binary = binary_open(path, &(struct error){""});
    memset(state->generators, 0xff, sizeof state->generators);
    if (binary) {
        binary_find_members(binary, "runtime.m", names, state->generators, GENERATORS);
        find_sweeper(stop, state, binary);
    }
    if (state->generators[FAST] == NO_MEMBER && state->generators[CHACHA] == NO_MEMBER)
        warning("%s has no debug information on Go's random generators, so benchmarks that use "
                "maps may vary by a few percent",
                basename(path));
    binary_close(binary);
}

/* What they would give depends on which thread runs, and on all that it has done before. */
static void seed_generators(const struct stop *stop, struct state *state)
{
    enum { THREAD_OF_GOROUTINE = 48, CHACHA_SEED = 256, CHACHA_WORDS = 4, CHACHA_POSITION = 288 };
    const uint64_t thread = stop_word(stop, stop->registers[R14] + THREAD_OF_GOROUTINE);
    const uint64_t seed = hash_mix(++state->seeds, 1);
    for (int kind = FAST; kind <= CHEAP; kind++)
        if (state->generators[kind] != NO_MEMBER)
            recorder_write(stop->at, thread + state->generators[kind], seed);
    if (state->generators[CHACHA] == NO_MEMBER)
        return;
    const uint64_t chacha = thread + state->generators[CHACHA];
    for (uint64_t word = 0; word < CHACHA_WORDS; word++)
        recorder_write(stop->at, chacha + CHACHA_SEED + word * sizeof word, seed + word);
    recorder_write(stop->at, chacha + CHACHA_POSITION, 0); /* Its buffer is used up. */
    recorder_write(stop->at, chacha + CHACHA_POSITION + sizeof seed, 0);
}

/* runN() begins with a collection, and may finish sweeping while the background sweeper still waits
 * for a turn, which then falls on the benchmark. One that seems to be awake is never woken. The
 * rest of the word that is written is a pointer that does not change. */
static void keep_sweeper_asleep(const struct stop *stop, const struct state *state)
{
    if (!state->sweeper_parked)
        return;
    const uint64_t word = state->sweeper_parked + 1 - sizeof word;
    recorder_write(stop->at, word, stop_word(stop, word) & UINT64_MAX >> CHAR_BIT);
}

static void follow_timer(struct stop *stop, struct state *state, struct level *level, int hook)
{
    if (!stop->returns && stop->registers[RAX] != level->object)
        return;
    if (hook == SKIP && level->benchmark && !suite_selects(stop->suite, level->benchmark->name))
        level->is_group = true; /* It ran only in case it had members that are wanted. */
    else if (hook == FAIL || hook == SKIP)
        suite_fail(stop->suite, level->benchmark, hook == FAIL ? "it failed" : "it was skipped");
    if (hook == RESET && !stop->returns) {
        suite_restart(stop->suite, level->benchmark);
        state->seeds = 0;
    }
    if (stop->returns)
        seed_generators(stop, state);
    if (hook != RESET)
        level->timing = hook == START;
    stop_time_image(stop, level->benchmark, level->timing && stop->returns && !level->is_group);
}

static void follow_benchmark(struct stop *stop, struct state *state, int hook)
{
    enum { LONGEST_GRAIN_US = 100 };
    struct level *level = &state->levels.items[state->levels.count - 1];
    if (hook == RUN && stop->returns) {
        suite_end(stop->suite, level->benchmark);
        state->levels.count--;
    } else if (hook == RUN) {
        level->is_group = true;
        stop_time_image(stop, NULL, false);
    } else if (hook == RUN_N && !stop->returns) {
        level->object = level->object ? level->object : stop->registers[RAX];
        level->iterations = stop->registers[RBX];
        keep_sweeper_asleep(stop, state);
    } else if (hook == RUN_N && level->benchmark) {
        level->benchmark->iterations = level->is_group ? 0 : level->iterations;
    } else if (hook == LOOP) {
        level->iterations = stop->bench->iterations;
    } else if (hook == PARALLEL) { /* It batches iterations by the time that the last round took. */
        usleep(LONGEST_GRAIN_US);
    } else if (hook != MATCH) {
        follow_timer(stop, state, level, hook);
    }
}

/* The runtime's monitor preempts a goroutine after 10 ms. Its clock stands still, unless a
 * benchmark has run so long that it may need that to go on, and would hardly show the cost. */
static void hooked(struct stop *stop, int hook)
{
    enum { PATIENCE_S = 2 };
    struct state *state = stop->state;
    if (!stop_drive(stop))
        return;
    if (hook == PREEMPT) {
        if (time(NULL) - state->last_heard < PATIENCE_S)
            recorder_set_register(stop->at, RAX, 1);
        return;
    }
    if (hook == SCAVENGE) { /* Having freed nothing, it sets no timer for the scheduler to check. */
        recorder_set_register(stop->at, RAX, 0);
        return;
    }
    if (!state->last_heard)
        inspect_runtime(stop, state);
    state->last_heard = time(NULL);
    if (hook == MONITOR)
        stop_time_thread(stop, NULL, false);
    else if (hook == MATCH && state->matching)
        match(stop, state);
    else if (state->levels.count)
        follow_benchmark(stop, state, hook);
    if (hook == RUN || hook == MATCH)
        state->matching = hook == RUN && !stop->returns;
}

static void free_state(void *state)
{
    vec_free(&((struct state *)state)->levels);
}

const struct harness harness_go = {
    .name = "Go",
    .settings = "GOMAXPROCS=1 GOGC=off GOMEMLIMIT=4GiB GODEBUG=asyncpreemptoff=1,memprofilerate=0",
    .hooks = hooks,
    .state_size = sizeof(struct state),
    .resumes = true,
    .prepare = prepare,
    .hooked = hooked,
    .free_state = free_state,
};

/* driver.c - the observer that sets the harnesses' hooks, and passes their requests on. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/glob.h"
#include "bench/harness.h"
#include "profile/names.h"
#include "symbols/demangle.h"

#define ENTRY(name) extern const struct harness harness_##name;
#include "harnesses.inc"
#undef ENTRY
#define ENTRY(name) &harness_##name,
const struct harness *const all_harnesses[] = {
#include "harnesses.inc"
    NULL};

enum { HARNESSES = COUNT_OF(all_harnesses) - 1, MOST_HOOKS = 64 };

struct driven_image {
    const struct harness *driver;
    void *states[HARNESSES];
};

static size_t number_of(const struct harness *harness)
{
    size_t number = 0;
    while (all_harnesses[number] != harness)
        number++;
    return number;
}

/* A part or a copy that the compiler has made may take other arguments. */
static bool is_derived(const char *symbol)
{
    return strstr(symbol, ".cold") || strstr(symbol, ".part.") || strstr(symbol, ".isra.") ||
           strstr(symbol, ".constprop.");
}

static bool is_hooked_by(const struct harness_hook *hook, const char *symbol)
{
    if (!symbol || !strstr(symbol, hook->needle) || is_derived(symbol))
        return false;
    char *full = demangle(symbol), *name = name_without_suffixes(full ? full : symbol);
    char *arguments = name[strlen(name) - 1] == '>' ? strstr(name, "::<") : NULL;
    if (arguments)
        *arguments = '\0';
    const bool matches = glob_matches(hook->glob, name + (*name == '<'));
    free(name);
    free(full);
    return matches;
}

static const struct harness_hook *hook_for(const struct harness *harness, struct binary *binary,
                                           const struct binary_function *function)
{
    size_t count = 0;
    if (!harness->hooks || !function || !function->symbol || function->resumed_after)
        return NULL;
    const struct binary_alias *aliases = binary_aliases(binary, function, &count);
    for (const struct harness_hook *hook = harness->hooks; hook->needle; hook++)
        for (size_t i = 0; i <= count; i++)
            if (is_hooked_by(hook, i < count ? aliases[i].symbol : function->symbol))
                return hook;
    return NULL;
}

/* quern itself holds each sign, but with nothing after it. */
static bool has_sign(const struct harness *harness, const struct binary *binary)
{
    const struct binary_section *section =
        harness->sign ? binary_find_section(binary, ".rodata") : NULL;
    size_t size = 0;
    const uint8_t *bytes = section ? binary_bytes(binary, section->address, &size) : NULL;
    const uint8_t *found = bytes && size ? memmem(bytes, LESSER(size - 1, section->size),
                                                  harness->sign, strlen(harness->sign))
                                         : NULL;
    return found && found[strlen(harness->sign)];
}

const struct harness *driver_recognise(struct bench *bench, const struct program *program)
{
    struct binary *binary = binary_open(program->path, &(struct error){""});
    size_t count = 0;
    const struct binary_function *functions = binary ? binary_functions(binary, &count) : NULL;
    const struct harness *found = NULL;
    for (size_t number = 0; number < HARNESSES; number++) {
        const struct harness *harness = all_harnesses[number];
        for (size_t i = 0; harness->prepare && !found && i < count; i++) {
            const struct harness_hook *hook = hook_for(harness, binary, &functions[i]);
            found = hook && hook->options & SIGNATURE ? harness : NULL;
        }
    }
    binary_close(binary);
    bench->recognised |= found ? 1u << number_of(found) : 0;
    return found;
}

static void list_functions(void *self, struct binary *binary, module_functions *functions)
{
    struct bench *bench = self;
    bool has_signature[HARNESSES] = {0};
    vec_for_each (function, functions) {
        const struct binary_function *known = binary_function_at(binary, function->start);
        for (size_t number = 0; number < HARNESSES; number++) {
            const struct harness *harness = all_harnesses[number];
            const struct harness_hook *hook = hook_for(harness, binary, known);
            if (!hook || (hook->options & IF_RECOGNISED && !(bench->recognised >> number & 1)))
                continue;
            if (hook->options & UNCOUNTED) {
                function->flags |= FUNCTION_REGION;
                continue;
            }
            has_signature[number] |= hook->options & SIGNATURE;
            function->hook =
                hook_numbered(HOOKS_OF_BENCH + number * MOST_HOOKS + (hook - harness->hooks),
                              (hook->options & ON_BOTH) | HOOK_STOPS);
        }
    }
    for (size_t number = 0; number < HARNESSES; number++)
        if (!has_signature[number] && has_sign(all_harnesses[number], binary))
            bench->unseen = all_harnesses[number];
}

static struct stop stop_for(const struct observed *at, size_t number)
{
    struct bench *bench = at->self;
    struct driven_image *image = at->image_state;
    if (!image->states[number])
        image->states[number] = xcalloc(1, all_harnesses[number]->state_size + 1);
    return (struct stop){bench, &bench->suite, at, all_harnesses[number],
                         .state = image->states[number]};
}

static void kill_images(const struct recorder *recorder)
{
    vec_for_each (image, &recorder->images)
        if ((*image)->pid > 0)
            kill((*image)->pid, SIGKILL);
    kill(recorder->pid, SIGKILL);
}

static void pass_on_hook(const struct observed *at, const struct client_request *request)
{
    const uint64_t number = request->words[1] - HOOKS_OF_BENCH;
    struct stop stop = stop_for(at, number / MOST_HOOKS);
    const struct harness_hook *hook = stop.harness->hooks;
    while (hook->needle && (size_t)(hook - stop.harness->hooks) < number % MOST_HOOKS)
        hook++;
    if (!hook->needle || request->text_size < sizeof stop.registers)
        return;
    memcpy(stop.registers, request->text, sizeof stop.registers);
    stop.returns = request->words[0] == REQUEST_HOOK_RETURN;
    if (!stop.harness->prepare ||
        (stop.bench->prepared == stop.harness && at->image->pid == at->recorder->pid)) {
        stop.harness->hooked(&stop, hook->id);
    } else if (hook->options & SIGNATURE && !stop.bench->prepared) {
        char *why = xasprintf(
            "quern must choose the arguments of a suite for %s, so give it this as the command: %s",
            stop.harness->name, at->image->command);
        stop_give_up(&stop, why);
        free(why);
    }
}

static uint64_t request(const struct observed *at, const struct client_request *request)
{
    struct bench *bench = at->self;
    const uint64_t changes = bench->suite.changes;
    if (request_is_hook(request->words, HOOKS_OF_BENCH, (size_t)HARNESSES * MOST_HOOKS))
        pass_on_hook(at, request);
    for (size_t number = 0; number < HARNESSES; number++) {
        if (!all_harnesses[number]->requested)
            continue;
        struct stop stop = stop_for(at, number);
        stop.harness->requested(&stop, request);
    }
    if (bench->progress && changes != bench->suite.changes)
        bench->progress(&bench->suite);
    return 0;
}

/* The timer ticks once a second. */
static void readable(void *self, int file)
{
    struct bench *bench = self;
    uint64_t ticks;
    if (file != bench->timer || read(file, &ticks, sizeof ticks) != sizeof ticks)
        return;
    const uint64_t changes = bench->suite.changes + bench->marks->changes;
    bench->idle_ticks = changes == bench->changes ? bench->idle_ticks + 1 : 0;
    bench->changes = changes;
    bench->timed_out |= bench->timeout && bench->idle_ticks >= bench->timeout;
    if (bench->timed_out || bench->signal)
        kill_images(bench->store->recorder);
}

static void image_ended(const struct observed *at)
{
    struct driven_image *image = at->image_state;
    for (size_t number = 0; number < HARNESSES; number++) {
        if (image->states[number] && all_harnesses[number]->free_state)
            all_harnesses[number]->free_state(image->states[number]);
        free(image->states[number]);
    }
}

static void left_open(void *context, const char *name)
{
    struct suite *suite = &((struct bench *)context)->suite;
    if (suite_selects(suite, name))
        suite_fail(suite, suite_begin(suite, name), "it began and never ended");
}

void driver_attach(struct bench *bench)
{
    static const struct observer observer = {
        .image_state_size = sizeof(struct driven_image),
        .list_functions = list_functions,
        .readable = readable,
        .image_ended = image_ended,
        .request = request,
    };
    struct recorder *recorder = bench->store->recorder;
    recorder->settings.passes_for_valgrind = true;
    recorder_observe(recorder, &observer, bench);
    bench->marks = marks_of(recorder);
    bench->marks->left_open = left_open;
    bench->marks->context = bench;
    for (size_t number = 0; number < HARNESSES; number++)
        if (all_harnesses[number]->name_function)
            bench->marks->name_function = all_harnesses[number]->name_function;
}

bool stop_drive(struct stop *stop)
{
    struct driven_image *image = stop->at->image_state;
    if (!image->driver) {
        image->driver = stop->harness;
        marks_take_over(stop->bench->marks, stop->at);
        stop->bench->driven = true;
    }
    stop->bench->drivers |= 1u << number_of(stop->harness);
    return image->driver == stop->harness;
}

void stop_give_up(struct stop *stop, const char *why)
{
    bench_note_trouble(stop->bench, "%s", why);
    stop->bench->driven = true;
    kill_images(stop->at->recorder);
}

static uint32_t mark_for(const struct benchmark *benchmark, bool on)
{
    return on && benchmark && benchmark->state == BENCHMARK_RUNS ? benchmark->region : MARK_DROPPED;
}

void stop_time_image(struct stop *stop, const struct benchmark *benchmark, bool on)
{
    if (store_mark_of(stop->bench->store, stop->at) != mark_for(benchmark, on))
        marks_set_image(stop->bench->marks, stop->at, mark_for(benchmark, on));
}

void stop_time_thread(struct stop *stop, const struct benchmark *benchmark, bool on)
{
    marks_set_thread(stop->bench->marks, stop->at, mark_for(benchmark, on));
}

bool stop_bias(const struct stop *stop, const char *path, uint64_t *bias)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    vec_for_each (module, &stop->at->image->modules) {
        const struct object *object = &stop->at->recorder->objects.all.items[module->object];
        if (object->identity.device == file.st_dev && object->identity.inode == file.st_ino) {
            *bias = module->bias;
            return true;
        }
    }
    return false;
}

uint64_t stop_word(const struct stop *stop, uint64_t address)
{
    uint64_t word;
    return recorder_read(stop->at, address, &word, sizeof word) == sizeof word ? word : 0;
}

char *stop_text(const struct stop *stop, uint64_t address, size_t size)
{
    char text[MOST_READ];
    return xstrndup(text, recorder_read(stop->at, address, text, LESSER(size, sizeof text)));
}

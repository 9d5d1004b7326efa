/* serve.c - answers each engine, and collects its counts when a thread or an image ends. */
#include "record/serve.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/command_line.h"
#include "base/macros.h"
#include "record/modules.h"

enum { STATUS_FAILED = 125 };

#define OBSERVE(recorder, function, ...)                                                           \
    do {                                                                                           \
        for (struct observer *each = &(recorder)->observer; each; each = each->next)               \
            if (each->function)                                                                    \
                each->function(each->self, __VA_ARGS__);                                           \
    } while (0)

static void fail(struct recorder *recorder, int status, const char *text)
{
    if (recorder->failure) {
        warning("%s", text);
        return;
    }
    recorder->failure = status;
    error_set(&recorder->failure_cause, "%s", text);
}

struct image *serve_new_image(struct recorder *recorder, int socket)
{
    struct image *image = image_new(socket);
    epoll_ctl(recorder->poller, EPOLL_CTL_ADD, socket,
              &(struct epoll_event){EPOLLIN, {.fd = socket}});
    vec_push(&recorder->images, image);
    return image;
}

static void acknowledge(const struct image *image)
{
    socket_answer(image->socket, "", 1, NULL, 0);
}

static void read_events(struct recorder *recorder, struct image *image, uint32_t slice,
                        uint64_t size)
{
    struct shared_thread *shared = image_thread_memory(image, slice);
    if (!shared || size > STREAM_CHUNK_SIZE) {
        fail(recorder, STATUS_FAILED, "cannot read a thread's events");
        return;
    }
    const struct shared_layout *layout = &image->header->layout;
    const uint8_t *chunks = (uint8_t *)shared + slice_stream_offset(layout) - layout->shadow_size;
    const size_t chunk = image_thread(image, slice)->chunks_read++ % STREAM_CHUNKS;
    if (!image->damaged)
        OBSERVE(recorder, events, image, slice, chunks + chunk * STREAM_CHUNK_SIZE, size);
    shared->chunks_read++;
    syscall(SYS_futex, &shared->chunks_read, FUTEX_WAKE, INT_MAX);
}

static void collect(struct recorder *recorder, struct image *image, uint32_t slice)
{
    const struct observer *observer = &recorder->observer;
    harvest_thread(&recorder->harvest, image, slice);
    recorder->harvest.taken = false;
    for (; observer; observer = observer->next)
        recorder->harvest.taken |=
            observer->harvested &&
            observer->harvested(observer->self, image, slice, &recorder->harvest);
    if (recorder->harvest.taken)
        return;
    struct ledger_entry entry = ledger_open(&recorder->ledger, image, slice);
    ledger_add_harvest(&entry, &recorder->harvest);
}

static void end_thread(struct recorder *recorder, struct image *image, uint32_t slice)
{
    const struct shared_thread state = image_thread_state(image, slice);
    if (state.state == SLICE_FREE || !state.tid) /* It never ran. */
        return;
    const uint64_t unread = state.stream_at - state.stream_chunk;
    /* A thread that was killed while it waited for room has handed its chunk over already. */
    if (unread > 0 && unread <= STREAM_CHUNK_SIZE && state.chunks_left == state.chunks_read) {
        image_read_log(image); /* The thread may still run. */
        read_events(recorder, image, slice, unread);
    }
    collect(recorder, image, slice);
    OBSERVE(recorder, thread_ended, image, slice);
}

static uint32_t slice_count(const struct image *image)
{
    return LESSER(image->header->slices, SHARED_MAX_SLICES);
}

static void collect_parked(struct recorder *recorder, struct image *image)
{
    for (uint32_t slice = 0; slice < slice_count(image); slice++) {
        const struct shared_thread thread = image_thread_state(image, slice);
        if (thread.state != SLICE_RUNNING)
            continue;
        collect(recorder, image, slice);
        harvest_clear_counters(&recorder->harvest, image, slice);
    }
}

/* A forked child says nothing of itself but through its first thread. */
static void learn_pid(struct image *image)
{
    for (uint32_t slice = 0; !image->pid && slice < slice_count(image); slice++)
        image->pid = (pid_t)image_thread_state(image, slice).pid;
}

static void finish(struct recorder *recorder, struct image *image, bool by_exec)
{
    image_read_log(image);
    learn_pid(image);
    for (uint32_t slice = 0; slice < slice_count(image); slice++)
        end_thread(recorder, image, slice);
    if (image->damaged)
        fail(recorder, STATUS_FAILED,
             "the program wrote over quern's records, so counts are missing");
    if (image->modules.items[0].object)
        objects_name_generated(&recorder->objects, image->modules.items[0].object, image->pid,
                               recorder->started);
    recorder->outside_inputs |= image->header->outside_inputs;
    recorder->ran |= image->counters.count > 1;
    OBSERVE(recorder, image_ended, image, by_exec);
}

static void unlink_image(struct recorder *recorder, struct image *image)
{
    vec_for_each (other, &recorder->images) {
        if ((*other)->predecessor == image)
            (*other)->predecessor = NULL;
        if ((*other)->successor == image)
            (*other)->successor = NULL;
    }
    size_t at = 0;
    while (recorder->images.items[at] != image)
        at++;
    recorder->images.items[at] = recorder->images.items[--recorder->images.count];
    epoll_ctl(recorder->poller, EPOLL_CTL_DEL, image->socket, NULL);
}

void serve_end(struct recorder *recorder, struct image *image, bool by_exec)
{
    if (image->header)
        finish(recorder, image, by_exec);
    acknowledge(image);
    unlink_image(recorder, image);
    image_free(image);
}

static void set_command(struct image *image, const char *text, size_t size)
{
    vec_resize(&image->arguments, size + 1);
    memcpy(image->arguments.items, text, size);
    image->arguments.count = size;
    VEC(char *) words = {0};
    for (char *word = image->arguments.items; word < image->arguments.items + size;
         word += strlen(word) + 1)
        vec_push(&words, word);
    vec_push(&words, NULL);
    image->command = command_line_join(words.items);
    vec_free(&words);
}

static bool has_message(const struct image *image)
{
    return poll(&(struct pollfd){image->socket, POLLIN, 0}, 1, 0) > 0;
}

static void greet(struct recorder *recorder, struct image *image, const struct received *hello)
{
    struct error err;
    image->pid = (pid_t)hello->message.number;
    set_command(image, hello->text, hello->message.text_size);
    if (!image_share_memory(image, &err)) {
        fail(recorder, STATUS_FAILED, err.text);
        shutdown(image->socket, SHUT_RDWR);
        return;
    }
    struct engine_settings settings = recorder->settings;
    settings.in_region = image->inherited_region != 0;
    socket_answer(image->socket, &settings, sizeof settings, &image->memory, 1);
    OBSERVE(recorder, image_started, image, image->predecessor, image->exec_slice);
    if (image->predecessor && image->predecessor->successor == image)
        image->predecessor->successor = NULL;
    image->predecessor = NULL;
}

/* Returns the new image, and the engine's end of its socket; or NULL. */
static struct image *new_descendant(struct recorder *recorder, int *their_socket)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        fail(recorder, STATUS_FAILED,
             "too many processes run at once for quern's limit on open files");
        return NULL;
    }
    *their_socket = ends[1];
    return serve_new_image(recorder, ends[0]);
}

static void answer_fork(struct recorder *recorder, struct image *parent, uint32_t slice)
{
    int files[2] = {-1, -1};
    struct error err;
    struct image *child = new_descendant(recorder, &files[0]);
    const bool ready = child && image_share_memory(child, &err);
    if (ready)
        files[1] = child->memory;
    else if (child)
        fail(recorder, STATUS_FAILED, err.text);
    socket_answer(parent->socket, "", 1, files, ready ? 2 : 0);
    if (child)
        close(files[0]);
    if (ready) {
        image_inherit(child, parent);
        OBSERVE(recorder, image_started, child, parent, slice);
    }
}

static void answer_exec(struct recorder *recorder, struct image *image, const struct received *exec)
{
    const struct observer *observer = &recorder->observer;
    const struct message *message = &exec->message;
    int socket = -1;
    const bool follows =
        !observer->follows_exec ||
        observer->follows_exec(observer->self, image, exec->text, message->text_size);
    struct image *next = follows ? new_descendant(recorder, &socket) : NULL;
    socket_answer(image->socket, "", 1, &socket, next != NULL);
    image->calls_exec = (pid_t)image_thread_state(image, message->address).pid == image->pid;
    if (!next)
        return;
    close(socket);
    next->predecessor = image;
    next->exec_slice = message->address;
    if (message->number < image->regions.count)
        next->inherited_region = ledger_region(&recorder->ledger, image, message->number);
    if (image->calls_exec)
        image->successor = next;
}

static void order(struct recorder *recorder, struct image *image, struct engine_order order);

static void answer_stopped(struct recorder *recorder, struct image *image,
                           const struct received *stopped)
{
    const struct observer *observer = &recorder->observer;
    struct client_request request = {.text = "", .end = stopped->message.address};
    const bool asks = stopped->message.text_size >= sizeof request.words;
    if (asks) {
        memcpy(request.words, stopped->text, sizeof request.words);
        request.text = stopped->text + sizeof request.words;
    }
    const uint64_t result = observer->stopped
                                ? observer->stopped(observer->self, image, stopped->message.number,
                                                    asks ? &request : NULL)
                                : 0;
    order(recorder, image, (struct engine_order){ORDER_GO_ON, result});
}

static void reset(struct recorder *recorder, struct image *image)
{
    collect_parked(recorder, image);
    OBSERVE(recorder, code_forgotten, image);
    recorder->ran = true;
    image_forget_code(image);
    acknowledge(image);
}

static void order(struct recorder *recorder, struct image *image, struct engine_order order)
{
    socket_answer(image->socket, &order, sizeof order, NULL, 0);
    struct received received;
    while (order.kind != ORDER_GO_ON && socket_receive(image->socket, &received)) {
        free(received.text);
        image_read_log(image);
        if (received.message.kind == MESSAGE_STOPPED)
            return;
        if (received.message.kind == MESSAGE_RESET) {
            reset(recorder, image);
        } else if (received.message.kind == MESSAGE_LOG_FULL) {
            image_rewind_log(image);
            acknowledge(image);
        }
    }
}

void recorder_checkpoint(struct recorder *recorder, struct image *image)
{
    order(recorder, image, (struct engine_order){ORDER_PARK, 0});
    collect_parked(recorder, image);
}

void recorder_set_stream(struct recorder *recorder, struct image *image, enum stream_level level)
{
    order(recorder, image, (struct engine_order){ORDER_STREAM, level});
}

static bool is_asleep(int tid)
{
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", tid, tid);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    const char *state = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    return !state || state[2] == 'S' || state[2] == 'Z' || state[2] == 'X';
}

static void answer_asleep(const struct image *image, const struct received *question)
{
    const int *tids = (const int *)question->text;
    bool asleep = true;
    for (size_t i = 0; asleep && i < question->message.text_size / sizeof *tids; i++)
        asleep = is_asleep(tids[i]);
    socket_answer(image->socket, &asleep, sizeof asleep, NULL, 0);
}

static void acknowledge_log(struct recorder *recorder, struct image *image)
{
    image_rewind_log(image);
    acknowledge(image);
    if (!recorder->settings.like_valgrind) /* The stand-ins keep their own books. */
        ledger_look_ahead(&recorder->ledger, image);
}

static void handle(struct recorder *recorder, struct image *image, struct received *received)
{
    const uint32_t slice = received->message.number % SHARED_MAX_SLICES;
    switch (received->message.kind) {
    case MESSAGE_MODULE:
        modules_answer(recorder, image, received);
        break;
    case MESSAGE_LOG_FULL:
        acknowledge_log(recorder, image);
        break;
    case MESSAGE_RESET:
        reset(recorder, image);
        break;
    case MESSAGE_EVENTS:
        read_events(recorder, image, slice, received->message.address);
        break;
    case MESSAGE_STOPPED:
        answer_stopped(recorder, image, received);
        break;
    case MESSAGE_ASLEEP:
        answer_asleep(image, received);
        break;
    case MESSAGE_THREAD_END:
        end_thread(recorder, image, slice);
        image_release_slice(image, slice);
        break;
    case MESSAGE_FORK:
        answer_fork(recorder, image, slice);
        break;
    case MESSAGE_EXEC:
        answer_exec(recorder, image, received);
        break;
    case MESSAGE_EXIT:
        image->exit_slice = slice;
        image->exit_end = received->message.address;
        serve_end(recorder, image, false);
        break;
    default:
        warning("%s", received->text);
    }
}

void serve_message(struct recorder *recorder, struct image *image)
{
    /* An image ends before the one that replaces it begins. */
    struct image *replaced = image->predecessor;
    if (replaced && replaced->successor == image && has_message(replaced))
        image = replaced;
    struct received received;
    if (!socket_receive(image->socket, &received)) {
        serve_end(recorder, image, image->calls_exec || image->successor);
        return;
    }
    if (received.message.kind == MESSAGE_FAILURE) {
        fail(recorder, (int)received.message.number, received.text);
    } else if (image->header) {
        image_read_log(image);
        learn_pid(image);
        image->calls_exec = false;
        handle(recorder, image, &received);
    } else if (received.message.kind == MESSAGE_HELLO) {
        greet(recorder, image, &received);
    }
    if (received.file >= 0)
        close(received.file);
    free(received.text);
}

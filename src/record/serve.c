/* serve.c - answers each engine, and collects its counts when a thread or an image ends. */
#include "record/serve.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/command_line.h"
#include "base/macros.h"
#include "record/collect.h"
#include "record/cpus.h"
#include "record/modules.h"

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
    cpus_come_back();
    if (image->header)
        collect_image(recorder, image, by_exec);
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
        collect_failure(recorder, STATUS_FAILED, err.text);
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
        collect_failure(recorder, STATUS_FAILED,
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
    if (ready) { /* The parent stands still until the answer, so observers can read its counters. */
        files[1] = child->memory;
        image_inherit(child, parent);
        OBSERVE(recorder, image_started, child, parent, slice);
    } else if (child) {
        collect_failure(recorder, STATUS_FAILED, err.text);
    }
    socket_answer(parent->socket, "", 1, files, ready ? 2 : 0);
    if (child)
        close(files[0]);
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
    vec_resize(&next->exec_text, message->text_size + 1);
    memcpy(next->exec_text.items, exec->text, --next->exec_text.count);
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
        request.text_size = stopped->message.text_size - sizeof request.words;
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
        } else if (received.message.kind == MESSAGE_LOG && received.message.number) {
            acknowledge(image);
        }
    }
}

void recorder_checkpoint(struct recorder *recorder, struct image *image)
{
    order(recorder, image, (struct engine_order){ORDER_PARK, 0});
    collect_parked(recorder, image);
}

void recorder_empty_caches(struct recorder *recorder, struct image *image)
{
    order(recorder, image, (struct engine_order){ORDER_EMPTY_CACHES, 0});
}

void recorder_idle(struct recorder *recorder, struct image *image)
{
    order(recorder, image, (struct engine_order){ORDER_IDLE, 0});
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

static void follow_log(struct recorder *recorder, struct image *image, bool engine_waits)
{
    if (engine_waits)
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
    case MESSAGE_LOG:
        follow_log(recorder, image, received->message.number);
        break;
    case MESSAGE_RESET:
        reset(recorder, image);
        break;
    case MESSAGE_EVENTS:
        collect_events(recorder, image, slice, received->message.address);
        break;
    case MESSAGE_STOPPED:
        answer_stopped(recorder, image, received);
        break;
    case MESSAGE_ASLEEP:
        answer_asleep(image, received);
        break;
    case MESSAGE_THREAD_END:
        collect_thread(recorder, image, slice);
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
        memcpy(&image->death, received->text,
               LESSER(received->message.text_size, sizeof image->death));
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
    cpus_note_program(received.message.cpu);
    if (received.message.kind == MESSAGE_EVENTS || received.message.kind == MESSAGE_LOG)
        cpus_step_aside();
    else
        cpus_come_back();
    if (received.message.kind == MESSAGE_FAILURE) {
        collect_failure(recorder, (int)received.message.number, received.text);
    } else if (image->header) {
        image_read_log(image);
        collect_pid(image);
        image->calls_exec = false;
        handle(recorder, image, &received);
    } else if (received.message.kind == MESSAGE_HELLO) {
        greet(recorder, image, &received);
    }
    if (received.file >= 0)
        close(received.file);
    free(received.text);
}

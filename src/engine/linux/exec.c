/* exec.c - anything that the engine cannot run goes to the kernel unchanged, so that the guest gets
 * the kernel's own error, or the program runs natively. */
#include "engine/linux/exec.h"

#include <fcntl.h>

#include "engine/jit/contexts.h"
#include "engine/linux/channel.h"
#include "engine/linux/files.h"
#include "engine/linux/limits.h"
#include "engine/linux/paths.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscalls.h"
#include "engine/linux/world.h"

/* The kernel takes at most 6 MB of arguments and variables, pointers included. */
enum { MAX_WORDS = 1 << 20, MAX_TEXT = 8 << 20, VARIABLE_PREFIX = 16 };

struct request {
    const struct program *program;
    const char *path;
    guest_addr argv, envp;
    int socket;
};

/* Pointers and strings for the engine's command line. */
struct words {
    const char **next, **end;
    char *text, *text_end;
};

static char engine_path[PATH_MAX];

void exec_start(const char *engine)
{
    text_format(engine_path, sizeof engine_path, "%s", engine);
}

static long add_word(struct words *words, const char *word)
{
    if (words->next == words->end)
        return -E2BIG;
    *words->next++ = word;
    return 0;
}

/* The guest's variables for its dynamic linker must not reach the engine's. */
static const char *masked(struct words *words, const char *variable)
{
    char start[VARIABLE_PREFIX + 1] = {0};
    guest_copy(start, variable, VARIABLE_PREFIX);
    const char first = start[0];
    toggle_loader_variable(start);
    char *copy = words->text;
    if (start[0] == first || !guest_read_string(copy, (guest_addr)variable, words->text_end - copy))
        return variable;
    copy[0] = start[0];
    words->text += strlen(copy) + 1;
    return copy;
}

static long add_guest_words(struct words *words, guest_addr list, size_t skipped, bool variables)
{
    for (size_t i = 0; list; i++) {
        const char *word;
        if (!guest_read((void *)&word, list + i * sizeof word, sizeof word))
            return -EFAULT;
        if (!word)
            break;
        if (i >= skipped && add_word(words, variables ? masked(words, word) : word))
            return -E2BIG;
    }
    return 0;
}

static long add_arguments(struct words *words, const struct request *request)
{
    const struct program *program = request->program;
    for (unsigned i = program->script_count; i-- > 0;) {
        add_word(words, program->scripts[i].interpreter);
        if (program->scripts[i].argument)
            add_word(words, program->scripts[i].argument);
    }
    if (program->script_count)
        add_word(words, request->path);
    const long error = add_guest_words(words, request->argv, program->script_count > 0, false);
    return error ? error : add_word(words, NULL);
}

/* `memory` has room for MAX_WORDS pointers and MAX_TEXT bytes. */
static long prepare(const struct request *request, void *memory, long args[6])
{
    const char **pointers = memory;
    char *text = (char *)(pointers + MAX_WORDS);
    struct words words = {pointers, pointers + MAX_WORDS, text, text + MAX_TEXT};
    words.text += 1 + text_format(text, MAX_TEXT, ENGINE_VARIABLE "%d,%d,%s", request->socket,
                                  request->program->file, request->path);
    long error = add_arguments(&words, request);
    args[0] = (long)engine_path;
    args[1] = (long)pointers;
    args[2] = (long)words.next;
    if (error || (error = add_guest_words(&words, request->envp, 0, true)) ||
        (error = add_word(&words, text)) || (error = add_word(&words, NULL)))
        return error;
    sys(SYS_fcntl, request->socket, F_SETFD, 0);
    sys(SYS_fcntl, request->program->file, F_SETFD, 0);
    return 0;
}

enum { MEMORY_SIZE = MAX_WORDS * sizeof(char *) + MAX_TEXT };

void exec_script(const struct program *program, const char *path, char **argv, char **envp,
                 int socket)
{
    const struct request request = {program, path, (guest_addr)argv, (guest_addr)envp, socket};
    long args[6];
    if (prepare(&request, pages_map(MEMORY_SIZE), args) == 0)
        sys(SYS_execve, args[0], args[1], args[2]);
    fail_with(STATUS_CANNOT_RUN, "cannot start the interpreter of %s", path);
}

static long replace_process(struct task *task, long number, const long args[6])
{
    long result = RESTART;
    task_describe(task);
    if (task->borrowed)
        world_rest(task);
    else
        world_stop(task);
    if (signals_before_exec(task)) {
        limits_before_exec();
        result = kernel_call(&task->thread.attention, number, args);
        limits_after_exec();
        signals_after_exec(task);
    }
    if (task->borrowed)
        world_rise(task);
    else
        world_resume();
    return result;
}

/* Returns the next image's socket, or -1 if it is to run natively. */
static int ask_for_socket(struct task *task, const struct request *request)
{
    char *text = task->exec_memory = pages_map(MEMORY_SIZE), *end = text;
    end += text_format(text, PATH_MAX, "%s", request->path) + 1;
    guest_addr word;
    for (guest_addr at = request->argv; guest_read(&word, at, sizeof word) && word &&
                                        guest_read_string(end, word, text + MESSAGE_MAX_TEXT - end);
         at += sizeof word)
        end += strlen(end) + 1;
    lock_take(&jit.lock);
    const uint32_t region = context_at(task->thread.place.context)->region;
    lock_drop(&jit.lock);
    int files[2];
    channel_lock();
    channel_send((struct message){MESSAGE_EXEC, end - text, region, .address = task->slice}, text,
                 -1);
    channel_receive(&(char){0}, 1, files);
    channel_unlock();
    return files[0];
}

void exec_free_memory(struct task *task)
{
    if (task->exec_memory)
        pages_unmap(task->exec_memory, MEMORY_SIZE);
    task->exec_memory = NULL;
}

/* Closes the request's files. */
static long exec_engine(struct task *task, const struct request *request)
{
    long args[6] = {0}, result = -ENOSYS;
    if (request->socket >= 0 && (result = prepare(request, task->exec_memory, args)) == 0)
        result = replace_process(task, SYS_execve, args);
    sys(SYS_close, request->socket);
    sys(SYS_close, request->program->file);
    exec_free_memory(task);
    return result;
}

long on_execve(struct call *call)
{
    const bool at = call->number == SYS_execveat;
    const int folder = at ? (int)call->args[0] : AT_FDCWD, flags = at ? (int)call->args[4] : 0;
    char given[PATH_MAX], name[PATH_MAX];
    if (!guest_read_string(given, call->args[at], sizeof given))
        return pass_on_quickly(call);
    const char *path = paths_is_own_program(given) ? paths_program() : given;
    call->args[at] = (long)path;
    if (folder == AT_FDCWD || given[0] == '/')
        text_format(name, sizeof name, "%s", given);
    else
        text_format(name, sizeof name, "/dev/fd/%d%s%s", folder, given[0] ? "/" : "", given);

    struct program program;
    const uint64_t file_limit = files_raise_limit();
    const bool translatable = program_examine(&program, folder, path, flags, false);
    const bool fits = translatable && limits_leave_room();
    struct request request = {&program, name, call->args[at + 1], call->args[at + 2], -1};
    if (fits)
        request.socket = ask_for_socket(call->task, &request);
    files_restore_limit(file_limit);
    if (translatable && !fits) {
        sys(SYS_close, program.file);
        program.runs_natively = true;
        program.obstacle = "has a memory limit of under 128 MB";
    } else if (translatable) {
        const long result = exec_engine(call->task, &request);
        if (result != -ENOSYS && result != -ENOENT && result != -EACCES)
            return result;
        program.runs_natively = result != -ENOSYS;
        program.obstacle = "starts where the translator is out of reach";
    }
    if (program.runs_natively)
        warn("%s %s, so it runs natively and is not counted", name, program.obstacle);
    return replace_process(call->task, call->number, call->args);
}

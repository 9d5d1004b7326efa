/* files.c - guards the engine's descriptors. */
#include "engine/linux/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "engine/linux/channel.h"
#include "engine/linux/syscalls.h"

/* A higher number would make the table, and with it every fork, larger. */
enum { HIGHEST_USUAL = 1024, ROOM = 8, CLOSE_RANGE_ON_EXEC = 4 };

uint64_t files_raise_limit(void)
{
    struct rlimit limit = {0};
    sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    sys(SYS_prlimit64, 0, RLIMIT_NOFILE, &((struct rlimit){limit.rlim_max, limit.rlim_max}), NULL);
    return limit.rlim_cur;
}

void files_restore_limit(uint64_t limit)
{
    struct rlimit now = {0};
    sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &now);
    sys(SYS_prlimit64, 0, RLIMIT_NOFILE, &((struct rlimit){limit, now.rlim_max}), NULL);
}

int files_move_up(int file)
{
    const uint64_t limit = files_raise_limit();
    /* Best is just past the guest's limit, where it can open nothing. */
    long moved = limit <= HIGHEST_USUAL ? sys(SYS_fcntl, file, F_DUPFD_CLOEXEC, limit) : -1;
    for (long from = (long)LESSER(limit, HIGHEST_USUAL) - ROOM; moved < 0 && from > -ROOM;
         from -= ROOM)
        moved = sys(SYS_fcntl, file, F_DUPFD_CLOEXEC, GREATER(from, 0));
    files_restore_limit(limit);
    sys(SYS_close, file);
    return (int)GREATER(moved, -1);
}

int files_new_memory(void)
{
    const int memory = (int)sys(SYS_memfd_create, "quern", MFD_CLOEXEC);
    sys(SYS_ftruncate, memory, SHARED_FILE_SIZE);
    return memory;
}

bool files_receive(int fresh[OWN_FILES])
{
    const uint64_t limit = files_raise_limit();
    channel_receive(&(char){0}, 1, fresh);
    if (!channel_is_open())
        fresh[FILE_MEMORY] = files_new_memory();
    files_restore_limit(limit);
    return fresh[FILE_MEMORY] >= 0;
}

void files_replace(struct task *task, const int fresh[OWN_FILES])
{
    for (int i = 0; i < OWN_FILES; i++) {
        sys(SYS_close, task->files[i]);
        task->files[i] = files_move_up(fresh[i]);
    }
}

static int *own_file(const struct task *task, long number)
{
    for (int i = 0; i < OWN_FILES; i++)
        if (task->files[i] == (int)number && task->files[i] >= 0)
            return &task->files[i];
    return NULL;
}

long on_use_of_descriptor(struct call *call)
{
    return own_file(call->task, call->args[0]) ? -EBADF : pass_on(call);
}

long on_close_range(struct call *call)
{
    const int *files = call->task->files;
    const unsigned last = call->args[1], flags = call->args[2];
    unsigned first = call->args[0];
    if (first > last || flags & CLOSE_RANGE_ON_EXEC)
        return pass_on(call);
    const unsigned kept[] = {LESSER((unsigned)files[0], (unsigned)files[1]),
                             GREATER((unsigned)files[0], (unsigned)files[1])};
    long result = 0;
    for (size_t i = 0; i < COUNT_OF(kept) && result == 0; i++) {
        if (kept[i] < first || kept[i] > last || kept[i] == UINT32_MAX)
            continue;
        if (kept[i] > first)
            result = sys(SYS_close_range, first, kept[i] - 1, flags);
        first = kept[i] + 1;
    }
    return result == 0 && first <= last ? sys(SYS_close_range, first, last, flags) : result;
}

long on_dup_to(struct call *call)
{
    int *own = own_file(call->task, call->args[1]);
    if (own) {
        channel_lock();
        *own = files_move_up(*own);
        channel_unlock();
    }
    return on_use_of_descriptor(call);
}

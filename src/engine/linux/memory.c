/* memory.c - the system calls that map memory. They run under the translator's lock, so that its
 * picture changes in the same order as the kernel's. */
#include "engine/linux/memory.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "engine/jit/mappings.h"
#include "engine/linux/channel.h"
#include "engine/linux/limits.h"
#include "engine/linux/placement.h"
#include "engine/linux/syscalls.h"
#include "engine/rt/table.h"

enum { MAX_MODULES = 1 << 18 };

static TABLE(struct module) modules;

static const struct module *announce(struct message message, const void *image, int file)
{
    if (!modules.rows)
        table_init(&modules, MAX_MODULES);
    struct module_answer answer;
    channel_lock();
    channel_send(message, image, file);
    channel_receive(&answer, sizeof answer, NULL);
    if (answer.module == modules.count) {
        const size_t size = answer.function_count * sizeof(struct module_function);
        struct module_function *functions = pool_take(size);
        if (size)
            channel_receive(functions, size, NULL);
        table_add(&modules, {answer.module, answer.function_count, answer.bias, functions});
    }
    channel_unlock();
    return answer.module ? &modules.rows[answer.module] : NULL;
}

static guest_addr end_of(guest_addr start, size_t size)
{
    return start + ALIGN_UP(size, PAGE_BYTES);
}

void memory_note(guest_addr start, size_t size, int protection, bool shared, int file,
                 uint64_t offset)
{
    const bool executable = protection & PROT_EXEC;
    const struct module *module =
        executable && file >= 0
            ? announce((struct message){MESSAGE_MODULE, .number = offset, .address = start}, NULL,
                       file)
            : NULL;
    mappings_add((struct mapping){start, end_of(start, size), module, executable,
                                  protection & PROT_WRITE, shared});
}

void memory_note_vdso(guest_addr start, size_t size)
{
    const struct module *module =
        announce((struct message){MESSAGE_MODULE, size, .address = start}, (const void *)start, -1);
    mappings_add((struct mapping){start, end_of(start, size), module, .executable = true});
}

/* The translator reads the code that it runs. */
static int readable(int protection)
{
    return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

static bool is_engines(guest_addr start, size_t size)
{
    return jit_owns(start, end_of(start, size)) || tasks_own(start, end_of(start, size));
}

long memory_map(guest_addr hint, size_t size, int protection, int flags, int file, uint64_t offset)
{
    if (flags & MAP_FIXED && is_engines(hint, size))
        return -ENOMEM;
    if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT)))
        hint = placement_choose(hint, size);
    const long start = sys(SYS_mmap, hint, size, readable(protection), flags, file, offset);
    if (!sys_failed(start))
        placement_take(start, end_of(start, size));
    return start;
}

long memory_map_and_note(guest_addr hint, size_t size, int protection, int flags, int file,
                         uint64_t offset)
{
    const long start = memory_map(hint, size, protection, flags, file, offset);
    if (!sys_failed(start))
        memory_note(start, size, protection, flags & MAP_SHARED, flags & MAP_ANONYMOUS ? -1 : file,
                    offset);
    return start;
}

long on_mmap(struct call *call)
{
    const long *args = call->args;
    const bool plain = !(args[2] & PROT_EXEC) && !(args[3] & (MAP_FIXED | MAP_SHARED));
    if (plain && !jit.settings.repeatable)
        return pass_on_quickly(call);
    lock_take(&jit.lock);
    const long result =
        memory_map_and_note(args[0], args[1], (int)args[2], (int)args[3], (int)args[4], args[5]);
    lock_drop(&jit.lock);
    return result;
}

static void forget(guest_addr start, size_t size)
{
    mappings_remove(start, end_of(start, size));
    placement_release(start, end_of(start, size));
}

long on_munmap(struct call *call)
{
    if (is_engines(call->args[0], call->args[1]))
        return -EINVAL;
    lock_take(&jit.lock);
    const long result = pass_on_quickly(call);
    if (result == 0)
        forget(call->args[0], call->args[1]);
    lock_drop(&jit.lock);
    return result;
}

/* How far down the stack that holds `address` may grow. */
static guest_addr lowest_reach(guest_addr address)
{
    return address - LESSER(address - mappings_end_below(address), limits_stack_size());
}

long on_mprotect(struct call *call)
{
    const guest_addr start = call->args[0], end = end_of(start, call->args[1]);
    const int protection = (int)call->args[2];
    if (is_engines(start, call->args[1]))
        return -ENOMEM;
    call->args[2] = readable(protection);
    lock_take(&jit.lock);
    const long result = pass_on_quickly(call);
    if (result == 0 && start < end)
        mappings_protect(protection & PROT_GROWSDOWN ? lowest_reach(start) : start, end,
                         protection & PROT_EXEC, protection & PROT_WRITE);
    lock_drop(&jit.lock);
    return result;
}

long on_mremap(struct call *call)
{
    const guest_addr old = call->args[0];
    const size_t old_size = call->args[1], size = call->args[2];
    lock_take(&jit.lock);
    if (call->args[3] == MREMAP_MAYMOVE && jit.settings.repeatable && size > old_size &&
        !placement_is_free(end_of(old, old_size), end_of(old, size))) {
        call->args[3] |= MREMAP_FIXED;
        call->args[4] = (long)placement_choose(0, size);
    }
    const long start = pass_on_quickly(call);
    if (!sys_failed(start)) {
        const struct mapping *known = mappings_find(old);
        struct mapping moved = known ? *known : (struct mapping){0};
        if (call->args[3] & MREMAP_DONTUNMAP)
            mappings_refresh(old, end_of(old, old_size));
        else
            forget(old, old_size);
        moved.start = start;
        moved.end = end_of(start, size);
        moved.module = (guest_addr)start == old ? moved.module : NULL;
        mappings_add(moved);
        placement_take(moved.start, moved.end);
    }
    lock_drop(&jit.lock);
    return start;
}

long on_madvise(struct call *call)
{
    const guest_addr start = call->args[0];
    if (is_engines(start, call->args[1]))
        return -ENOMEM;
    const long result = pass_on_quickly(call);
    if (call->args[2] == MADV_DONTNEED && result == 0) {
        lock_take(&jit.lock);
        mappings_refresh(start, end_of(start, call->args[1]));
        lock_drop(&jit.lock);
    }
    return result;
}

long on_shmat(struct call *call)
{
    struct shmid_ds segment = {0};
    sys(SYS_shmctl, call->args[0], IPC_STAT, &segment);
    lock_take(&jit.lock);
    if (!call->args[1])
        call->args[1] = (long)placement_choose(0, segment.shm_segsz);
    const long start = pass_on_quickly(call);
    if (!sys_failed(start)) {
        memory_note(start, segment.shm_segsz, call->args[2] & SHM_EXEC ? PROT_EXEC : 0, true, -1,
                    0);
        placement_take(start, end_of(start, segment.shm_segsz));
    }
    lock_drop(&jit.lock);
    return start;
}

/* The segment's size is not known here, so its neighbours only lose their translations. */
long on_shmdt(struct call *call)
{
    lock_take(&jit.lock);
    const long result = pass_on_quickly(call);
    const struct mapping *mapping = result == 0 ? mappings_find(call->args[0]) : NULL;
    if (mapping)
        mappings_refresh(call->args[0], mapping->end);
    lock_drop(&jit.lock);
    return result;
}

long on_brk(struct call *call)
{
    if (!jit.settings.repeatable)
        return pass_on_quickly(call);
    lock_take(&jit.lock);
    const guest_addr result = placement_move_break(call->args[0]);
    lock_drop(&jit.lock);
    return (long)result;
}

/* Otherwise every page that the engine has reserved would be filled. */
long on_mlockall(struct call *call)
{
    if (call->args[0] & (MCL_CURRENT | MCL_FUTURE))
        call->args[0] |= MCL_ONFAULT;
    return pass_on_quickly(call);
}

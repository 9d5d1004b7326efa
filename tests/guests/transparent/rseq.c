// sched_getcpu() follows the thread from CPU to CPU. Where glibc has registered an rseq area,
// the kernel keeps it current. Refusing the registration is allowed.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls visit 100
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <sys/rseq.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

__attribute__((noipa)) void visit(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    CHECK(sched_setaffinity(0, sizeof only, &only) == 0 && sched_getcpu() == cpu);
    const volatile struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    CHECK(__rseq_size == 0 || area->cpu_id == (unsigned)cpu);
}

int main(void)
{
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int visits = 0, cpu = 0; visits < 100; cpu = (cpu + 1) % CPU_SETSIZE)
        if (CPU_ISSET(cpu, &allowed)) {
            visit(cpu);
            visits++;
        }
    puts("100 visits");
    return 0;
}

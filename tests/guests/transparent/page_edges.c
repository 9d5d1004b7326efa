// A string copy faults page by page and goes on, as under a collector's write barrier. Then an
// instruction runs off the end of executable memory, and a call goes to an unmapped address.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls copy 1
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, PAGES = 8 };

static char *area;
static sigjmp_buf escape;
static volatile int barriers, fetching;
static volatile long where, at, code;

static void handler(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    where = (char *)info->si_addr - area;
    at = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - (long)area;
    code = info->si_code;
    if (fetching)
        siglongjmp(escape, 1);
    barriers++;
    mprotect(area + where / PAGE * PAGE, PAGE, PROT_READ | PROT_WRITE);
}

__attribute__((noipa)) void copy(char *to, const char *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static void run(size_t offset)
{
    if (!sigsetjmp(escape, 1))
        ((void (*)(void))(area + offset))();
    printf("address %ld, rip %ld, code %ld\n", where, at, code);
}

int main(void)
{
    static char source[PAGES * PAGE];
    memset(source, 0x90, sizeof source);
    source[PAGE - 2] = (char)0xb8; /* mov $imm32, %eax */
    area = mmap(NULL, sizeof source, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
    copy(area, source, sizeof source);
    printf("%d barriers, %d\n", barriers, memcmp(area, source, sizeof source));

    fetching = 1;
    mprotect(area, PAGE, PROT_READ | PROT_EXEC);
    munmap(area + 4 * PAGE, PAGE);
    run(PAGE - 5);
    run(2 * PAGE);
    run(4 * PAGE + 1);
    return 0;
}

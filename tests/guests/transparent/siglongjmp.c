// A program probes memory and leaves the SIGSEGV handler with siglongjmp(), so the handler
// never returns.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls probe 2000
#define _GNU_SOURCE
#include <err.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static sigjmp_buf recover;
static void *volatile fault_address;

static void handler(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    fault_address = info->si_addr;
    siglongjmp(recover, 1);
}

__attribute__((noipa)) char probe(const volatile char *address)
{
    return *address;
}

__attribute__((noipa)) static bool readable(const char *address)
{
    if (sigsetjmp(recover, 1))
        return false;
    probe(address);
    return true;
}

int main(void)
{
    char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + 4096, 4096, PROT_NONE) == 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
    for (int i = 0; i < 1000; i++) {
        CHECK(readable(pages + i));
        CHECK(!readable(pages + 4096 + i) && fault_address == pages + 4096 + i);
    }
    puts("1000 faults recovered");
    return 0;
}

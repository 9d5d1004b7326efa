/* Calls `work` in many settings. Each call of it runs 2 + 2 * rounds instructions. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define REGION __attribute__((noinline, noipa)) static void

void work(long rounds);
__asm__(".text; .type work, @function; work: mov %rdi, %rcx; 1: dec %rcx; jnz 1b; ret; .size work, "
        ". - work");

static jmp_buf escape;

static void *in_thread(void *unused)
{
    work(100);
    return unused;
}

static void in_handler(int signal)
{
    work(signal - SIGUSR1 + 1000); // NOLINT(bugprone-signal-handler): it only counts down.
}

REGION bench_inner(void)
{
    work(10);
}

REGION bench_outer(void)
{
    work(1);
    bench_inner();
}

REGION bench_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

REGION bench_signal(void)
{
    raise(SIGUSR1);
}

REGION bench_child(char *program)
{
    if (fork() == 0)
        execl(program, program, "child", NULL);
    wait(NULL);
}

REGION bench_escape(void)
{
    work(5);
    longjmp(escape, 1);
}

REGION bench_often(void)
{
    work(2);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        work(10000);
        return 0;
    }
    signal(SIGUSR1, in_handler);
    bench_outer();
    bench_thread();
    bench_signal();
    bench_child(argv[0]);
    if (!setjmp(escape))
        bench_escape();
    for (int i = 0; i < 200000; i++) {
        bench_often();
        work(7);
    }
    raise(SIGUSR1);
    return 0;
}

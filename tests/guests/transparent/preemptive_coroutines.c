// A timer's handler switches between two coroutines, and the main thread exits before another,
// which changes the user id of all threads and then calls exec.
// build: gcc -O2 -pthread {src} -o {out}
// exit: 7
// expect: calls step 4000000
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum { STEPS = 2000000 };

static ucontext_t contexts[2];
static volatile int running, finished;
static unsigned long results[2];

__attribute__((noipa)) unsigned long step(unsigned long value)
{
    return value * 6364136223846793005ul + 1;
}

static void preempt(int signal)
{
    (void)signal;
    running ^= 1;
    swapcontext(&contexts[running ^ 1], &contexts[running]); // NOLINT(bugprone-signal-handler)
}

static void compute(int self)
{
    sigprocmask(SIG_UNBLOCK, &contexts[1].uc_sigmask, NULL);
    for (int i = 0; i < STEPS; i++)
        results[self] = step(results[self] + self);
    __atomic_fetch_add(&finished, 1, __ATOMIC_SEQ_CST);
    while (finished < 2 || self == 1)
        continue;
}

static void *outlive(void *first_thread)
{
    pthread_join(*(pthread_t *)first_thread, NULL);
    if (setuid(getuid()) == 0)
        execl("/bin/sh", "sh", "-c", "exit 7", NULL);
    return NULL;
}

int main(void)
{
    static char stack[1 << 16];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){stack, 0, sizeof stack};
    /* swapcontext() sets the mask first, and a tick must not arrive before it has switched. */
    sigaddset(&contexts[1].uc_sigmask, SIGALRM);
    makecontext(&contexts[1], (void (*)(void))compute, 1, 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = preempt}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    compute(0);
    signal(SIGALRM, SIG_IGN);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%lu %lu\n", results[0], results[1]);
    fflush(stdout);

    static pthread_t self, other;
    self = pthread_self();
    pthread_create(&other, NULL, outlive, &self);
    pthread_exit(NULL);
}

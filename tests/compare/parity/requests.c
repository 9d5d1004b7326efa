/* requests.c - client requests from Valgrind's own header, threads and children. The first argument
 * chooses what it does. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define APART static __attribute__((noinline, noipa))

static volatile unsigned sink;

APART void work(unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        sink += i;
}

APART void dumps(void)
{
    work(10);
    CALLGRIND_DUMP_STATS;
    work(20);
    CALLGRIND_ZERO_STATS;
    work(30);
    CALLGRIND_DUMP_STATS_AT("second: one");
    work(40);
}

APART void toggle_after(unsigned rounds)
{
    work(rounds);
    CALLGRIND_TOGGLE_COLLECT;
    sink++;
}

APART void toggles(void)
{
    toggle_after(10);
    toggle_after(20);
    toggle_after(30);
    work(40);
    sink++;
}

APART void switch_on(void)
{
    work(5);
    CALLGRIND_START_INSTRUMENTATION;
    VALGRIND_DO_CLIENT_REQUEST_STMT(0x43470000, 0, 0, 0, 0, 0); /* Cachegrind's */
    work(50);
    sink++;
}

APART void switches(void)
{
    for (unsigned i = 0; i < 2; i++) {
        switch_on();
        work(60);
        switch_on();
        CALLGRIND_STOP_INSTRUMENTATION;
        VALGRIND_DO_CLIENT_REQUEST_STMT(0x43470001, 0, 0, 0, 0, 0);
        work(70);
    }
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t done = PTHREAD_COND_INITIALIZER;

/* While it holds the lock, the main thread is inside the library. */
APART void *in_thread(void *dump)
{
    pthread_mutex_lock(&lock);
    work(100);
    if (dump)
        CALLGRIND_DUMP_STATS;
    pthread_cond_signal(&done);
    pthread_mutex_unlock(&lock);
    return NULL;
}

APART void threads(void)
{
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, i ? &thread : NULL);
        pthread_cond_wait(&done, &lock);
        pthread_join(thread, NULL);
    }
}

APART void children(const char *self)
{
    static const char *const arguments[] = {NULL, "child", "other"};
    for (unsigned i = 0; i < 3; i++) {
        work(10);
        if (fork() == 0) {
            work(200);
            if (arguments[i])
                execl(self, self, arguments[i], NULL);
            _exit(0);
        }
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    work(argc + RUNNING_ON_VALGRIND);
    if (strcmp(argv[1], "dumps") == 0)
        dumps();
    if (strcmp(argv[1], "toggles") == 0)
        toggles();
    if (strcmp(argv[1], "switches") == 0)
        switches();
    if (strcmp(argv[1], "threads") == 0)
        threads();
    if (strcmp(argv[1], "children") == 0)
        children(argv[0]);
    return 0;
}

// A blocked read() is restarted with SA_RESTART and fails with EINTR without it.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls wait_for_byte 2
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int channel[2];
static volatile sig_atomic_t ticks;

static void feed_on_fifth(int number)
{
    (void)number;
    if (++ticks == 5)
        CHECK(write(channel[1], "x", 1) == 1);
}

__attribute__((noipa)) int wait_for_byte(int flags)
{
    struct itimerval on = {{0, 2000}, {0, 2000}}, off = {0};
    char byte;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = feed_on_fifth, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &on, NULL);
    int result = read(channel[0], &byte, 1) == 1 ? byte : -errno;
    setitimer(ITIMER_REAL, &off, NULL);
    return result;
}

int main(void)
{
    CHECK(pipe(channel) == 0);
    CHECK(wait_for_byte(SA_RESTART) == 'x');
    CHECK(wait_for_byte(0) == -EINTR);
    puts("restarted, then interrupted");
    return 0;
}

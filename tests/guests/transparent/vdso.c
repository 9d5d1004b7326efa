// Clocks read through the vDSO never run backwards and agree with the system call.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls now 100000
#define _GNU_SOURCE
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noipa)) int64_t now(void)
{
    struct timespec time;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &time) == 0);
    return nanoseconds(time);
}

int main(void)
{
    struct timespec before, after;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &before);
    int64_t last = nanoseconds(before);
    for (int i = 0; i < 100000; i++) {
        int64_t next = now();
        CHECK(next >= last);
        last = next;
    }
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &after);
    CHECK(nanoseconds(after) >= last);
    puts("monotonic");
    return 0;
}

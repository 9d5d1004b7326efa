// A read goes through io_uring, and a signal ends the wait for it under a temporary mask.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls enter 2
#include <err.h>
#include <errno.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static volatile sig_atomic_t handled;

static void handler(int number)
{
    handled = number;
}

__attribute__((noipa)) static long enter(int ring, int submit, int wait)
{
    const uint64_t nothing_blocked = 0;
    if (submit)
        CHECK(syscall(SYS_io_uring_enter, ring, submit, 0, 0, NULL, 0) == submit);
    return syscall(SYS_io_uring_enter, ring, 0, wait, IORING_ENTER_GETEVENTS, &nothing_blocked,
                   sizeof nothing_blocked);
}

int main(void)
{
    struct io_uring_params params = {0};
    const int ring = (int)syscall(SYS_io_uring_setup, 1, &params);
    if (ring < 0 || !(params.features & IORING_FEAT_RW_CUR_POS)) {
        puts("no io_uring");
        return 77;
    }
    char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *request =
        mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    int ends[2];
    CHECK(queues != MAP_FAILED && request != MAP_FAILED && pipe(ends) == 0);

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);

    char text[8] = {0};
    *request = (struct io_uring_sqe){
        .opcode = IORING_OP_READ, .fd = ends[0], .addr = (uintptr_t)text, .len = 5};
    *(_Atomic unsigned *)(queues + params.sq_off.tail) = 1;
    CHECK(!handled && enter(ring, 1, 1) == -1 && errno == EINTR && handled == SIGUSR1);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    CHECK(sigismember(&blocked, SIGUSR1));

    CHECK(write(ends[1], "hello", 5) == 5 && enter(ring, 0, 1) == 0);
    printf("%d %s\n", ((struct io_uring_cqe *)(queues + params.cq_off.cqes))->res, text);
    return 0;
}

// Usage: workers THREADS CALLS. Thread n calls step() n * CALLS times, or for ever if CALLS is 0.
// Each keeps its tally in the file "tallies", where it outlives the process.
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MAX_THREADS = 8, SPACING = 16 };

static volatile long *tallies;
static long calls;

__attribute__((noipa)) static void step(volatile long *tally)
{
    ++*tally;
}

static void *work(void *argument)
{
    const long number = (long)argument;
    const char name[] = {'w', (char)('0' + number), 0};
    prctl(PR_SET_NAME, name);
    for (long i = 0; !calls || i < number * calls; i++)
        step(&tallies[(number - 1) * SPACING]);
    return NULL;
}

int main(int argc, char **argv)
{
    const long count = argc == 3 ? atol(argv[1]) : 0;
    if (count < 1 || count > MAX_THREADS)
        errx(2, "usage: workers THREADS CALLS");
    calls = atol(argv[2]);
    const size_t size = count * SPACING * sizeof *tallies;
    const int fd = open("tallies", O_RDWR | O_CREAT, 0600);
    if (fd < 0 || ftruncate(fd, (off_t)size) != 0)
        err(1, "tallies");
    tallies = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

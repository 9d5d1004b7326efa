// AddressSanitizer reserves a shadow of the address space at a fixed place, and LeakSanitizer stops
// the threads with ptrace at exit.
// build: gcc -O2 -fsanitize=address -pthread {src} -o {out}
// exit: 0
// expect: calls work 2
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static void *work(void *unused)
{
    char *block = calloc(1, 40);
    printf("%d %d\n", __asan_address_is_poisoned(block + 39),
           __asan_address_is_poisoned(block + 40));
    free(block);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    work(NULL);
    return 0;
}

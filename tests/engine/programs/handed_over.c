/* Coroutines that are switched as Go's are. Two stop in the same function: one that has no other
 * calls open and never goes on, and one that a second thread resumes while the first thread is
 * still in the scheduler. */
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

__asm__(".pushsection .text\n"
        ".type resume, @function\n"
        "resume: mov %rdi, %rsp\njmp *%rsi\n"
        ".size resume, . - resume\n"
        ".type leave, @function\n"
        "leave: mov (%rsp), %rsi\nlea 8(%rsp), %rax\nmov %rdi, %rsp\nmov %rax, %rdi\ncall *%rdx\n"
        ".size leave, . - leave\n"
        ".type stop, @function\n"
        "stop: mov scheduler_stack(%rip), %rdi\nlea schedule(%rip), %rdx\ncall leave\n"
        "mov $1000, %ecx\n1: dec %ecx\njnz 1b\nret\n"
        ".size stop, . - stop\n"
        ".type outer, @function\n"
        "outer: call stop\nxor %edi, %edi\nmov $231, %eax\nsyscall\n" /* exit_group */
        ".size outer, . - outer\n"
        ".popsection");
_Noreturn void resume(void *sp, void (*pc)(void));
void stop(void), outer(void);
void schedule(void *sp, void (*pc)(void));

enum { WORDS = 1 << 15 };
static _Alignas(16) uint64_t stacks[3][WORDS];
void *scheduler_stack = stacks[0] + WORDS;
static void (*stopped_at)(void);

static void *take_over(void *sp)
{
    resume(sp, stopped_at);
}

void schedule(void *sp, void (*pc)(void))
{
    if (!stopped_at) {
        stopped_at = pc;
        resume(stacks[2] + WORDS, outer);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, take_over, sp);
    pthread_join(thread, NULL);
    _exit(1);
}

int main(void)
{
    resume(stacks[1] + WORDS, stop);
}

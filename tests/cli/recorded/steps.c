/* Single-steps a program, and prints the addresses before and after each step. The delivery of a
 * signal is a step from the interrupted instruction to the handler. */
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static long position(pid_t child)
{
    return ptrace(PTRACE_PEEKUSER, child, offsetof(struct user, regs.rip), NULL);
}

int main(int argc, char **argv)
{
    const pid_t child = argc > 1 ? fork() : -1;
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(argv[1], argv + 1);
        _exit(1);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
        return 1;
    for (long signal = 0;;) {
        const long from = position(child);
        ptrace(PTRACE_SINGLESTEP, child, NULL, signal);
        if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
            return 0;
        signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        if (!signal)
            printf("%lx %lx\n", from, position(child));
    }
}

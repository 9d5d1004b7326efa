/* launch.c - finds, starts and waits for a program, and passes signals and status through. */
#include "cli/launch.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "cli/command.h"

/* 0 if `path` can be executed, else an errno value. */
static int why_not_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0 ? 0 : EACCES;
}

static int refuse(const char *name, int cause, struct error *err)
{
    error_set(err, "%s: %s", name, strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int launch_find_program(const char *name, char **path, struct error *err)
{
    *path = NULL;
    if (strchr(name, '/')) {
        const int cause = why_not_runnable(name);
        if (cause)
            return refuse(name, cause, err);
        *path = xstrdup(name);
        return 0;
    }
    const char *folder = getenv("PATH");
    if (!folder)
        folder = "/usr/local/bin:/usr/bin:/bin";
    bool denied = false;
    for (bool more = true; more; folder++) {
        const int length = (int)strcspn(folder, ":");
        char *candidate = xasprintf("%.*s%s/%s", length, folder, length ? "" : ".", name);
        const int cause = why_not_runnable(candidate);
        if (!cause) {
            *path = candidate;
            return 0;
        }
        denied |= cause == EACCES && access(candidate, F_OK) == 0;
        free(candidate);
        folder += length;
        more = *folder != '\0';
    }
    if (denied)
        return refuse(name, EACCES, err);
    error_set(err, "%s: command not found", name);
    return EXIT_NOT_FOUND;
}

/* A byte from the parent means go. The reply is an errno value or, after the exec, end of file. */
__attribute__((noreturn)) static void run_child(int channel, const char *path, char *const *argv)
{
    char go;
    if (TEMP_FAILURE_RETRY(recv(channel, &go, 1, 0)) == 1) {
        execvp(path, argv); /* Unlike execv, it hands a script without #! to the shell. */
        const int cause = errno;
        send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_OWN_FAILURE);
}

int launch_hold(struct held_child *child, const char *path, char *const *argv, struct error *err)
{
    int ends[2] = {-1, -1};
    const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0) {
        close(ends[0]);
        run_child(ends[1], path, argv);
    }
    if (pid < 0) {
        error_errno(err, "cannot start %s", path);
        close(ends[0]);
    }
    close(ends[1]);
    signal(SIGCHLD, SIG_DFL); /* Were it ignored, the child's status would be thrown away. */
    *child = (struct held_child){.pid = pid, .channel = ends[0], .path = path};
    return pid < 0 ? EXIT_OWN_FAILURE : 0;
}

int launch_release(struct held_child *child, struct error *err)
{
    int cause;
    send(child->channel, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(recv(child->channel, &cause, sizeof cause, MSG_WAITALL)) !=
        sizeof cause) {
        close(child->channel);
        return 0;
    }
    launch_cancel(child);
    if (cause != ENOENT || access(child->path, F_OK) != 0)
        return refuse(child->path, cause, err);
    error_set(err, "%s: its interpreter was not found", child->path);
    return EXIT_NOT_FOUND;
}

void launch_cancel(struct held_child *child)
{
    close(child->channel);
    launch_wait(child->pid);
}

static volatile sig_atomic_t forwarding_to;

static void forward(int number, siginfo_t *info, void *context)
{
    (void)context;
    const int saved = errno;
    /* The terminal sends its keys to the whole group, so the program has them already. */
    const bool from_keyboard = info->si_code == SI_KERNEL && number != SIGHUP;
    if (forwarding_to && !from_keyboard && info->si_pid != forwarding_to)
        kill(forwarding_to, number);
    errno = saved;
}

void launch_forward_signals(pid_t pid)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    const struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART};
    forwarding_to = pid;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &action, NULL);
}

int launch_wait(pid_t pid)
{
    int status = W_EXITCODE(EXIT_OWN_FAILURE, 0);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (forwarding_to == pid)
        forwarding_to = 0;
    return status;
}

int launch_pass_on(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    const int number = WTERMSIG(wait_status);
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0); /* A core of quern's could overwrite the program's. */
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number; /* The first process of a container cannot kill itself. */
}

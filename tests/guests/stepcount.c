// Counts the instructions of a program by single-stepping it with ptrace. This is the
// reference for the programs in exact/; README.md states the counting rules.
// Usage is `stepcount OUT PROGRAM ARGS...`, for static, single-threaded programs.
// build: gcc -O2 -Wall -Wextra {src} -o {out}
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_FUNCTIONS = 4096, MAX_FRAMES = 1 << 20, MAX_CODE = 1 << 22, TROUBLE = 125 };

struct function {
    const char *name;
    uint64_t start, size;
    uint64_t self, calls, inclusive;
    uint64_t active;     // Activations now open.
    uint64_t entered_at; // The total when the outermost one opened.
};

// An activation lasts until the stack pointer rises above its return address.
struct frame {
    struct function *function;
    uint64_t return_slot;
};

enum kind { OTHER, CALL, JUMP, REP_STRING };

static struct function functions[MAX_FUNCTIONS];
static size_t function_count;
static struct frame frames[MAX_FRAMES];
static size_t depth;
static uint64_t total;
static uint64_t entry, bias;        // The entry point as linked, and how far the program was moved.
static uint64_t executed[MAX_CODE]; // By address, with the entry point in the middle.

static void load_symbols(const char *path)
{
    struct stat info;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &info) != 0)
        err(TROUBLE, "%s", path);
    const char *image = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    const Elf64_Ehdr *header = (const void *)image;
    if (image == MAP_FAILED || memcmp(image, ELFMAG, SELFMAG) != 0)
        errx(TROUBLE, "%s: not an ELF executable", path);
    entry = header->e_entry;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    for (int i = 0; i < header->e_shnum; i++) {
        if (sections[i].sh_type != SHT_SYMTAB)
            continue;
        const Elf64_Sym *symbols = (const void *)(image + sections[i].sh_offset);
        const char *strings = image + sections[sections[i].sh_link].sh_offset;
        for (size_t j = 0; j < sections[i].sh_size / sizeof *symbols; j++) {
            if (ELF64_ST_TYPE(symbols[j].st_info) != STT_FUNC)
                continue;
            if (function_count == MAX_FUNCTIONS)
                errx(TROUBLE, "too many functions");
            functions[function_count++] = (struct function){
                .name = strings + symbols[j].st_name,
                .start = symbols[j].st_value,
                .size = symbols[j].st_size,
            };
        }
    }
    close(fd);
}

static struct function *function_at(uint64_t address)
{
    static struct function unknown;
    for (size_t i = 0; i < function_count; i++)
        if (address - bias - functions[i].start < functions[i].size)
            return &functions[i];
    return &unknown;
}

static uint8_t byte_at(pid_t child, uint64_t address)
{
    // Aligned reads never reach into the next page.
    uint64_t word = ptrace(PTRACE_PEEKTEXT, child, address & ~7ul, NULL);
    return word >> address % 8 * 8;
}

static enum kind classify(pid_t child, uint64_t address)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                       0x66, 0x67, 0xf0, 0xf2, 0xf3};
    bool repeated = false;
    uint8_t op = byte_at(child, address);
    while (memchr(prefixes, op, sizeof prefixes) || (op & 0xf0) == 0x40) {
        repeated |= op == 0xf2 || op == 0xf3;
        op = byte_at(child, ++address);
    }
    uint8_t next = byte_at(child, address + 1);
    int extension = next >> 3 & 7;
    if (op == 0xe8 || (op == 0xff && extension == 2))
        return CALL;
    if (op == 0xe9 || op == 0xeb || (op == 0xff && extension == 4) || (op & 0xf0) == 0x70 ||
        (op & 0xfc) == 0xe0 || (op == 0x0f && (next & 0xf0) == 0x80))
        return JUMP;
    if (repeated && op >= 0xa4 && op <= 0xaf && op != 0xa8 && op != 0xa9)
        return REP_STRING;
    return OTHER;
}

static void count(struct function *function, uint64_t address)
{
    const uint64_t index = address - bias - entry + MAX_CODE / 2;
    if (index >= MAX_CODE)
        errx(TROUBLE, "code at %#lx is too far from the entry point", address);
    executed[index]++;
    function->self++;
    total++;
}

static void enter(struct function *function, uint64_t return_slot)
{
    if (depth == MAX_FRAMES)
        errx(TROUBLE, "call stack too deep");
    frames[depth++] = (struct frame){function, return_slot};
    if (function->active++ == 0)
        function->entered_at = total;
}

static void leave_frames_below(uint64_t stack_pointer)
{
    while (depth > 0 && frames[depth - 1].return_slot < stack_pointer) {
        struct function *function = frames[--depth].function;
        if (--function->active == 0)
            function->inclusive += total - function->entered_at;
    }
}

static struct user_regs_struct registers(pid_t child)
{
    struct user_regs_struct regs;
    if (ptrace(PTRACE_GETREGS, child, NULL, &regs) != 0)
        err(TROUBLE, "PTRACE_GETREGS");
    return regs;
}

// Steps the child to its end and returns its wait status.
static int trace(pid_t child)
{
    struct user_regs_struct now = registers(child);
    long pending_signal = 0;
    bias = now.rip - entry;
    enter(function_at(now.rip), UINT64_MAX - 1);
    for (;;) {
        uint64_t address = now.rip;
        struct function *from = function_at(address);
        enum kind kind = classify(child, address);
        int status;
        if (ptrace(PTRACE_SINGLESTEP, child, NULL, pending_signal) != 0 ||
            waitpid(child, &status, 0) != child)
            err(TROUBLE, "single step");
        if (!WIFSTOPPED(status)) {
            if (WIFEXITED(status)) // The system call that ended the program.
                count(from, address);
            leave_frames_below(UINT64_MAX);
            return status;
        }
        now = registers(child);
        struct function *to = function_at(now.rip);
        if (WSTOPSIG(status) != SIGTRAP) { // A signal is due and nothing completed.
            pending_signal = WSTOPSIG(status);
            continue;
        }
        if (pending_signal) { // Stopped before the first instruction of the handler.
            pending_signal = 0;
            enter(to, now.rsp);
            continue;
        }
        if (kind == REP_STRING && now.rip == address) // More iterations to come.
            continue;
        count(from, address);
        leave_frames_below(now.rsp);
        if (now.rip - bias == to->start && (kind == CALL || (kind == JUMP && to != from))) {
            to->calls++;
            enter(to, kind == CALL ? now.rsp : frames[depth - 1].return_slot);
        }
    }
}

static void report(const char *path)
{
    FILE *out = fopen(path, "w");
    if (!out)
        err(TROUBLE, "%s", path);
    for (const struct function *f = functions; f < functions + function_count; f++)
        fprintf(out, "self %s %lu\ncalls %s %lu\ninclusive %s %lu\n", f->name, f->self, f->name,
                f->calls, f->name, f->inclusive);
    for (uint64_t i = 0; i < MAX_CODE; i++)
        if (executed[i])
            fprintf(out, "at %#lx %lu\n", entry + i - MAX_CODE / 2, executed[i]);
    fprintf(out, "total %lu\n", total);
    if (fclose(out) != 0)
        err(TROUBLE, "%s", path);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(TROUBLE, "usage: stepcount OUT PROGRAM ARGS...");
    load_symbols(argv[2]);
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(argv[2], argv + 2);
        err(TROUBLE, "%s", argv[2]);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
        errx(TROUBLE, "could not start %s", argv[2]);
    ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);
    status = trace(child);
    report(argv[1]);
    if (WIFSIGNALED(status))
        raise(WTERMSIG(status));
    return WEXITSTATUS(status);
}

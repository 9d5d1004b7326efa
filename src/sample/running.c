/* running.c - reads /proc/PID. */
#include "sample/running.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/span.h"
#include "sample/kernel_files.h"

void running_threads(pid_t pid, thread_list *threads)
{
    char *path = xasprintf("/proc/%d/task", pid);
    DIR *folder = opendir(path);
    free(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            vec_push(threads, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

/* The number after `key` in a status file, or 0. */
static long status_number(const struct kernel_text *status, const char *key)
{
    const char *line = strstr(status->text, key);
    return line ? strtol(line + strlen(key), NULL, 10) : 0;
}

pid_t running_process_of(pid_t tid)
{
    struct kernel_text status;
    return kernel_file_read(&status, "/proc/%d/status", tid)
               ? (pid_t)status_number(&status, "\nTgid:")
               : 0;
}

bool running_has_ended(pid_t pid)
{
    struct kernel_text status;
    return !kernel_file_read(&status, "/proc/%d/status", pid) ||
           (strstr(status.text, "\nState:\tZ") && status_number(&status, "\nThreads:") <= 1);
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH" */
static void describe_mapping(pid_t pid, char *line, struct collector *collector)
{
    line[strcspn(line, "\n")] = '\0';
    struct perf_record record = {.type = PERF_RECORD_MMAP, .pid = pid, .tid = pid};
    struct perf_mapping *mapping = &record.mapping;
    struct span rest = span_of(line);
    uint64_t end;
    if (!span_hex(&rest, &mapping->start) || !span_take(&rest, "-") || !span_hex(&rest, &end))
        return;
    const struct span permissions = span_word(&rest);
    span_hex(&rest, &mapping->offset);
    span_word(&rest);
    span_word(&rest);
    mapping->size = end - mapping->start;
    mapping->executable = memchr(permissions.at, 'x', span_length(permissions)) != NULL;
    mapping->path = rest.at;
    collector_add(collector, &record, "");
}

static void describe_mappings(pid_t pid, pid_t tid, struct collector *collector)
{
    char *path = xasprintf("/proc/%d/maps", tid), *line = NULL;
    FILE *stream = fopen(path, "re");
    free(path);
    if (!stream)
        return;
    for (size_t room = 0; getline(&line, &room, stream) > 0;)
        describe_mapping(pid, line, collector);
    free(line);
    fclose(stream);
}

void running_describe(pid_t pid, struct collector *collector)
{
    thread_list threads = {0};
    struct kernel_text text;
    running_threads(pid, &threads);
    vec_for_each (tid, &threads)
        if (kernel_file_read(&text, "/proc/%d/comm", *tid))
            collector_add(collector,
                          &(struct perf_record){
                              .type = PERF_RECORD_COMM, .pid = pid, .tid = *tid, .name = text.text},
                          "");
    if (kernel_file_read(&text, "/proc/%d/cmdline", pid))
        tasks_set_command(&collector->tasks, pid, text.text);
    /* The main thread's list is empty once that thread has ended. */
    describe_mappings(pid, pid, collector);
    if (threads.count > 1)
        describe_mappings(pid, threads.items[threads.count - 1], collector);
    vec_free(&threads);
}

/* Takes over `route`. */
static struct binary *open_by(char *route, const struct module *module, struct binary **twin)
{
    struct stat status;
    const int fd = stat(route, &status) == 0 && S_ISREG(status.st_mode)
                       ? open(route, O_RDONLY | O_CLOEXEC)
                       : -1;
    free(route);
    if (fd < 0)
        return NULL;
    struct error ignored;
    struct binary *binary = binary_open_fd(dup(fd), module->path, &ignored);
    if (binary && (!*module->build_id || strcmp(module->build_id, binary_build_id(binary)) == 0)) {
        *twin = binary_open_fd(fd, module->path, &ignored);
        return binary;
    }
    close(fd);
    binary_close(binary);
    return NULL;
}

struct binary *running_open_binary(const struct module *module, uint32_t pid,
                                   const struct code_mapping *mapping, struct binary **twin)
{
    *twin = NULL;
    if (module->path[0] != '/')
        return NULL;
    /* The process may be in a container, may have ended, or its file may have been replaced. */
    struct binary *binary =
        open_by(xasprintf("/proc/%" PRIu32 "/root%s", pid, module->path), module, twin);
    if (!binary)
        binary = open_by(xstrdup(module->path), module, twin);
    if (!binary)
        binary = open_by(xasprintf("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
                                   mapping->start, mapping->end),
                         module, twin);
    if (!binary && *module->build_id)
        binary = open_by(xasprintf("/proc/%" PRIu32 "/exe", pid), module, twin);
    if (!binary)
        warning("%s is gone or has changed, so addresses stand for its names", module->path);
    return binary;
}

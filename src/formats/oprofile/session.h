/* session.h - the sample files of an OProfile session, whose paths say what each one counts:
 *
 *     APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.UNITMASK.TGID.TID.CPU */
#pragma once

#include "formats/oprofile/sample_file.h"
#include "symbols/binary.h"

/* The image of a kernel that was profiled without symbols. Its keys are addresses. */
#define OPROFILE_RAW_KERNEL "no-vmlinux"

enum { OPROFILE_ALL = -1 }; /* The run was not split by this field. */

enum oprofile_field {
    OPROFILE_COUNT,
    OPROFILE_UNIT_MASK,
    OPROFILE_TGID,
    OPROFILE_TID,
    OPROFILE_CPU,
    OPROFILE_FIELDS,
};

struct oprofile_image {
    const char *name; /* A path, a kernel module, or a description of an anonymous mapping. */
    bool is_anonymous;
    const char *folder; /* These describe an anonymous mapping. This one is "{anon:LABEL}". */
    uint64_t start;
    uint32_t tgid;
};

/* Strings are interned in the session. */
struct oprofile_file {
    const char *path, *event;
    struct oprofile_image app, image;
    struct oprofile_image callee; /* Its name is NULL unless the file holds arcs. */
    int64_t fields[OPROFILE_FIELDS];
};

struct oprofile_session {
    VEC(struct oprofile_file) files;
    struct string_pool strings;
};

/* Returns the folder with the latest run's sample files, at or under `path`; NULL if there is
 * none. The caller frees it. */
char *oprofile_find_run(const char *path);

/* Adds the sample files under `run`, in the order of their paths. A zeroed session is empty. */
bool oprofile_session_scan(struct oprofile_session *session, const char *run, struct error *err);
/* Adds one file, unless its path is not that of a sample file. */
bool oprofile_session_add(struct oprofile_session *session, const char *path);
void oprofile_session_free(struct oprofile_session *session);

/* As oprofile_parse(), from disk. */
bool oprofile_load(const struct oprofile_file *file, struct oprofile_header *header,
                   oprofile_counts *counts, struct error *err);

/* The link address for a key, which is an offset in the file or, for the kernel, in its code. */
uint64_t oprofile_address(const struct binary *binary, bool is_kernel, uint64_t key);

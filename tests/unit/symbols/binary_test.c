/* binary_test.c - this test program as its own subject, and lists of functions in text. */
#include "symbols/binary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/unit.h"
#include "symbols/source.h"
#include "symbols/symbol_list.h"

static const char marker[] = "bytes to find";

enum { NEXT_LINE = __LINE__ + 1 };
static void describes_itself(void **state)
{
    (void)state;
    struct error err;
    struct binary *self = binary_open("/proc/self/exe", &err);
    uint64_t address, size;
    size_t available;
    assert_true(binary_find_symbol(self, "marker", &address, &size));
    assert_string_equal(binary_bytes(self, address, &available), marker);
    assert_true(available >= size && size >= sizeof marker);
    assert_false(binary_find_symbol(self, "mark", &address, NULL));

    assert_true(binary_find_symbol(self, __func__, &address, &size));
    const struct binary_function *function = binary_function_at(self, address + size - 1);
    assert_string_equal(function->symbol, __func__);
    assert_int_equal(function->start, address);
    const struct source_position position = binary_source_at(self, address);
    assert_string_equal(position.scope->symbol, __func__);
    assert_string_equal(basename(position.scope->file), "binary_test.c");
    assert_int_equal(position.scope->line, NEXT_LINE);
    assert_int_equal(position.scope->entry, address);
    assert_in_range(position.end, address + 1, address + size);
    binary_close(self);
}

static void refuses_what_is_not_elf(void **state)
{
    (void)state;
    struct error err;
    assert_null(binary_open("/dev/null", &err));
    assert_string_equal(err.text, "/dev/null: not an ELF file");
    assert_null(binary_open_memory(marker, sizeof marker, "text", &err));
    assert_string_equal(err.text, "text: not an ELF file");
}

static struct binary *open_text(struct binary *(*open)(const char *, struct error *),
                                const char *text, struct error *err)
{
    const int fd = memfd_create("list", 0);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct binary *binary = open(path, err);
    close(fd);
    return binary;
}

static void later_lines_of_a_perf_map_win(void **state)
{
    (void)state;
    struct error err;
    struct binary *map = open_text(binary_open_perf_map,
                                   "\xef\xbb\xbf"
                                   "100 30 old code\r\n\njunk\n0x110 0x10  JS:*new a.js:1",
                                   &err);
    assert_string_equal(binary_function_at(map, 0x10f)->symbol, "old code");
    assert_string_equal(binary_function_at(map, 0x110)->symbol, "JS:*new a.js:1");
    assert_int_equal(binary_function_at(map, 0x120)->resumed_after, 0x20);
    assert_null(binary_function_at(map, 0x130));
    binary_close(map);
}

static void kernel_functions_reach_to_the_next_symbol(void **state)
{
    (void)state;
    struct error err;
    struct binary *kernel =
        open_text(binary_open_kallsyms,
                  "300 t probe\t[driver]\n100 T start\n100 T _text\n200 D data\n", &err);
    assert_string_equal(binary_function_at(kernel, 0x1ff)->symbol, "start");
    assert_null(binary_function_at(kernel, 0x200));
    assert_string_equal(binary_function_at(kernel, 0x310)->symbol, "probe");
    binary_close(kernel);
    assert_null(open_text(binary_open_kallsyms, "0000 T start\n", &err));
    assert_non_null(strstr(err.text, "kernel.kptr_restrict"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(describes_itself),
                                       cmocka_unit_test(refuses_what_is_not_elf),
                                       cmocka_unit_test(later_lines_of_a_perf_map_win),
                                       cmocka_unit_test(kernel_functions_reach_to_the_next_symbol)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

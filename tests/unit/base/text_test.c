/* text_test.c - escaping, numbers in spans, and suggestions. */
#include "support/unit.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/span.h"
#include "base/suggest.h"

static void expect_written(void (*write)(FILE *, const char *), const char *text,
                           const char *wanted)
{
    char *got;
    size_t size;
    FILE *out = open_memstream(&got, &size);
    write(out, text);
    fclose(out);
    assert_string_equal(got, wanted);
    free(got);
}

static void text_stays_text(void **state)
{
    (void)state;
    expect_written(escape_terminal_to, "a\033[2J\n\xc3\xa9\xff\xc2\x9b",
                   "a\\x1b[2J\\x0a\xc3\xa9\\xff\\xc2\\x9b");
    expect_written(escape_terminal_to, "\xc0\xaf\xed\xa0\x80\xe2\x82",
                   "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
    expect_written(escape_json_to, "\"\\\n</script>a<b\xff",
                   "\"\\\"\\\\\\u000a\\u003c/script>a<b\xef\xbf\xbd\"");
    expect_written(escape_xml_to, "<a b='&'>\"\1", "&lt;a b=&#39;&amp;&#39;&gt;&quot;\\x01");
}

static void numbers_do_not_wrap(void **state)
{
    (void)state;
    uint64_t number = 0;
    struct span text = span_of("18446744073709551615 0xFFffFFffFFffFFfe 18446744073709551616");
    assert_true(span_number(&text, &number) && number == UINT64_MAX && span_take(&text, " "));
    assert_true(span_number(&text, &number) && number == UINT64_MAX - 1 && span_take(&text, " "));
    assert_false(span_number(&text, &number));
    assert_int_equal(span_length(text), 20);
    text = span_of("0x10000000000000000");
    assert_false(span_hex(&text, &number));
}

static void the_nearest_word_is_suggested(void **state)
{
    (void)state;
    assert_int_equal(edit_distance("kitten", "sitting"), 3);
    assert_int_equal(edit_distance("reprot", "Report"), 1);
    assert_int_equal(edit_distance("", "abc"), 3);
    struct suggestion near = {.word = "repord"}, far = {.word = "banana"};
    const char *words[] = {"convert", "report", "record"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        suggestion_offer(&near, words[i]);
        suggestion_offer(&far, words[i]);
    }
    assert_string_equal(near.best, "report");
    assert_null(far.best);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(numbers_do_not_wrap),
        cmocka_unit_test(the_nearest_word_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

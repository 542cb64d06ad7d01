#include "proto/limits.h"
#include "reactor/base.h"
#include "tests/unit/unit.h"
#include "tools/units.h"

static const struct example {
    const char *text;
    uint64_t value;
} sizes[] = {
    {"0", 0},
    {"4096", 4096},
    {"512b", 512},
    {"128K", 128 * KIB},
    {"128k", 128 * KIB},
    {"128KB", 128 * KIB},
    {"128KiB", 128 * KIB},
    {"128 kib", 128 * KIB},
    {"010M", 10 * MIB},
    {"1.5T", 3 * TIB / 2},
    {".5G", GIB / 2},
    {"0.1K", 102},
    {"0.99999999999999999999999999E", MIB *TIB - 1},
    {"18446744073709551615", UINT64_MAX},
};

static const struct example times[] = {
    {"500ms", 500 * MILLISECOND_NS}, {"2s", 2 * SECOND_NS},         {"2", 2 * SECOND_NS},
    {"5m", 300 * SECOND_NS},         {"1.5h", 5400 * SECOND_NS},    {"0.25S", SECOND_NS / 4},
    {"10us", 10 * MICROSECOND_NS},   {"1d", 24 * 3600 * SECOND_NS},
};

static const char *const malformed[] = {
    "", ".", "K", "-1", "+1", "1e3", "0x10", "1.2.3", "1,5", "1KK", "nan", "1 000",
};

START_TEST(reads_sizes)
{
    uint64_t bytes = 0;
    struct problem problem;
    ck_assert(size_parse(sizes[_i].text, &bytes, &problem));
    ck_assert_uint_eq(bytes, sizes[_i].value);
}
END_TEST

START_TEST(reads_times)
{
    uint64_t ns = 0;
    struct problem problem;
    ck_assert(time_parse(times[_i].text, &ns, &problem));
    ck_assert_uint_eq(ns, times[_i].value);
}
END_TEST

START_TEST(refuses_what_is_malformed)
{
    uint64_t value = 0;
    struct problem problem;
    ck_assert(!number_parse(malformed[_i], &value, &problem));
    ck_assert(!time_parse(malformed[_i], &value, &problem));
    ck_assert(!size_parse(malformed[_i], &value, &problem));
    ck_assert_ptr_nonnull(strstr(problem.text, "is not a size"));
}
END_TEST

START_TEST(refuses_what_would_overflow)
{
    uint64_t value = 0;
    struct problem problem;
    ck_assert(!number_parse("18446744073709551616", &value, &problem));
    ck_assert(!size_parse("16E", &value, &problem));
    ck_assert(!size_parse("99999999999999999999999K", &value, &problem));
    ck_assert_ptr_nonnull(strstr(problem.text, "too large"));
    ck_assert(!time_parse("18446744073.8s", &value, &problem));
    ck_assert(!time_parse("150000d", &value, &problem));
}
END_TEST

START_TEST(writes_short_forms)
{
    ck_assert_str_eq(SIZE_TEXT(0), "0B");
    ck_assert_str_eq(SIZE_TEXT(1000), "1000B");
    ck_assert_str_eq(SIZE_TEXT(10 * KIB), "10K");
    ck_assert_str_eq(SIZE_TEXT(100 * MIB), "100M");
    ck_assert_str_eq(SIZE_TEXT(3 * TIB / 2), "1.5T");
    ck_assert_str_eq(SIZE_TEXT(2929 * GIB), "2.86T");
    ck_assert_str_eq(SIZE_TEXT(UINT64_MAX), "16E");
    ck_assert_str_eq(TIME_TEXT(0), "0s");
    ck_assert_str_eq(TIME_TEXT(500 * MILLISECOND_NS), "500ms");
    ck_assert_str_eq(TIME_TEXT(90 * SECOND_NS), "1.5m");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reads_sizes, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, reads_times, 0, COUNT_OF(times));
    tcase_add_loop_test(tests, refuses_what_is_malformed, 0, COUNT_OF(malformed));
    tcase_add_test(tests, refuses_what_would_overflow);
    tcase_add_test(tests, writes_short_forms);
}

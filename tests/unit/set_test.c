#include "tests/unit/cluster_fixture.h"
#include "tools/braid/set.h"

static const struct {
    enum setting_scope scope;
    const char *text;
    struct assignment meant;
} good[] = {
    {SCOPE_VOLUME, "protected=true", {KEY_PROTECTED, 1}},
    {SCOPE_VOLUME, "protected=No", {KEY_PROTECTED, 0}},
    {SCOPE_VOLUME, "journal=always", {KEY_JOURNAL, JOURNAL_ALWAYS}},
    {SCOPE_CLUSTER, "rebuild-after=1.5m", {KEY_REBUILD_AFTER, 90000}},
    {SCOPE_CLUSTER, "rebuild-floor=50M", {KEY_REBUILD_FLOOR, 50 * MIB}},
    {SCOPE_CLUSTER, "rebuild-cap=1GiB/s", {KEY_REBUILD_CAP, GIB}},
    {SCOPE_CLUSTER, "rebuild-cap=none", {KEY_REBUILD_CAP, 0}},
    {SCOPE_CLUSTER, "scrub-every=14d", {KEY_SCRUB_EVERY, 14 * UINT64_C(86400000)}},
    {SCOPE_CLUSTER, "scrub-every=1us", {KEY_SCRUB_EVERY, 1}}, /* not 0, which is never */
    {SCOPE_CLUSTER, "scrub-every=never", {KEY_SCRUB_EVERY, 0}},
};

static const struct {
    enum setting_scope scope;
    const char *text;
    const char *complaint;
} bad[] = {
    {SCOPE_VOLUME, "protected", "write KEY=VALUE"},
    {SCOPE_VOLUME, "protected=", "neither true nor false"},
    {SCOPE_VOLUME, "protcted=true", "did you mean protected"},
    {SCOPE_VOLUME, "journal=never", "use auto or always"},
    {SCOPE_VOLUME, "rebuild-cap=1M", "use braid cluster set"},
    {SCOPE_CLUSTER, "=1", "lists them"},
    {SCOPE_CLUSTER, "none=1", "lists them"},
    {SCOPE_CLUSTER, "rebuild-after=never", "rebuild-after: 'never' is not a time"},
    {SCOPE_CLUSTER, "rebuild-cap=/s", "not a size"},
    {SCOPE_CLUSTER, "rebuild-cap=-1", "not a size"},
};

START_TEST(values_are_read_in_the_protocols_units)
{
    struct assignments set = {0};
    struct problem problem;
    ck_assert_msg(assignment_parse(good[_i].scope, good[_i].text, &set, &problem), "%s",
                  problem.text);
    ck_assert_int_eq(set.values[0].key, good[_i].meant.key);
    ck_assert_uint_eq(set.values[0].value, good[_i].meant.value);
    ck_assert(!assignment_parse(good[_i].scope, good[_i].text, &set, &problem));
    assert_mentions(problem.text, "given twice");
}

START_TEST(mistakes_are_named)
{
    struct assignments set = {0};
    struct problem problem;
    ck_assert(!assignment_parse(bad[_i].scope, bad[_i].text, &set, &problem));
    assert_mentions(problem.text, bad[_i].complaint);
    ck_assert_uint_eq(set.values_count, 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, values_are_read_in_the_protocols_units, 0, COUNT_OF(good));
    tcase_add_loop_test(tests, mistakes_are_named, 0, COUNT_OF(bad));
}

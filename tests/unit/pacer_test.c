/* The pacer, in front of members that take the same time over every unit. */
#include "proto/limits.h"
#include "raid/pacer.h"
#include "reactor/base.h"
#include "tests/unit/unit.h"

enum {
    UNIT_BYTES = 128 * 1024,
    WINDOW_MAX = 16,
    UNITS_PER_SECOND = 1000, /* one at a time */
    FULL_UNITS_PER_SECOND = WINDOW_MAX * UNITS_PER_SECOND,
};

static struct pacer pacer;
static uint64_t now_ns;
static uint64_t started_ns[WINDOW_MAX];
static uint64_t started;
static uint64_t answered;

static void set_up(void)
{
    now_ns = 100 * SECOND_NS;
    started = answered = 0;
    pacer_init(&pacer, UNIT_BYTES, WINDOW_MAX);
}

static void set_limits(uint64_t floor_units, uint64_t cap_units)
{
    pacer_set_limits(&pacer, floor_units * UNIT_BYTES, cap_units * UNIT_BYTES);
}

/* Gives the units that were started. */
static uint64_t run_a_second(bool hosts)
{
    uint64_t before = started;
    for (uint64_t end_ns = now_ns + SECOND_NS; now_ns < end_ns;) {
        uint64_t oldest_ns = started_ns[answered % WINDOW_MAX];
        uint64_t answer_ns =
            answered < started ? oldest_ns + SECOND_NS / UNITS_PER_SECOND : UINT64_MAX;
        if (answer_ns <= now_ns) {
            pacer_answered(&pacer, oldest_ns, now_ns, hosts);
            answered++;
        } else if (pacer_due_ns(&pacer) <= now_ns) {
            assert(started - answered < WINDOW_MAX);
            pacer_started(&pacer, now_ns);
            started_ns[started++ % WINDOW_MAX] = now_ns;
        } else {
            now_ns = MIN(MIN(answer_ns, pacer_due_ns(&pacer)), end_ns);
        }
    }
    return started - before;
}

static void expect_about(uint64_t units, uint64_t wanted)
{
    ck_assert_uint_ge(units, wanted * 95 / 100);
    ck_assert_uint_le(units, wanted * 105 / 100 + 1);
}

START_TEST(it_takes_idle_bandwidth_and_yields_to_hosts)
{
    expect_about(run_a_second(false), FULL_UNITS_PER_SECOND);
    uint64_t beside_hosts = run_a_second(true);
    ck_assert(beside_hosts > 0 && beside_hosts <= UNITS_PER_SECOND * 3 / 10);
    expect_about(run_a_second(false), FULL_UNITS_PER_SECOND);
}
END_TEST

START_TEST(the_floor_holds_against_hosts)
{
    const uint64_t floors[] = {UNITS_PER_SECOND / 2, UNITS_PER_SECOND * UINT64_C(5)};
    set_limits(floors[_i], 0);
    expect_about(run_a_second(true), floors[_i]);
    expect_about(run_a_second(false), FULL_UNITS_PER_SECOND);
}
END_TEST

START_TEST(the_cap_holds_even_against_the_floor)
{
    set_limits(_i == 0 ? 0 : 5000, 300);
    expect_about(run_a_second(false), 300);
    now_ns += 60 * SECOND_NS; /* earns it no credit */
    expect_about(run_a_second(false), 300);
}
END_TEST

START_TEST(a_new_limit_takes_effect_at_once)
{
    pacer_set_limits(&pacer, 0, 1);
    ck_assert_uint_eq(run_a_second(false), 1);
    set_limits(0, 2000);
    expect_about(run_a_second(false), 2000);
    set_limits(0, 0);
    expect_about(run_a_second(false), FULL_UNITS_PER_SECOND);
}
END_TEST

START_TEST(a_slow_answer_does_not_stop_the_work_for_long)
{
    pacer_started(&pacer, now_ns);
    ck_assert_uint_eq(pacer_due_ns(&pacer), UINT64_MAX);
    pacer_answered(&pacer, now_ns, now_ns + 30 * SECOND_NS, true);
    ck_assert_uint_le(pacer_due_ns(&pacer), now_ns + 31 * SECOND_NS);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, it_takes_idle_bandwidth_and_yields_to_hosts);
    tcase_add_loop_test(tests, the_floor_holds_against_hosts, 0, 2);
    tcase_add_loop_test(tests, the_cap_holds_even_against_the_floor, 0, 2);
    tcase_add_test(tests, a_new_limit_takes_effect_at_once);
    tcase_add_test(tests, a_slow_answer_does_not_stop_the_work_for_long);
}

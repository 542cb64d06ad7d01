/* Limits and shares, with hosts at a fixed depth before one server that takes commands in turn. */
#include "actors/flow.h"
#include "tests/unit/unit.h"

#include <string.h>

#define STEP_NS (5 * MICROSECOND_NS)
#define TRAVEL_NS (100 * MICROSECOND_NS) /* of each command, beside its time at the server */

enum {
    HOSTS = 3,
    DEPTH_MAX = 64,
    COMMAND_NS = 10000,
};

/* One volume on one core. */
static struct host {
    struct flow flow;
    uint32_t nsid;
    uint32_t depth;
    uint32_t bytes;
    struct admission commands[DEPTH_MAX];
    uint64_t ends_ns[DEPTH_MAX];
    struct credit_wanted credit;
    uint64_t credit_due_ns; /* 0 unless it has asked */
    struct load_report report;
    uint64_t done;
    uint64_t slow; /* of those, how many took more than twice as long as on an idle server */
} hosts[HOSTS];

static struct fairness fairness;
static struct schedule schedule;
static uint64_t now_ns;
static uint64_t busy_until_ns;
static uint64_t byte_ns;
static bool server_is_boundless;

static void set_up(void)
{
    memset(hosts, 0, sizeof(hosts));
    fairness = (struct fairness){0};
    schedule = (struct schedule){0};
    now_ns = busy_until_ns = 100 * SECOND_NS;
    byte_ns = 1;
    server_is_boundless = false;
}

static void tear_down(void)
{
    fairness_destroy(&fairness);
}

static void start(uint32_t index, uint32_t nsid, uint32_t depth, uint32_t bytes,
                  struct volume_limits limits)
{
    struct host *host = &hosts[index];
    host->nsid = nsid;
    host->depth = depth;
    host->bytes = bytes;
    flow_set_limits(&host->flow, &limits);
}

static uint64_t service_ns(const struct host *host)
{
    return COMMAND_NS + host->bytes * byte_ns;
}

static void serve(struct host *host, const struct admission *command)
{
    busy_until_ns = (server_is_boundless ? now_ns : MAX(busy_until_ns, now_ns)) + service_ns(host);
    host->ends_ns[command - host->commands] = busy_until_ns + TRAVEL_NS;
}

static void get_credit(struct host *host)
{
    struct flow *flow = &host->flow;
    if (host->credit_due_ns != 0 && now_ns >= host->credit_due_ns) {
        purse_fill(&flow->purse, &host->credit);
        host->credit_due_ns = 0;
    } else if (host->credit_due_ns == 0 && (flow->lacks_credit || purse_is_low(&flow->purse))) {
        host->credit = purse_wants(&flow->purse, flow->lacks_credit ? &host->bytes : NULL);
        host->credit_due_ns = schedule_deal(&schedule, &host->credit, now_ns);
    }
}

static void step(struct host *host)
{
    for (uint32_t i = 0; i < DEPTH_MAX && (i < host->depth || host->commands[i].flow != NULL);
         i++) {
        struct admission *command = &host->commands[i];
        if (command->flying && now_ns >= host->ends_ns[i]) {
            host->done++;
            host->slow += now_ns - command->since_ns > 2 * (service_ns(host) + TRAVEL_NS);
            flow_leave(&host->flow, command, now_ns);
            flow_settle(&host->flow, now_ns);
        }
        if (command->flow != NULL)
            continue;
        *command = (struct admission){.operation = VOLUME_READ, .bytes = host->bytes};
        if (flow_enter(&host->flow, command, now_ns))
            serve(host, command);
    }
    for (struct admission *next; (next = flow_next(&host->flow, now_ns)) != NULL;)
        serve(host, next);
    get_credit(host);
}

static void hold_round(void)
{
    for (struct host *host = hosts; host < hosts + HOSTS && host->nsid != 0; host++) {
        host->report = flow_take_load(&host->flow, now_ns);
        host->report.nsid = host->nsid;
        fairness_note(&fairness, &host->report);
    }
    fairness_end_round(&fairness, now_ns);
    for (struct host *host = hosts; host < hosts + HOSTS && host->nsid != 0; host++) {
        struct window_set terms = fairness_answer(&fairness, &host->report);
        flow_set_terms(&host->flow, &terms, now_ns);
    }
}

static void run_seconds(uint64_t seconds)
{
    for (struct host *host = hosts; host < hosts + HOSTS; host++)
        host->done = host->slow = 0;
    for (uint64_t end_ns = now_ns + seconds * SECOND_NS; now_ns < end_ns; now_ns += STEP_NS) {
        for (struct host *host = hosts; host < hosts + HOSTS && host->nsid != 0; host++)
            step(host);
        if (now_ns % FAIRNESS_ROUND_NS == 0)
            hold_round();
    }
}

static void settle_and_run(void)
{
    run_seconds(1);
    run_seconds(1);
}

static uint64_t percent_of_server(const struct host *host)
{
    return host->done * service_ns(host) * 100 / SECOND_NS;
}

static void assert_near(uint64_t value, uint64_t expected, uint64_t percent)
{
    ck_assert_uint_ge(value * 100, expected * (100 - percent));
    ck_assert_uint_le(value * 100, expected * (100 + percent));
}

START_TEST(a_limit_is_for_all_cores_however_uneven_their_load)
{
    static const uint64_t limits[] = {100, 3000, 40000};
    struct volume_limits limit = {.iops = limits[_i]};
    start(0, 1, 32, 4 * KIB, limit);
    start(1, 1, 1, 4 * KIB, limit);
    start(2, 1, 0, 4 * KIB, limit);
    settle_and_run();
    assert_near(hosts[0].done + hosts[1].done, limit.iops, 2);
    ck_assert_uint_gt(hosts[1].done, 0);
}
END_TEST

START_TEST(with_mixed_sizes_one_limit_is_reached_and_neither_is_passed)
{
    struct volume_limits limit = {.iops = 2000, .bytes_per_second = (_i == 0 ? 20 : 400) * MIB};
    start(0, 1, 8, 4 * KIB, limit);
    start(1, 1, 8, 128 * KIB, limit);
    settle_and_run();
    uint64_t bytes = hosts[0].done * 4 * KIB + hosts[1].done * 128 * KIB;
    assert_near(MAX((hosts[0].done + hosts[1].done) * 1000 / limit.iops,
                    bytes * 1000 / limit.bytes_per_second),
                1000, 2);
}
END_TEST

START_TEST(idle_time_is_not_saved_up)
{
    struct volume_limits limit = {.iops = 10000};
    start(0, 1, 0, 4 * KIB, limit);
    settle_and_run();
    start(0, 1, 32, 4 * KIB, limit);
    run_seconds(1);
    assert_near(hosts[0].done, limit.iops, 3);
}
END_TEST

START_TEST(a_lone_volume_is_never_held)
{
    start(0, 1, 32, MIB, (struct volume_limits){0});
    settle_and_run();
    ck_assert_uint_ge(percent_of_server(&hosts[0]), 99);
    ck_assert_uint_eq(fairness.next_probe_ns, 0);
}
END_TEST

START_TEST(a_light_volume_is_kept_prompt_and_the_heavy_one_recovers)
{
    start(0, 1, _i == 0 ? 16 : 64, _i == 0 ? 256 * KIB : 4 * KIB, (struct volume_limits){0});
    run_seconds(1);
    start(1, 2, 1, 4 * KIB, (struct volume_limits){0});
    run_seconds(1);
    run_seconds(4); /* a window that has widened is found too wide about every other second */
    ck_assert_uint_le(hosts[1].slow * 100, hosts[1].done);
    ck_assert_uint_ge(percent_of_server(&hosts[0]), 4 * 100 / 32);
    flow_leave(&hosts[1].flow, &hosts[1].commands[0], now_ns);
    flow_settle(&hosts[1].flow, now_ns);
    hosts[1].depth = 0;
    settle_and_run();
    ck_assert_uint_ge(percent_of_server(&hosts[0]), 99);
}
END_TEST

/* Its commands are so long that each makes the reader late, so nothing but the floor helps it. */
START_TEST(a_heavy_volume_keeps_its_floor_if_both_start_at_once)
{
    static const uint32_t sizes[] = {4 * KIB, 64 * KIB, MIB};
    byte_ns = MIB / sizes[_i];
    start(0, 1, 16, sizes[_i], (struct volume_limits){0});
    start(1, 2, 1, 0, (struct volume_limits){0});
    run_seconds(3);
    run_seconds(4);
    ck_assert_uint_ge(percent_of_server(&hosts[0]), 4 * 100 / 32 * 9 / 10);
}
END_TEST

START_TEST(a_volume_that_has_just_fallen_silent_holds_nobody_back)
{
    server_is_boundless = true;
    start(0, 1, 2, 128 * KIB, (struct volume_limits){0});
    start(1, 2, 1, 4 * KIB, (struct volume_limits){0});
    run_seconds(1);
    hosts[1].depth = 0;
    flow_leave(&hosts[1].flow, &hosts[1].commands[0], now_ns);
    flow_settle(&hosts[1].flow, now_ns);
    hosts[0].depth = 16;
    run_seconds(1);
    uint64_t at_first = hosts[0].done;
    run_seconds(1);
    assert_near(at_first, hosts[0].done, 2);
}
END_TEST

START_TEST(a_nearly_idle_volume_costs_a_heavy_one_nothing)
{
    start(0, 1, 16, 256 * KIB, (struct volume_limits){0});
    start(1, 2, 1, 4 * KIB, (struct volume_limits){.iops = _i == 0 ? 1 : 10});
    run_seconds(4);
    ck_assert_uint_ge(percent_of_server(&hosts[0]), 4 * 98);
}
END_TEST

START_TEST(a_volume_is_heard_even_if_hardly_a_command_of_its_gets_through)
{
    byte_ns = 8;
    start(0, 1, 64, MIB, (struct volume_limits){0});
    run_seconds(1);
    start(1, 2, 1, 4 * KIB, (struct volume_limits){0});
    run_seconds(5);
    run_seconds(1);
    ck_assert_uint_ge(hosts[1].done, 1000);
}
END_TEST

START_TEST(without_contention_the_heavy_volume_keeps_its_speed)
{
    server_is_boundless = true;
    start(0, 1, 16, MIB, (struct volume_limits){0});
    run_seconds(1);
    uint64_t alone = hosts[0].done;
    start(1, 2, 1, 4 * KIB, (struct volume_limits){0});
    settle_and_run();
    assert_near(hosts[0].done, alone, 1);
}
END_TEST

START_TEST(busy_volumes_divide_the_server_by_their_shares)
{
    static const struct {
        uint32_t share;
        uint32_t depth;
        uint64_t percent;
    } cases[] = {{100, 8, 50}, {300, 64, 75}, {25, 64, 20}};
    start(0, 1, 64, 128 * KIB, (struct volume_limits){0});
    start(1, 2, cases[_i].depth, 128 * KIB, (struct volume_limits){.share = cases[_i].share});
    settle_and_run();
    assert_near(percent_of_server(&hosts[1]), cases[_i].percent, 15);
    ck_assert_uint_ge(percent_of_server(&hosts[0]) + percent_of_server(&hosts[1]), 97);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_limit_is_for_all_cores_however_uneven_their_load, 0, 3);
    tcase_add_loop_test(tests, with_mixed_sizes_one_limit_is_reached_and_neither_is_passed, 0, 2);
    tcase_add_test(tests, idle_time_is_not_saved_up);
    tcase_add_test(tests, a_lone_volume_is_never_held);
    tcase_add_loop_test(tests, a_light_volume_is_kept_prompt_and_the_heavy_one_recovers, 0, 2);
    tcase_add_loop_test(tests, a_heavy_volume_keeps_its_floor_if_both_start_at_once, 0, 3);
    tcase_add_test(tests, a_volume_that_has_just_fallen_silent_holds_nobody_back);
    tcase_add_loop_test(tests, a_nearly_idle_volume_costs_a_heavy_one_nothing, 0, 2);
    tcase_add_test(tests, a_volume_is_heard_even_if_hardly_a_command_of_its_gets_through);
    tcase_add_test(tests, without_contention_the_heavy_volume_keeps_its_speed);
    tcase_add_loop_test(tests, busy_volumes_divide_the_server_by_their_shares, 0, 3);
}

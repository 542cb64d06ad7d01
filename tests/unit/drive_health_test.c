/* The warnings in a drive's SMART log, as events. */
#include "cluster/events.h"
#include "tests/unit/drive_rig.h"

static uint32_t count_events(enum event_kind kind)
{
    struct event_list list = event_log_list(&view()->map.history, 0);
    uint32_t count = 0;
    for (uint32_t i = 0; i < list.events_count; i++)
        count += list.events[i].kind == kind;
    free(list.events);
    return count;
}

START_TEST(a_warning_is_told_once_across_restarts)
{
    set_up(1);
    struct sim_device_traits *traits = sim_device_traits(plug_nvme("/dev/new", 1));
    ck_assert_str_eq(add("/dev/new", false), "");
    traits->critical_warning = 1;
    run_s(12);
    restart();
    run_s(12);
    ck_assert(count_events(KIND_DRIVE_WARNING) == 1 && count_events(KIND_DRIVE_WARNING_ENDED) == 0);
    traits->critical_warning = UINT8_MAX;
    run_s(12);
    ck_assert(count_events(KIND_DRIVE_WARNING) == 2 && is_ok("new"));
    traits->critical_warning = 0;
    run_s(12);
    ck_assert_uint_eq(count_events(KIND_DRIVE_WARNING_ENDED), 1);
    expect_well(2);
    sim_destroy(sim);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_warning_is_told_once_across_restarts);
}

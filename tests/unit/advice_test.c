#include "cluster/status.h"
#include "tests/unit/cluster_fixture.h"
#include "tools/braid/advice.h"
#include "tools/braid/report.h"

static struct fixture *fixture;
static struct advice advice;

static void set_up(void)
{
    fixture = fixture_create(6, 1);
    fixture_add_volume(fixture, "a");
}

static void tear_down(void)
{
    fixture_destroy(fixture);
}

static const char *first_action(const char *directory)
{
    struct cluster_status status;
    status_build(&fixture->outlook, SECOND_NS, &status);
    advise(&status, directory, &advice);
    record_free(cluster_status_schema(), &status);
    return advice.actions[0];
}

START_TEST(a_node_that_is_down_stands_for_its_drives)
{
    fixture_kill(fixture, 2);
    assert_mentions(first_action("lab"), "braid up lab");
    assert_mentions(first_action(NULL), "Start braidd");
    assert_mentions(advice.impact, "one more failure");
    ck_assert_uint_eq(advice.action_count, 1);
}

START_TEST(a_dead_drive_is_removed_only_if_it_can_be_spared)
{
    fixture->reports[2].drives[0].fault = FAULT_HUNG;
    assert_mentions(first_action(NULL), "braid drive remove node2:drive1");
    fixture->map.drives[0].segments = fixture->map.drives[5].segments = 1;
    assert_mentions(first_action(NULL), "braid drive add node2:");
    fixture->reports[3].drives[0].fault = FAULT_HUNG;
    assert_mentions(first_action(NULL), "Bring node2:drive1 back");
    assert_mentions(advice.impact, "waits");
}

START_TEST(mismatches_name_their_command)
{
    fixture->map.volumes[0].scrub.mismatches = 1;
    assert_mentions(first_action(NULL), "braid volume scrub a --repair");
}

START_TEST(progress_says_how_long_or_why_not)
{
    struct volume_status volume = {.activity = ACTIVITY_REBUILD};
    ck_assert_str_eq(PROGRESS_TEXT(&volume), "rebuild 0% (0B of 0B)");
    volume.repair_done_bytes = GIB;
    volume.repair_total_bytes = 4 * GIB;
    volume.repair_bytes_per_second = 100 * MIB;
    volume.repair_seconds_left = 31;
    ck_assert_str_eq(PROGRESS_TEXT(&volume), "rebuild 25% (1G of 4G) at 100M/s, 31s left");
    volume.repair_seconds_left = 26 * 3600 + 5 * 60;
    assert_mentions(PROGRESS_TEXT(&volume), "26h05m left");
    volume.hold = HOLD_QUEUED;
    assert_mentions(PROGRESS_TEXT(&volume), "queued behind less protected volumes");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_node_that_is_down_stands_for_its_drives);
    tcase_add_test(tests, a_dead_drive_is_removed_only_if_it_can_be_spared);
    tcase_add_test(tests, mismatches_name_their_command);
    tcase_add_test(tests, progress_says_how_long_or_why_not);
}

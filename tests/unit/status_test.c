#include "cluster/status.h"
#include "tests/unit/cluster_fixture.h"

#include <errno.h>

static struct fixture *fixture;
static struct cluster_status status;

static void set_up(void)
{
    fixture = fixture_create(10, 1);
    fixture_add_volume(fixture, "a");
    fixture->outlook.self = 6;
}

static void tear_down(void)
{
    record_free(cluster_status_schema(), &status);
    fixture_destroy(fixture);
}

static const struct volume_status *look(void)
{
    record_free(cluster_status_schema(), &status);
    status_build(&fixture->outlook, SECOND_NS, &status);
    ck_assert_int_eq(status.health == HEALTH_OK, status.reasons_count == 0);
    return status.volumes;
}

START_TEST(a_healthy_cluster_is_ok)
{
    const struct volume_status *volume = look();
    ck_assert_int_eq(status.health, HEALTH_OK);
    ck_assert_str_eq(status.subsystem, "nqn.2026-12.io.braid:lab");
    ck_assert_str_eq(status.nodes[9].name, "node10");
    ck_assert_uint_lt(status.drives[1].free_bytes, status.drives[0].free_bytes);
    ck_assert(volume->state == VOLUME_ONLINE && volume->failures_tolerated == 1);
    ck_assert_str_eq(volume->members[0].drive, "node2:drive1");
    ck_assert_str_eq(volume->note, "");
}

START_TEST(a_dead_member_shows_before_the_owner_says_so)
{
    fixture_kill(fixture, 3);
    const struct volume_status *volume = look();
    ck_assert(volume->state == VOLUME_DEGRADED && volume->failures_tolerated == 0);
    ck_assert_int_eq(volume->members[1].state, MEMBER_MISSING);
    ck_assert_int_eq(status.health, HEALTH_WARNING);
    ck_assert_uint_eq(status.reasons_count, 2);
    assert_mentions(status.reasons[0], "node3 is down");
    fixture_kill(fixture, 4);
    ck_assert_int_eq(look()->state, VOLUME_OFFLINE);
    ck_assert_int_eq(status.health, HEALTH_CRITICAL);
    assert_mentions(status.reasons[0], "needs 3 current members");
}

START_TEST(only_a_live_owner_at_the_maps_epoch_counts)
{
    fixture->map.volumes[0].epoch++;
    ck_assert_int_eq(look()->state, VOLUME_OFFLINE);
    fixture->map.volumes[0].epoch--;
    fixture_kill(fixture, 1);
    assert_mentions(look()->reason, "owner node1 is down");
    map_set_owner(&fixture->map.volumes[0], 2, false, 0);
    fixture_serve(fixture, &fixture->map.volumes[0]);
    ck_assert_int_eq(look()->state, VOLUME_ONLINE);
    assert_mentions(look()->note, "holds one of its members");
}

START_TEST(a_volume_wholly_on_its_owner_is_not_said_to_be_journalled)
{
    fixture->map.drives[1].node = 1;
    assert_mentions(look()->note, "journalled");
    for (uint32_t i = 0; i < fixture->map.drives_count; i++)
        fixture->map.drives[i].node = 1;
    assert_mentions(look()->note, "placement rule 1");
    ck_assert_ptr_null(strstr(look()->note, "journalled"));
}

START_TEST(drive_faults_are_explained)
{
    fixture->reports[2].drives[0].fault = FAULT_IO;
    fixture->reports[2].drives[0].error_number = ENOSPC;
    *RECORD_APPEND(&fixture->reports[10], drives) =
        (struct peer_drive){.name = "extra", .fault = FAULT_OTHER_CLUSTER};
    ck_assert_int_eq(look()->members[0].state, MEMBER_FAILED);
    assert_mentions(status.reasons[0], strerror(ENOSPC));
    assert_mentions(status.reasons[1], "node10:extra belongs to another cluster");
}

START_TEST(a_peers_nonsense_is_not_passed_on)
{
    fixture->reports[1].volumes[0].members[2] = 200;
    ck_assert_int_eq(look()->members[2].state, MEMBER_MISSING);
}

START_TEST(a_store_outage_warns_and_deleted_volumes_are_hidden)
{
    ck_assert_str_eq(ASK_DELETE(fixture, "a"), "");
    fixture->outlook.store_problem = "the store cannot be read";
    look();
    ck_assert_uint_eq(status.volumes_count, 0);
    assert_mentions(status.reasons[0], "the store cannot be read");
}

START_TEST(a_store_that_cannot_be_written_is_named)
{
    fixture->reports[2].store_write_error_number = ENOSPC;
    look();
    assert_mentions(status.reasons[0], "cannot write the store: No space");
}

static void add_newcomer(uint32_t role, uint16_t node)
{
    struct layout_member member = {fixture_uuid(fixture),
                                   map_drive_named(&fixture->map, node, "drive1")->uuid};
    layout_set_newcomer(&fixture->map.volumes[0].spec.layout, role, &member);
}

START_TEST(mirrors_count_their_weakest_column)
{
    ck_assert_str_eq(ASK_CREATE(fixture, "m", 8 * MIB, .level = RAID_10, .parity = 2), "");
    struct volume_report *report = fixture_serve(fixture, &fixture->map.volumes[1]);
    ck_assert_uint_eq(look()[1].failures_tolerated, 2);
    report->members[0] = report->members[3] = MEMBER_MISSING;
    ck_assert_uint_eq(look()[1].failures_tolerated, 1);
    report->members[1] = report->members[4] = MEMBER_MISSING;
    ck_assert(look()[1].state == VOLUME_DEGRADED && look()[1].failures_tolerated == 0);
    report->members[2] = MEMBER_MISSING;
    ck_assert_int_eq(look()[1].state, VOLUME_OFFLINE);
    assert_mentions(status.volumes[1].reason, "a current copy of every column");
}

START_TEST(a_rebuild_is_forecast)
{
    fixture_kill(fixture, 3);
    fixture->reports[1].volumes[0].members[1] = MEMBER_MISSING;
    ck_assert_uint_eq(look()->rebuild_in_seconds, 599);
    assert_mentions(status.volumes->reason,
                    "if node3 returns, or else is rebuilt elsewhere in 9m59s");
    for (uint16_t node = 1; node <= 10; node++)
        if (node == 1 || node > 5)
            map_drive_named(&fixture->map, node, "drive1")->segments = 1;
    ck_assert(look()->rebuild_lacks_room);
    assert_mentions(status.volumes->reason, "braid drive add");
}

START_TEST(a_rebuild_shows_both_drives_and_its_pace)
{
    struct volume_report *report = &fixture->reports[1].volumes[0];
    fixture_kill(fixture, 3);
    add_newcomer(1, 7);
    ck_assert_int_eq(look()->members[1].state, MEMBER_MISSING);
    report->newcomers = 2;
    struct volume_progress *progress = RECORD_APPEND(&fixture->reports[1], progress);
    *progress = (struct volume_progress){report->nsid, ACTIVITY_REBUILD, .done_bytes = MIB,
                                         .total_bytes = 10 * MIB + 1, .bytes_per_second = MIB};
    const struct volume_status *volume = look();
    ck_assert(volume->state == VOLUME_REBUILDING && volume->members[1].state == MEMBER_REBUILDING);
    ck_assert(volume->failures_tolerated == 0 && volume->repair_seconds_left == 10);
    ck_assert_str_eq(volume->members[1].drive, "node3:drive1");
    ck_assert_str_eq(volume->members[1].newcomer, "node7:drive1");
    progress->held = true;
    ck_assert(look()->hold == HOLD_QUEUED && status.volumes->repair_seconds_left == 0);
    fixture->map.settings.rebuild_paused = true;
    assert_mentions(look()->reason, "rebuild-paused=false");

    report->promoted = 2;
    ck_assert(look()->state == VOLUME_ONLINE && status.volumes->failures_tolerated == 1);
    ck_assert_str_eq(status.volumes->members[1].drive, "node7:drive1");
    ck_assert_str_eq(status.volumes->members[1].newcomer, "");
}

START_TEST(a_copy_of_a_working_member_is_no_fault)
{
    map_drive_named(&fixture->map, 2, "drive1")->order = ORDER_REPLACE;
    add_newcomer(0, 7);
    fixture->reports[1].volumes[0].newcomers = 1;
    ck_assert_uint_eq(look()->failures_tolerated, 1);
    ck_assert_int_eq(status.health, HEALTH_OK);
}

START_TEST(a_failed_drive_is_shown_as_used_only_while_it_is_needed)
{
    map_drive_named(&fixture->map, 2, "drive1")->order = ORDER_FAIL;
    ck_assert(look()->members[0].state == MEMBER_FAILED && status.drives[1].state == DRIVE_FAILED);
    assert_mentions(status.reasons[0], "failed by an operator");
    fixture_kill(fixture, 3);
    ck_assert(look()->members[0].state == MEMBER_ONLINE &&
              status.volumes->state == VOLUME_DEGRADED);
}

START_TEST(mismatches_warn_until_they_are_repaired)
{
    fixture->map.volumes[0].scrub =
        (struct scrub_record){.serial = 1, .mismatches = 3, .repaired = 1};
    look();
    assert_mentions(status.reasons[0], "has 2 mismatches");
    fixture->map.volumes[0].scrub.repaired = 3;
    look();
    ck_assert_int_eq(status.health, HEALTH_OK);
}

START_TEST(a_wait_for_the_store_and_a_forced_journal_are_explained)
{
    map_drive_named(&fixture->map, 4, "drive1")->atomic_bytes = 512;
    assert_mentions(look()->note, "node4:drive1, which writes only 512 bytes");
    fixture->reports[1].volumes[0].health = VOLUME_OFFLINE;
    fixture->reports[1].volumes[0].wait = WAIT_STORE;
    assert_mentions(look()->reason, "record in the store");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_store_that_cannot_be_written_is_named);
    tcase_add_test(tests, a_healthy_cluster_is_ok);
    tcase_add_test(tests, mirrors_count_their_weakest_column);
    tcase_add_test(tests, a_rebuild_is_forecast);
    tcase_add_test(tests, a_rebuild_shows_both_drives_and_its_pace);
    tcase_add_test(tests, a_copy_of_a_working_member_is_no_fault);
    tcase_add_test(tests, a_failed_drive_is_shown_as_used_only_while_it_is_needed);
    tcase_add_test(tests, mismatches_warn_until_they_are_repaired);
    tcase_add_test(tests, a_wait_for_the_store_and_a_forced_journal_are_explained);
    tcase_add_test(tests, a_dead_member_shows_before_the_owner_says_so);
    tcase_add_test(tests, only_a_live_owner_at_the_maps_epoch_counts);
    tcase_add_test(tests, a_volume_wholly_on_its_owner_is_not_said_to_be_journalled);
    tcase_add_test(tests, drive_faults_are_explained);
    tcase_add_test(tests, a_peers_nonsense_is_not_passed_on);
    tcase_add_test(tests, a_store_outage_warns_and_deleted_volumes_are_hidden);
}

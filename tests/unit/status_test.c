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

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_store_that_cannot_be_written_is_named);
    tcase_add_test(tests, a_healthy_cluster_is_ok);
    tcase_add_test(tests, a_dead_member_shows_before_the_owner_says_so);
    tcase_add_test(tests, only_a_live_owner_at_the_maps_epoch_counts);
    tcase_add_test(tests, drive_faults_are_explained);
    tcase_add_test(tests, a_peers_nonsense_is_not_passed_on);
    tcase_add_test(tests, a_store_outage_warns_and_deleted_volumes_are_hidden);
}

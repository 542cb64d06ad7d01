#include "cluster/failover.h"
#include "tests/unit/cluster_fixture.h"

#define NOW_NS SECOND_NS

static struct move plan_at(struct fixture *fixture, uint16_t self, struct move_memory *memory,
                           uint64_t now_ns)
{
    struct failover_round round;
    fixture->outlook.self = self;
    failover_begin(&round, &fixture->outlook, now_ns);
    return failover_plan(&round, &fixture->map.volumes[0], memory);
}

static struct move plan(struct fixture *fixture, uint16_t self)
{
    return plan_at(fixture, self, &(struct move_memory){0}, NOW_NS);
}

static struct fixture *with_volume(uint32_t nodes)
{
    struct fixture *fixture = fixture_create(nodes, 1);
    fixture_add_volume(fixture, "a");
    return fixture;
}

static void stand_in(struct fixture *fixture, uint16_t node)
{
    map_set_owner(&fixture->map.volumes[0], node, false, 0);
    fixture->reports[1].volumes_count = fixture->reports[node].volumes_count = 0;
    fixture_serve(fixture, &fixture->map.volumes[0]);
}

START_TEST(the_detector_counts_ticks)
{
    struct detector detector = {0};
    ck_assert(!detector_refused(&detector));
    for (uint32_t tick = 0; tick < GRACE_TICKS; tick++)
        ck_assert(!detector_tick(&detector));
    ck_assert(detector_tick(&detector) && detector.liveness == LIVENESS_DOWN);
    ck_assert(detector_heard(&detector) && detector.liveness == LIVENESS_UP);
    for (uint32_t tick = 0; tick < SILENT_TICKS_MAX; tick++)
        ck_assert(!detector_tick(&detector));
    ck_assert(detector_tick(&detector) && !detector_tick(&detector));
    ck_assert(detector_heard(&detector) && detector_refused(&detector));
    ck_assert_int_eq(detector.liveness, LIVENESS_DOWN);
}

START_TEST(successors_take_turns)
{
    struct fixture *fixture = with_volume(6);
    for (uint16_t node = 1; node <= 6; node++)
        ck_assert_int_eq(plan(fixture, node).reason, MOVE_NONE);
    fixture_kill(fixture, 1);
    const uint16_t order[] = {6, 2, 3, 4, 5};
    for (uint32_t rank = 0; rank < COUNT_OF(order); rank++) {
        struct move move = plan(fixture, order[rank]);
        ck_assert(move.reason == MOVE_OWNER_DOWN && move.to == order[rank]);
        ck_assert_uint_eq(move.due_ns, NOW_NS + rank * RANK_WAIT_NS);
    }
    fixture->map.volumes[0].home = 4;
    ck_assert_uint_eq(plan(fixture, 4).due_ns, NOW_NS);
    fixture_destroy(fixture);
}

START_TEST(a_cut_back_end_repels_the_volume)
{
    struct fixture *fixture = with_volume(6);
    *RECORD_APPEND(&fixture->reports[1], cut_from) = 2;
    *RECORD_APPEND(&fixture->reports[1], cut_from) = 3;
    fixture->reports[1].volumes[0].health = VOLUME_OFFLINE;
    struct move move = plan(fixture, 1);
    ck_assert(move.reason == MOVE_OWNER_STUCK && move.to == 6);
    stand_in(fixture, 6);
    ck_assert_int_eq(plan(fixture, 6).reason, MOVE_NONE);
    fixture->reports[1].cut_from_count = 0;
    ck_assert_int_eq(plan(fixture, 6).reason, MOVE_HOME);
    fixture_destroy(fixture);
}

START_TEST(a_dead_nodes_volumes_are_spread)
{
    struct fixture *fixture = with_volume(5);
    fixture_add_volume(fixture, "b");
    fixture_add_volume(fixture, "c");
    fixture_add_volume(fixture, "d");
    fixture_kill(fixture, 1);
    for (uint16_t self = 2; self <= 5; self++) {
        struct failover_round round;
        fixture->outlook.self = self;
        failover_begin(&round, &fixture->outlook, NOW_NS);
        for (uint32_t i = 0; i < 4; i++) {
            struct move move =
                failover_plan(&round, &fixture->map.volumes[i], &(struct move_memory){0});
            ck_assert_int_eq(move.due_ns == NOW_NS, i + 2 == self);
        }
    }
    fixture_destroy(fixture);
}

START_TEST(a_takeover_needs_agreement_and_members)
{
    struct fixture *fixture = with_volume(5);
    fixture_kill(fixture, 1);
    fixture->liveness[1] = LIVENESS_UNKNOWN;
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_NONE);
    fixture->liveness[1] = LIVENESS_DOWN;
    fixture->reports[5].hears[0] = 1;
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_NONE);
    fixture_kill(fixture, 5);
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_OWNER_DOWN);
    fixture_deafen(fixture, 4, 2);
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_NONE);
    ck_assert_uint_eq(plan(fixture, 3).due_ns, NOW_NS);
    fixture_destroy(fixture);
}

START_TEST(a_takeover_that_healing_allows_waits_for_the_owner)
{
    struct fixture *fixture = with_volume(5);
    fixture_kill(fixture, 1);
    ck_assert_uint_gt(plan_at(fixture, 2, &(struct move_memory){0}, 60 * SECOND_NS).due_ns,
                      61 * SECOND_NS);
    fixture_destroy(fixture);
}

START_TEST(a_leaving_owner_is_followed_once_it_has_released)
{
    struct fixture *fixture = with_volume(5);
    fixture->reports[1].leaving = true;
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_NONE);
    fixture->reports[1].volumes_count = 0;
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_OWNER_LEAVING);
    fixture->reports[4].leaving = fixture->reports[5].leaving = true;
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_NONE);
    fixture_destroy(fixture);
}

START_TEST(a_stuck_owner_hands_over_only_to_a_better_one)
{
    struct fixture *fixture = with_volume(5);
    fixture->reports[1].volumes[0].accessible = false;
    ck_assert_int_eq(plan(fixture, 1).reason, MOVE_NONE);
    fixture_deafen(fixture, 2, 1);
    fixture_deafen(fixture, 1, 3);
    struct move move = plan(fixture, 1);
    ck_assert(move.reason == MOVE_OWNER_STUCK && move.to == 2);
    ck_assert_uint_gt(plan(fixture, 4).due_ns, move.due_ns);
    fixture_kill(fixture, 2);
    fixture_kill(fixture, 3);
    ck_assert_int_eq(plan(fixture, 1).reason, MOVE_NONE);
    fixture_destroy(fixture);
}

START_TEST(hearsay_does_not_make_a_better_owner)
{
    struct fixture *fixture = with_volume(5);
    stand_in(fixture, 2);
    fixture->reports[2].volumes[0].accessible = false;
    fixture->liveness[5] = LIVENESS_DOWN;
    fixture_deafen(fixture, 2, 5);
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_NONE);
    fixture_destroy(fixture);
}

START_TEST(failback_waits_for_hosts_and_members)
{
    struct fixture *fixture = with_volume(5);
    stand_in(fixture, 2);
    *RECORD_APPEND(&fixture->reports[2], hosts) = 77;
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_NONE);
    *RECORD_APPEND(&fixture->reports[1], hosts) = 77;
    struct move move = plan(fixture, 2);
    ck_assert(move.reason == MOVE_HOME && move.to == 1 && move.due_ns == NOW_NS + FAILBACK_WAIT_NS);
    ck_assert_int_eq(plan(fixture, 1).reason, MOVE_NONE);
    fixture_deafen(fixture, 5, 1);
    ck_assert_int_eq(plan(fixture, 2).reason, MOVE_NONE);
    fixture_destroy(fixture);
}

START_TEST(only_a_lasting_lapse_restarts_the_wait)
{
    struct fixture *fixture = with_volume(5);
    struct move_memory memory = {0};
    stand_in(fixture, 2);
    uint64_t due_ns = plan_at(fixture, 2, &memory, NOW_NS).due_ns;
    *RECORD_APPEND(&fixture->reports[2], hosts) = 77;
    plan_at(fixture, 2, &memory, NOW_NS + MILLISECOND_NS);
    fixture->reports[2].hosts_count = 0;
    ck_assert_uint_eq(plan_at(fixture, 2, &memory, NOW_NS + 2 * MILLISECOND_NS).due_ns, due_ns);
    fixture->reports[2].hosts_count = 1;
    plan_at(fixture, 2, &memory, NOW_NS + 3 * MILLISECOND_NS);
    fixture->reports[2].hosts_count = 0;
    ck_assert_uint_eq(plan_at(fixture, 2, &memory, due_ns).due_ns, due_ns + FAILBACK_WAIT_NS);
    fixture_destroy(fixture);
}

START_TEST(failback_backs_off_and_forgives)
{
    struct fixture *fixture = with_volume(5);
    struct move_memory memory = {0};
    uint64_t now_ns = NOW_NS;
    const uint64_t waits_seconds[] = {1, 2, 4, 8, 16, 16};
    for (size_t i = 0; i < COUNT_OF(waits_seconds); i++) {
        stand_in(fixture, 2);
        uint64_t due_ns = plan_at(fixture, 2, &memory, now_ns).due_ns;
        ck_assert_uint_eq(due_ns - now_ns, waits_seconds[i] * SECOND_NS);
        ck_assert_uint_eq(plan_at(fixture, 2, &memory, due_ns).due_ns, due_ns);
        now_ns = due_ns + SECOND_NS;
    }
    now_ns += FLAP_WINDOW_NS;
    stand_in(fixture, 2);
    ck_assert_uint_eq(plan_at(fixture, 2, &memory, now_ns).due_ns, now_ns + FAILBACK_WAIT_NS);
    fixture_destroy(fixture);
}

START_TEST(a_successor_needs_a_copy_of_each_mirror)
{
    struct fixture *fixture = fixture_create(6, 1);
    ck_assert_str_eq(ASK_CREATE(fixture, "a", MIB, .level = RAID_10, .owner = "node1"), "");
    struct map_volume *volume = &fixture->map.volumes[0];
    fixture_serve(fixture, volume);
    fixture_kill(fixture, 1);
    fixture_kill(fixture, map_member_drive(&fixture->map, volume, 0)->node);
    fixture_kill(fixture, map_member_drive(&fixture->map, volume, 1 + _i)->node);
    ck_assert_int_eq(plan(fixture, 6).reason, _i == 0 ? MOVE_NONE : MOVE_OWNER_DOWN);

    /* A newcomer may have been promoted without the map's knowledge. */
    layout_set_newcomer(
        &volume->spec.layout, 0,
        &(struct layout_member){fixture_uuid(fixture), fixture->map.drives[5].uuid});
    ck_assert_int_eq(plan(fixture, 6).reason, MOVE_OWNER_DOWN);
    fixture_destroy(fixture);
}

START_TEST(an_owner_that_waits_for_a_lost_store_is_relieved)
{
    struct fixture *fixture = with_volume(6);
    fixture->reports[1].volumes[0].health = VOLUME_OFFLINE;
    fixture->reports[1].volumes[0].wait = WAIT_STORE;
    ck_assert_int_eq(plan(fixture, 6).reason, MOVE_NONE);
    fixture->reports[1].store_lost = true;
    ck_assert(plan(fixture, 6).reason == MOVE_OWNER_STUCK && plan(fixture, 6).to == 6);
    fixture_destroy(fixture);
}

START_TEST(a_newcomer_does_not_make_up_for_a_holder_out_of_reach)
{
    struct fixture *fixture = fixture_create(6, 1);
    ck_assert_str_eq(ASK_CREATE(fixture, "a", MIB, .level = RAID_0, .owner = "node1"), "");
    struct map_volume *volume = &fixture->map.volumes[0];
    fixture_serve(fixture, volume)->health = VOLUME_OFFLINE;
    layout_set_newcomer(
        &volume->spec.layout, 0,
        &(struct layout_member){fixture_uuid(fixture), fixture->map.drives[5].uuid});
    *RECORD_APPEND(&fixture->reports[1], cut_from) =
        map_member_drive(&fixture->map, volume, 0)->node;
    ck_assert_int_eq(plan(fixture, 1).reason, MOVE_OWNER_STUCK);
    stand_in(fixture, 5);
    ck_assert_int_eq(plan(fixture, 5).reason, MOVE_NONE);
    fixture_destroy(fixture);
}

/* With node3 apart from the others, as seen from one side. */
static void split_off_node3(struct fixture *fixture, uint16_t self)
{
    for (uint16_t node = 1; node <= 3; node++) {
        fixture->liveness[node] = (node == 3) == (self == 3) ? LIVENESS_UP : LIVENESS_DOWN;
        for (uint16_t other = 1; other <= 3; other++)
            if ((node == 3) != (other == 3))
                fixture_deafen(fixture, node, other);
    }
}

START_TEST(a_mirror_across_a_split_rests_with_the_majority)
{
    struct fixture *fixture = fixture_create(3, 1);
    struct move_memory lone = {0};
    struct move_memory majority = {0};
    ck_assert_str_eq(ASK_CREATE(fixture, "a", MIB, .level = RAID_1, .parity = 2), "");
    fixture_serve(fixture, &fixture->map.volumes[0]);
    split_off_node3(fixture, 1);
    ck_assert_int_eq(plan_at(fixture, 1, &majority, NOW_NS).reason, MOVE_NONE);
    split_off_node3(fixture, 3);
    ck_assert_uint_eq(plan_at(fixture, 3, &lone, NOW_NS).due_ns, NOW_NS + OUTNUMBERED_WAIT_NS);

    stand_in(fixture, 3);
    ck_assert_int_eq(plan_at(fixture, 3, &lone, NOW_NS).reason, MOVE_NONE);
    split_off_node3(fixture, 1);
    ck_assert_uint_eq(plan_at(fixture, 1, &majority, NOW_NS).due_ns, NOW_NS + RECLAIM_WAIT_NS);

    split_off_node3(fixture, 3);
    for (uint16_t owner = 1; owner <= 2; owner++) {
        stand_in(fixture, owner);
        ck_assert_uint_eq(plan_at(fixture, 3, &lone, NOW_NS).due_ns, NOW_NS + CONCEDE_WAIT_NS);
    }
    fixture_destroy(fixture);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_mirror_across_a_split_rests_with_the_majority);
    tcase_add_test(tests, a_newcomer_does_not_make_up_for_a_holder_out_of_reach);
    tcase_add_loop_test(tests, a_successor_needs_a_copy_of_each_mirror, 0, 2);
    tcase_add_test(tests, an_owner_that_waits_for_a_lost_store_is_relieved);
    tcase_add_test(tests, the_detector_counts_ticks);
    tcase_add_test(tests, successors_take_turns);
    tcase_add_test(tests, a_dead_nodes_volumes_are_spread);
    tcase_add_test(tests, a_takeover_needs_agreement_and_members);
    tcase_add_test(tests, a_takeover_that_healing_allows_waits_for_the_owner);
    tcase_add_test(tests, a_leaving_owner_is_followed_once_it_has_released);
    tcase_add_test(tests, a_stuck_owner_hands_over_only_to_a_better_one);
    tcase_add_test(tests, hearsay_does_not_make_a_better_owner);
    tcase_add_test(tests, a_cut_back_end_repels_the_volume);
    tcase_add_test(tests, failback_waits_for_hosts_and_members);
    tcase_add_test(tests, only_a_lasting_lapse_restarts_the_wait);
    tcase_add_test(tests, failback_backs_off_and_forgives);
}

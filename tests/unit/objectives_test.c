/* Objectives, on paper: node1 to node4 are in tier 0, and node5 to node7 in tier 1. */
#include "cluster/failover.h"
#include "cluster/objectives.h"
#include "cluster/rebuild.h"
#include "cluster/status.h"
#include "tests/unit/cluster_fixture.h"

#define TIER(name)                          \
    {                                       \
        .tiers_count = 1, .tiers = { name } \
    }

static struct fixture *fixture;

static struct map_volume *volume(void)
{
    return &fixture->map.volumes[0];
}

static struct map_drive *drive_in(uint32_t slot)
{
    return map_member_drive(&fixture->map, volume(), slot);
}

static uint32_t roles_on(uint16_t node)
{
    return map_roles_on(&fixture->map, volume(), node);
}

static uint32_t newcomers(void)
{
    return newcomers_in(layout_slots(&volume()->spec.layout));
}

static void start(uint32_t drives)
{
    fixture = fixture_create(7, drives);
    for (uint32_t i = 0; i < fixture->map.drives_count; i++)
        TEXT_SET(fixture->map.drives[i].tier, "%d", fixture->map.drives[i].node > 4);
}

static struct volume_report *serve(void)
{
    for (uint32_t id = 1; id <= fixture->map.nodes_count; id++)
        fixture->reports[id].volumes_count = 0;
    fixture->outlook.self = volume()->owner;
    return fixture_serve(fixture, volume());
}

#define CREATE(...)                                                       \
    do {                                                                  \
        ck_assert_str_eq(ASK_CREATE(fixture, "a", MIB, __VA_ARGS__), ""); \
        serve();                                                          \
    } while (0)

static void review(void)
{
    static struct rebuild_memory memories[VOLUMES_MAX + 1];
    struct rebuild_plan plan = rebuild_plan(&fixture->outlook, SECOND_NS, memories);
    for (uint32_t i = 0; i < plan.steps_count; i++) {
        EACH_BIT (role, plan.steps[i].added)
            plan.steps[i].newcomers[role].uuid = fixture_uuid(fixture);
        rebuild_apply(&fixture->map, &plan.steps[i]);
    }
    free(plan.steps);
}

/* The owner keeps the newcomers that it has been given, and builds them. */
static void finish_moves(void)
{
    serve()->newcomers = newcomers();
    review();
    ck_assert_uint_eq(volume()->withdrawn, 0);
    serve()->promoted = newcomers();
    review();
    serve();
}

static void break_member(uint32_t role)
{
    const struct map_drive *drive = drive_in(role);
    ((struct peer_drive *)outlook_drive(&fixture->outlook, drive))->fault = FAULT_HUNG;
}

static const char *unmet(void)
{
    static struct volume_status status;
    status_of_volume(&fixture->outlook, volume(), &status);
    return status.unmet_objective;
}

static const char *ask_of_node(enum admin_verb verb)
{
    return fixture_ask(fixture, &(struct admin_request){.command = verb, .node.name = "node1"});
}

static uint16_t successor_seen_by(uint16_t self)
{
    struct failover_round round;
    fixture->outlook.self = self;
    failover_begin(&round, &fixture->outlook, SECOND_NS);
    return failover_plan(&round, volume(), &(struct move_memory){0}).to;
}

START_TEST(members_keep_to_their_tiers)
{
    start(1);
    assert_mentions(ASK_CREATE(fixture, "a", MIB, .objectives = TIER("1")),
                    "(tier 1), it needs 4 drives, and 3 can");
    assert_mentions(ASK_CREATE(fixture, "a", MIB, .objectives = TIER("2")),
                    "no drive is in tier 2");
    assert_mentions(ASK_CREATE(fixture, "a", MIB, .level = RAID_1, .objectives = TIER("1"),
                               .drives_count = 2, .drives = {"node5:drive1", "node2:drive1"}),
                    "node2:drive1 is outside");
    CREATE(.data = 2, .objectives = TIER("1"));
    ck_assert_uint_eq(roles_on(5) | roles_on(6) | roles_on(7), 7);
    fixture_destroy(fixture);
}

START_TEST(a_member_leaves_a_drive_that_changes_tier)
{
    start(2);
    CREATE(.data = 2, .objectives = TIER("1"));
    TEXT_SET(drive_in(1)->tier, "slow");
    assert_mentions(unmet(), "is in tier slow");
    review();
    ck_assert_uint_eq(newcomers(), bit_of(1));
    if (_i == 0) {
        finish_moves();
        ck_assert_str_eq(unmet(), "");
    } else {
        TEXT_SET(drive_in(_i == 1 ? 1 : newcomer_slot(1))->tier, "%s", _i == 1 ? "1" : "slow");
        serve();
        review();
        ck_assert_uint_eq(volume()->withdrawn, bit_of(1));
    }
    fixture_destroy(fixture);
}

START_TEST(only_a_lost_member_is_rebuilt_outside_its_tier)
{
    start(1);
    CREATE(.data = 2, .objectives = TIER("1"));
    drive_in(0)->order = ORDER_REPLACE;
    review();
    ck_assert_uint_eq(newcomers(), 0);
    break_member(0);
    review();
    ck_assert_uint_eq(newcomers(), bit_of(0));
    finish_moves();
    review();
    ck_assert_uint_eq(newcomers(), 0);
    assert_mentions(unmet(), "is in tier 0");
    fixture_destroy(fixture);
}

START_TEST(a_confined_volume_never_leaves_its_node)
{
    start(4);
    assert_mentions(
        ASK_CREATE(fixture, "a", MIB, .owner = "node2", .objectives.confined_to = "node1"),
        "leave out --owner");
    CREATE(.objectives.confined_to = "node1");
    ck_assert(volume()->owner == 1 && roles_on(1) == 15);
    assert_mentions(fixture->change.reply.warning, "will not outlive that node");
    assert_mentions(ASK_MOVE(fixture, "a", .to = "node2"), "is confined to node1");
    assert_mentions(ask_of_node(ADMIN_NODE_DRAIN), "is confined to node1");
    assert_mentions(ask_of_node(ADMIN_NODE_REMOVE), "is confined to node1");
    break_member(0);
    review();
    ck_assert_uint_eq(newcomers(), 0);
    fixture_destroy(fixture);
}

/* Rule 2 does not ask for it, as RAID 0 outlives nothing; but a new one would be spread too. */
START_TEST(stripes_are_spread_once_they_are_no_longer_confined)
{
    start(4);
    CREATE(.level = RAID_0, .data = 4, .objectives.confined_to = "node1");
    struct admin_request request = {
        .command = ADMIN_VOLUME_SET,
        .set = {.name = "a", .values_count = 1, .values = {{.key = KEY_CONFINE_TO}}}};
    ck_assert_str_eq(fixture_ask(fixture, &request), "");
    ck_assert_uint_eq(fixture->map.volumes_count, 2);
    for (uint16_t node = 1; node <= 7; node++)
        ck_assert_uint_le(count_bits(map_roles_on(&fixture->map, volume() + 1, node)), node != 1);
    fixture_destroy(fixture);
}

START_TEST(a_network_drive_is_inside_no_node)
{
    start(4);
    fixture->map.drives[0].remote.host = 1;
    assert_mentions(ASK_CREATE(fixture, "a", MIB, .objectives.confined_to = "node1"), "and 3 can");
    CREATE(.level = RAID_1, .owner = "node1", .objectives.local_copy = true);
    ck_assert_ptr_eq(drive_in(0), &fixture->map.drives[1]);
    fixture_destroy(fixture);
}

START_TEST(no_node_takes_over_from_a_source)
{
    start(1);
    CREATE(.owner = "node1");
    fixture_kill(fixture, 1);
    ck_assert_uint_eq(successor_seen_by(7), 7);
    volume()->spec.source = (struct adopted_source){.node = "node1", .size_bytes = MIB};
    ck_assert_uint_eq(successor_seen_by(7), 0);
    fixture_destroy(fixture);
}

START_TEST(each_mirror_has_one_local_copy)
{
    start(2);
    assert_mentions(ASK_CREATE(fixture, "a", MIB, .objectives.local_copy = true), "only a mirror");
    assert_mentions(
        ASK_CREATE(fixture, "a", MIB, .level = RAID_10, .data = 3, .objectives.local_copy = true),
        "needs 3 of node1's own drives, and 2 can");
    assert_mentions(ASK_CREATE(fixture, "a", MIB, .level = RAID_1, .owner = "node1",
                               .objectives.local_copy = true, .drives_count = 2,
                               .drives = {"node2:drive1", "node3:drive1"}),
                    "one copy inside its owner");
    CREATE(.level = RAID_10, .parity = 2, .failure_domain = _i, .objectives.local_copy = true);
    ck_assert_uint_eq(roles_on(volume()->home), bit_of(0) | bit_of(3));
    fixture_destroy(fixture);
}

START_TEST(the_local_copy_is_rebuilt_at_home_and_follows_it)
{
    start(2);
    CREATE(.level = RAID_1, .owner = "node1", .objectives.local_copy = true);
    break_member(0);
    review();
    finish_moves();
    ck_assert(roles_on(1) == bit_of(0) &&
              outlook_drive_health(&fixture->outlook, drive_in(0)) == DRIVE_OK);

    ck_assert_str_eq(ASK_MOVE(fixture, "a", .to = "node6"), "");
    assert_mentions(unmet(), "lacks a copy inside its home node6");
    serve();
    review();
    ck_assert_uint_eq(count_bits(newcomers()), 1);
    finish_moves();
    ck_assert_uint_eq(count_bits(roles_on(6)), 1);
    ck_assert_str_eq(unmet(), "");
    fixture_destroy(fixture);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, members_keep_to_their_tiers);
    tcase_add_loop_test(tests, a_member_leaves_a_drive_that_changes_tier, 0, 3);
    tcase_add_test(tests, only_a_lost_member_is_rebuilt_outside_its_tier);
    tcase_add_test(tests, a_confined_volume_never_leaves_its_node);
    tcase_add_test(tests, stripes_are_spread_once_they_are_no_longer_confined);
    tcase_add_test(tests, a_network_drive_is_inside_no_node);
    tcase_add_test(tests, no_node_takes_over_from_a_source);
    tcase_add_loop_test(tests, each_mirror_has_one_local_copy, DOMAIN_NODE, DOMAIN_DRIVE + 1);
    tcase_add_test(tests, the_local_copy_is_rebuilt_at_home_and_follows_it);
}

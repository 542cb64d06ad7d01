/* Asking for a migration, and what operators and hosts see of one, on a cluster on paper. */
#include "cluster/events.h"
#include "cluster/migration.h"
#include "cluster/objectives.h"
#include "cluster/status.h"
#include "proto/target.h"
#include "tests/unit/cluster_fixture.h"

#define ASK(verb, ...) fixture_ask(fixture, &(struct admin_request){.command = (verb), __VA_ARGS__})
#define ASK_MIGRATE(...) ASK(ADMIN_VOLUME_MIGRATE, .migrate = {.to.name = "a", __VA_ARGS__})
#define LEVEL(raid) .sets_level = true, .to.level = (raid)
#define TIER(tier) .to.objectives.tiers_count = 1, .to.objectives.tiers = {tier}
#define WARNING (fixture->change.reply.warning)
#define assert_done(error) ck_assert_str_eq((error), "")

static struct fixture *fixture;

static struct map_volume *volume(void)
{
    return &fixture->map.volumes[0];
}

static struct map_volume *destination(void)
{
    return migration_destination(&fixture->map, volume());
}

/* Nodes 1 to 5 are tier 0, and 6 to 9 are tier 1. */
static void set_up(void)
{
    fixture = fixture_create(9, 4);
    for (uint32_t i = 0; i < fixture->map.drives_count; i++)
        TEXT_SET(fixture->map.drives[i].tier, "%d", fixture->map.drives[i].node > 5);
    fixture_add_volume(fixture, "a");
}

static void tear_down(void)
{
    fixture_destroy(fixture);
}

static void finish_migration(void)
{
    destination()->phase = PHASE_ACTIVE;
    migration_switch(&fixture->map, volume());
    migration_release_old(&fixture->map, volume());
    for (uint32_t id = 1; id <= NODES_MAX; id++)
        fixture->reports[id].volumes_count = 0;
    fixture_serve(fixture, volume());
}

static void assert_shape(enum raid_level level, uint32_t data, uint32_t parity)
{
    const struct layout *layout = &destination()->spec.layout;
    ck_assert_int_eq(layout->level, level);
    ck_assert_uint_eq(layout->data, data);
    ck_assert_uint_eq(layout->parity, parity);
}

START_TEST(what_is_not_given_stays)
{
    assert_done(ASK_MIGRATE(.to.data = 4, .to.chunk_bytes = 32 * KIB));
    assert_shape(RAID_5, 4, 1);
    finish_migration();
    assert_done(ASK_MIGRATE(LEVEL(RAID_6)));
    assert_shape(RAID_6, 4, 2);
    ck_assert_uint_eq(destination()->spec.layout.chunk_bytes, 32 * KIB);
    ck_assert_uint_eq(destination()->home, 1);
    ck_assert_str_eq(WARNING, "");
    finish_migration();
    assert_done(ASK_MIGRATE(LEVEL(RAID_1)));
    assert_shape(RAID_1, 1, 1);
    assert_mentions(WARNING, "less protected");
    finish_migration();
    assert_done(ASK_MIGRATE(LEVEL(RAID_5)));
    assert_shape(RAID_5, 3, 1);
}

START_TEST(listed_drives_give_the_width_and_may_displace_the_home)
{
    assert_done(ASK_MIGRATE(.to.drives_count = 3,
                            .to.drives = {"node1:drive1", "node2:drive1", "node3:drive1"}));
    assert_shape(RAID_5, 2, 1);
    ck_assert_uint_gt(destination()->home, 3);
    ck_assert_uint_eq(destination()->owner, 1);
    assert_mentions(WARNING, "its home will be");
}

START_TEST(members_that_will_do_stay)
{
    assert_done(ASK_MIGRATE(LEVEL(RAID_5)));
    ck_assert_uint_eq(volume()->spec.revision, 0);
    assert_done(ASK_MIGRATE(TIER("0"), .to.owner = "node7"));
    ck_assert_ptr_null(destination());
    ck_assert_str_eq(OBJECTIVES_TEXT(&volume()->spec.objectives), "tier 0");
    ck_assert_uint_eq(volume()->home, 7);
    assert_done(ASK_MIGRATE(.to.owner = "node2"));
    ck_assert_uint_eq(map_roles_on(&fixture->map, destination(), 2), 0);
}

static void confine(void)
{
    assert_done(ASK_MIGRATE(TIER("1")));
    finish_migration();
    assert_done(ASK_MIGRATE(.to.objectives.confined_to = "node1"));
    assert_mentions(WARNING, "no longer ask for tier 1");
    assert_mentions(WARNING, "will not outlive node1");
    ck_assert_uint_eq(map_roles_on(&fixture->map, destination(), 1), 0xf);
    finish_migration();
}

START_TEST(flags_replace_a_confinement_that_they_contradict)
{
    static const struct volume_migrate requests[] = {
        {.to.name = "a", TIER("1")},
        {.to.name = "a", .to.owner = "node2"},
        {.to.name = "a", .sets_failure_domain = true},
        {.to.name = "a",
         .to.drives_count = 3,
         .to.drives = {"node2:drive1", "node3:drive1", "node4:drive1"}},
        {.to.name = "a", LEVEL(RAID_1), .to.objectives.local_copy = true},
    };
    confine();
    assert_done(ASK(ADMIN_VOLUME_MIGRATE, .migrate = requests[_i]));
    assert_mentions(WARNING, "no longer be confined to node1");
    ck_assert_int_eq(failure_domain_of(&destination()->spec), DOMAIN_NODE);
}

START_TEST(other_flags_keep_a_confinement)
{
    confine();
    assert_done(ASK_MIGRATE(TIER("0"), LEVEL(RAID_6), .to.data = 2));
    ck_assert_str_eq(OBJECTIVES_TEXT(&destination()->spec.objectives), "tier 0, confined to node1");
    finish_migration();
    assert_done(ASK_MIGRATE(.sets_confinement = true));
    ck_assert_uint_eq(map_roles_on(&fixture->map, destination(), 1), 0);
}

START_TEST(only_a_mirror_keeps_its_local_copy)
{
    assert_done(ASK_MIGRATE(LEVEL(RAID_1), .to.objectives.local_copy = true));
    finish_migration();
    assert_done(ASK_MIGRATE(LEVEL(RAID_10)));
    ck_assert(destination()->spec.objectives.local_copy);
    finish_migration();
    assert_done(ASK_MIGRATE(LEVEL(RAID_5)));
    ck_assert(!destination()->spec.objectives.local_copy);
    assert_mentions(WARNING, "no longer ask for a local copy");
}

START_TEST(a_dry_run_and_a_refusal_change_nothing)
{
    assert_done(ASK_MIGRATE(LEVEL(RAID_6), .to.dry_run = true));
    const struct migration_status *plan = &fixture->change.reply.volume.migration;
    ck_assert_int_eq(plan->state, MIGRATION_PLANNED);
    ck_assert_uint_eq(plan->move_bytes, 8 * MIB);
    ck_assert_uint_eq(plan->space_bytes, 5 * roundup(plan->member_bytes, FIXTURE_SEGMENT_BYTES));
    assert_mentions(ASK_MIGRATE(.cancel = true), "is not migrating");
    assert_mentions(ASK_MIGRATE(.to.objectives.local_copy = true, .to.owner = "node2"),
                    "only a mirror");
    assert_mentions(ASK_MIGRATE(TIER("7")), "no drive is in tier 7");
    for (uint32_t i = 0; i < fixture->map.drives_count; i++)
        if (fixture->map.drives[i].node > 5)
            fixture->map.drives[i].segments = 1;
    assert_mentions(ASK_MIGRATE(TIER("1")), "too little free space");
    volume()->visible_bytes -= MIB;
    assert_mentions(ASK_MIGRATE(LEVEL(RAID_6)), "still growing");
    volume()->spec.source.size_bytes = MIB;
    assert_mentions(ASK_MIGRATE(LEVEL(RAID_6)), "from its source");
    volume()->phase = PHASE_CREATING;
    assert_mentions(ASK_MIGRATE(LEVEL(RAID_6)), "being created");
    ck_assert_uint_eq(fixture->map.volumes_count, 1);
}

START_TEST(a_file_system_on_it_is_warned_of)
{
    struct filesystem *fs = RECORD_APPEND(&fixture->map, filesystems);
    TEXT_SET(fs->spec.name, "shared");
    RECORD_APPEND(fs, volumes)->uuid = volume()->spec.uuid;
    assert_done(ASK_MIGRATE(.to.chunk_bytes = 64 * KIB, .to.dry_run = true));
    ck_assert_str_eq(WARNING, "");
    assert_done(ASK_MIGRATE(.to.data = 4, .to.dry_run = true));
    assert_mentions(WARNING, "shared is aligned to stripes of 384K");
    assert_done(ASK_MIGRATE(.to.objectives.confined_to = "node2", .to.dry_run = true));
    assert_mentions(WARNING, "shared will stop on every node while node2 is down");
}

/* The swap's outcome was unknown, and the migration has ended before its node looks again. */
START_TEST(a_migration_is_begun_once)
{
    assert_done(ASK_MIGRATE(.to.drives_count = 3,
                            .to.drives = {"node6:drive1", "node7:drive1", "node8:drive1"}));
    migration_cancel(&fixture->map, volume());
    ck_assert_int_eq(fixture_apply(fixture), CHANGE_DONE);
    ck_assert_ptr_null(destination());
}

START_TEST(other_changes_respect_the_destination)
{
    assert_done(ASK_MIGRATE(LEVEL(RAID_0), TIER("1")));
    fixture_serve(fixture, destination());
    struct admin_request fail = {.command = ADMIN_DRIVE_FAIL};
    struct admin_request drain = {.command = ADMIN_NODE_DRAIN};
    const struct map_drive *drive = map_member_drive(&fixture->map, destination(), 0);
    map_drive_name(&fixture->map, drive, fail.drive.name);
    TEXT_SET(drain.node.name, "node%u", drive->node);
    assert_mentions(fixture_ask(fixture, &fail), "is migrating to a layout that needs");
    assert_mentions(fixture_ask(fixture, &drain), "is migrating to a layout that needs");
    assert_mentions(ASK_MIGRATE(LEVEL(RAID_6)), "is migrating");
    assert_mentions(ASK(ADMIN_VOLUME_RESIZE, .resize = {.name = "a", .size_bytes = GIB}),
                    "is migrating");
    assert_done(ASK_MOVE(fixture, "a", .to = "node2"));
    ck_assert_uint_eq(destination()->owner, 2);
    ck_assert_uint_eq(destination()->home, 2);
    assert_done(ASK_DELETE(fixture, "a"));
    ck_assert(!volume_exists(&fixture->map.volumes[1]));
}

START_TEST(the_destination_leaves_a_node_with_its_volume)
{
    assert_done(ASK_MIGRATE(TIER("1")));
    fixture_serve(fixture, destination());
    assert_done(ASK(_i == 0 ? ADMIN_NODE_DRAIN : ADMIN_NODE_REMOVE, .node.name = "node1"));
    ck_assert_uint_ne(volume()->owner, 1);
    ck_assert_uint_eq(destination()->owner, volume()->owner);
    ck_assert_uint_eq(destination()->home, volume()->home);
}

START_TEST(there_is_one_volume_to_see)
{
    assert_done(ASK_MIGRATE(TIER("1")));
    fixture_serve(fixture, destination());
    const struct map_volume *namespaces[VOLUMES_MAX + 1];
    list_namespaces(&fixture->map, namespaces);
    ck_assert_ptr_nonnull(namespaces[volume()->spec.nsid]);
    ck_assert_ptr_null(namespaces[destination()->spec.nsid]);

    struct cluster_status status;
    status_build(&fixture->outlook, 0, &status);
    ck_assert_int_eq(status.health, HEALTH_OK);
    ck_assert_uint_eq(status.volumes_count, 1);
    ck_assert_uint_eq(status.nodes[0].volumes, 1);
    ck_assert_int_eq(status.volumes[0].migration.state, MIGRATION_RUNNING);
    record_free(cluster_status_schema(), &status);

    fixture_kill(fixture, 6);
    status_build(&fixture->outlook, 0, &status);
    ck_assert_int_eq(status.volumes[0].state, VOLUME_ONLINE);
    ck_assert_int_eq(status.volumes[0].migration.state, MIGRATION_STALLED);
    assert_mentions(status.reasons[status.reasons_count - 1], "degraded: its member on node6");
    record_free(cluster_status_schema(), &status);
}

START_TEST(a_destination_that_is_starting_is_no_fault)
{
    assert_done(ASK_MIGRATE(TIER("1")));
    struct volume_report *report = fixture_serve(fixture, destination());
    *report = (struct volume_report){.nsid = report->nsid,
                                     .epoch = report->epoch,
                                     .health = VOLUME_OFFLINE,
                                     .wait = WAIT_STARTING};
    memset(report->members, MEMBER_MISSING, sizeof(report->members));
    struct volume_status status;
    status_of_volume(&fixture->outlook, volume(), &status);
    ck_assert_int_eq(status.migration.state, MIGRATION_HELD);
    ck_assert_int_eq(status.migration.members[0].state, MEMBER_ONLINE);
    report->wait = WAIT_TOO_FEW;
    status_of_volume(&fixture->outlook, volume(), &status);
    ck_assert_int_eq(status.migration.state, MIGRATION_STALLED);
    assert_mentions(status.migration.reason, "--cancel");
}

/* Asserts that this is the one event since `before`, which it brings up to date. */
static void assert_told(struct cluster_map *before, enum event_kind kind)
{
    struct event_list told = {0};
    events_of_orders(before, &fixture->map, &told);
    events_of_upkeep(before, &fixture->map, 0, &told);
    ck_assert_uint_eq(told.events_count, 1);
    ck_assert_int_eq(told.events[0].kind, kind);
    free(told.events);
    record_free(cluster_map_schema(), before);
    record_copy(cluster_map_schema(), before, &fixture->map);
}

START_TEST(each_turn_is_one_event)
{
    struct cluster_map before;
    record_copy(cluster_map_schema(), &before, &fixture->map);
    assert_done(ASK_MIGRATE(LEVEL(RAID_6)));
    assert_told(&before, KIND_MIGRATION_STARTED);
    assert_done(ASK_MIGRATE(.cancel = true));
    assert_told(&before, KIND_MIGRATION_CANCELLED);
    assert_done(ASK_MIGRATE(LEVEL(RAID_6), TIER("1"), .to.owner = "node2"));
    assert_told(&before, KIND_MIGRATION_STARTED);
    finish_migration();
    assert_told(&before, KIND_MIGRATION_FINISHED);
    assert_done(ASK_MIGRATE(LEVEL(RAID_5)));
    assert_told(&before, KIND_MIGRATION_STARTED);
    assert_done(ASK_DELETE(fixture, "a"));
    assert_told(&before, KIND_VOLUME_DELETED);
    record_free(cluster_map_schema(), &before);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, what_is_not_given_stays);
    tcase_add_test(tests, listed_drives_give_the_width_and_may_displace_the_home);
    tcase_add_test(tests, members_that_will_do_stay);
    tcase_add_loop_test(tests, flags_replace_a_confinement_that_they_contradict, 0, 5);
    tcase_add_test(tests, other_flags_keep_a_confinement);
    tcase_add_test(tests, only_a_mirror_keeps_its_local_copy);
    tcase_add_test(tests, a_dry_run_and_a_refusal_change_nothing);
    tcase_add_test(tests, a_file_system_on_it_is_warned_of);
    tcase_add_test(tests, a_migration_is_begun_once);
    tcase_add_test(tests, other_changes_respect_the_destination);
    tcase_add_loop_test(tests, the_destination_leaves_a_node_with_its_volume, 0, 2);
    tcase_add_test(tests, there_is_one_volume_to_see);
    tcase_add_test(tests, a_destination_that_is_starting_is_no_fault);
    tcase_add_test(tests, each_turn_is_one_event);
}

/* Whole nodes keep the map in step with a volume's life. The volume is a mirror that node1 owns. */
#include "tests/unit/node_rig.h"

#define ASK(verb, ...) \
    ck_assert_str_eq(  \
        rig_ask(&rig, 0, &(struct admin_request){.command = (verb), __VA_ARGS__})->error, "")
#define SET(key, value) \
    ASK(ADMIN_CLUSTER_SET, .set = {.values_count = 1, .values = {{(key), (value)}}})

static struct rig rig;

static const struct cluster_map *map(void)
{
    return &rig.world->map;
}

static const struct map_volume *mirror(void)
{
    return map_volume_named(map(), "mirror");
}

static void run_seconds(uint64_t seconds)
{
    rig_run(&rig, seconds * SECOND_NS);
}

static void start(void)
{
    rig_start(&rig, 1);
    ASK(ADMIN_VOLUME_CREATE, .create = {.name = "mirror",
                                        .size_bytes = MIB,
                                        .level = RAID_1,
                                        .owner = "node1",
                                        .drives_count = 2,
                                        .drives = {"node2:drive1", "node3:drive1"}});
    run_seconds(1);
}

static const char *drive_in(uint32_t slot)
{
    static char name[DRIVE_NAME_BYTES];
    return map_drive_name(map(), map_member_drive(map(), mirror(), slot), name);
}

START_TEST(a_replaced_member_is_retired_and_erased)
{
    start();
    ASK(ADMIN_DRIVE_REPLACE, .drive = {.name = "node2:drive1", .with = "node2:drive2"});
    run_seconds(5);
    ck_assert_str_eq(drive_in(0), "node2:drive2");
    ck_assert(map()->retired_count == 0 && mirror()->spec.layout.newcomers_count == 0);
    rig_assert_served(&rig);
    rig_stop(&rig);
}

START_TEST(an_absent_nodes_member_is_rebuilt_and_erased_on_its_return)
{
    start();
    SET(KEY_REBUILD_AFTER, 5000);
    sim_crash(rig.world->machines[1]);
    run_seconds(4);
    ck_assert_uint_eq(mirror()->spec.revision, 0);
    ck_assert(mirror()->least_epoch == mirror()->epoch && mirror()->least_stamp > 0);
    ck_assert_uint_eq(rig_servers(&rig, mirror()->spec.nsid), 1);
    run_seconds(5);
    ck_assert_str_ne(drive_in(0), "node2:drive1");
    ck_assert_uint_gt(map()->retired_count, 0);
    faults_undo(rig.world);
    run_seconds(10);
    ck_assert_uint_eq(map()->retired_count, 0);
    rig_assert_well(&rig);
    rig_stop(&rig);
}

START_TEST(a_dead_nodes_drive_can_be_removed)
{
    start();
    sim_crash(rig.world->machines[1]);
    run_seconds(3);
    ASK(ADMIN_DRIVE_REMOVE, .drive.name = "node2:drive1");
    run_seconds(5);
    ck_assert_ptr_null(map_find_drive(map(), "node2:drive1", &(struct problem){{0}}));
    ck_assert_uint_eq(map()->retired_count, 0);
    rig_stop(&rig);
}

START_TEST(hosts_see_growth_only_once_the_members_have_grown)
{
    start();
    sim_crash(rig.world->machines[1]);
    sim_crash(rig.world->machines[2]);
    ASK(ADMIN_VOLUME_RESIZE, .resize = {"mirror", MIB, true});
    run_seconds(3);
    ck_assert(mirror()->spec.size_bytes == 2 * MIB && mirror()->visible_bytes == MIB);
    faults_undo(rig.world);
    run_seconds(10);
    const struct core_view *view = rig.world->nodes[4].cores[0]->context;
    ck_assert_uint_eq(view->namespaces[mirror()->spec.nsid].size_bytes, 2 * MIB);
    rig_stop(&rig);
}

START_TEST(scrubs_follow_the_schedule)
{
    start();
    SET(KEY_SCRUB_EVERY, 10000);
    for (uint32_t serial = 0; serial < 3; serial++) {
        run_seconds(5);
        ck_assert(mirror()->scrub.serial == serial && !mirror()->scrub.running);
        run_seconds(5);
    }
    ck_assert_uint_eq(mirror()->scrub.next_stripe, mirror()->spec.layout.stripes);
    rig_stop(&rig);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_replaced_member_is_retired_and_erased);
    tcase_add_test(tests, an_absent_nodes_member_is_rebuilt_and_erased_on_its_return);
    tcase_add_test(tests, a_dead_nodes_drive_can_be_removed);
    tcase_add_test(tests, hosts_see_growth_only_once_the_members_have_grown);
    tcase_add_test(tests, scrubs_follow_the_schedule);
}

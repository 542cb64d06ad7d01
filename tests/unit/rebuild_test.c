/* Newcomers, on paper: node1 owns the volumes, and the tests play its volume actors. */
#include "cluster/pace.h"
#include "cluster/rebuild.h"
#include "reactor/seam.h"
#include "tests/unit/cluster_fixture.h"

#define AFTER_NS (600 * SECOND_NS)

static struct fixture *fixture;
static struct rebuild_memory memories[VOLUMES_MAX + 1];
static uint64_t now_ns;
static uint64_t due_ns;

static struct map_volume *volume(uint32_t index)
{
    return &fixture->map.volumes[index];
}

static struct volume_report *report(uint32_t index)
{
    return &fixture->reports[1].volumes[index];
}

static struct map_drive *drive(const char *name)
{
    return map_find_drive(&fixture->map, name, &(struct problem){{0}});
}

static void start(uint32_t nodes, uint32_t drives, uint32_t volumes)
{
    fixture = fixture_create(nodes, drives);
    memset(memories, 0, sizeof(memories));
    now_ns = SECOND_NS;
    for (uint32_t i = 0; i < volumes; i++)
        fixture_add_volume(fixture, (char[]){(char)('a' + i), '\0'});
}

/* Its members are on drive1 of node2 and the nodes after it. */
static void add_volume(const char *name, enum raid_level level, uint32_t members)
{
    struct admin_request request = {
        .command = ADMIN_VOLUME_CREATE,
        .create = {.size_bytes = MIB, .level = level, .owner = "node1", .drives_count = members}};
    TEXT_SET(request.create.name, "%s", name);
    for (uint32_t i = 0; i < members; i++)
        TEXT_SET(request.create.drives[i], "node%u:drive1", i + 2);
    ck_assert_str_eq(fixture_ask(fixture, &request), "");
    fixture_serve(fixture, map_volume_named(&fixture->map, name));
}

/* Returns how many steps it took. */
static uint32_t review(void)
{
    struct problem problem;
    struct rebuild_plan plan = rebuild_plan(&fixture->outlook, now_ns, memories);
    for (uint32_t i = 0; i < plan.steps_count; i++) {
        EACH_BIT (role, plan.steps[i].added)
            plan.steps[i].newcomers[role].uuid = fixture_uuid(fixture);
        rebuild_apply(&fixture->map, &plan.steps[i]);
    }
    ck_assert_msg(map_check(&fixture->map, &problem), "%s", problem.text);
    free(plan.steps);
    due_ns = plan.due_ns;
    return plan.steps_count;
}

/* The volume actor adopts the map's revision, and attaches the newcomers that are wanted. */
static void adopt(uint32_t index)
{
    report(index)->revision = volume(index)->spec.revision;
    report(index)->newcomers =
        newcomers_in(layout_slots(&volume(index)->spec.layout)) & ~volume(index)->withdrawn;
    report(index)->promoted &= newcomers_in(layout_slots(&volume(index)->spec.layout));
}

static const char *drive_in(uint32_t index, uint32_t slot)
{
    static char name[DRIVE_NAME_BYTES];
    if (layout_slot(&volume(index)->spec.layout, slot) == NULL)
        return "";
    return map_drive_name(&fixture->map, map_member_drive(&fixture->map, volume(index), slot),
                          name);
}

static const char *newcomer(uint32_t index, uint32_t role)
{
    return drive_in(index, newcomer_slot(role));
}

static enum rebuild_obstacle obstacle(uint32_t role, uint64_t *left_ns)
{
    struct drive_usage *usage = map_usage(&fixture->map);
    enum rebuild_obstacle found =
        rebuild_obstacle(&fixture->outlook, usage, volume(0), role, now_ns, left_ns);
    free(usage);
    return found;
}

static void break_drive(uint16_t node, uint32_t index)
{
    fixture->reports[node].drives[index].fault = FAULT_HUNG;
}

static void lose_node(uint16_t node)
{
    fixture_kill(fixture, node);
    fixture->liveness_since_ns[node] = now_ns;
}

START_TEST(a_lost_or_ordered_drive_is_rebuilt_at_once)
{
    start(5, 2, 1);
    ck_assert_uint_eq(review(), 0);
    ck_assert_uint_eq(due_ns, UINT64_MAX);
    if (_i == ORDER_USE)
        break_drive(3, 0);
    drive("node3:drive1")->order = _i;
    ck_assert_int_eq(obstacle(1, &(uint64_t){0}), REBUILD_IMMINENT);
    ck_assert_uint_eq(review(), 1);
    ck_assert_str_eq(newcomer(0, 1), "node3:drive2");
    ck_assert_uint_eq(volume(0)->spec.revision, 1);
    ck_assert_int_eq(obstacle(1, &(uint64_t){0}), REBUILD_NEEDLESS);
    adopt(0);
    ck_assert_uint_eq(review(), 0);
    fixture_destroy(fixture);
}

START_TEST(an_absent_node_is_waited_for)
{
    uint64_t left_ns = 0;
    start(6, 1, 1);
    lose_node(2);
    ck_assert_uint_eq(review(), 0);
    ck_assert_msg(due_ns == UINT64_MAX, "the owner still has the member");
    report(0)->members[0] = MEMBER_MISSING;
    now_ns += AFTER_NS - 1;
    ck_assert_uint_eq(review(), 0);
    ck_assert_uint_eq(due_ns, now_ns + 1);
    ck_assert(obstacle(0, &left_ns) == REBUILD_WAITING && left_ns == 1);
    now_ns++;
    ck_assert_uint_eq(review(), 1);
    ck_assert_str_eq(newcomer(0, 0), "node6:drive1");
    fixture_destroy(fixture);
}

START_TEST(a_member_that_stays_away_from_a_good_drive_is_given_up)
{
    start(6, 1, 1);
    fixture->map.settings.rebuild_after_ms = 0;
    report(0)->members[0] = MEMBER_FAILED;
    ck_assert_uint_eq(review(), 0);
    now_ns += SILENCE_MIN_NS;
    ck_assert_uint_eq(due_ns, now_ns);
    ck_assert_uint_eq(review(), 1);

    adopt(0);
    report(0)->members[0] = MEMBER_REBUILDING;
    ck_assert_uint_eq(review(), 0);
    ck_assert_uint_eq(memories[1].silent, 1);

    /* So is a newcomer that goes the same way. */
    report(0)->newcomers = 0;
    report(0)->members[0] = MEMBER_FAILED;
    ck_assert_uint_eq(review(), 0);
    now_ns += SILENCE_MIN_NS;
    ck_assert_uint_eq(review(), 1);
    ck_assert_uint_eq(volume(0)->withdrawn, 1);
    fixture_destroy(fixture);
}

START_TEST(targets_have_an_order)
{
    static const char *const best[] = {"node1:drive2", "node7:drive2", "node6:drive1",
                                       "node1:drive1", ""};
    start(7, 2, 1);
    drive("node2:drive1")->order = ORDER_REPLACE;
    drive("node2:drive1")->replace_with = drive("node1:drive2")->uuid;
    drive("node2:drive2")->segments = 0;
    drive("node1:drive1")->spare = drive("node7:drive2")->spare = true;
    drive("node3:drive2")->spare = true; /* but against rule 2 */
    if (_i >= 1)
        break_drive(1, 1);
    if (_i >= 2)
        *RECORD_APPEND(&fixture->reports[1], cut_from) = 7;
    if (_i >= 3)
        fixture->reports[6].leaving = true;
    if (_i >= 4)
        drive("node1:drive1")->order = ORDER_REMOVE;
    ck_assert_int_eq(obstacle(0, &(uint64_t){0}), _i < 4 ? REBUILD_IMMINENT : REBUILD_NO_ROOM);
    review();
    ck_assert_str_eq(newcomer(0, 0), best[_i]);
    fixture_destroy(fixture);
}

START_TEST(a_dead_drives_members_go_to_many_drives)
{
    start(6, 4, 7);
    break_drive(2, 0);
    ck_assert_uint_eq(review(), 7);
    struct drive_usage *usage = map_usage(&fixture->map);
    for (uint32_t i = 0; i < fixture->map.drives_count; i++)
        ck_assert_uint_le(usage[i].newcomers, 1);
    free(usage);
    fixture_destroy(fixture);
}

START_TEST(two_newcomers_keep_the_rules_together)
{
    start(5, 2, 0);
    add_volume("a", RAID_5, 3);
    drive("node2:drive1")->order = drive("node3:drive1")->order = ORDER_REPLACE;
    drive("node5:drive1")->spare = drive("node5:drive2")->spare = true;
    ck_assert_uint_eq(review(), 1);
    ck_assert_str_eq(newcomer(0, 0), "node5:drive1");
    ck_assert_str_eq(newcomer(0, 1), "node3:drive2");
    fixture_destroy(fixture);
}

START_TEST(the_least_protected_volume_gets_the_last_room)
{
    start(7, 1, 0);
    add_volume("six", RAID_6, 5);
    add_volume("five", RAID_5, 5);
    drive("node1:drive1")->segments = 0;
    drive("node7:drive1")->segments =
        (uint32_t)drive_segments_for(drive("node7:drive1"), &volume(0)->spec.layout);
    break_drive(2, 0);
    ck_assert_uint_eq(review(), 1);
    ck_assert_str_eq(newcomer(1, 0), "node7:drive1");
    fixture_destroy(fixture);
}

START_TEST(a_role_without_a_source_gets_no_newcomer)
{
    start(6, 1, 0);
    add_volume("a", RAID_0, 3);
    break_drive(2, 0);
    drive("node3:drive1")->order = ORDER_REPLACE;
    ck_assert_uint_eq(review(), 1);
    ck_assert_str_eq(newcomer(0, 0), "");
    ck_assert_int_eq(obstacle(0, &(uint64_t){0}), REBUILD_NO_SOURCE);
    ck_assert_str_ne(newcomer(0, 1), "");
    fixture_destroy(fixture);
}

static void start_rebuilding(void)
{
    start(6, 1, 1);
    drive("node2:drive1")->order = ORDER_FAIL;
    report(0)->members[0] = MEMBER_FAILED;
    review();
    adopt(0);
    ck_assert_str_eq(newcomer(0, 0), "node6:drive1");
}

static void assert_retired(const char *name)
{
    ck_assert_uint_eq(fixture->map.retired_count, 1);
    ck_assert(uuid_equal(&fixture->map.retired[0].member.drive, &drive(name)->uuid));
    struct drive_usage *usage = map_usage(&fixture->map);
    ck_assert_uint_eq(usage[drive(name) - fixture->map.drives].segments,
                      drive_segments_for(drive(name), &volume(0)->spec.layout));
    free(usage);
    ck_assert_uint_eq(volume(0)->withdrawn, 0);
    ck_assert_str_eq(newcomer(0, 0), "");
}

START_TEST(only_a_current_report_to_the_owner_settles)
{
    start_rebuilding();
    report(0)->promoted = 1;
    report(0)->members[0] = MEMBER_ONLINE;
    volume(0)->spec.revision++;
    ck_assert_uint_eq(review(), 0);
    adopt(0);
    volume(0)->epoch++;
    ck_assert_uint_eq(review(), 0);
    report(0)->epoch++;
    fixture->outlook.self = 2;
    ck_assert_uint_eq(review(), 0);
    fixture->outlook.self = 1;
    ck_assert_uint_eq(review(), 1);
    ck_assert_str_eq(drive_in(0, 0), "node6:drive1");
    assert_retired("node2:drive1");
    ck_assert_uint_eq(review(), 0);
    fixture_destroy(fixture);
}

START_TEST(a_withdrawn_newcomer_stays_until_the_owner_has_spoken)
{
    bool promoted_meanwhile = _i == 1;
    start_rebuilding();
    drive("node2:drive1")->order = ORDER_USE;
    report(0)->members[0] = MEMBER_REBUILDING;
    ck_assert_uint_eq(review(), 0);
    report(0)->members[0] = MEMBER_ONLINE;
    ck_assert_uint_eq(review(), 1);
    ck_assert_uint_eq(volume(0)->withdrawn, 1);
    report(0)->promoted = promoted_meanwhile;
    ck_assert_uint_eq(review(), 0);
    ck_assert_str_eq(newcomer(0, 0), "node6:drive1");
    adopt(0);
    ck_assert_uint_eq(review(), 1);
    ck_assert_str_eq(drive_in(0, 0), promoted_meanwhile ? "node6:drive1" : "node2:drive1");
    assert_retired(promoted_meanwhile ? "node2:drive1" : "node6:drive1");
    fixture_destroy(fixture);
}

START_TEST(a_newcomer_whose_drive_goes_makes_way_for_another)
{
    start_rebuilding();
    report(0)->newcomers = 0;
    if (_i == 0) {
        break_drive(6, 0);
    } else if (_i == 1) {
        drive("node6:drive1")->order = ORDER_REMOVE;
    } else {
        lose_node(6);
        ck_assert_uint_eq(review(), 0);
        now_ns += AFTER_NS;
    }
    ck_assert_uint_eq(review(), 1);
    adopt(0);
    ck_assert_uint_eq(review(), 1);
    assert_retired("node6:drive1");
    ck_assert_uint_eq(review(), 1);
    ck_assert_str_eq(newcomer(0, 0), "node1:drive1");
    fixture_destroy(fixture);
}

START_TEST(the_store_has_room_to_rebuild_as_many_volumes_as_there_can_be)
{
    start(5, 2, 1);
    for (uint32_t i = 0; i < fixture->map.drives_count; i++)
        fixture->map.drives[i].segments = 32768;
    for (uint32_t nsid = 2; nsid <= VOLUMES_MAX; nsid++) {
        struct map_volume *copy = RECORD_APPEND(&fixture->map, volumes);
        *copy = *volume(0);
        copy->spec.uuid = fixture_uuid(fixture);
        copy->spec.nsid = nsid;
        TEXT_SET(copy->spec.name, "volume%u", nsid);
        fixture_serve(fixture, copy);
    }
    ck_assert_uint_le(map_packed_bytes(&fixture->map), STORE_VALUE_BYTES_MAX / 4 * 3);
    break_drive(5, 0);
    ck_assert_uint_eq(review(), VOLUMES_MAX);
    ck_assert_uint_le(map_packed_bytes(&fixture->map), STORE_VALUE_BYTES_MAX / 16 * 15);
    fixture_destroy(fixture);
}

static bool is_held(uint32_t index)
{
    struct pace_round round = {.outlook = &fixture->outlook};
    bool held = pace_of_rebuild(&round, volume(index), report(index)).held;
    pace_end(&round);
    return held;
}

START_TEST(a_rebuild_waits_for_a_less_protected_one_on_its_drives)
{
    start(7, 1, 0);
    add_volume("six", RAID_6, 5);
    add_volume("mirror", RAID_1, 2);
    break_drive(2, 0);
    ck_assert(!is_held(0));
    struct volume_progress *progress = RECORD_APPEND(&fixture->reports[1], progress);
    *progress = (struct volume_progress){.nsid = 2, .activity = ACTIVITY_REBUILD};
    ck_assert(is_held(0) && !is_held(1));
    progress->held = true;
    ck_assert(!is_held(0));
    progress->held = false;

    /* Now they share only the dead drive. */
    volume(1)->spec.layout.members[1].drive = drive("node7:drive1")->uuid;
    ck_assert(!is_held(0));
    fixture->map.settings.rebuild_paused = true;
    ck_assert(is_held(0) && is_held(1));
    fixture_destroy(fixture);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_lost_or_ordered_drive_is_rebuilt_at_once, ORDER_USE,
                        ORDER_REMOVE + 1);
    tcase_add_test(tests, an_absent_node_is_waited_for);
    tcase_add_test(tests, a_member_that_stays_away_from_a_good_drive_is_given_up);
    tcase_add_loop_test(tests, targets_have_an_order, 0, 5);
    tcase_add_test(tests, a_dead_drives_members_go_to_many_drives);
    tcase_add_test(tests, two_newcomers_keep_the_rules_together);
    tcase_add_test(tests, the_least_protected_volume_gets_the_last_room);
    tcase_add_test(tests, a_role_without_a_source_gets_no_newcomer);
    tcase_add_test(tests, only_a_current_report_to_the_owner_settles);
    tcase_add_loop_test(tests, a_withdrawn_newcomer_stays_until_the_owner_has_spoken, 0, 2);
    tcase_add_loop_test(tests, a_newcomer_whose_drive_goes_makes_way_for_another, 0, 3);
    tcase_add_test(tests, the_store_has_room_to_rebuild_as_many_volumes_as_there_can_be);
    tcase_add_test(tests, a_rebuild_waits_for_a_less_protected_one_on_its_drives);
}

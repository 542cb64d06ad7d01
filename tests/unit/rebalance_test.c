/* What a rebalance leaves alone, and how it ends. balance_test.c measures what it moves. */
#include "cluster/events.h"
#include "cluster/pace.h"
#include "cluster/relocation.h"
#include "tests/unit/rebalance_rig.h"

static struct fixture *fixture;
static struct cluster_map *map;

static void start(uint32_t nodes, uint32_t drives)
{
    fixture = rig_create(nodes, drives);
    map = &fixture->map;
}

static void add(uint32_t count, struct volume_create create)
{
    create.size_bytes = 96 * MIB;
    while (count-- > 0)
        rig_add(fixture, create);
}

static void start_grown(uint32_t drives, uint32_t volumes)
{
    start(6, drives);
    add(volumes, (struct volume_create){0});
    rig_join(fixture);
}

static struct map_drive *drive(const char *name)
{
    return map_find_drive(map, name, &(struct problem){{0}});
}

static uint32_t members_on(uint16_t node)
{
    uint32_t members = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        members += count_bits(map_roles_on(map, &map->volumes[i], node));
    return members;
}

static uint32_t homes_on(uint16_t node)
{
    uint32_t homes = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        homes += map->volumes[i].home == node;
    return homes;
}

/* Each newcomer is one that a rebuild could have been given too. */
static void assert_newcomers_fit(const struct cluster_map *planned, const struct outlook *before)
{
    struct relocation relocation = relocation_begin(before);
    for (uint32_t i = 0; i < planned->volumes_count; i++) {
        struct map_volume volume = before->map->volumes[i];
        EACH_BIT (role, planned->volumes[i].rebalancing) {
            const struct layout_member *member = &planned->volumes[i].spec.layout.newcomers[role];
            const struct map_drive *to = map_drive(before->map, &member->drive);
            ck_assert_int_eq(relocation_fitness(&relocation, &volume, role, to), FIT);
            relocation_take(&relocation, &volume, to);
            layout_set_newcomer(&volume.spec.layout, role, member);
        }
    }
    relocation_end(&relocation);
}

static void begin(void)
{
    struct cluster_map before;
    record_copy(cluster_map_schema(), &before, map);
    struct outlook outlook = fixture->outlook;
    outlook.map = &before;
    ck_assert_str_eq(rig_rebalance(fixture), "");
    assert_newcomers_fit(map, &outlook);
    record_free(cluster_map_schema(), &before);
}

static void rebalance(void)
{
    begin();
    rig_finish(fixture);
    ck_assert_uint_eq(rig_count_moves(fixture), 0);
}

static struct map_volume *first_moving(void)
{
    struct map_volume *volume = map->volumes;
    while (volume->rebalancing == 0)
        ck_assert(++volume < map->volumes + map->volumes_count);
    return volume;
}

static struct volume_report *report_of(const struct map_volume *volume)
{
    return (struct volume_report *)outlook_owner_report(&fixture->outlook, volume);
}

/* One round of every node's policy for newcomers. Returns how many steps it took. */
static uint32_t review(void)
{
    static struct rebuild_memory memories[VOLUMES_MAX + 1];
    uint32_t steps = 0;
    for (uint32_t node = 1; node <= map->nodes_count; node++) {
        fixture->outlook.self = (uint16_t)node;
        struct rebuild_plan plan = rebuild_plan(&fixture->outlook, SECOND_NS, memories);
        for (uint32_t i = 0; i < plan.steps_count; i++, steps++) {
            EACH_BIT (role, plan.steps[i].added)
                plan.steps[i].newcomers[role].uuid = fixture_uuid(fixture);
            rebuild_apply(map, &plan.steps[i]);
        }
        free(plan.steps);
    }
    struct problem problem;
    ck_assert_msg(map_check(map, &problem), "%s", problem.text);
    for (uint32_t i = 0; i < map->volumes_count; i++)
        report_of(&map->volumes[i])->revision = map->volumes[i].spec.revision;
    return steps;
}

static void review_to_rest(void)
{
    for (int round = 0; review() > 0; round++)
        ck_assert_int_lt(round, 10);
}

static uint32_t moving_roles(const struct map_volume *volume)
{
    return newcomers_in(layout_slots(&volume->spec.layout));
}

START_TEST(a_dry_run_lists_what_the_run_does)
{
    start_grown(2, 12);
    struct admin_reply planned = {0};
    struct rebalance_report begun = {0};
    rebalance_preview(&fixture->outlook, &planned);
    ck_assert(!rebalance_is_under_way(map));
    begin();
    rebalance_list(&fixture->outlook, map, &begun);
    ck_assert(record_equal(rebalance_report_schema(), &planned.rebalance, &begun));
    ck_assert_uint_eq(begun.members_count, 8);
    ck_assert_uint_eq(begun.owners_count, 2);
    ck_assert_uint_eq(begun.bytes, 8 * 32 * MIB);

    ck_assert_str_eq(rig_rebalance(fixture), "");
    ck_assert(fixture->change.rebalance.under_way);
    ck_assert_uint_eq(rig_count_moves(fixture), 10);
    record_free(admin_reply_schema(), &planned);
    record_free(rebalance_report_schema(), &begun);
}

START_TEST(a_new_home_waits_for_the_members)
{
    start(6, 1);
    add(6, (struct volume_create){.data = 4});
    rig_join(fixture);
    begin();
    struct map_volume *volume = first_moving();
    uint16_t vacated = map_member_drive(map, volume, first_bit(volume->rebalancing))->node;
    ck_assert(volume->home == vacated || volume->next_home == vacated);
    for (uint32_t i = 0; i < map->volumes_count; i++)
        ck_assert(map->volumes[i].rebalancing == 0 ||
                  map->volumes[i].home == map->volumes[i].owner);
    rig_finish(fixture);
    for (uint32_t i = 0; i < map->volumes_count; i++)
        ck_assert_uint_eq(map_roles_on(map, &map->volumes[i], map->volumes[i].home), 0);
}

START_TEST(added_drives_are_filled_and_spares_are_not)
{
    start(6, 3);
    for (uint32_t i = 0; i < map->drives_count; i++)
        map->drives[i].spare = i % 3 != 0;
    add(10, (struct volume_create){0});
    for (uint32_t i = 1; i < map->drives_count; i += 3)
        map->drives[i].spare = false;
    rig_serve(fixture);
    rebalance();
    assert_mentions(fixture->change.reply.warning, "node6 is down");
    struct drive_usage *usage = map_usage(map);
    /* A share is 4, and a drive may be less than 2 from it: a fourth move would be needless. */
    static const uint32_t MEMBERS[] = {5, 3, 0};
    for (uint32_t i = 0; i < map->drives_count; i++)
        ck_assert_uint_eq(usage[i].members, map->drives[i].node == 6 ? 0 : MEMBERS[i % 3]);
    free(usage);
}

START_TEST(a_drained_node_is_given_nothing)
{
    start_grown(1, 12);
    map_node(map, 6)->duty.order = NODE_ORDER_DRAIN;
    rebalance();
    ck_assert_uint_eq(members_on(6) + homes_on(6), 0);
}

START_TEST(a_small_drive_takes_a_small_share)
{
    start_grown(1, 22);
    drive("node6:drive1")->segments /= 2;
    rebalance();
    ck_assert_uint_eq(members_on(6), 8);
}

START_TEST(racks_and_targets_keep_rule_2)
{
    start(6, 2);
    for (uint32_t i = 0; i < map->nodes_count; i++)
        TEXT_SET(map->nodes[i].rack, "rack%u", i % 5);
    drive("node6:drive1")->remote = (struct remote_identity){1, 1, 1};
    drive("node2:drive1")->remote = (struct remote_identity){2, 1, 1};
    add(12, (struct volume_create){.failure_domain = DOMAIN_RACK});
    rig_join(fixture);
    rebalance();
    ck_assert_uint_gt(members_on(6), 0);
    for (uint32_t i = 0; i < map->volumes_count; i++)
        ck_assert(!map_roles_on(map, &map->volumes[i], 1) ||
                  !map_roles_on(map, &map->volumes[i], 6));
}

START_TEST(objectives_hold)
{
    start(6, 4);
    for (uint32_t i = 0; i < map->drives_count; i++)
        TEXT_SET(map->drives[i].tier, "%s", map->drives[i].node == 6 ? "1" : "0");
    add(4, (struct volume_create){.objectives = {.confined_to = "node1"}});
    add(6, (struct volume_create){.objectives = {.tiers_count = 1, .tiers = {"0"}}});
    add(6, (struct volume_create){
               .level = RAID_1, .owner = "node2", .objectives = {.local_copy = true}});
    rig_join(fixture);
    rebalance();
    ck_assert_uint_gt(members_on(6), 0);
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        ck_assert(i >= 4 || (volume->home == 1 && map_roles_on(map, volume, 1) == 0xf));
        ck_assert(i >= 10 || map_roles_on(map, volume, 6) == 0);
        ck_assert(i < 10 || (volume->home == 2 && map_roles_on(map, volume, 2) != 0));
    }
}

START_TEST(owners_go_only_where_hosts_have_paths)
{
    start_grown(1, 12);
    for (uint32_t node = 1; node <= 5; node++)
        *RECORD_APPEND(&fixture->reports[node], hosts) = 77;
    rebalance();
    assert_mentions(fixture->change.reply.warning, "node6 is given no volume");
    ck_assert(members_on(6) == 8 && homes_on(6) == 0);
    *RECORD_APPEND(&fixture->reports[6], hosts) = 77;
    begin();
    ck_assert(!rebalance_is_under_way(map) && homes_on(6) == 2);
}

START_TEST(volumes_that_are_not_at_rest_are_left_out)
{
    start_grown(2, 5);
    struct admin_request migrate = {.command = ADMIN_VOLUME_MIGRATE,
                                    .migrate.to = {.name = "vol1", .chunk_bytes = 64 * KIB}};
    fixture->reports[6].leaving = true;
    ck_assert_str_eq(fixture_ask(fixture, &migrate), "");
    rig_join(fixture);
    report_of(&map->volumes[1])->members[0] = MEMBER_MISSING;
    map->volumes[2].spec.source =
        (struct adopted_source){.node = "node1", .path = "/image", .size_bytes = MIB};
    struct admin_reply reply = {0};
    rebalance_preview(&fixture->outlook, &reply);
    assert_mentions(reply.warning, "is left as it is");
    ck_assert_uint_gt(reply.rebalance.members_count, 0);
    for (uint32_t i = 0; i < reply.rebalance.members_count; i++)
        ck_assert_int_ge(strcmp(reply.rebalance.members[i].volume, "vol4"), 0);
    record_free(admin_reply_schema(), &reply);
}

START_TEST(its_newcomers_stay_until_it_is_stopped)
{
    const struct admin_request stop = {.command = ADMIN_CLUSTER_REBALANCE, .rebalance.stop = true};
    start_grown(2, 5);
    assert_mentions(fixture_ask(fixture, &stop), "no rebalance");
    begin();
    rig_serve(fixture);
    ck_assert_uint_eq(review(), 0);
    ck_assert_str_eq(fixture_ask(fixture, &stop), "");
    review_to_rest();
    ck_assert_uint_eq(map->retired_count, 3);
    ck_assert_uint_eq(members_on(6), 0);
}

START_TEST(only_a_new_objective_ends_a_volumes_moves)
{
    start_grown(2, 5);
    for (uint32_t i = 0; i < map->drives_count; i++)
        TEXT_SET(map->drives[i].tier, "0");
    begin();
    rig_serve(fixture);
    struct admin_request set = {.command = ADMIN_VOLUME_SET,
                                .set = {.values_count = 1, .values = {{.key = KEY_TIER}}}};
    TEXT_SET(set.set.name, "%s", first_moving()->spec.name);
    ck_assert_str_eq(fixture_ask(fixture, &set), "");
    ck_assert(volume_is_rebalancing(map_volume_named(map, set.set.name)));
    set.set.objectives = (struct objectives){.tiers_count = 1, .tiers = {"0"}};
    ck_assert_str_eq(fixture_ask(fixture, &set), "");
    assert_mentions(fixture->change.reply.warning, "gives up its part in the rebalance");
    ck_assert(!volume_is_rebalancing(map_volume_named(map, set.set.name)));
}

START_TEST(a_refused_drain_names_the_rebalance)
{
    start_grown(2, 5);
    begin();
    rig_serve(fixture);
    const struct admin_request drain = {.command = ADMIN_NODE_DRAIN, .node.name = "node6"};
    assert_mentions(fixture_ask(fixture, &drain), "rebalance with --wait or --stop");
}

START_TEST(a_volume_that_needs_a_rebuild_gives_up_its_moves)
{
    start_grown(2, 5);
    begin();
    rig_serve(fixture);
    struct map_volume *volume = first_moving();
    uint32_t other = first_bit(~volume->rebalancing);
    map_member_drive(map, volume, other)->order = ORDER_FAIL;
    report_of(volume)->members[other] = MEMBER_FAILED;
    review_to_rest();
    ck_assert_uint_eq(volume->rebalancing, 0);
    ck_assert_uint_eq(moving_roles(volume), bit_of(other));
}

START_TEST(a_rebuild_takes_the_room_that_it_needs)
{
    start_grown(1, 5);
    begin();
    rig_serve(fixture);
    struct drive_usage *usage = map_usage(map);
    for (uint32_t i = 0; i < map->drives_count; i++)
        map->drives[i].segments = (uint32_t)usage[i].segments;
    free(usage);
    struct map_drive *untouched = NULL; /* no member is leaving it */
    for (uint32_t i = 0; i < 5; i++) {
        bool left = false;
        for (uint32_t n = 0; n < map->volumes_count; n++)
            left |= (map->volumes[n].rebalancing &
                     map_roles_on(map, &map->volumes[n], map->drives[i].node)) != 0;
        untouched = left ? untouched : &map->drives[i];
    }
    ck_assert_ptr_nonnull(untouched);
    untouched->order = ORDER_REPLACE;
    review_to_rest();
    ck_assert(!rebalance_is_under_way(map));
}

START_TEST(any_rebuild_holds_it_up)
{
    start(6, 1);
    add(5, (struct volume_create){0});
    add(1, (struct volume_create){.level = RAID_EC, .data = 2, .parity = 3});
    rig_join(fixture);
    struct map_volume *sturdy = &map->volumes[5];
    report_of(sturdy)->members[0] = MEMBER_REBUILDING;
    begin();
    sturdy = &map->volumes[5];
    struct map_volume *volume = first_moving();
    for (int both = 0; both < 2; both++) {
        const struct map_volume *busy = both ? sturdy : volume;
        *RECORD_APPEND(&fixture->reports[busy->owner], progress) =
            (struct volume_progress){.nsid = busy->spec.nsid, .activity = ACTIVITY_REBUILD};
        struct pace_round round = {.outlook = &fixture->outlook};
        ck_assert_int_eq(pace_of_rebuild(&round, volume, report_of(volume)).held, both);
        ck_assert(!pace_of_rebuild(&round, sturdy, report_of(sturdy)).held);
        pace_end(&round);
    }
}

static void assert_told(struct cluster_map *before, enum event_kind kind)
{
    struct event_list told = {0};
    events_of_upkeep(before, map, 0, &told);
    ck_assert_uint_eq(told.events_count, 3);
    for (uint32_t i = 0; i < told.events_count; i++) {
        ck_assert_int_eq(told.events[i].kind, kind);
        assert_mentions(told.events[i].text, "to node6:");
    }
    free(told.events);
    record_free(cluster_map_schema(), before);
    record_copy(cluster_map_schema(), before, map);
}

START_TEST(events_tell_of_each_move)
{
    start_grown(2, 5);
    struct cluster_map before;
    record_copy(cluster_map_schema(), &before, map);
    begin();
    assert_told(&before, KIND_REBALANCE_STARTED);
    if (_i == 0)
        rig_finish(fixture);
    else
        ck_assert(rebalance_stop(map, &(struct problem){{0}}));
    assert_told(&before, _i == 0 ? KIND_REBALANCE_FINISHED : KIND_REBALANCE_DROPPED);
    record_free(cluster_map_schema(), &before);
}

START_TEST(a_large_plan_takes_several_runs)
{
    start(6, 8);
    for (uint32_t i = 0; i < map->drives_count; i++)
        map->drives[i].spare = i % 8 > 1;
    add(400, (struct volume_create){.level = RAID_6, .data = 4});
    for (uint32_t i = 0; i < map->drives_count; i++)
        map->drives[i].spare = false;
    rig_join(fixture);
    int runs = 0;
    do {
        begin();
        rig_finish(fixture);
        ck_assert_int_lt(runs++, 6);
    } while (fixture->change.rebalance.partial);
    ck_assert_int_gt(runs, 1);
    ck_assert_uint_eq(members_on(6), 400);
    ck_assert_uint_eq(rig_count_moves(fixture), 0);
}

static void finish(void)
{
    fixture_destroy(fixture);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, finish);
    tcase_add_test(tests, a_dry_run_lists_what_the_run_does);
    tcase_add_test(tests, a_new_home_waits_for_the_members);
    tcase_add_test(tests, added_drives_are_filled_and_spares_are_not);
    tcase_add_test(tests, a_drained_node_is_given_nothing);
    tcase_add_test(tests, a_small_drive_takes_a_small_share);
    tcase_add_test(tests, racks_and_targets_keep_rule_2);
    tcase_add_test(tests, objectives_hold);
    tcase_add_test(tests, owners_go_only_where_hosts_have_paths);
    tcase_add_test(tests, volumes_that_are_not_at_rest_are_left_out);
    tcase_add_test(tests, its_newcomers_stay_until_it_is_stopped);
    tcase_add_test(tests, only_a_new_objective_ends_a_volumes_moves);
    tcase_add_test(tests, a_refused_drain_names_the_rebalance);
    tcase_add_test(tests, a_volume_that_needs_a_rebuild_gives_up_its_moves);
    tcase_add_test(tests, a_rebuild_takes_the_room_that_it_needs);
    tcase_add_test(tests, any_rebuild_holds_it_up);
    tcase_add_loop_test(tests, events_tell_of_each_move, 0, 2);
    tcase_add_test(tests, a_large_plan_takes_several_runs);
}

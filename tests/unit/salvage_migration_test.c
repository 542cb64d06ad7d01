/* A map that is lost at any point of a migration, with any older copy to start from. */
#include "cluster/migration.h"
#include "cluster/salvage.h"
#include "tests/unit/inventory_fixture.h"

enum moment {
    BEFORE,
    MIGRATING,
    SWITCHED,
    RELEASED, /* the old layout may be erased */
    ERASED,
    MOMENTS,
};

static struct fixture *fixture;
static struct cluster_map maps[MOMENTS];
static struct inventory inventory;
static struct salvage salvage;
static struct map_volume old_layout; /* as its members have it */
static struct map_volume destination;

static struct map_volume *volume_in(const struct cluster_map *map)
{
    return map_volume_named(map, "data");
}

static void remember(enum moment moment)
{
    struct problem problem;
    ck_assert_msg(map_check(&fixture->map, &problem), "%s", problem.text);
    ck_assert(moment == BEFORE || map_check_successor(&maps[moment - 1], &fixture->map, &problem));
    record_copy(cluster_map_schema(), &maps[moment], &fixture->map);
}

/* From 3+1 on node2 to node5, to a mirror on node6 and node7. */
static void set_up(void)
{
    fixture = fixture_create(7, 1);
    struct cluster_map *map = &fixture->map;
    fixture_add_volume(fixture, "data");
    remember(BEFORE);
    struct volume_create to = {.name = "data",
                               .level = RAID_1,
                               .drives_count = 2,
                               .drives = {"node6:drive1", "node7:drive1"}};
    ck_assert_str_eq(
        fixture_ask(fixture, &(struct admin_request){.command = ADMIN_VOLUME_MIGRATE,
                                                     .migrate = {.to = to, .sets_level = true}}),
        "");
    struct map_volume *record = migration_destination(map, volume_in(map));
    record->phase = PHASE_ACTIVE;
    record->epoch = 7;
    destination = *record;
    old_layout = *volume_in(map);
    remember(MIGRATING);
    migration_switch(map, volume_in(map));
    remember(SWITCHED);
    migration_release_old(map, volume_in(map));
    remember(RELEASED);
    record->erased_members = layout_slots(&record->spec.layout);
    map_drop_erased(map);
    remember(ERASED);
}

static void tear_down(void)
{
    salvage_free(&salvage);
    record_free(inventory_schema(), &inventory);
    for (enum moment moment = BEFORE; moment < MOMENTS; moment++)
        record_free(cluster_map_schema(), &maps[moment]);
    fixture_destroy(fixture);
}

/* Every drive is found, and no member yet. */
static void begin_with(const struct cluster_map *copy)
{
    struct cluster_map bare = fixture->map;
    bare.volumes_count = 0;
    inventory = take_inventory(copy, &bare, 0);
}

static void find(const struct map_volume *record)
{
    EACH_BIT (slot, layout_slots(&record->spec.layout))
        testify(&inventory, record, slot);
}

static const struct map_volume *recover(void)
{
    struct problem problem;
    ck_assert_msg(salvage_map(&inventory, &salvage, &problem), "%s", problem.text);
    ck_assert_uint_eq(salvage.report.volumes_count, 1);
    return volume_in(&salvage.map);
}

static bool is_doomed(const struct layout_member *member)
{
    const struct cluster_map *map = &salvage.map;
    for (uint32_t i = 0; i < map->retired_count; i++)
        if (uuid_equal(&map->retired[i].member.uuid, &member->uuid))
            return true;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (layout_slot_of(&map->volumes[i].spec.layout, &member->uuid) < SLOTS_MAX)
            return !volume_exists(&map->volumes[i]);
    return false;
}

START_TEST(the_switch_keeps_the_identity_and_outranks_both_epochs)
{
    const struct map_volume *volume = volume_in(&maps[SWITCHED]);
    ck_assert(uuid_equal(&volume->spec.uuid, &old_layout.spec.uuid) &&
              volume->spec.nsid == old_layout.spec.nsid);
    ck_assert(volume->spec.layout.level == RAID_1 && volume->epoch == 8);
    ck_assert(volume->handed_over_by == volume->owner &&
              volume->epoch == map_epoch_after(volume, old_layout.epoch));
    ck_assert(migration_keeps_old(&maps[SWITCHED], volume) &&
              !migration_keeps_old(&maps[RELEASED], volume));
}

START_TEST(a_migration_goes_on)
{
    begin_with(&maps[_i]);
    find(&old_layout);
    find(&destination);
    const struct map_volume *volume = recover();
    ck_assert(volume->spec.layout.level == RAID_5 && volume->unverified);
    ck_assert(migration_destination(&salvage.map, volume)->spec.layout.level == RAID_1);
}

START_TEST(a_switch_holds_before_the_new_members_have_heard_of_it)
{
    begin_with(&maps[SWITCHED]);
    find(&old_layout);
    destination.epoch = volume_in(&maps[SWITCHED])->epoch; /* they have been fenced */
    find(&destination);
    const struct map_volume *volume = recover();
    ck_assert(volume->spec.layout.level == RAID_1 && volume->epoch > destination.epoch);
    ck_assert(salvage.map.volumes_count == 2 && migration_keeps_old(&salvage.map, volume));
}

/* One of the mirror's halves may still speak as the destination. */
START_TEST(a_layout_that_has_served_wins_over_any_copy)
{
    enum moment copied = _i % MOMENTS;
    bool old_is_left = _i / MOMENTS % 2 != 0;
    bool half_lags = _i / MOMENTS / 2 != 0;
    begin_with(&maps[copied]);
    if (old_is_left)
        find(&old_layout);
    testify(&inventory, volume_in(&maps[SWITCHED]), 0);
    testify(&inventory, half_lags ? &destination : volume_in(&maps[SWITCHED]), 1);
    const struct map_volume *volume = recover();
    ck_assert(volume->spec.layout.level == RAID_1 && uuid_is_zero(&volume->spec.destination));
    ck_assert(!is_doomed(&volume->spec.layout.members[0]) &&
              !is_doomed(&volume->spec.layout.members[1]));
    ck_assert(!old_is_left || is_doomed(&old_layout.spec.layout.members[0]));
}

START_TEST(a_cancelled_destination_is_erased_on_the_word_of_the_volume_alone)
{
    bool volume_is_found = _i != 0;
    struct map_volume cancelled = old_layout;
    cancelled.spec.destination = (struct uuid){0};
    cancelled.spec.revision++;
    begin_with(&maps[BEFORE]);
    EACH_BIT (slot, volume_is_found ? layout_slots(&cancelled.spec.layout) : 1)
        testify(&inventory, &cancelled, slot);
    find(&destination);
    ck_assert(recover()->spec.layout.level == RAID_5);
    ck_assert(is_doomed(&destination.spec.layout.members[0]) == volume_is_found);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_switch_keeps_the_identity_and_outranks_both_epochs);
    tcase_add_loop_test(tests, a_migration_goes_on, BEFORE, SWITCHED);
    tcase_add_test(tests, a_switch_holds_before_the_new_members_have_heard_of_it);
    tcase_add_loop_test(tests, a_layout_that_has_served_wins_over_any_copy, 0, 4 * MOMENTS);
    tcase_add_loop_test(tests, a_cancelled_destination_is_erased_on_the_word_of_the_volume_alone, 0,
                        2);
}

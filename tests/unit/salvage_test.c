/* A map from an old copy and from what the members say. */
#include "cluster/salvage.h"
#include "raid/map_copy.h"
#include "raid/seal.h"
#include "tests/unit/inventory_fixture.h"

static struct fixture *fixture;
static struct cluster_map copy;
static struct inventory inventory;
static struct salvage salvage;

static struct map_volume *create(const char *name, enum raid_level level)
{
    struct admin_request request = {.command = ADMIN_VOLUME_CREATE,
                                    .create = {.size_bytes = 8 * MIB, .level = level}};
    TEXT_SET(request.create.name, "%s", name);
    ck_assert_str_eq(fixture_ask(fixture, &request), "");
    struct map_volume *volume = map_volume_named(&fixture->map, name);
    volume->phase = PHASE_ACTIVE;
    return volume;
}

static void make_copy(void)
{
    record_free(cluster_map_schema(), &copy);
    record_copy(cluster_map_schema(), &copy, &fixture->map);
}

static void set_up(void)
{
    fixture = fixture_create(6, 2);
    create("old", RAID_5);
    make_copy();
}

static void tear_down(void)
{
    salvage_free(&salvage);
    record_free(inventory_schema(), &inventory);
    record_free(cluster_map_schema(), &copy);
    fixture_destroy(fixture);
}

static struct map_volume *old(void)
{
    return &fixture->map.volumes[0];
}

static uint64_t node_of(const struct map_volume *volume, uint32_t slot)
{
    return bit_of(map_member_drive(&fixture->map, volume, slot)->node);
}

static void look(uint64_t silent)
{
    inventory = take_inventory(&copy, &fixture->map, silent);
}

static const struct map_volume *recover(const char *name)
{
    struct problem problem;
    ck_assert_msg(salvage_map(&inventory, &salvage, &problem), "%s", problem.text);
    return map_volume_named(&salvage.map, name);
}

/* The first role moves to a node that has nothing of the volume, and its old holder is retired. */
static struct layout_member move_first_member(struct map_volume *volume)
{
    struct layout_member before = volume->spec.layout.members[0];
    const struct map_drive *drive = fixture->map.drives;
    while (map_roles_on(&fixture->map, volume, drive->node) != 0)
        drive++;
    volume->spec.layout.members[0] = (struct layout_member){fixture_uuid(fixture), drive->uuid};
    volume->spec.revision += 2;
    return before;
}

START_TEST(a_running_owner_keeps_its_epoch_and_the_next_one_leaps)
{
    look(0);
    *RECORD_APPEND(&inventory, running) =
        (struct running_volume){old()->spec.uuid, old()->owner, old()->epoch};
    struct map_volume volume = *recover("old");
    ck_assert(volume.epoch == old()->epoch && volume.owner == old()->owner && !volume.unverified);
    map_set_owner(&volume, volume.owner, true, 0);
    ck_assert_uint_gt(volume.epoch, old()->epoch + EPOCH_LEAP);
}

START_TEST(an_owner_that_the_members_have_deposed_does_not)
{
    struct running_volume deposed = {old()->spec.uuid, old()->owner, old()->epoch};
    map_set_owner(old(), old()->owner % 6 + 1, false, 40);
    look(0);
    *RECORD_APPEND(&inventory, running) = deposed;
    const struct map_volume *volume = recover("old");
    ck_assert_uint_eq(volume->epoch, 41 + EPOCH_LEAP);
    ck_assert(volume->owner == old()->owner && volume->unverified);
}

START_TEST(a_running_mirror_with_an_unseen_half_is_verified_anew)
{
    const struct map_volume *mirror = create("mirror", RAID_1);
    make_copy();
    look(node_of(mirror, 0));
    *RECORD_APPEND(&inventory, running) =
        (struct running_volume){mirror->spec.uuid, mirror->owner, mirror->epoch};
    const struct map_volume *volume = recover("mirror");
    ck_assert(volume->unverified && volume->epoch == mirror->epoch);
    ck_assert_uint_gt(volume->spec.revision, mirror->spec.revision);
}

START_TEST(a_volume_and_a_drive_that_the_copy_lacks_come_back)
{
    struct map_volume *volume = create("new", RAID_6);
    volume->spec.protected = true;
    const struct map_drive *drive = map_member_drive(&fixture->map, volume, 0);
    while (map_slot_on(old(), drive) != SLOTS_MAX)
        drive++;
    *map_drive(&copy, &drive->uuid) = copy.drives[copy.drives_count - 1];
    copy.drives_count--;
    look(0);
    ck_assert(record_equal(volume_spec_schema(), &recover("new")->spec, &volume->spec));
    ck_assert(record_equal(map_drive_schema(), map_drive(&salvage.map, &drive->uuid), drive));
    ck_assert_uint_eq(salvage.volumes_unknown, 1);
    ck_assert_uint_eq(salvage.map.last_nsid, volume->spec.nsid);
}

/* Its members were there already, so its owner may not have followed yet. */
START_TEST(a_volume_that_was_confined_since_has_that_node_as_its_home)
{
    struct admin_request request = {.command = ADMIN_VOLUME_CREATE,
                                    .create = {.name = "new",
                                               .size_bytes = MIB,
                                               .level = RAID_1,
                                               .owner = "node2",
                                               .failure_domain = DOMAIN_DRIVE,
                                               .drives_count = 2,
                                               .drives = {"node3:drive1", "node3:drive2"}}};
    ck_assert_str_eq(fixture_ask(fixture, &request), "");
    struct map_volume *volume = map_volume_named(&fixture->map, "new");
    volume->phase = PHASE_ACTIVE;
    if (_i == 1)
        make_copy();
    TEXT_SET(volume->spec.objectives.confined_to, "node3");
    volume->spec.revision++;
    look(0);
    ck_assert_uint_eq(recover("new")->home, 3);
}

START_TEST(a_volume_on_an_unknown_drive_is_left_out_untouched)
{
    create("new", RAID_5);
    look(0);
    struct found_volume *found = &inventory.volumes[1];
    found->spec.layout.members[0].drive = fixture_uuid(fixture);
    ck_assert_ptr_null(recover("new"));
    ck_assert(salvage.volumes_left_out == 1 && salvage.map.retired_count == 0);
    ck_assert_int_eq(salvage.report.volumes[0].prospect, PROSPECT_LEFT_OUT);
}

START_TEST(a_superseded_member_is_retired_only_on_the_word_of_enough_holders)
{
    struct layout_member before = move_first_member(old());
    look(_i == 0 ? 0 : node_of(old(), 1) | node_of(old(), 2));
    testify(&inventory, &copy.volumes[0], 0);
    ck_assert(record_equal(layout_schema(), &recover("old")->spec.layout, &old()->spec.layout));
    ck_assert_uint_eq(salvage.map.retired_count, _i == 0);
    ck_assert(_i != 0 || uuid_equal(&salvage.map.retired[0].member.uuid, &before.uuid));
}

START_TEST(a_member_in_use_is_never_retired)
{
    move_first_member(old());
    *RECORD_APPEND(&copy, retired) = (struct retired_member){old()->spec.layout.members[0], 1};
    look(node_of(old(), 1) | node_of(old(), 2));
    recover("old");
    ck_assert_uint_eq(salvage.map.retired_count, 0);
}

START_TEST(a_volume_that_was_deleted_since_stays_so_if_its_drives_were_seen)
{
    uint64_t silent = _i == 0 ? 0 : node_of(old(), 0) | node_of(old(), 1) | node_of(old(), 2);
    fixture->map.volumes_count = 0;
    look(silent);
    ck_assert((recover("old") == NULL) == (_i == 0));
    ck_assert_int_eq(salvage.report.volumes[0].prospect,
                     _i == 0 ? PROSPECT_DELETED : PROSPECT_WAITING);
}

START_TEST(a_volume_whose_superblocks_cannot_be_read_is_not_taken_for_deleted)
{
    struct layout_member member = old()->spec.layout.members[0];
    fixture->map.volumes_count = 0;
    look(0);
    inventory_add_member(&inventory, &(struct member_testimony){.found.member = member});
    ck_assert_ptr_nonnull(recover("old"));
    ck_assert_uint_eq(salvage.report.volumes[0].members_found, 0);
}

START_TEST(a_deletion_goes_on_unless_the_volume_has_served_since)
{
    copy.volumes[0].phase = PHASE_DELETING;
    old()->epoch += _i * EPOCH_LEAP;
    look(0);
    ck_assert((recover("old") != NULL) == (_i == 1));
    ck_assert_uint_eq(salvage.map.volumes_count, 1);
}

START_TEST(a_volume_that_has_served_is_not_created_again)
{
    copy.volumes[0].phase = PHASE_CREATING;
    look(node_of(old(), 0));
    ck_assert_int_eq(recover("old")->phase, PHASE_ACTIVE);
}

START_TEST(a_reused_name_and_nsid_go_to_the_volume_that_can_serve)
{
    struct map_volume deleted = *old();
    fixture->map.volumes_count = fixture->map.last_nsid = 0;
    const struct map_volume *successor = create("old", RAID_5);
    ck_assert_uint_eq(successor->spec.nsid, deleted.spec.nsid);
    look(0);
    testify(&inventory, &deleted, 0);
    ck_assert(record_equal(volume_spec_schema(), &recover("old")->spec, &successor->spec));
    ck_assert_str_eq(map_volume(&salvage.map, &deleted.spec.uuid)->spec.name, "old-recovered1");
    assert_mentions(salvage.report.volumes[0].note, "clashed");
}

START_TEST(drives_of_another_cluster_or_node_say_nothing)
{
    look(0);
    for (uint32_t i = 0; i < inventory.drives_count; i++) {
        struct found_drive *found = &inventory.drives[i];
        if (_i == 0)
            found->cluster = fixture_uuid(fixture);
        else
            TEXT_SET(found->node, "node%u", found->drive.node % 6 + 1);
    }
    recover("old");
    ck_assert_uint_eq(salvage.report.volumes[0].members_found, 0);
    ck_assert_uint_eq(salvage.map.drives_count, copy.drives_count);
}

START_TEST(the_latest_sound_copy_wins)
{
    struct map_copy offered = {.map = copy};
    offered.map.serial = 900;
    inventory_offer(&inventory, "lab", &offered);
    offered.map.generation = 1;
    offered.map.serial = 1;
    inventory_offer(&inventory, "lab", &offered);
    offered.map.serial = 2;
    inventory_offer(&inventory, "other", &offered);
    offered.map.last_nsid = VOLUMES_MAX + 1;
    inventory_offer(&inventory, "lab", &offered);
    ck_assert(inventory_map(&inventory)->generation == 1 && inventory_map(&inventory)->serial == 1);
}

START_TEST(only_lasting_changes_call_for_a_new_copy)
{
    map_set_owner(old(), old()->owner % 6 + 1, true, 0);
    fixture->map.serial++;
    fixture->map.history.last_serial++;
    ck_assert_uint_eq(map_copy_digest(&fixture->map), map_copy_digest(&copy));
    old()->least_stamp++;
    ck_assert_uint_ne(map_copy_digest(&fixture->map), map_copy_digest(&copy));
}

START_TEST(the_largest_label_ends_before_the_copy)
{
    struct drive_label label = {.segment_bytes = TIB, .segments = SEGMENTS_MAX};
    for (uint32_t i = 0; i < DRIVE_MEMBERS_MAX; i++) {
        struct label_member *member = RECORD_APPEND(&label, members);
        while (member->segments_count < SEGMENTS_MAX / DRIVE_MEMBERS_MAX)
            *RECORD_APPEND(member, segments) = SEGMENTS_MAX - 1;
    }
    ck_assert_uint_le(sealed_bytes(drive_label_schema(), &label), MAP_COPY_OFFSET_BYTES);
    record_free(drive_label_schema(), &label);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_running_owner_keeps_its_epoch_and_the_next_one_leaps);
    tcase_add_test(tests, an_owner_that_the_members_have_deposed_does_not);
    tcase_add_test(tests, a_running_mirror_with_an_unseen_half_is_verified_anew);
    tcase_add_test(tests, a_volume_and_a_drive_that_the_copy_lacks_come_back);
    tcase_add_loop_test(tests, a_volume_that_was_confined_since_has_that_node_as_its_home, 0, 2);
    tcase_add_test(tests, a_volume_on_an_unknown_drive_is_left_out_untouched);
    tcase_add_loop_test(tests, a_superseded_member_is_retired_only_on_the_word_of_enough_holders, 0,
                        2);
    tcase_add_test(tests, a_member_in_use_is_never_retired);
    tcase_add_loop_test(tests, a_volume_that_was_deleted_since_stays_so_if_its_drives_were_seen, 0,
                        2);
    tcase_add_test(tests, a_volume_whose_superblocks_cannot_be_read_is_not_taken_for_deleted);
    tcase_add_loop_test(tests, a_deletion_goes_on_unless_the_volume_has_served_since, 0, 2);
    tcase_add_test(tests, a_volume_that_has_served_is_not_created_again);
    tcase_add_test(tests, a_reused_name_and_nsid_go_to_the_volume_that_can_serve);
    tcase_add_loop_test(tests, drives_of_another_cluster_or_node_say_nothing, 0, 2);
    tcase_add_test(tests, the_latest_sound_copy_wins);
    tcase_add_test(tests, only_lasting_changes_call_for_a_new_copy);
    tcase_add_test(tests, the_largest_label_ends_before_the_copy);
}

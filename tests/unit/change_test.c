/* The admin changes of a volume's later life, and of drives and settings. */
#include "cluster/pace.h"
#include "cluster/removal.h"
#include "cluster/scrub.h"
#include "tests/unit/cluster_fixture.h"

#define ASK(verb, ...) fixture_ask(fixture, &(struct admin_request){.command = (verb), __VA_ARGS__})
#define ASK_RESIZE(...) ASK(ADMIN_VOLUME_RESIZE, .resize = {.name = "a", __VA_ARGS__})
#define ASK_SCRUB(...) ASK(ADMIN_VOLUME_SCRUB, .scrub = {.name = "a", __VA_ARGS__})
#define ASK_SET(verb, key, value) \
    ASK((verb), .set = {.name = "a", .values_count = 1, .values = {{(key), (value)}}})
#define ASK_DRIVE(verb, drive_name) ASK((verb), .drive.name = {drive_name})
#define ASK_REPLACE(from, to) ASK(ADMIN_DRIVE_REPLACE, .drive = {.name = {from}, .with = {to}})

static struct fixture *fixture;

static void start(uint32_t nodes, uint32_t drives)
{
    fixture = fixture_create(nodes, drives);
    fixture_add_volume(fixture, "a");
}

static struct map_volume *volume(void)
{
    return &fixture->map.volumes[0];
}

static struct map_drive *drive(const char *name)
{
    return map_find_drive(&fixture->map, name, &(struct problem){{0}});
}

static void add_newcomer(uint32_t role, const char *name)
{
    layout_set_newcomer(&volume()->spec.layout, role,
                        &(struct layout_member){fixture_uuid(fixture), drive(name)->uuid});
}

START_TEST(a_resize_only_grows_and_needs_room_in_every_slot)
{
    start(6, 1);
    assert_mentions(ASK_RESIZE(4 * MIB), "cannot shrink");
    assert_mentions(ASK_RESIZE(UINT64_MAX, true), "cannot grow so far");
    ck_assert_str_eq(ASK_RESIZE(8 * MIB), "");
    ck_assert_uint_eq(volume()->spec.revision, 0);
    add_newcomer(0, "node6:drive1");
    drive("node6:drive1")->segments = 8;
    assert_mentions(ASK_RESIZE(GIB), "node6:drive1 has");
    ck_assert_str_eq(ASK_RESIZE(32 * MIB - 1), "");
    ck_assert_uint_eq(volume()->spec.size_bytes, 32 * MIB);
    ck_assert_uint_eq(volume()->spec.revision, 1);
    ck_assert_uint_eq(volume()->visible_bytes, 8 * MIB);
    fixture_destroy(fixture);
}

/* The first one's swap has an unknown outcome, and a second gets in before it looks again. */
START_TEST(relative_resizes_each_count_once)
{
    bool landed = _i == 1;
    start(5, 1);
    struct cluster_map before;
    record_copy(cluster_map_schema(), &before, &fixture->map);
    ck_assert_str_eq(ASK_RESIZE(MIB, true), "");
    struct change first = fixture->change;
    if (!landed) {
        record_free(cluster_map_schema(), &fixture->map);
        record_copy(cluster_map_schema(), &fixture->map, &before);
    }
    ck_assert_str_eq(ASK_RESIZE(MIB, true), "");
    fixture->change = first;
    ck_assert_int_eq(fixture_apply(fixture), landed ? CHANGE_DONE : CHANGE_DRAFTED);
    ck_assert_uint_eq(volume()->spec.size_bytes, 10 * MIB);
    record_free(cluster_map_schema(), &before);
    fixture_destroy(fixture);
}

START_TEST(the_map_remembers_only_its_latest_changes)
{
    start(5, 1);
    for (uint32_t i = 0; i < 2 * RECENT_CHANGES_MAX; i++)
        ck_assert_str_eq(ASK_RESIZE(MIB, true), "");
    ck_assert_uint_eq(fixture->map.changes_count, RECENT_CHANGES_MAX);
    ck_assert_uint_eq(volume()->spec.size_bytes, (8 + 2 * RECENT_CHANGES_MAX) * MIB);
    fixture_destroy(fixture);
}

START_TEST(a_protected_volume_is_not_deleted)
{
    start(5, 1);
    assert_mentions(ASK_SET(ADMIN_VOLUME_SET, KEY_PROTECTED, 2), "true or false");
    assert_mentions(ASK_SET(ADMIN_VOLUME_SET, KEY_JOURNAL, 2), "auto or always");
    assert_mentions(ASK_SET(ADMIN_VOLUME_SET, KEY_REBUILD_CAP, 0), "no setting 'rebuild-cap'");
    ck_assert_str_eq(ASK_SET(ADMIN_VOLUME_SET, KEY_JOURNAL, JOURNAL_ALWAYS), "");
    ck_assert_str_eq(ASK_SET(ADMIN_VOLUME_SET, KEY_PROTECTED, 1), "");
    ck_assert_str_eq(ASK_SET(ADMIN_VOLUME_SET, KEY_PROTECTED, 1), "");
    ck_assert(volume()->spec.journal == JOURNAL_ALWAYS && volume()->spec.revision == 2);
    assert_mentions(ASK_DELETE(fixture, "a"), "protected=false");
    ck_assert_str_eq(ASK_SET(ADMIN_VOLUME_SET, KEY_PROTECTED, 0), "");
    ck_assert_str_eq(ASK_DELETE(fixture, "a"), "");
    fixture_destroy(fixture);
}

START_TEST(settings_are_checked)
{
    start(5, 1);
    assert_mentions(ASK(ADMIN_CLUSTER_SET), "nothing to set");
    assert_mentions(ASK_SET(ADMIN_CLUSTER_SET, KEY_PROTECTED, 1), "no setting 'protected'");
    assert_mentions(ASK_SET(ADMIN_CLUSTER_SET, KEY_REBUILD_AFTER, UINT64_MAX), "at most");
    assert_mentions(ASK_SET(ADMIN_CLUSTER_SET, KEY_SCRUB_EVERY, 5), "scrub-every");
    assert_mentions(ASK_SET(ADMIN_CLUSTER_SET, KEY_REBUILD_CAP, 100), "rebuild-cap");
    ck_assert_str_eq(ASK_SET(ADMIN_CLUSTER_SET, KEY_REBUILD_CAP, MIB), "");
    ck_assert_uint_eq(pace_of_settings(&fixture->map.settings).floor_bytes_per_second, MIB);
    assert_mentions(ASK_SET(ADMIN_CLUSTER_SET, KEY_REBUILD_FLOOR, 2 * MIB), "above rebuild-cap");
    ck_assert_str_eq(ASK_SET(ADMIN_CLUSTER_SET, KEY_REBUILD_CAP, 0), "");
    ck_assert_uint_eq(pace_of_settings(&fixture->map.settings).floor_bytes_per_second, 16 * MIB);
    ck_assert_str_eq(ASK_SET(ADMIN_CLUSTER_SET, KEY_REBUILD_PAUSED, 1), "");
    assert_mentions(fixture->change.reply.warning, "paused");
    fixture_destroy(fixture);
}

START_TEST(a_scrub_is_joined_unless_it_must_repair)
{
    start(5, 1);
    assert_mentions(ASK_SCRUB(.stop = true), "not being scrubbed");
    ck_assert_str_eq(ASK_SCRUB(), "");
    struct change first = fixture->change;
    ck_assert_str_eq(ASK_SCRUB(), "");
    assert_mentions(fixture->change.reply.warning, "under way");
    ck_assert_uint_eq(volume()->scrub.serial, 1);
    ck_assert_str_eq(ASK_SCRUB(.repair = true), "");
    ck_assert(volume()->scrub.serial == 2 && volume()->scrub.repair);
    ck_assert_str_eq(ASK_SCRUB(.stop = true), "");
    fixture->change = first;
    ck_assert_int_eq(fixture_apply(fixture), CHANGE_DONE);
    ck_assert(!volume()->scrub.running);
    fixture_destroy(fixture);
}

static void note_mismatch(struct scrub_record *scrub, uint32_t serial, uint64_t stripe)
{
    scrub_note(scrub,
               &(struct scrub_progress){.serial = serial,
                                        .mismatches = scrub->mismatches + 1,
                                        .offset_bytes = stripe * MIB,
                                        .length_bytes = MIB},
               0);
}

START_TEST(a_scrubs_ranges_cover_every_mismatch)
{
    struct scrub_record scrub = {.serial = 4, .mismatches = 9};
    scrub_start(&scrub, false);
    note_mismatch(&scrub, 4, 0);
    ck_assert(scrub.mismatches == 0 && scrub.ranges_count == 0);
    note_mismatch(&scrub, 5, 2);
    note_mismatch(&scrub, 5, 1);
    note_mismatch(&scrub, 5, 2);
    ck_assert_uint_eq(scrub.ranges_count, 1);
    ck_assert(scrub.ranges[0].offset_bytes == MIB && scrub.ranges[0].length_bytes == 2 * MIB);
    for (uint64_t stripe = 10; stripe < 100; stripe += 2)
        note_mismatch(&scrub, 5, stripe);
    ck_assert(scrub.ranges_count == SCRUB_RANGES_MAX && scrub.mismatches == 48);
    const struct volume_range *last = &scrub.ranges[SCRUB_RANGES_MAX - 1];
    ck_assert(last->offset_bytes == 38 * MIB && last->length_bytes == 61 * MIB);
    scrub_note(&scrub, &(struct scrub_progress){.serial = 5, .finished = true}, 77);
    ck_assert(!scrub.running && scrub.ended_unix_s == 77);
}

START_TEST(the_schedule_takes_whole_volumes_in_turn)
{
    uint64_t due_ms = 0;
    start(5, 1);
    for (char name[] = "b"; name[0] <= 'd'; name[0]++)
        fixture_add_volume(fixture, name);
    struct map_volume *volumes = fixture->map.volumes;
    for (uint32_t i = 0; i < 4; i++)
        volumes[i].scrub.ended_unix_s = 10 - i;
    fixture->reports[1].volumes[3].health = VOLUME_DEGRADED;
    fixture->map.settings.scrub_every_ms = 0;
    ck_assert_ptr_null(scrub_next(&fixture->outlook, &due_ms));
    fixture->map.settings.scrub_every_ms = 5000;
    for (uint32_t i = 2; i > 0; i--) {
        ck_assert_ptr_eq(scrub_next(&fixture->outlook, &due_ms), &volumes[i]);
        ck_assert_uint_eq(due_ms, 15000 - 1000 * i);
        scrub_start(&volumes[i].scrub, false);
    }
    ck_assert_ptr_null(scrub_next(&fixture->outlook, &due_ms));
    fixture_destroy(fixture);
}

START_TEST(orders_that_the_owner_has_yet_to_see_count)
{
    enum admin_verb first = _i & 1 ? ADMIN_DRIVE_FAIL : ADMIN_DRIVE_REMOVE;
    enum admin_verb second = _i & 2 ? ADMIN_DRIVE_FAIL : ADMIN_DRIVE_REMOVE;
    start(5, 2);
    assert_mentions(ASK_DRIVE(first, "node2:drive9"), "no drive 'node2:drive9'");
    ck_assert_str_eq(ASK_DRIVE(first, "node2:drive1"), "");
    ck_assert_str_eq(ASK_DRIVE(first, "node2:drive1"), "");
    assert_mentions(ASK_DRIVE(second, "node3:drive1"), "volume a has no redundancy left");
    ck_assert_int_eq(drive("node3:drive1")->order, ORDER_USE);
    ck_assert_str_eq(ASK_DRIVE(ADMIN_DRIVE_RESTORE, "node2:drive1"), "");
    ck_assert_str_eq(ASK_DRIVE(second, "node3:drive1"), "");
    fixture_destroy(fixture);
}

START_TEST(fail_respects_what_the_volume_has_lost)
{
    start(6, 1);
    struct volume_report *report = &fixture->reports[1].volumes[0];
    report->health = VOLUME_RESYNCING;
    assert_mentions(ASK_DRIVE(ADMIN_DRIVE_FAIL, "node3:drive1"), "resync");
    report->health = VOLUME_OFFLINE;
    assert_mentions(ASK_DRIVE(ADMIN_DRIVE_FAIL, "node3:drive1"), "offline");
    report->health = VOLUME_REBUILDING;
    report->members[0] = MEMBER_REBUILDING;
    assert_mentions(ASK_DRIVE(ADMIN_DRIVE_FAIL, "node3:drive1"), "no redundancy");
    ck_assert_str_eq(ASK_DRIVE(ADMIN_DRIVE_FAIL, "node2:drive1"), "");

    add_newcomer(0, "node6:drive1");
    report->promoted = 1;
    report->members[0] = MEMBER_ONLINE;
    ck_assert_str_eq(ASK_DRIVE(ADMIN_DRIVE_FAIL, "node3:drive1"), "");
    assert_mentions(ASK_DRIVE(ADMIN_DRIVE_FAIL, "node6:drive1"), "no redundancy");
    fixture_destroy(fixture);
}

START_TEST(each_mirror_can_lose_a_drive)
{
    fixture = fixture_create(5, 1);
    ck_assert_str_eq(ASK_CREATE(fixture, "a", MIB, .level = RAID_10), "");
    fixture_serve(fixture, volume());
    const struct volume_status created = fixture->change.reply.volume;
    for (uint32_t role = 0; role < 4; role++) {
        struct admin_request request = {.command = ADMIN_DRIVE_FAIL};
        TEXT_SET(request.drive.name, "%s", created.members[role].drive);
        ck_assert_int_eq(fixture_ask(fixture, &request)[0] == '\0', role % 2 == 0);
    }
    fixture_destroy(fixture);
}

START_TEST(members_need_somewhere_to_go)
{
    start(5, 2);
    fixture_add_volume(fixture, "b");
    drive("node1:drive1")->segments = drive("node1:drive2")->segments = 0;
    uint32_t segments = (uint32_t)drive_segments_for(drive("node2:drive2"), &volume()->spec.layout);
    drive("node2:drive2")->segments = segments;
    assert_mentions(ASK_DRIVE(ADMIN_DRIVE_REPLACE, "node2:drive1"),
                    "volume b on node2:drive1 has nowhere");
    assert_mentions(ASK_DRIVE(ADMIN_DRIVE_REMOVE, "node2:drive1"), "braid drive add");
    assert_mentions(ASK_REPLACE("node2:drive1", "node2:drive2"), "too little");
    assert_mentions(ASK_REPLACE("node2:drive1", "node2:drive1"), "itself");
    assert_mentions(ASK_REPLACE("node2:drive1", "node3:drive1"), "already has");
    assert_mentions(ASK_REPLACE("node2:drive1", "node3:drive2"), "rule 2");
    ck_assert_str_eq(ASK_DRIVE(ADMIN_DRIVE_FAIL, "node2:drive1"), "");
    assert_mentions(fixture->change.reply.warning, "nowhere to go");

    drive("node2:drive2")->segments = 2 * segments;
    ck_assert_str_eq(ASK_REPLACE("node2:drive1", "node2:drive2"), "");
    ck_assert_int_eq(drive("node2:drive1")->order, ORDER_FAIL);
    ck_assert(uuid_equal(&drive("node2:drive1")->replace_with, &drive("node2:drive2")->uuid));
    ck_assert_str_eq(ASK_DRIVE(ADMIN_DRIVE_RESTORE, "node2:drive1"), "");
    ck_assert(uuid_is_zero(&drive("node2:drive1")->replace_with));
    fixture_destroy(fixture);
}

static bool advance_removal(const char *name)
{
    bool due = removal_is_due(&fixture->outlook, drive(name));
    if (due)
        removal_advance(&fixture->map, &drive(name)->uuid);
    return due;
}

START_TEST(a_failed_drive_leaves_with_what_it_cannot_erase)
{
    start(6, 1);
    ck_assert_str_eq(ASK_DRIVE(ADMIN_DRIVE_FAIL, "node2:drive1"), "");
    ck_assert_str_eq(ASK_DRIVE(ADMIN_DRIVE_REMOVE, "node2:drive1"), "");
    fixture->outlook.self = 2;
    ck_assert(!advance_removal("node2:drive1") && drive("node2:drive1")->order == ORDER_FAIL);
    ck_assert_str_eq(ASK_DELETE(fixture, "a"), "");
    RECORD_APPEND(&fixture->map, retired)->member =
        (struct layout_member){fixture_uuid(fixture), drive("node2:drive1")->uuid};
    ck_assert(advance_removal("node2:drive1") && drive("node2:drive1")->order == ORDER_REMOVE);
    ck_assert_msg(!advance_removal("node2:drive1"), "it can still erase them");

    fixture->outlook.self = 1;
    fixture_kill(fixture, 2);
    ck_assert(advance_removal("node2:drive1"));
    ck_assert(fixture->map.retired_count == 0 && volume()->erased_members == 1);
    ck_assert(!advance_removal("node2:drive1"));
    fixture_destroy(fixture);
}

START_TEST(a_deleted_volume_waits_for_its_newcomers_erasure)
{
    start(6, 1);
    add_newcomer(2, "node6:drive1");
    ck_assert_str_eq(ASK_DELETE(fixture, "a"), "");
    volume()->erased_members = 0xf;
    map_drop_erased(&fixture->map);
    ck_assert_uint_eq(fixture->map.volumes_count, 1);
    volume()->erased_members |= bit_of(newcomer_slot(2));
    map_drop_erased(&fixture->map);
    ck_assert_uint_eq(fixture->map.volumes_count, 0);
    fixture_destroy(fixture);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_resize_only_grows_and_needs_room_in_every_slot);
    tcase_add_loop_test(tests, relative_resizes_each_count_once, 0, 2);
    tcase_add_test(tests, the_map_remembers_only_its_latest_changes);
    tcase_add_test(tests, a_protected_volume_is_not_deleted);
    tcase_add_test(tests, settings_are_checked);
    tcase_add_test(tests, a_scrub_is_joined_unless_it_must_repair);
    tcase_add_test(tests, a_scrubs_ranges_cover_every_mismatch);
    tcase_add_test(tests, the_schedule_takes_whole_volumes_in_turn);
    tcase_add_loop_test(tests, orders_that_the_owner_has_yet_to_see_count, 0, 4);
    tcase_add_test(tests, fail_respects_what_the_volume_has_lost);
    tcase_add_test(tests, each_mirror_can_lose_a_drive);
    tcase_add_test(tests, members_need_somewhere_to_go);
    tcase_add_test(tests, a_failed_drive_leaves_with_what_it_cannot_erase);
    tcase_add_test(tests, a_deleted_volume_waits_for_its_newcomers_erasure);
}

#include "tests/unit/cluster_fixture.h"

/* Returns what the complaint must mention. */
static const char *damage(struct cluster_map *map, int which)
{
    struct map_volume *volume = &map->volumes[1];
    switch (which) {
    case 0:
        map->version = 2;
        return "version 2";
    case 1:
        map->nodes[1].id = NODES_MAX + 1;
        return "its id";
    case 2:
        map->nodes[1].id = 1;
        return "another node";
    case 3:
        map->nodes[1].control[0][0] = 'x';
        return "transport";
    case 4:
        map->drives[0].node = 9;
        return "node is unknown";
    case 5:
        map->drives[0].segment_bytes = 0;
        return "segment size";
    case 6:
        volume->spec.layout.chunk_bytes = 0;
        return "chunk";
    case 7:
        volume->spec.nsid = VOLUMES_MAX + 1;
        return "namespace id";
    case 8:
        volume->spec.nsid = 1;
        return "another volume";
    case 9:
        volume->spec.size_bytes = TIB;
        return "size";
    case 10:
        volume->owner = 9;
        return "owner";
    case 11:
        volume->spec.layout.members[0].drive = map->uuid;
        return "drive is unknown";
    case 12:
        volume->spec.layout.members[0] = volume->spec.layout.members[1];
        return "share a drive";
    case 13:
        volume->erased_members = 1;
        return "erased";
    default:
        abort();
    }
}

/* The same, for what changes during a volume's life. */
static const char *damage_later(struct cluster_map *map, int which)
{
    struct map_volume *volume = &map->volumes[1];
    struct layout *layout = &volume->spec.layout;
    switch (which) {
    case 0:
        layout_set_newcomer(layout, 1,
                            &(struct layout_member){map->uuid, layout->members[1].drive});
        return "share a drive";
    case 1:
        layout_set_newcomer(layout, 1,
                            &(struct layout_member){layout->members[1].uuid, map->drives[0].uuid});
        return "UUID of its own";
    case 2:
        volume->withdrawn = 1;
        return "withdrawn";
    case 3:
        volume->visible_bytes *= 2;
        return "visible size";
    case 4:
        volume->least_epoch = volume->epoch + 1;
        return "yet to come";
    case 5:
        volume->scrub.next_stripe = layout->stripes + 1;
        return "scrub";
    case 6:
        RECORD_APPEND(map, retired)->member = layout->members[2];
        return "retired";
    case 7:
        RECORD_APPEND(map, retired)->member = (struct layout_member){map->uuid, map->uuid};
        return "retired";
    case 8:
        map->drives[0].then_remove = true;
        return "orders";
    default:
        map->settings.rebuild_after_ms = UINT64_MAX;
        return "rebuild-after";
    }
}

START_TEST(a_damaged_map_is_refused)
{
    struct fixture *fixture = fixture_create(5, 1);
    struct problem problem;
    fixture_add_volume(fixture, "a");
    fixture_add_volume(fixture, "b");
    const char *expected =
        _i < 14 ? damage(&fixture->map, _i) : damage_later(&fixture->map, _i - 14);
    ck_assert(!map_check(&fixture->map, &problem));
    assert_mentions(problem.text, expected);
    fixture_destroy(fixture);
}

START_TEST(an_older_or_foreign_map_is_no_successor)
{
    struct fixture *fixture = fixture_create(5, 1);
    struct cluster_map older;
    struct problem problem;
    struct map_volume *volume = fixture_add_volume(fixture, "a");
    record_copy(cluster_map_schema(), &older, &fixture->map);
    map_set_owner(volume, 2, false, 7);
    ck_assert_uint_eq(volume->epoch, 8);
    ck_assert(map_check_successor(&older, &fixture->map, &problem));
    ck_assert(!map_check_successor(&fixture->map, &older, &problem));
    assert_mentions(problem.text, "older state");
    older.volumes[0].spec.revision++;
    ck_assert(!map_check_successor(&older, &fixture->map, &problem));
    older.uuid = fixture_uuid(fixture);
    ck_assert(!map_check_successor(&older, &fixture->map, &problem));
    assert_mentions(problem.text, "another cluster");
    record_free(cluster_map_schema(), &older);
    fixture_destroy(fixture);
}

START_TEST(a_node_is_known_by_its_drives)
{
    struct fixture *fixture = fixture_create(2, 1);
    struct enrolment enrolment;
    struct problem problem;
    fixture_describe(fixture, 1, 1, &enrolment);
    TEXT_SET(enrolment.node.control[0], "tcp://192.0.2.77:4440");
    ck_assert(!enrol(&fixture->map, &enrolment, &problem));
    assert_mentions(problem.text, "another name");

    enrolment.drives[0].uuid = fixture->map.drives[0].uuid;
    TEXT_SET(enrolment.drives[0].name, "renamed");
    ck_assert(enrol(&fixture->map, &enrolment, &problem));
    ck_assert_str_eq(map_node(&fixture->map, 1)->control[0], "tcp://192.0.2.77:4440");
    ck_assert_str_eq(fixture->map.drives[0].name, "renamed");
    ck_assert_uint_eq(fixture->map.drives_count, 2);
    fixture_destroy(fixture);
}

START_TEST(a_copy_of_a_drive_does_not_replace_it)
{
    struct fixture *fixture = fixture_create(2, 1);
    struct enrolment enrolment;
    struct problem problem;
    fixture_describe(fixture, 3, 3, &enrolment);
    enrolment.drives[0].uuid = fixture->map.drives[0].uuid;
    enrolment.drives[2].uuid = enrolment.drives[1].uuid;
    ck_assert(enrol(&fixture->map, &enrolment, &problem));
    ck_assert_uint_eq(fixture->map.drives[0].node, 1);
    ck_assert_uint_eq(fixture->map.drives_count, 3);
    ck_assert_str_eq(fixture->map.drives[2].name, "drive2");
    fixture_destroy(fixture);
}

START_TEST(names_and_sizes_are_checked)
{
    struct fixture *fixture = fixture_create(5, 1);
    assert_mentions(ASK_CREATE(fixture, "", MIB), "cannot name a volume");
    assert_mentions(ASK_CREATE(fixture, "-a", MIB), "cannot name a volume");
    assert_mentions(ASK_CREATE(fixture, "a\nb", MIB), "'a?b' cannot name");
    assert_mentions(ASK_CREATE(fixture, "a", 0), "cannot be 0 bytes");
    assert_mentions(ASK_CREATE(fixture, "a", UINT64_MAX), "give a size");
    assert_mentions(ASK_CREATE(fixture, "a", MIB, .parity = UINT32_MAX), "parity");
    ck_assert_str_eq(ASK_CREATE(fixture, "a", 4097, .dry_run = true), "");
    ck_assert_uint_eq(fixture->change.reply.volume.size_bytes, 8192);
    ck_assert_uint_eq(fixture->map.volumes_count, 0);
    ck_assert_str_eq(ASK_CREATE(fixture, "a", MIB), "");
    assert_mentions(ASK_CREATE(fixture, "a", MIB), "already exists");
    fixture_destroy(fixture);
}

START_TEST(deletion_frees_the_name_but_not_the_nsid)
{
    struct fixture *fixture = fixture_create(5, 1);
    fixture_add_volume(fixture, "a");
    ck_assert_str_eq(ASK_DELETE(fixture, "a"), "");
    struct change deletion = fixture->change;
    assert_mentions(ASK_DELETE(fixture, "a"), "no volume 'a'");
    ck_assert_uint_eq(fixture_add_volume(fixture, "a")->spec.nsid, 2);

    /* Settling the old deletion again must spare the namesake. */
    fixture->change = deletion;
    ck_assert_int_eq(fixture_apply(fixture), CHANGE_DONE);
    ck_assert_ptr_nonnull(map_volume_named(&fixture->map, "a"));

    fixture->map.last_nsid = VOLUMES_MAX;
    ck_assert_uint_eq(fixture_add_volume(fixture, "b")->spec.nsid, 3);
    fixture_destroy(fixture);
}

START_TEST(a_move_sets_owner_and_home)
{
    struct fixture *fixture = fixture_create(6, 1);
    fixture_add_volume(fixture, "a");
    ck_assert_str_eq(ASK_MOVE(fixture, "a", "node2"), "");
    assert_mentions(fixture->change.reply.warning, "rule 1");
    const struct map_volume *volume = map_volume_named(&fixture->map, "a");
    ck_assert(volume->owner == 2 && volume->home == 2 && volume->handed_over_by == 1);
    ck_assert_uint_eq(volume->epoch, 2);

    fixture_kill(fixture, 2);
    assert_mentions(ASK_MOVE(fixture, "a", "node2"), "node2 is down");
    ck_assert_str_eq(ASK_MOVE(fixture, "a", "node6"), "");
    ck_assert_str_eq(fixture->change.reply.warning, "");
    ck_assert_uint_eq(map_volume_named(&fixture->map, "a")->handed_over_by, 0);
    fixture_destroy(fixture);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_damaged_map_is_refused, 0, 14 + 10);
    tcase_add_test(tests, an_older_or_foreign_map_is_no_successor);
    tcase_add_test(tests, a_node_is_known_by_its_drives);
    tcase_add_test(tests, a_copy_of_a_drive_does_not_replace_it);
    tcase_add_test(tests, names_and_sizes_are_checked);
    tcase_add_test(tests, deletion_frees_the_name_but_not_the_nsid);
    tcase_add_test(tests, a_move_sets_owner_and_home);
}

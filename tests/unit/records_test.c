/* What a drive holds besides data: seals, labels, tables, marks and journal headers. */
#include "raid/label.h"
#include "raid/marks.h"
#include "raid/pages.h"
#include "raid/seal.h"
#include "tests/unit/unit.h"

static const struct uuid MEMBER = {{1}};

static struct volume_state state_of_size(uint64_t size_bytes, uint32_t chunk_bytes)
{
    struct volume_spec spec = {.layout = {.data = 3, .parity = 1, .chunk_bytes = chunk_bytes}};
    struct problem problem;
    ck_assert(layout_plan(&spec.layout, size_bytes, &problem));
    ck_assert(layout_check(&spec.layout, &problem));
    return state_initial(&spec);
}

START_TEST(a_seal_notices_any_changed_bit)
{
    _Alignas(8) uint8_t page[PAGE_BYTES];
    struct drive_label label = {.segments = 9};
    struct drive_label found;
    uint64_t sequence = 0;
    size_t bytes = seal_write(drive_label_schema(), &label, 3, page, sizeof(page));
    ck_assert_int_eq(seal_read(drive_label_schema(), &found, &sequence, page, bytes), SEAL_GOOD);
    ck_assert(found.segments == 9 && sequence == 3);

    struct label_member other;
    ck_assert_int_eq(seal_read(label_member_schema(), &other, &sequence, page, bytes),
                     SEAL_DAMAGED);
    for (size_t bit = 0; bit < bytes * 8; bit++) {
        page[bit / 8] ^= 1 << bit % 8;
        ck_assert_int_ne(seal_read(drive_label_schema(), &found, &sequence, page, bytes),
                         SEAL_GOOD);
        page[bit / 8] ^= 1 << bit % 8;
    }
}
END_TEST

START_TEST(a_newer_format_is_recognised_as_such)
{
    _Alignas(8) uint8_t page[PAGE_BYTES];
    struct seal *seal = (struct seal *)page;
    struct drive_label label = {0};
    uint64_t sequence = 0;
    size_t bytes = seal_write(drive_label_schema(), &label, 1, page, sizeof(page));
    seal->version += _i == 0;
    seal->required_features = _i == 1;
    size_t from = offsetof(struct seal, version);
    seal->checksum = checksum(UINT32_MAX, page + from, bytes - from);
    ck_assert_int_eq(seal_read(drive_label_schema(), &label, &sequence, page, bytes),
                     SEAL_NEWER_FORMAT);
}
END_TEST

START_TEST(no_segment_is_given_twice)
{
    struct label_member members[2] = {0};
    struct drive_label label = {.members = members};
    struct segment_set taken;
    ck_assert(!label_plan(&label, 7 * MIB));
    ck_assert(label_plan(&label, 40 * MIB) && label_check(&label, 40 * MIB, &taken));
    ck_assert(segments_take(&label, &taken, 17 * MIB, &members[0]));
    ck_assert(!segments_take(&label, &taken, 17 * MIB, &members[1]));
    ck_assert(segments_take(&label, &taken, 16 * MIB, &members[1]));
    ck_assert_uint_eq(label_locate(&label, &members[1], 5 * MIB, MIB), 29 * MIB);

    label.members_count = 2;
    ck_assert(label_check(&label, 40 * MIB, &taken));
    ck_assert(!label_check(&label, 39 * MIB, &taken));
    members[1].segments[0] = members[0].segments[0];
    ck_assert(!label_check(&label, 40 * MIB, &taken));
    free(members[0].segments);
    free(members[1].segments);
}
END_TEST

static uint64_t largest_size_bytes(const struct layout *layout)
{
    return layout->data * MIN(layout->extent_bytes * EXTENTS_MAX, 1024 * TIB);
}

START_TEST(a_members_parts_never_overlap_or_cross_a_segment)
{
    for (uint64_t size_bytes = 4096; size_bytes <= 1024 * TIB; size_bytes *= 7) {
        struct volume_state state = state_of_size(size_bytes, CHUNK_BYTES_MIN << _i);
        struct layout *layout = &state.spec.layout;
        struct problem problem;
        ck_assert(layout_grow(layout, largest_size_bytes(layout), &problem));
        ck_assert(layout_check(layout, &problem));
        struct marks marks;
        marks_init(&marks, &state, &MEMBER);
        ck_assert(REGIONS_OFFSET_BYTES + marks.regions.image_bytes <= EXTENTS_OFFSET_BYTES);
        ck_assert(EXTENTS_OFFSET_BYTES + marks.extents.image_bytes <= MEMBER_RECORDS_BYTES);
        marks_destroy(&marks);

        uint64_t end = MEMBER_RECORDS_BYTES;
        for (uint32_t lane = 0; lane < layout->lanes; lane++) {
            uint64_t start = layout_journal_offset_bytes(layout, lane);
            ck_assert(start >= end);
            end = start + JOURNAL_HEADER_BYTES + layout->chunk_bytes;
            ck_assert(start / SEGMENT_BYTES_MIN == (end - 1) / SEGMENT_BYTES_MIN);
        }
        ck_assert(layout_data_offset_bytes(layout) >= end);
        ck_assert(layout_share_bytes(layout) * layout->data >= size_bytes);
    }
}
END_TEST

static void write_back(struct table *table)
{
    if (table_begin_write(table))
        table_end_write(table);
}

START_TEST(a_volume_can_grow_eightfold_and_its_bytes_stay_where_they_are)
{
    for (uint64_t size_bytes = 4096; size_bytes <= 384 * TIB; size_bytes *= 5) {
        const struct volume_spec old = state_of_size(size_bytes, CHUNK_BYTES_MIN << _i).spec;
        struct volume_spec spec = old;
        struct problem problem;
        ck_assert(!layout_grow(&spec.layout, largest_size_bytes(&old.layout) + 1, &problem));
        ck_assert(layout_grow(&spec.layout, 1, &problem));
        ck_assert_uint_eq(spec.layout.stripes, old.layout.stripes);

        ck_assert(layout_grow(&spec.layout, 8 * size_bytes, &problem));
        ck_assert(layout_check(&spec.layout, &problem) && spec_same_layout(&old, &spec));
        ck_assert_uint_ge(3 * layout_share_bytes(&spec.layout), 8 * size_bytes);
        ck_assert_uint_eq(layout_data_offset_bytes(&spec.layout),
                          layout_data_offset_bytes(&old.layout));
    }
}
END_TEST

START_TEST(a_member_grows_by_free_segments_or_not_at_all)
{
    struct label_member members[2] = {0};
    struct drive_label label = {.members = members};
    struct segment_set taken;
    ck_assert(label_plan(&label, 40 * MIB) && label_check(&label, 40 * MIB, &taken));
    ck_assert(segments_take(&label, &taken, 8 * MIB, &members[0]));
    ck_assert(segments_take(&label, &taken, 8 * MIB, &members[1]));
    ck_assert(!segments_take(&label, &taken, 29 * MIB, &members[0]));
    ck_assert_uint_eq(members[0].segments_count, 2);
    ck_assert(segments_take(&label, &taken, 28 * MIB, &members[0]));
    ck_assert_uint_eq(label_locate(&label, &members[0], 5 * MIB, MIB), 9 * MIB);
    ck_assert_uint_eq(label_locate(&label, &members[0], 8 * MIB, MIB), 20 * MIB);
    label.members_count = 2;
    ck_assert(label_check(&label, 40 * MIB, &taken));
    free(members[0].segments);
    free(members[1].segments);
}
END_TEST

START_TEST(a_grown_table_keeps_its_words_and_writes_only_its_new_pages)
{
    struct table table;
    table_init(&table, 3000, &MEMBER);
    table_set(&table, 2999, 7);
    write_back(&table);
    uint32_t old_bytes = table.image_bytes;
    table_grow(&table, 3001);
    ck_assert(table_is_clean(&table));
    table_grow(&table, 9000);
    uint64_t needed = table_writes_needed(&table);
    ck_assert(table_begin_write(&table) && table.writing.start_bytes == old_bytes);
    ck_assert_uint_lt(table.writes_ended, needed);
    table_end_write(&table);
    ck_assert_uint_eq(table.writes_ended, needed);
    ck_assert(table_load(&table) && table_get(&table, 2999) == 7 && table_get(&table, 8999) == 0);
    table_destroy(&table);
}
END_TEST

START_TEST(dirt_in_a_shared_word_is_listed_for_every_region_that_has_it)
{
    struct volume_state state = state_of_size(GIB, 128 * KIB);
    struct layout grown = state.spec.layout;
    const uint64_t lap_bytes = REGIONS_MAX * MIB;
    struct problem problem;
    struct marks marks;
    marks_init(&marks, &state, &MEMBER);
    marks_note_write(&marks, 5 * MIB, WRITE_DIRECT, 1);
    write_back(&marks.regions);
    write_back(&marks.extents);
    ck_assert(layout_grow(&grown, 3 * (lap_bytes + 8 * MIB), &problem));
    marks_grow(&marks, &grown);
    state.spec.layout = grown;
    marks_note_write(&marks, lap_bytes + 7 * MIB, WRITE_DIRECT, 1);

    struct ranges dirty = {0};
    marks_list_dirty(&marks, &dirty);
    ck_assert_uint_eq(dirty.edges_count, 8);
    for (uint64_t at_bytes = 0; at_bytes <= lap_bytes; at_bytes += lap_bytes)
        ck_assert(ranges_hold(&dirty, at_bytes + 5 * MIB) &&
                  ranges_hold(&dirty, at_bytes + 7 * MIB));
    ranges_free(&dirty);
    marks_destroy(&marks);
}
END_TEST

START_TEST(stamps_taken_from_others_never_fall_and_bring_no_dirt)
{
    struct volume_state state = state_of_size(9 * MIB, 128 * KIB);
    struct marks marks;
    marks_init(&marks, &state, &MEMBER);
    marks_note_write(&marks, 0, WRITE_DIRECT, 1);
    marks_take_stamps(&marks, (const uint32_t[]){4, 6, 0});
    marks_take_stamps(&marks, (const uint32_t[]){5, 2, REGION_DIRTY | 3});
    ck_assert_uint_eq(table_get(&marks.regions, 0), REGION_DIRTY | 5);
    ck_assert_uint_eq(table_get(&marks.regions, 1), 6);
    ck_assert_uint_eq(table_get(&marks.regions, 2), 3);
    marks_destroy(&marks);
}
END_TEST

START_TEST(a_word_is_durable_only_if_no_write_can_undo_it)
{
    struct table table;
    table_init(&table, 3000, &MEMBER);
    write_back(&table);
    table_set(&table, 2999, 1);
    ck_assert(!table_is_durable(&table, 2999, 1) && table_is_durable(&table, 2999, 2));
    write_back(&table);
    ck_assert(table_is_durable(&table, 2999, 1));

    table_set(&table, 2999, 0);
    ck_assert(table_begin_write(&table));
    table_set(&table, 2999, 1);
    ck_assert(!table_is_durable(&table, 2999, 1) && !table_begin_write(&table));
    table_end_write(&table);
    ck_assert(!table_is_durable(&table, 2999, 1));
    write_back(&table);
    ck_assert(table_is_durable(&table, 2999, 1) && table_is_clean(&table));
    table_destroy(&table);
}
END_TEST

START_TEST(a_table_refuses_zeroed_and_misplaced_sectors)
{
    struct table table;
    table_init(&table, 3000, &MEMBER);
    write_back(&table);
    ck_assert(table_load(&table));
    if (_i == 0)
        memset(&table.image[128], 0, 512);
    else
        memcpy(&table.image[128], table.image, 512);
    ck_assert(!table_load(&table));
    table_destroy(&table);
}
END_TEST

START_TEST(dirt_is_cleared_only_once_settled)
{
    struct volume_state state = state_of_size(GIB, 128 * KIB);
    struct marks marks;
    marks_init(&marks, &state, &MEMBER);
    marks_note_write(&marks, 5 * MIB, WRITE_DIRECT, transaction_number(10, 1));
    marks_settle(&marks, transaction_number(10, 0));
    ck_assert_uint_eq(table_get(&marks.regions, 5), REGION_DIRTY);

    marks.forgetful = true;
    marks_settle(&marks, UINT64_MAX);
    ck_assert_uint_eq(table_get(&marks.regions, 5), REGION_DIRTY);
    marks.forgetful = false;
    marks_settle(&marks, UINT64_MAX);
    ck_assert_uint_eq(table_get(&marks.regions, 5), 0);
    marks_destroy(&marks);
}
END_TEST

START_TEST(only_unsettled_and_later_writes_are_missed)
{
    struct volume_state state = state_of_size(GIB, 128 * KIB);
    struct marks marks;
    marks_init(&marks, &state, &MEMBER);
    for (uint32_t round = 1; round <= 2; round++)
        *marks_lane(&marks, round * MIB) = (struct lane_record){
            transaction_number(round, 1), round * MIB / BACKEND_BLOCK_BYTES, 3, 8, LANE_APPLIED, 0};
    marks_settle(&marks, transaction_number(2, 0));
    marks_stamp_unsettled(&marks, 7);
    state.stamp = state.stale_since[2] = 7;
    state.absentees = true;
    marks_note_write(&marks, 9 * MIB, WRITE_APPLY, 1);
    for (uint32_t region = 0; region < marks.regions.words; region++)
        ck_assert_uint_eq(table_get(&marks.regions, region), region == 2 || region == 9 ? 7 : 0);
    marks_destroy(&marks);
}
END_TEST

START_TEST(an_extent_is_unwritten_once_all_of_it_is_zeroed)
{
    const uint32_t chunk_bytes = 128 * KIB;
    struct volume_state state = state_of_size(GIB, chunk_bytes);
    struct marks marks;
    marks_init(&marks, &state, &MEMBER);
    marks_set_written(&marks, 40 * MIB);
    for (uint64_t chunk = 0; chunk < 7; chunk++)
        marks_note_zeroed(&marks, 40 * MIB + chunk * chunk_bytes, chunk_bytes);
    marks_set_written(&marks, 40 * MIB); /* a write in between */
    marks_note_zeroed(&marks, 41 * MIB - chunk_bytes, chunk_bytes);
    ck_assert_uint_eq(marks_find_written(&marks, 3 * MIB), 40 * MIB);
    ck_assert_uint_eq(marks_find_written(&marks, 41 * MIB), UINT64_MAX);

    for (uint64_t chunk = 0; chunk < 7; chunk++)
        marks_note_zeroed(&marks, 40 * MIB + chunk * chunk_bytes, chunk_bytes);
    ck_assert_uint_eq(marks_find_written(&marks, 0), UINT64_MAX);
    marks_destroy(&marks);
}
END_TEST

START_TEST(a_journal_record_counts_only_whole_and_in_its_place)
{
    _Alignas(8) uint8_t page[JOURNAL_HEADER_BYTES];
    uint8_t data[4096] = {1, 2, 3};
    struct lane_record record = {.transaction = 4, .blocks = 8};
    journal_write_header(page, (struct journal_key){MEMBER, 2}, &record, data);
    ck_assert(journal_read_header(page, (struct journal_key){MEMBER, 2}, &record));
    ck_assert(journal_data_is_whole(page, &record, data));
    ck_assert(!journal_read_header(page, (struct journal_key){MEMBER, 3}, &record));
    ck_assert(!journal_read_header(page, (struct journal_key){{{2}}, 2}, &record));
    data[4095] = 1;
    ck_assert(!journal_data_is_whole(page, &record, data));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_seal_notices_any_changed_bit);
    tcase_add_loop_test(tests, a_newer_format_is_recognised_as_such, 0, 2);
    tcase_add_test(tests, no_segment_is_given_twice);
    tcase_add_loop_test(tests, a_members_parts_never_overlap_or_cross_a_segment, 0, 7);
    tcase_add_loop_test(tests, a_volume_can_grow_eightfold_and_its_bytes_stay_where_they_are, 0, 7);
    tcase_add_test(tests, a_member_grows_by_free_segments_or_not_at_all);
    tcase_add_test(tests, a_grown_table_keeps_its_words_and_writes_only_its_new_pages);
    tcase_add_test(tests, dirt_in_a_shared_word_is_listed_for_every_region_that_has_it);
    tcase_add_test(tests, stamps_taken_from_others_never_fall_and_bring_no_dirt);
    tcase_add_test(tests, a_word_is_durable_only_if_no_write_can_undo_it);
    tcase_add_loop_test(tests, a_table_refuses_zeroed_and_misplaced_sectors, 0, 2);
    tcase_add_test(tests, dirt_is_cleared_only_once_settled);
    tcase_add_test(tests, only_unsettled_and_later_writes_are_missed);
    tcase_add_test(tests, an_extent_is_unwritten_once_all_of_it_is_zeroed);
    tcase_add_test(tests, a_journal_record_counts_only_whole_and_in_its_place);
}

/* Which stripes a rebuild, a resync, a migration or a scrub takes, from the maps that members give.
 */
#include "proto/codec.h"
#include "raid/marks.h"
#include "raid/pages.h"
#include "raid/worklist.h"
#include "tests/unit/unit.h"

#include <stdio.h>

enum {
    CHUNK_BYTES = 128 * 1024,
    REGION_STRIPES = 8,
    STALE = 1, /* a slot, as are the next two */
    CURRENT = 2,
    NEWCOMER = MEMBERS_MAX + 3,
};

static struct volume_state state;
static struct marks marks;
static struct bad_blocks bad;
static struct worklist list;

static void set_up(void)
{
    struct volume_spec spec = {.layout = {.data = 3, .parity = 1, .chunk_bytes = CHUNK_BYTES}};
    struct problem problem;
    ck_assert(layout_plan(&spec.layout, 3 * (100 * MIB + CHUNK_BYTES), &problem));
    state = state_initial(&spec);
    marks_init(&marks, &state, &(struct uuid){{1}});
}

static void tear_down(void)
{
    marks_destroy(&marks);
    worklist_free(&list);
    record_free(bad_blocks_schema(), &bad);
}

/* A stamp of 0 is for a write that no member missed. */
static void write_region(uint64_t region, uint32_t stamp, enum write_mode mode)
{
    state.absentees = stamp != 0;
    state.stamp = stamp;
    marks_set_written(&marks, region * MIB);
    marks_note_write(&marks, region * MIB, mode, 1);
}

/* The next member starts with nothing written. */
static void hand_in(uint32_t slot, struct checkpoint checkpoint)
{
    struct maps_header *header = pages_allocate(maps_bytes(&state.spec.layout));
    *header = (struct maps_header){checkpoint.stripes, checkpoint.stamp, 0};
    marks_copy_maps(&marks, &bad, (uint32_t *)(header + 1));
    worklist_add_maps(&list, slot, header);
    free(header);
    marks_destroy(&marks);
    marks_init(&marks, &state, &(struct uuid){{1}});
}

/* As "REGION:STRIPES ...", for one target. */
static void expect_work(uint32_t slot, const char *expected)
{
    char text[256] = "";
    slot_set slots = 0;
    uint64_t stripe = 0;
    while (worklist_next(&list, &stripe, &slots)) {
        uint64_t region = stripe / REGION_STRIPES;
        uint32_t count = 0;
        do {
            count += has_bit(slots, slot);
            stripe++;
        } while (worklist_next(&list, &stripe, &slots) && stripe / REGION_STRIPES == region);
        if (count > 0)
            snprintf(strchr(text, '\0'), 32, " %u:%u", (uint32_t)region, count);
    }
    ck_assert_str_eq(text + (text[0] == ' '), expected);
}

START_TEST(a_newcomer_gets_what_is_written_and_a_stale_member_what_it_missed)
{
    worklist_init(&list, &state.spec.layout, ACTIVITY_REBUILD, bit_of(STALE) | bit_of(NEWCOMER));
    list.stale_since[STALE] = 5;
    write_region(0, 0, WRITE_DIRECT);
    write_region(33, 5, WRITE_APPLY);
    write_region(40, 4, WRITE_APPLY);
    hand_in(CURRENT, (struct checkpoint){0});
    write_region(33, 2, WRITE_APPLY);
    write_region(100, 6, WRITE_APPLY);
    hand_in(0, (struct checkpoint){0});
    expect_work(NEWCOMER, "0:8 33:8 40:8 100:1");
    expect_work(STALE, "33:8 100:1");
    ck_assert_uint_eq(worklist_count(&list, 0).stripes_left, 25);
}
END_TEST

START_TEST(what_was_discarded_without_a_member_is_cleared_on_it)
{
    worklist_init(&list, &state.spec.layout, ACTIVITY_REBUILD, bit_of(STALE));
    list.stale_since[STALE] = 5;
    write_region(7, 5, WRITE_APPLY);
    write_region(8, 5, WRITE_APPLY);
    for (uint64_t at_bytes = 7 * MIB; at_bytes < 9 * MIB; at_bytes += CHUNK_BYTES)
        marks_note_zeroed(&marks, at_bytes, CHUNK_BYTES);
    hand_in(CURRENT, (struct checkpoint){0});
    write_region(7, 0, WRITE_APPLY);
    hand_in(STALE, (struct checkpoint){0});
    expect_work(STALE, "7:8");
}
END_TEST

START_TEST(a_checkpoint_spares_only_what_was_not_missed_since)
{
    worklist_init(&list, &state.spec.layout, ACTIVITY_REBUILD, bit_of(NEWCOMER));
    write_region(1, 0, WRITE_APPLY);
    write_region(2, 8, WRITE_APPLY);
    write_region(3, 9, WRITE_APPLY);
    write_region(4, 0, WRITE_APPLY);
    write_region(5, 0, WRITE_APPLY);
    hand_in(CURRENT, (struct checkpoint){0});
    hand_in(NEWCOMER, (struct checkpoint){.stripes = 5 * REGION_STRIPES - 1, .stamp = 9});
    expect_work(NEWCOMER, "3:8 4:8 5:8");
    struct work_count count = worklist_count(&list, 0);
    ck_assert(count.stripes_left == 24 && count.stripes_done == 16);
}
END_TEST

START_TEST(a_destination_gets_what_it_may_have_missed_discards_too)
{
    worklist_init(&list, &state.spec.layout, ACTIVITY_MIGRATE, bit_of(CURRENT));
    list.copied = (struct watermark){.stripes = 5 * REGION_STRIPES, .stamp = 9};
    write_region(1, 8, WRITE_APPLY);
    write_region(2, 9, WRITE_APPLY);
    write_region(3, 9, WRITE_APPLY);
    write_region(5, 0, WRITE_APPLY);
    write_region(6, 1, WRITE_APPLY);
    for (uint64_t at_bytes = 0; at_bytes < MIB; at_bytes += CHUNK_BYTES) {
        marks_note_zeroed(&marks, 3 * MIB + at_bytes, CHUNK_BYTES);
        marks_note_zeroed(&marks, 6 * MIB + at_bytes, CHUNK_BYTES);
    }
    hand_in(CURRENT, (struct checkpoint){0});
    expect_work(CURRENT, "2:8 3:8 5:8 6:8");
}
END_TEST

START_TEST(bad_blocks_in_unwritten_space_are_carried_over)
{
    worklist_init(&list, &state.spec.layout, ACTIVITY_REBUILD, bit_of(NEWCOMER));
    ranges_add(&bad.spoilt, 9 * MIB - 4096, 10 * MIB);
    ranges_add(&bad.doubtful, 64 * MIB, 65 * MIB);
    hand_in(CURRENT, (struct checkpoint){0});
    expect_work(NEWCOMER, "8:8 9:8 64:8");
}
END_TEST

START_TEST(a_resync_takes_what_is_dirty_and_a_scrub_what_is_written)
{
    worklist_init(&list, &state.spec.layout, _i == 0 ? ACTIVITY_RESYNC : ACTIVITY_SCRUB, 0xf);
    write_region(3, 0, WRITE_DIRECT);
    hand_in(0, (struct checkpoint){0});
    write_region(3, 7, WRITE_APPLY);
    write_region(6, 7, WRITE_APPLY);
    hand_in(1, (struct checkpoint){0});
    expect_work(0, _i == 0 ? "3:8" : "3:8 6:8");
    struct work_count count = worklist_count(&list, 3 * REGION_STRIPES + 3);
    ck_assert_uint_eq(count.stripes_done, 3);
    ck_assert_uint_eq(count.stripes_left, _i == 0 ? 5 : 13);
}
END_TEST

START_TEST(regions_that_go_round_their_table_share_a_word)
{
    struct layout grown = state.spec.layout;
    struct problem problem;
    ck_assert(layout_grow(&grown, 3 * (3 * MIB * REGIONS_MAX), &problem));
    marks_destroy(&marks);
    state.spec.layout = grown;
    marks_init(&marks, &state, &(struct uuid){{1}});
    worklist_init(&list, &grown, ACTIVITY_REBUILD, bit_of(STALE));
    list.stale_since[STALE] = 5;
    write_region(4, 0, WRITE_APPLY);
    write_region(REGIONS_MAX + 3, 0, WRITE_APPLY);
    write_region(2 * REGIONS_MAX + 4, 5, WRITE_APPLY);
    hand_in(CURRENT, (struct checkpoint){0});
    expect_work(STALE, "4:8 131076:8");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_newcomer_gets_what_is_written_and_a_stale_member_what_it_missed);
    tcase_add_test(tests, what_was_discarded_without_a_member_is_cleared_on_it);
    tcase_add_test(tests, a_checkpoint_spares_only_what_was_not_missed_since);
    tcase_add_test(tests, a_destination_gets_what_it_may_have_missed_discards_too);
    tcase_add_test(tests, bad_blocks_in_unwritten_space_are_carried_over);
    tcase_add_loop_test(tests, a_resync_takes_what_is_dirty_and_a_scrub_what_is_written, 0, 2);
    tcase_add_test(tests, regions_that_go_round_their_table_share_a_word);
}

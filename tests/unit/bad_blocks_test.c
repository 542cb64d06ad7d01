/* Range sets against a plain bitmap, and which blocks of a volume a member's bad blocks cost. */
#include "proto/codec.h"
#include "raid/bad_blocks.h"
#include "reactor/sim/random.h"
#include "tests/unit/unit.h"

enum {
    SPAN = 200,
    CHUNK = CHUNK_BYTES_MIN,
};

static const struct geometry geometry = {{1, 4, 3}, 3, 4, CHUNK, 8};

START_TEST(a_set_holds_what_a_bitmap_does)
{
    struct generator random = {1};
    struct ranges ranges = {0};
    bool held[SPAN + 1] = {false};
    for (int round = 0; round < 2000; round++) {
        uint64_t start = random_below(&random, SPAN);
        uint64_t end = random_between(&random, start + 1, MIN(start + 12, SPAN));
        bool adds = random_percent(&random, 50);
        if (adds)
            ranges_add(&ranges, start, end);
        else
            ck_assert(ranges_remove(&ranges, start, end));
        memset(&held[start], adds, end - start);

        bool agrees = ranges_check(&ranges, SPAN, 1);
        uint64_t next = UINT64_MAX;
        for (uint64_t offset = SPAN + 1; offset-- > 0;) {
            next = held[offset] ? offset : next;
            agrees &= ranges_find(&ranges, offset) == next;
        }
        ck_assert(agrees);
    }
    ranges_free(&ranges);
}
END_TEST

START_TEST(a_full_set_errs_on_the_side_of_holding_more)
{
    struct ranges ranges = {0};
    for (uint64_t i = 0; i < RANGES_MAX; i++)
        ranges_add(&ranges, 100 * i, 100 * i + (i == 7 ? 90 : 10));
    ck_assert(!ranges_remove(&ranges, 4, 5) && ranges_hold(&ranges, 4));
    ranges_add(&ranges, 50, 51);
    ck_assert(ranges_hold(&ranges, 50) && ranges_hold(&ranges, 795) && !ranges_hold(&ranges, 60));
    ck_assert(ranges_remove(&ranges, 0, 5));
    ranges_free(&ranges);
}
END_TEST

START_TEST(doubt_is_of_parity_alone_and_goes_as_parity_is_rewritten)
{
    const uint32_t members = 3 + _i;
    const struct layout layout = {RAID_EC, 3, _i, CHUNK, .stripes = 64, .members_count = members};
    struct bad_blocks bad = {0};
    ranges_add(&bad.doubtful, 0, layout_share_bytes(&layout));
    for (uint64_t stripe = 0; stripe < layout.stripes; stripe++) {
        struct member_blocks chunk = {&layout, 1, stripe * CHUNK, (stripe + 1) * CHUNK};
        struct member_blocks half = {&layout, 1, stripe * CHUNK, stripe * CHUNK + CHUNK / 2};
        bool parity = (stripe + 1) % members >= 3;
        ck_assert_int_eq(bad_blocks_among(&bad, chunk), parity ? BAD_ALL : BAD_NONE);
        ck_assert(bad_blocks_clear(&bad, half));
        ck_assert_int_eq(bad_blocks_among(&bad, chunk), parity ? BAD_SOME : BAD_NONE);
        ck_assert(bad_blocks_clear(&bad, chunk));
    }
    ck_assert(!bad_blocks_any(&bad));
    record_free(bad_blocks_schema(), &bad);
}
END_TEST

START_TEST(a_block_is_lost_only_where_two_members_fail)
{
    struct bad_blocks by_role[4] = {0};
    ranges_add(&by_role[0].spoilt, 0, 8192);
    ranges_add(&by_role[3].spoilt, 4096, 12288);
    struct volume_loss loss = {0};
    ck_assert(loss_next(&geometry, by_role, 0xf, LOSS_OF_DATA, &loss));
    ck_assert(loss.start_bytes == 4096 && loss.end_bytes == 8192);
    ck_assert_uint_eq(loss_columns(&geometry, &loss, 0), 0x1); /* role 3 has the parity */
    ck_assert(!loss_next(&geometry, by_role, 0xf, LOSS_OF_DATA, &loss));

    loss = (struct volume_loss){0};
    ck_assert(loss_next(&geometry, by_role, 0xd, LOSS_OF_DATA, &loss));
    ck_assert(loss.start_bytes == 0 && loss.end_bytes == 4096);
    ck_assert_uint_eq(loss_columns(&geometry, &loss, 0), 0x3);

    loss = (struct volume_loss){.end_bytes = 4096};
    ck_assert(loss_next(&geometry, by_role, 0xf, LOSS_MENDABLE, &loss));
    ck_assert(loss.start_bytes == 8192 && loss_mendable(&geometry, &loss, 0) == 0x8);
    ranges_free(&by_role[0].spoilt);
    ranges_free(&by_role[3].spoilt);
}
END_TEST

START_TEST(a_forced_start_loses_the_missing_members_data_alone)
{
    struct volume_loss loss = {.unreadable = 0x8, .doubtful = 0x7};
    ck_assert_uint_eq(loss_columns(&geometry, &loss, 0), 0);
    for (uint64_t stripe = 1; stripe < 4; stripe++)
        ck_assert_uint_eq(loss_columns(&geometry, &loss, stripe), bit_of(stripe - 1));
}
END_TEST

START_TEST(what_is_lost_follows_the_level)
{
    const struct geometry double_parity = {{1, 5, 3}, 3, 5, CHUNK, 8};
    struct volume_loss loss = {.unreadable = 0x3};
    ck_assert_uint_eq(loss_mendable(&double_parity, &loss, 0), 0x3);
    ck_assert_uint_eq(loss_columns(&double_parity, &loss, 0), 0);
    loss.doubtful = 0x1c;
    ck_assert_uint_eq(loss_mendable(&double_parity, &loss, 0), 0);
    ck_assert_uint_eq(loss_columns(&double_parity, &loss, 0), 0x3);

    const struct geometry mirrors = {{2, 2, 1}, 2, 4, CHUNK, 8};
    loss = (struct volume_loss){.unreadable = 0xd};
    for (uint64_t stripe = 0; stripe < 2; stripe++) {
        ck_assert_uint_eq(loss_mendable(&mirrors, &loss, stripe), 0x1);
        ck_assert_uint_eq(loss_columns(&mirrors, &loss, stripe), 0x2);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_set_holds_what_a_bitmap_does);
    tcase_add_test(tests, a_full_set_errs_on_the_side_of_holding_more);
    tcase_add_loop_test(tests, doubt_is_of_parity_alone_and_goes_as_parity_is_rewritten, 1,
                        PARITY_MAX + 1);
    tcase_add_test(tests, what_is_lost_follows_the_level);
    tcase_add_test(tests, a_block_is_lost_only_where_two_members_fail);
    tcase_add_test(tests, a_forced_start_loses_the_missing_members_data_alone);
}

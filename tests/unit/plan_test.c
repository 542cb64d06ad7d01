/* Bands, and which of the right plans is chosen. levels_test.c shows that plans are right. */
#include "raid/code.h"
#include "reactor/base.h"
#include "tests/unit/unit.h"

enum {
    CHUNK_BYTES = CHUNK_BYTES_MIN,
    BLOCK_BYTES = 4096,
};

static struct geometry geometry_for(enum raid_level level, uint32_t data, uint32_t parity)
{
    struct layout layout = {level, data, parity, .chunk_bytes = CHUNK_BYTES};
    struct problem problem;
    ck_assert(layout_plan(&layout, MIB, &problem));
    return geometry_of(&layout);
}

static uint32_t blocks_of_bands(const struct geometry *geometry, uint32_t first, uint32_t end,
                                uint32_t height_max_bytes)
{
    uint32_t blocks = 0;
    struct band band = {0};
    while (band_next(geometry, first * BLOCK_BYTES, end * BLOCK_BYTES,
                     band.row_bytes + band.height_bytes, height_max_bytes, &band)) {
        ck_assert_uint_le(band.height_bytes, height_max_bytes);
        for (uint32_t i = 0; i < band.columns; i++) {
            uint32_t start_bytes = (band.first_column + i) * CHUNK_BYTES + band.row_bytes;
            uint32_t these = bits_below(band.height_bytes / BLOCK_BYTES)
                             << start_bytes / BLOCK_BYTES;
            ck_assert_uint_eq(blocks & these, 0);
            blocks |= these;
        }
    }
    return blocks;
}

START_TEST(bands_cover_a_range_exactly_once)
{
    struct geometry geometry = geometry_for(RAID_5, 4, 1);
    for (uint32_t end = 1; end <= geometry_stripe_bytes(&geometry) / BLOCK_BYTES; end++)
        for (uint32_t first = 0; first < end; first++)
            ck_assert_uint_eq(blocks_of_bands(&geometry, first, end, _i * BLOCK_BYTES),
                              bits_below(end) & ~bits_below(first));
}
END_TEST

START_TEST(the_cheaper_plan_is_chosen)
{
    const struct {
        struct geometry geometry;
        uint32_t reads_by_columns[7];
    } cases[] = {
        {geometry_for(RAID_5, 7, 1), {2, 3, 4, 3, 2, 1, 0}},
        {geometry_for(RAID_6, 7, 2), {3, 4, 4, 3, 2, 1, 0}},
        {geometry_for(RAID_EC, 7, 4), {5, 5, 4, 3, 2, 1, 0}},
        {geometry_for(RAID_10, 7, 1), {0}},
        {geometry_for(RAID_0, 7, 0), {0}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t all = bits_below(cases[i].geometry.members);
        for (uint32_t columns = 1; columns <= 7; columns++) {
            struct plan plan;
            ck_assert(plan_write(&cases[i].geometry, 5, &(struct band){0, CHUNK_BYTES, 0, columns},
                                 (struct access){all, all, false, 0}, &plan));
            ck_assert_uint_eq(count_bits(plan.reads), cases[i].reads_by_columns[columns - 1]);
        }
    }
}
END_TEST

/* It is wanted even when it cannot be read, so that it is rewritten. */
START_TEST(a_near_copy_serves_every_stripe)
{
    struct geometry geometry = geometry_for(RAID_10, 2, 1);
    const struct band band = {0, CHUNK_BYTES, 1, 1};
    struct access access = {.readable = 0xf, .near = 0x9};
    struct plan plan;
    ck_assert(plan_read(&geometry, (uint64_t)_i, &band, access, &plan));
    ck_assert(plan.reads == 0x8 && plan.wanted == 0x8);
    access.readable = 0x7;
    ck_assert(plan_read(&geometry, (uint64_t)_i, &band, access, &plan));
    ck_assert(plan.reads == 0x4 && plan.wanted == 0x8);
}
END_TEST

/* Any other check would take multiplications. */
START_TEST(one_lost_column_is_a_plain_sum_at_every_level)
{
    struct geometry geometry = geometry_for(RAID_EC, 5, (uint32_t)_i);
    struct access access = {.readable = bits_below(geometry.members) & ~bit_of(2)};
    struct plan plan;
    struct recipe recipe;
    ck_assert(plan_read(&geometry, 0, &(struct band){0, CHUNK_BYTES, 2, 1}, access, &plan));
    code_recipe(&geometry, 0, &plan, NULL, false, &recipe);
    ck_assert(recipe.inputs == 5 && recipe.outputs == 1);
    ck_assert_mem_eq(recipe.factors, "\1\1\1\1\1", 5);
}
END_TEST

START_TEST(sums_are_given_up_only_if_the_new_data_is_kept)
{
    struct band band = {0, CHUNK_BYTES, 0, 2};
    struct plan plan = {.reads = 0x4, .data_writes = 0x3, .sums = 0x18};
    ck_assert(plan_without_sum(&band, 0x1f, 0xd, &plan));
    ck_assert(plan.reads == 0 && plan.sum_is_lost && plan.spoils == 0x4);
    ck_assert(!plan_without_sum(&band, 0x1e, 0xd, &plan));
}
END_TEST

/* These are the on-drive format: a change here would lose every volume. */
START_TEST(chunks_lanes_and_factors_stay_as_they_are)
{
    struct geometry geometry = geometry_for(RAID_5, 3, 1);
    for (uint32_t chunk = 0; chunk < 24; chunk++)
        ck_assert_uint_eq(geometry_role_of(&geometry, chunk / 3, chunk % 3), chunk % 4);
    ck_assert_uint_eq(geometry_checks(&geometry, 1), 0x4);
    ck_assert_uint_eq(geometry_lane(&geometry, 5), 5);
    ck_assert_uint_eq(geometry_lane(&geometry, 8), 1);
    ck_assert_uint_eq(geometry_lane(&geometry, 17), 4);
    ck_assert_uint_eq(code_factor(1, 1), 0xd9);
}
END_TEST

START_TEST(a_copy_does_not_share_the_fate_of_a_reconstruction)
{
    struct geometry geometry =
        geometry_of(&(struct layout){.level = RAID_6, .data = 3, .parity = 2, .members_count = 5});
    ck_assert_uint_eq(plan_together(&geometry, newcomer_slots(0x0f), 0x1c), newcomer_slots(0x04));
    ck_assert_uint_eq(plan_together(&geometry, newcomer_slots(0x03), 0x1c), newcomer_slots(0x03));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bands_cover_a_range_exactly_once, 1, 5);
    tcase_add_loop_test(tests, a_near_copy_serves_every_stripe, 0, 2);
    tcase_add_test(tests, the_cheaper_plan_is_chosen);
    tcase_add_loop_test(tests, one_lost_column_is_a_plain_sum_at_every_level, 1, PARITY_MAX + 1);
    tcase_add_test(tests, sums_are_given_up_only_if_the_new_data_is_kept);
    tcase_add_test(tests, chunks_lanes_and_factors_stay_as_they_are);
    tcase_add_test(tests, a_copy_does_not_share_the_fate_of_a_reconstruction);
}

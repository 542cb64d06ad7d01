/* Plans carried out on stripes in memory, against plain bytewise arithmetic. */
#include "raid/pages.h"
#include "raid/parity.h"
#include "raid/plan.h"
#include "reactor/sim/random.h"
#include "tests/unit/unit.h"

enum {
    CHUNK_BYTES = 4096,
    BLOCK_BYTES = 512,
    WIDTH_MAX = 8,
};

struct stripe {
    struct geometry geometry;
    uint64_t number;
    _Alignas(64) uint8_t chunks[WIDTH_MAX][CHUNK_BYTES];   /* by role */
    _Alignas(64) uint8_t content[WIDTH_MAX * CHUNK_BYTES]; /* what a host should read */
};

static void write_band(struct stripe *stripe, const struct band *band, struct access access)
{
    struct plan plan;
    ck_assert(plan_write(&stripe->geometry, stripe->number, band, access, &plan));
    ck_assert_uint_eq(plan.reads & ~access.readable, 0);

    void *sources[2 * WIDTH_MAX];
    uint32_t count = 0;
    EACH_BIT (role, plan.reads)
        sources[count++] = &stripe->chunks[role][band->row_bytes];
    void **columns = &sources[count];
    for (size_t i = 0; i < band->columns; i++)
        sources[count++] =
            &stripe->content[(band->first_column + i) * CHUNK_BYTES + band->row_bytes];
    _Alignas(64) uint8_t sum[CHUNK_BYTES];
    parity_sum(sum, sources, count, band->height_bytes);

    EACH_BIT (role, plan.sum_writes)
        memcpy(&stripe->chunks[role][band->row_bytes], sum, band->height_bytes);
    for (uint32_t i = 0; i < band->columns; i++) {
        uint32_t role =
            geometry_data_role(&stripe->geometry, stripe->number, band->first_column + i);
        if ((plan.data_writes & bit_of(role)) != 0)
            memcpy(&stripe->chunks[role][band->row_bytes], columns[i], band->height_bytes);
    }
}

static void write_at_random(struct stripe *stripe, struct access access, struct generator *random)
{
    uint32_t blocks = geometry_stripe_bytes(&stripe->geometry) / BLOCK_BYTES;
    uint32_t first = (uint32_t)random_below(random, blocks);
    uint32_t start = first * BLOCK_BYTES;
    uint32_t end = start + (1 + (uint32_t)random_below(random, blocks - first)) * BLOCK_BYTES;
    for (uint32_t i = start; i < end; i++)
        stripe->content[i] = (uint8_t)random_word(random);

    uint32_t covered_bytes = 0;
    uint32_t height_max = (1 + (uint32_t)random_below(random, 8)) * BLOCK_BYTES;
    struct band band = {0};
    while (band_next(&stripe->geometry, start, end, band.row_bytes + band.height_bytes, height_max,
                     &band)) {
        ck_assert_uint_le(band.height_bytes, height_max);
        write_band(stripe, &band, access);
        covered_bytes += band.columns * band.height_bytes;
    }
    ck_assert_uint_eq(covered_bytes, end - start);
}

static void check_reads(const struct stripe *stripe, struct access access)
{
    for (size_t column = 0; column < stripe->geometry.data; column++) {
        struct plan plan;
        uint32_t role = geometry_data_role(&stripe->geometry, stripe->number, (uint32_t)column);
        ck_assert(plan_read(&stripe->geometry, role, access, &plan));
        ck_assert_uint_eq(plan.reads & ~access.readable, 0);
        uint8_t found[CHUNK_BYTES] = {0};
        EACH_BIT (source, plan.reads)
            for (size_t i = 0; i < CHUNK_BYTES; i++)
                found[i] ^= stripe->chunks[source][i];
        ck_assert(memcmp(found, &stripe->content[column * CHUNK_BYTES], CHUNK_BYTES) == 0);
    }
}

START_TEST(writes_read_back_with_any_member_missing)
{
    uint32_t members = (uint32_t)_i;
    uint32_t all = bits_below(members);
    struct generator random = {members};
    for (uint32_t lost = 0; lost < members; lost++) {
        struct stripe stripe = {
            {members - 1, members, CHUNK_BYTES, 8}, random_word(&random), {{0}}, {0}};
        uint32_t rest = all & ~bit_of(lost);
        /* Healthy; then catching up, which must leave it right too; then missing. */
        const struct access phases[] = {{all, all, false}, {rest, all, false}, {rest, rest, false}};
        for (size_t phase = 0; phase < 3; phase++) {
            for (int i = 0; i < 50; i++) {
                write_at_random(&stripe, phases[phase], &random);
                check_reads(&stripe, (struct access){.readable = rest});
                if (phases[phase].writable == all)
                    check_reads(&stripe,
                                (struct access){.readable = all & ~bit_of((lost + 1) % members)});
            }
        }
    }
}
END_TEST

START_TEST(the_cheaper_plan_is_chosen)
{
    struct geometry wide = {7, 8, CHUNK_BYTES, 8};
    struct access all = {0xff, 0xff, false};
    const uint32_t reads_by_columns[] = {0, 2, 3, 4, 3, 2, 1, 0};
    for (uint32_t columns = 1; columns <= 7; columns++) {
        struct plan plan;
        ck_assert(plan_write(&wide, 5, &(struct band){0, CHUNK_BYTES, 0, columns}, all, &plan));
        ck_assert_uint_eq(count_bits(plan.reads), reads_by_columns[columns]);
    }
}
END_TEST

START_TEST(nothing_is_guessed_with_two_members_unreadable)
{
    struct geometry geometry = {3, 4, CHUNK_BYTES, 8};
    struct access access = {.readable = 0xc, .writable = 0xf};
    struct plan plan;
    ck_assert(!plan_read(&geometry, 0, access, &plan));
    ck_assert(!plan_repair(&geometry, 0, access, &plan));
    ck_assert(!plan_write(&geometry, 0, &(struct band){0, CHUNK_BYTES, 0, 1}, access, &plan));
}
END_TEST

START_TEST(nothing_is_reconstructed_from_parity_in_doubt)
{
    struct geometry geometry = {3, 4, CHUNK_BYTES, 8};
    struct access access = {.readable = 0xe, .writable = 0xf, .parity_in_doubt = true};
    struct plan plan;
    ck_assert(plan_read(&geometry, 1, access, &plan));
    ck_assert(!plan_read(&geometry, 0, access, &plan));

    struct geometry wide = {7, 8, CHUNK_BYTES, 8};
    access = (struct access){0xff, 0xff, true};
    ck_assert(plan_write(&wide, 0, &(struct band){0, CHUNK_BYTES, 0, 1}, access, &plan));
    ck_assert_uint_eq(plan.reads & plan.sum_writes, 0);
}
END_TEST

/* These are the on-drive format: a change here would lose every volume. */
START_TEST(chunks_and_lanes_stay_where_they_are)
{
    struct geometry geometry = {3, 4, CHUNK_BYTES, 8};
    for (uint32_t chunk = 0; chunk < 24; chunk++)
        ck_assert_uint_eq(geometry_data_role(&geometry, chunk / 3, chunk % 3), chunk % 4);
    ck_assert_uint_eq(geometry_parity_role(&geometry, 1), 2);
    ck_assert_uint_eq(geometry_lane(&geometry, 5), 5);
    ck_assert_uint_eq(geometry_lane(&geometry, 8), 1);
    ck_assert_uint_eq(geometry_lane(&geometry, 17), 4);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, writes_read_back_with_any_member_missing, 3, WIDTH_MAX + 1);
    tcase_add_test(tests, the_cheaper_plan_is_chosen);
    tcase_add_test(tests, nothing_is_guessed_with_two_members_unreadable);
    tcase_add_test(tests, nothing_is_reconstructed_from_parity_in_doubt);
    tcase_add_test(tests, chunks_and_lanes_stay_where_they_are);
}

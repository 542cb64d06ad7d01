/*
 * Properties of every level, against the reference. A pattern is a set of lost members. Layouts of
 * up to eight members get every pattern in every rotation, and larger ones a seeded sample.
 */
#include "raid/scrub.h"
#include "tests/unit/stripe_rig.h"

enum {
    SMALL_MEMBERS_MAX = 8,
    LARGE_PATTERNS = 24,
};

static uint32_t pick(uint32_t limit)
{
    return (uint32_t)random_below(&generator, limit);
}

static uint32_t pick_roles(uint32_t among, uint32_t count)
{
    uint32_t roles = 0;
    while (count_bits(roles) < MIN(count, count_bits(among)))
        roles |= among & bit_of(pick(MEMBERS_MAX));
    return roles;
}

static uint32_t survivors(void)
{
    return stripe.all & ~stripe.lost;
}

static uint32_t deducible(void)
{
    return reference_deducible(stripe.reference, survivors());
}

static uint32_t data_roles(uint32_t first_column, uint32_t columns)
{
    uint32_t roles = 0;
    for (uint32_t i = 0; i < columns; i++)
        roles |= bit_of(stripe.reference.role_of_column[first_column + i]);
    return roles;
}

static uint32_t check_roles(void)
{
    return stripe.all & ~data_roles(0, stripe.shape.data);
}

static struct band pick_band(void)
{
    uint32_t row = pick(CHUNK_BLOCKS);
    uint32_t first = pick(stripe.shape.data);
    return (struct band){row * BLOCK_BYTES, (1 + pick(CHUNK_BLOCKS - row)) * BLOCK_BYTES, first,
                         1 + pick(stripe.shape.data - first)};
}

static void redundancy_is_judged_as_by_the_reference(void)
{
    struct grouping grouping = stripe.geometry.grouping;
    int32_t to_spare = roles_to_spare(grouping, survivors());
    EXPECT(roles_suffice(grouping, survivors()) == (deducible() == stripe.all));
    EXPECT(to_spare >= (int32_t)stripe.shape.parity - (int32_t)count_bits(stripe.lost));
    bool next_loss_is_safe = true;
    EACH_BIT (role, survivors())
        next_loss_is_safe &=
            reference_deducible(stripe.reference, survivors() & ~bit_of(role)) == stripe.all;
    EXPECT((to_spare > 0) == (next_loss_is_safe && survivors() != 0));
}

static bool plan_role_read(uint32_t role, struct access access, struct plan *plan)
{
    struct band band = {0, CHUNK_BYTES, geometry_column_of(&stripe.geometry, stripe.number, role),
                        1};
    return plan_read(&stripe.geometry, stripe.number, &band, access, plan);
}

/* However many of its columns are lost, it reads no more than a stripe's worth. */
static void wide_read_is_right_or_refused(void)
{
    struct band band = pick_band();
    uint32_t wanted = data_roles(band.first_column, band.columns);
    struct access access = {survivors(), survivors(), false, 0};
    struct plan plan;
    bool planned = plan_read(&stripe.geometry, stripe.number, &band, access, &plan);
    EXPECT(planned == ((wanted & ~deducible()) == 0));
    if (!planned)
        return;
    EXPECT(plan.wanted == wanted && plan.sums == (wanted & stripe.lost));
    EXPECT((wanted & ~(plan.reads | plan.sums)) == 0 && (plan.reads & stripe.lost) == 0);
    EXPECT(count_bits(plan.reads) <= stripe.shape.data);
    if (plan.sums != 0)
        put_whole_sums(&plan);
    EXPECT(hold_right(wanted));
}

static void reads_are_right_or_refused(void)
{
    if (!geometry_has_copies(&stripe.geometry))
        wide_read_is_right_or_refused();
    uint32_t possible = deducible();
    struct access access = {survivors(), survivors(), false, 0};
    for (uint32_t column = 0; column < stripe.shape.data; column++) {
        struct plan plan;
        uint32_t role = geometry_role_of(&stripe.geometry, stripe.number, column);
        EXPECT(role == stripe.reference.role_of_column[column]);
        bool planned = plan_role_read(role, access, &plan);
        EXPECT(planned == has_bit(possible, role));
        if (!planned)
            continue;
        EXPECT((plan.reads & stripe.lost) == 0 && plan.data_writes == 0);
        EXPECT(has_bit(stripe.lost, role) || (plan.reads == bit_of(role) && plan.sums == 0));
        if (plan.sums != 0)
            put_whole_sums(&plan);
        EXPECT(memcmp(stripe.held[role], &stripe.content[(size_t)column * CHUNK_BYTES],
                      CHUNK_BYTES) == 0);
    }
}

/* All the lost members of a group at once. */
static void repair_groups(uint32_t possible)
{
    struct access access = {survivors(), stripe.all, false, 0};
    for (uint32_t left = stripe.lost; left != 0;) {
        struct plan plan;
        uint32_t roles = left & group_of(stripe.geometry.grouping, first_bit(left));
        left &= ~roles;
        bool planned = plan_repair(&stripe.geometry, stripe.number, roles, access, &plan);
        EXPECT(planned == ((roles & ~possible) == 0));
        if (!planned)
            continue;
        EXPECT((plan.reads & stripe.lost) == 0 && plan.sums == roles);
        put_whole_sums(&plan);
    }
    EXPECT(hold_right(possible));
}

static void repairs_are_right_or_refused(void)
{
    repair_groups(deducible());
}

static struct {
    uint32_t full, modifying, reconstructing, decoding, refused;
} writes_seen;

static void count_write(const struct plan *plan, const struct band *band)
{
    uint32_t changed = data_roles(band->first_column, band->columns);
    if (plan->sums == 0)
        return;
    if (plan->reads == 0)
        writes_seen.full++;
    else if (plan->reads == (changed | plan->sums))
        writes_seen.modifying++;
    else if ((plan->reads & (changed | check_roles())) == 0)
        writes_seen.reconstructing++;
    else
        writes_seen.decoding++;
}

/* A member that is catching up is never read, and what it already has right must stay right. */
static void writes_are_right_or_refused(void)
{
    bool must_succeed = deducible() == stripe.all;
    for (uint32_t round = 0; round < 4; round++) {
        uint32_t behind = round == 0 ? 0 : pick_roles(stripe.lost, 1 + pick(PARITY_MAX));
        struct access access = {survivors(), survivors() | behind, false, 0};
        EACH_BIT (role, behind)
            memcpy(stripe.held[role], stripe.right[role], CHUNK_BYTES);
        struct band band = pick_band();
        struct plan plan;
        if (!plan_write(&stripe.geometry, stripe.number, &band, access, &plan)) {
            EXPECT(!must_succeed);
            writes_seen.refused++;
            continue;
        }
        EXPECT((plan.reads & stripe.lost) == 0);
        EXPECT(((plan.data_writes | plan.sums) & ~access.writable) == 0);
        count_write(&plan, &band);
        put_band(&plan, &band, random_percent(&generator, 80));
        EXPECT(hold_right(access.writable));
    }
    reads_are_right_or_refused();
}

static void torn_parity_is_never_a_source(void)
{
    if (geometry_has_copies(&stripe.geometry))
        return;
    struct access access = {survivors(), survivors(), true, 0};
    bool has_all_data = (stripe.lost & ~check_roles()) == 0;
    struct plan plan;
    EACH_BIT (role, check_roles())
        fill_at_random(stripe.held[role], CHUNK_BYTES);
    EACH_BIT (role, stripe.all & ~check_roles())
        EXPECT(plan_role_read(role, access, &plan) == has_bit(survivors(), role));
    EXPECT(plan_resync(&stripe.geometry, stripe.number, stripe.all, access, &plan) == has_all_data);
    if (!has_all_data)
        return;

    struct band band = pick_band();
    struct plan write;
    EXPECT(plan_write(&stripe.geometry, stripe.number, &band, access, &write));
    put_band(&write, &band, true);
    EXPECT(hold_right_rows(survivors(), band.row_bytes, band.height_bytes));
    put_whole_sums(&plan);
    EXPECT(hold_right(survivors()));
}

static void torn_copies_come_to_agree(void)
{
    uint32_t role = stripe.reference.role_of_column[pick(stripe.shape.data)];
    uint32_t group = group_of(stripe.geometry.grouping, role);
    if (!geometry_has_copies(&stripe.geometry) || (group & survivors()) == 0)
        return;
    struct access access = {survivors(), survivors(), true, 0};
    struct plan read;
    struct plan resync;
    EXPECT(plan_role_read(role, access, &read));
    EXPECT(plan_resync(&stripe.geometry, stripe.number, group, access, &resync));
    EXPECT(count_bits(read.reads) == 1 && resync.reads == read.reads);
    EXPECT((read.reads | read.data_writes) == (group & survivors()));
    EACH_BIT (copy, group & ~read.reads)
        fill_at_random(stripe.held[copy], CHUNK_BYTES);
    put_whole_sums(&resync);
    EXPECT(hold_right(survivors()));
}

static struct scrub_finding judge(uint32_t roles)
{
    _Alignas(64) uint8_t content[MEMBERS_MAX][CHUNK_BYTES];
    _Alignas(64) uint8_t scratch[PARITY_MAX * CHUNK_BYTES];
    uint32_t count = 0;
    EACH_BIT (role, roles)
        memcpy(content[count++], stripe.held[role], CHUNK_BYTES);
    return scrub_judge(&stripe.geometry,
                       &(struct scrub_sample){stripe.number, roles, BLOCK_BYTES, CHUNK_BYTES,
                                              (uint8_t *)content, scratch});
}

static void flip_bits(uint32_t role, uint32_t row_bytes)
{
    stripe.held[role][row_bytes + pick(BLOCK_BYTES)] ^= 1 + pick(UINT8_MAX);
}

static void a_scrub_blames_the_wrong_member_or_none(void)
{
    uint32_t roles =
        survivors() & group_of(stripe.geometry.grouping, pick(stripe.geometry.members));
    if (count_bits(roles) <= stripe.geometry.grouping.data)
        return;
    uint32_t to_spare = count_bits(roles) - stripe.geometry.grouping.data;
    EXPECT(judge(roles).height_bytes == 0);
    EACH_BIT (role, roles) {
        struct band rows = pick_band();
        for (uint32_t at = 0; at < rows.height_bytes; at += BLOCK_BYTES)
            flip_bits(role, rows.row_bytes + at);
        struct scrub_finding finding = judge(roles);
        EXPECT(finding.row_bytes == rows.row_bytes && finding.height_bytes == rows.height_bytes);
        EXPECT(finding.culprit == (to_spare >= 2 ? bit_of(role) : 0));

        /* Two wrong members can pass for another one, unless there are three to spare. */
        flip_bits(first_bit(pick_roles(roles & ~bit_of(role), 1)), rows.row_bytes);
        finding = judge(roles);
        EXPECT(to_spare < 2 || finding.row_bytes == rows.row_bytes);
        EXPECT(to_spare < 3 || (finding.height_bytes == BLOCK_BYTES && finding.culprit == 0));
        stripe_lose(stripe.lost);
    }
}

typedef void property(void);

static property *const PROPERTIES[] = {
    redundancy_is_judged_as_by_the_reference,
    reads_are_right_or_refused,
    repairs_are_right_or_refused,
    writes_are_right_or_refused,
    torn_parity_is_never_a_source,
    torn_copies_come_to_agree,
    a_scrub_blames_the_wrong_member_or_none,
};

/* Steps through every shape that a volume can have. Start from all zeroes. */
static bool next_shape(struct shape *shape, uint32_t *members)
{
    for (;;) {
        shape->data = (shape->data + 1) % (MEMBERS_MAX + 1);
        shape->parity = (shape->parity + (shape->data == 0)) % (PARITY_MAX + 1);
        shape->level += shape->data == 0 && shape->parity == 0;
        if (shape->level == raid_level_names()->count)
            return false;
        struct layout layout = {shape->level, shape->data, shape->parity,
                                .chunk_bytes = CHUNK_BYTES_MIN};
        struct problem problem;
        if (layout_plan(&layout, GIB, &problem)) {
            *members = layout.members_count;
            return true;
        }
    }
}

static void expect_every_kind_of_write(property *tested)
{
    if (tested == writes_are_right_or_refused)
        ck_assert(writes_seen.full > 0 && writes_seen.modifying > 0 &&
                  writes_seen.reconstructing > 0 && writes_seen.decoding > 0 &&
                  writes_seen.refused > 0);
}

START_TEST(for_every_pattern_of_small_layouts)
{
    uint32_t shapes = 0;
    uint32_t members = 0;
    for (struct shape shape = {0}; next_shape(&shape, &members);) {
        if (members > SMALL_MEMBERS_MAX)
            continue;
        shapes++;
        for (uint64_t number = 0; number < members; number++) {
            stripe_start(shape, number);
            for (uint32_t lost = 0; lost <= stripe.all; lost++) {
                stripe_lose(lost);
                PROPERTIES[_i]();
            }
        }
    }
    ck_assert_uint_eq(shapes, 43);
    expect_every_kind_of_write(PROPERTIES[_i]);
}
END_TEST

/* Mostly near the limit of the redundancy, on either side. */
START_TEST(for_a_sample_of_every_large_layout)
{
    uint32_t shapes = 0;
    uint32_t members = 0;
    for (struct shape shape = {0}; next_shape(&shape, &members);) {
        if (members <= SMALL_MEMBERS_MAX)
            continue;
        shapes++;
        for (uint32_t i = 0; i < LARGE_PATTERNS; i++) {
            stripe_start(shape, random_word(&generator) >> 24);
            stripe_lose(
                pick_roles(stripe.all, i % 8 == 7 ? pick(members) : i % (shape.parity + 2)));
            PROPERTIES[_i]();
        }
    }
    ck_assert_uint_eq(shapes, 188);
    expect_every_kind_of_write(PROPERTIES[_i]);
}
END_TEST

/* Every narrower code has a part of these factors, so this covers them too. */
START_TEST(the_widest_codes_survive_every_pattern_within_their_redundancy)
{
    uint32_t parity = (uint32_t)_i;
    stripe_start((struct shape){RAID_EC, MEMBERS_MAX - parity, parity}, random_word(&generator));
    uint32_t patterns = 0;
    for (uint64_t lost = bits_below(parity); lost <= stripe.all; patterns++) {
        stripe_lose((uint32_t)lost);
        repair_groups(stripe.all);
        /* The next number with as many bits. */
        uint64_t carried = lost + bit_of(first_bit(lost));
        lost = carried | bits_below(parity - count_bits(carried));
    }
    const uint32_t combinations[] = {1, 32, 496, 4960, 35960};
    ck_assert_uint_eq(patterns, combinations[parity]);
}
END_TEST

static void set_up(void)
{
    const char *seed = getenv("BRAID_TEST_SEED");
    generator.state = seed != NULL ? strtoull(seed, NULL, 10) : 1;
    reference_fill_tables();
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, for_every_pattern_of_small_layouts, 0, COUNT_OF(PROPERTIES));
    tcase_add_loop_test(tests, for_a_sample_of_every_large_layout, 0, COUNT_OF(PROPERTIES));
    tcase_add_loop_test(tests, the_widest_codes_survive_every_pattern_within_their_redundancy, 1,
                        PARITY_MAX + 1);
}

/* An adoption's plan, its record, and how a source is known again. */
#include "raid/grains.h"
#include "tests/unit/unit.h"

#include <sys/param.h>

static struct volume_spec spec_of(uint64_t size_bytes)
{
    struct volume_spec spec = {
        .size_bytes = size_bytes,
        .block_bytes = 512,
        .source = {.node = "node1", .size_bytes = size_bytes},
        .layout = {.level = RAID_5, .data = 3, .parity = 1, .chunk_bytes = 16 * KIB}};
    ck_assert(layout_plan(&spec.layout, size_bytes, &(struct problem){0}));
    return spec;
}

START_TEST(the_record_lies_beyond_the_data_and_has_a_bit_for_all_of_it)
{
    static const uint64_t sizes[] = {512, 48 * KIB, 48 * KIB + 512, 384 * GIB + 512, 900 * TIB};
    struct volume_spec spec = spec_of(sizes[_i]);
    struct adoption_plan plan = adoption_plan(&spec);
    uint64_t stripe_bytes = layout_stripe_bytes(&spec.layout);
    ck_assert_uint_le(plan.grains, GRAINS_MAX);
    ck_assert_uint_eq(plan.grain_bytes % stripe_bytes, 0);
    ck_assert_uint_ge(plan.grains * plan.grain_bytes, spec.size_bytes);
    ck_assert_uint_lt((plan.grains - 1) * plan.grain_bytes, spec.size_bytes);
    ck_assert_uint_ge(plan.first_stripe * stripe_bytes, spec.size_bytes);
    ck_assert_uint_ge(plan.stripes_per_copy * stripe_bytes * NBBY, plan.grains);

    spec.layout.stripes = plan.end_stripe - 1;
    ck_assert(!adoption_check(&spec));
    spec.layout.stripes++;
    ck_assert(adoption_check(&spec));
    spec.source.size_bytes++;
    ck_assert(!adoption_check(&spec));
}
END_TEST

START_TEST(a_finished_adoption_outranks_any_revision)
{
    struct volume_spec rolled_back = spec_of(MIB);
    struct volume_spec members = rolled_back;
    rolled_back.revision = 5;
    ck_assert(!spec_is_later(&members, &rolled_back));
    members.source.node[0] = '\0';
    ck_assert(spec_is_later(&members, &rolled_back));
}
END_TEST

START_TEST(a_source_is_known_by_what_can_be_read_of_it)
{
    const struct adopted_source known = {
        .size_bytes = MIB, .modified_ns = 7, .samples_count = 3, .samples = {1, 0, 5}};
    struct adopted_source found[6] = {known, known, known, known, known, known};
    found[0].samples[1] = 3;
    found[1].samples[0] = 0;
    found[2].samples[2] = 7;
    found[3].samples[0] = found[3].samples[2] = 0;
    found[4].modified_ns++;
    found[5].size_bytes++;
    for (uint32_t i = 0; i < 6; i++)
        ck_assert_int_eq(source_is_same(&known, &found[i]), i < 2);
}
END_TEST

static struct grain_record record;
static uint8_t page[RECORD_PAGE_BYTES];

static void set_up(void)
{
    grains_init(&record, &(struct adoption_plan){.grains = GRAINS_PER_PAGE + 2, .pages = 2});
}

static void tear_down(void)
{
    grains_free(&record);
}

START_TEST(a_bit_in_one_copy_is_neither_copied_again_nor_relied_on)
{
    static const uint8_t newer[RECORD_PAGE_BYTES] = {3};
    static const uint8_t older[RECORD_PAGE_BYTES] = {1};
    const uint8_t *const copies[][2] = {
        {newer, older}, {older, newer}, {newer, NULL}, {NULL, newer}};
    grains_load(&record, 0, copies[_i][0], copies[_i][1]);
    ck_assert_uint_eq(record.copied[0], 3);
    ck_assert_uint_eq(record.recorded_below, _i < 2);
    ck_assert_uint_eq(grains_take_page(&record, page), 0);
    grains_page_stored(&record, 0, page);
    ck_assert_uint_eq(record.recorded_below, 2);
}
END_TEST

START_TEST(only_what_was_in_a_stored_page_is_recorded)
{
    grains_mark(&record, 0);
    ck_assert_uint_eq(grains_take_page(&record, page), 0);
    grains_mark(&record, 1);
    grains_mark(&record, GRAINS_PER_PAGE);
    grains_page_stored(&record, 0, page);
    ck_assert_uint_eq(record.recorded[0], 1);

    ck_assert_uint_eq(grains_take_page(&record, page), 1);
    grains_page_failed(&record, 1);
    ck_assert_uint_eq(grains_take_page(&record, page), 0);
    ck_assert_uint_eq(grains_take_page(&record, page), 1);
    ck_assert(!grains_are_dirty(&record) && isclr(record.recorded, GRAINS_PER_PAGE));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, the_record_lies_beyond_the_data_and_has_a_bit_for_all_of_it, 0, 5);
    tcase_add_test(tests, a_finished_adoption_outranks_any_revision);
    tcase_add_test(tests, a_source_is_known_by_what_can_be_read_of_it);
    tcase_add_loop_test(tests, a_bit_in_one_copy_is_neither_copied_again_nor_relied_on, 0, 4);
    tcase_add_test(tests, only_what_was_in_a_stored_page_is_recorded);
}

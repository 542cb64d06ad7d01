/* What an owner decides, case by case, for 3+1 unless it says otherwise. Roles are written as bit
 * masks. */
#include "raid/geometry.h"
#include "raid/pages.h"
#include "raid/seal.h"
#include "raid/takeover.h"
#include "tests/unit/unit.h"

enum {
    ALL = 0xf,
    ANSWER_BYTES = STATE_BYTES_MAX + PAGE_BYTES,
};

static struct volume_spec spec;
static struct volume_state states[SLOTS_MAX];
static struct lane_record last[SLOTS_MAX];
static slot_set forgetful;
static slot_set blank;
static _Alignas(8) char answers[SLOTS_MAX][ANSWER_BYTES];
static struct survey survey;

static void start_level(enum raid_level level, uint32_t data, uint32_t parity, bool journalled)
{
    struct problem problem;
    spec.layout = (struct layout){level, data, parity, .chunk_bytes = CHUNK_BYTES_MIN};
    ck_assert(layout_plan(&spec.layout, MIB, &problem));
    ck_assert_uint_eq(survey_bytes(&spec.layout), ANSWER_BYTES);
    forgetful = blank = 0;
    for (uint32_t role = 0; role < spec.layout.members_count; role++)
        spec.layout.members[role].uuid.bytes[0] = (uint8_t)(role + 1);
    for (uint32_t role = 0; role < spec.layout.members_count; role++) {
        states[role] = state_initial(&spec);
        states[role].epoch = 1;
        states[role].stamp = states[role].floor = 5;
        states[role].journalled = journalled;
        last[role] = (struct lane_record){0};
    }
}

static void start(bool journalled)
{
    start_level(RAID_5, 3, 1, journalled);
}

/* The map gives role 1 a newcomer, and these slots have recorded that it now holds the role. */
static void promote_on(slot_set slots)
{
    const struct layout_member newcomer = {.uuid = {{99}}};
    layout_set_newcomer(&spec.layout, 1, &newcomer);
    states[newcomer_slot(1)] = state_initial(&spec);
    struct volume_state promoted = states[0];
    promoted.stamp = promoted.floor = 6;
    promoted.spec.layout.members[1] = newcomer;
    EACH_BIT (slot, slots)
        states[slot] = promoted;
}

/* A transaction on stripe 0 with these participants got this far on these members. */
static void reach(uint64_t transaction, uint32_t participants, uint32_t members,
                  enum lane_progress progress)
{
    EACH_BIT (role, members)
        last[role] = (struct lane_record){transaction, 0, participants, 8, progress, false};
}

static bool answer(uint32_t slot)
{
    seal_write(volume_state_schema(), &states[slot], 0, answers[slot], STATE_BYTES_MAX);
    memcpy(&answers[slot][STATE_BYTES_MAX], &last[slot], sizeof(last[slot]));
    return survey_add(&survey, slot, answers[slot],
                      (has_bit(forgetful, slot) ? SURVEY_FORGETFUL : 0) |
                          (has_bit(blank, slot) ? SURVEY_BLANK : 0));
}

static struct takeover decide_after(slot_set present, struct repairs_done done)
{
    survey_init(&survey, &spec);
    EACH_BIT (slot, present)
        ck_assert(answer(slot));
    return takeover_decide(&survey, done);
}

static struct takeover decide(slot_set present)
{
    return decide_after(present, (struct repairs_done){0});
}

static void expect_serving(struct takeover takeover, uint32_t current, enum mending mending,
                           bool resync)
{
    ck_assert_int_eq(takeover.wait, WAIT_NONE);
    ck_assert_uint_eq(takeover.current, current);
    ck_assert_int_eq(takeover.mending, mending);
    ck_assert_int_eq(takeover.resync, resync);
}

START_TEST(a_clean_volume_needs_three_members)
{
    start(false);
    reach(7, 0x9, 0x9, LANE_APPLIED);
    expect_serving(decide(ALL), ALL, MEND_NOTHING, false);
    expect_serving(decide(0x7), 0x7, MEND_NOTHING, false);
    ck_assert_int_eq(decide(0x3).wait, WAIT_TOO_FEW);
}
END_TEST

START_TEST(a_stale_member_is_not_trusted_whatever_it_believes)
{
    start(true);
    states[1].stamp = states[1].floor = states[1].stale_since[0] = 6;
    expect_serving(decide(ALL), 0xe, MEND_NOTHING, false);
    ck_assert_int_eq(decide(0x7).wait, WAIT_TOO_FEW);
    expect_serving(decide_after(ALL, (struct repairs_done){.caught_up = 0x1}), ALL, MEND_NOTHING,
                   false);
}
END_TEST

START_TEST(a_later_epoch_beats_a_higher_stamp)
{
    start(true);
    states[0].stamp = states[0].stale_since[1] = 9;
    states[2].epoch = 2;
    states[2].stamp = states[2].stale_since[0] = 6;
    expect_serving(decide(ALL), 0xe, MEND_NOTHING, false);
    ck_assert_uint_eq(survey.highest_stamp, 9);
}
END_TEST

START_TEST(a_torn_stripe_is_never_reconstructed_from)
{
    start(false);
    reach(7, 0x9, 0x1, LANE_APPLIED);
    expect_serving(decide(ALL), ALL, MEND_BY_PARITY, false);
    ck_assert_int_eq(decide(0xd).wait, WAIT_TORN);
    /* Without either side of the tear, the rest agree. */
    expect_serving(decide(0xe), 0xe, MEND_NOTHING, false);
    expect_serving(decide(0x7), 0x7, MEND_NOTHING, false);
    reach(7, 0x9, 0x1, LANE_SETTLED);
    expect_serving(decide(0xd), 0xd, MEND_NOTHING, false);
}
END_TEST

START_TEST(only_complete_journal_records_are_replayed)
{
    start(true);
    reach(6, 0xa, 0xa, LANE_APPLIED);
    reach(7, 0x9, 0x1, LANE_LOGGED);
    expect_serving(decide(0xd), 0xd, MEND_NOTHING, false);
    reach(7, 0x9, 0x8, LANE_APPLIED);
    expect_serving(decide(0xd), 0xd, MEND_BY_REPLAY, false);
    struct lane_record record;
    ck_assert_uint_eq(takeover_unfinished(&survey, 0xd, 0, &record), 0x1);
    ck_assert_uint_eq(record.transaction, 7);
}
END_TEST

START_TEST(records_below_the_floor_are_ignored)
{
    start(true);
    reach(7, 0x9, 0x9, LANE_LOGGED);
    states[1].stamp = states[1].floor = 6;
    expect_serving(decide(ALL), ALL, MEND_NOTHING, false);
}
END_TEST

START_TEST(after_a_power_cut_dirty_regions_need_every_member)
{
    start(false);
    forgetful = 0x9;
    expect_serving(decide(ALL), ALL, MEND_NOTHING, true);
    ck_assert_int_eq(decide(0xd).wait, WAIT_TORN);

    forgetful = 0;
    states[0].stamp = states[0].floor = 6;
    states[0].resyncing = true;
    ck_assert_int_eq(decide(0xd).wait, WAIT_TORN);
    expect_serving(decide_after(ALL, (struct repairs_done){.resynced = true}), ALL, MEND_NOTHING,
                   false);
}
END_TEST

START_TEST(one_restarted_member_catches_up_unless_the_rest_are_torn)
{
    start(false);
    forgetful = 0x2;
    expect_serving(decide(ALL), 0xd, MEND_NOTHING, false);
    reach(7, 0x9, 0x1, LANE_APPLIED);
    expect_serving(decide(ALL), ALL, MEND_NOTHING, true);
}
END_TEST

START_TEST(a_member_stays_stale_since_it_first_was)
{
    start(true);
    struct volume_state first = takeover_mark_stale(&states[0], 0xe, 1, 6);
    struct volume_state second = takeover_mark_stale(&first, 0xe, 2, 7);
    ck_assert_uint_eq(second.stale_since[0], 6);
    ck_assert(state_has_laggards(&second) && !state_has_laggards(&states[0]));
    struct volume_state healed = takeover_mark_stale(&second, ALL, 2, 8);
    ck_assert_uint_eq(state_stale_members(&healed), 0);
}
END_TEST

START_TEST(a_member_is_stale_since_any_state_that_it_alone_may_have_got)
{
    start(false);
    ck_assert_uint_eq(takeover_mark_stale(&states[1], 0xe, 1, 8).stale_since[0], 6);
}
END_TEST

START_TEST(a_forced_start_needs_the_doubt_on_every_current_member)
{
    start(false);
    forgetful = 0x9;
    ck_assert_int_eq(decide_after(0xd, (struct repairs_done){.doubted = 0xb}).wait, WAIT_TORN);
    expect_serving(decide_after(0xd, (struct repairs_done){.doubted = 0xd}), 0xd, MEND_NOTHING,
                   false);
    expect_serving(decide_after(ALL, (struct repairs_done){.doubted = 0xd}), ALL, MEND_NOTHING,
                   true);
}
END_TEST

START_TEST(a_replay_calls_for_the_resync_again)
{
    start(true);
    states[0].stamp = 6;
    states[0].resyncing = true;
    reach(7, 0x9, 0x9, LANE_LOGGED);
    expect_serving(decide_after(ALL, (struct repairs_done){.resynced = true}), ALL, MEND_BY_REPLAY,
                   true);
}
END_TEST

START_TEST(a_malformed_answer_counts_for_nothing)
{
    start(false);
    survey_init(&survey, &spec);
    states[0].spec.uuid.bytes[0] = 1;
    states[1].floor = 6;
    reach(7, 0xc, 0xc, LANE_APPLIED);
    last[2].first_block = CHUNK_BYTES_MIN / BACKEND_BLOCK_BYTES; /* another lane's */
    last[3].blocks = UINT16_MAX;
    EACH_BIT (role, ALL)
        ck_assert(!answer(role));
    states[1].stamp = STAMP_MAX - 1;
    ck_assert(!answer(1));
    ck_assert_uint_eq(survey.answered, 0);
}
END_TEST

START_TEST(each_level_serves_with_exactly_the_members_that_suffice)
{
    /* A character per set of members, in numerical order. */
    static const struct {
        enum raid_level level;
        uint32_t data;
        uint32_t parity;
        const char *serves;
    } cases[] = {
        {RAID_0, 3, 0, ".......x"},          {RAID_1, 1, 2, ".xxxxxxx"},
        {RAID_10, 2, 1, ".....xxx.xxx.xxx"}, {RAID_5, 3, 1, ".......x...x.xxx"},
        {RAID_6, 2, 2, "...x.xxx.xxxxxxx"},
    };
    start_level(cases[_i].level, cases[_i].data, cases[_i].parity, false);
    for (uint32_t present = 0; cases[_i].serves[present] != '\0'; present++)
        ck_assert_int_eq(decide(present).wait,
                         cases[_i].serves[present] == 'x' ? WAIT_NONE : WAIT_TOO_FEW);
}
END_TEST

START_TEST(copies_never_wait_for_torn_stripes)
{
    start_level(RAID_1, 1, 2, false);
    reach(7, 0x7, 0x1, LANE_APPLIED);
    expect_serving(decide(0x3), 0x3, MEND_BY_PARITY, false);
    expect_serving(decide(0x1), 0x1, MEND_NOTHING, false);
    forgetful = 0x7;
    expect_serving(decide(0x6), 0x6, MEND_NOTHING, true);
}
END_TEST

START_TEST(double_parity_waits_for_torn_stripes_as_single_does)
{
    start_level(RAID_6, 3, 2, false);
    reach(7, 0x19, 0x9, LANE_APPLIED);
    expect_serving(decide(0x1f), 0x1f, MEND_BY_PARITY, false);
    ck_assert_int_eq(decide(0x1d).wait, WAIT_TORN);
    expect_serving(decide(0xd), 0xd, MEND_NOTHING, false);
}
END_TEST

START_TEST(without_redundancy_nothing_is_torn)
{
    start_level(RAID_0, 2, 0, false);
    reach(7, 0x3, 0x1, LANE_APPLIED);
    forgetful = _i;
    expect_serving(decide(0x3), 0x3, MEND_NOTHING, false);
}
END_TEST

START_TEST(a_stale_copy_does_not_serve_alone)
{
    start_level(RAID_1, 1, 1, true);
    states[1].stamp = states[1].floor = states[1].stale_since[0] = 6;
    const struct {
        uint64_t least_epoch;
        uint32_t least_stamp;
        uint32_t present;
        uint32_t current;
    } cases[] = {
        {1, 5, 0x1, 0x1}, {1, 6, 0x1, 0}, {1, 6, 0x2, 0x2}, {1, 6, 0x3, 0x2}, {2, 1, 0x3, 0},
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        decide(cases[i].present);
        survey.least_epoch = cases[i].least_epoch;
        survey.least_stamp = cases[i].least_stamp;
        struct takeover takeover = takeover_decide(&survey, (struct repairs_done){0});
        ck_assert_uint_eq(takeover.current, cases[i].current);
        ck_assert_int_eq(takeover.wait, cases[i].current != 0 ? WAIT_NONE : WAIT_TOO_FEW);
    }
}
END_TEST

START_TEST(a_blank_member_counts_only_once_it_has_caught_up)
{
    start(true);
    blank = 0x4;
    expect_serving(decide(ALL), 0xb, MEND_NOTHING, false);
    expect_serving(decide_after(ALL, (struct repairs_done){.caught_up = 0x4}), ALL, MEND_NOTHING,
                   false);
}
END_TEST

START_TEST(a_newcomer_stands_in_for_nobody_before_it_is_promoted)
{
    start(true);
    promote_on(0);
    ck_assert_int_eq(decide(0x5 | newcomer_slots(0x2)).wait, WAIT_TOO_FEW);
    expect_serving(decide(ALL | newcomer_slots(0x2)), ALL, MEND_NOTHING, false);
    ck_assert_uint_eq(survey_misplaced(&survey), 0);
}
END_TEST

START_TEST(any_one_witness_of_a_promotion_deposes_the_old_holder)
{
    start(true);
    promote_on(_i == 0 ? 0x8 : newcomer_slots(0x2));
    expect_serving(decide(ALL | newcomer_slots(0x2)), 0xd, MEND_NOTHING, false);
    ck_assert_uint_eq(survey_misplaced(&survey), 0x2);
}
END_TEST

START_TEST(a_member_may_have_yet_to_grow_but_is_never_ahead_of_the_map)
{
    start(false);
    spec.layout.stripes += 10;
    expect_serving(decide(ALL), ALL, MEND_NOTHING, false);
    states[0].spec.layout.stripes += 11;
    ck_assert(!answer(0));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_level_serves_with_exactly_the_members_that_suffice, 0, 5);
    tcase_add_test(tests, copies_never_wait_for_torn_stripes);
    tcase_add_test(tests, double_parity_waits_for_torn_stripes_as_single_does);
    tcase_add_loop_test(tests, without_redundancy_nothing_is_torn, 0, 4);
    tcase_add_test(tests, a_stale_copy_does_not_serve_alone);
    tcase_add_test(tests, a_blank_member_counts_only_once_it_has_caught_up);
    tcase_add_test(tests, a_newcomer_stands_in_for_nobody_before_it_is_promoted);
    tcase_add_loop_test(tests, any_one_witness_of_a_promotion_deposes_the_old_holder, 0, 2);
    tcase_add_test(tests, a_member_may_have_yet_to_grow_but_is_never_ahead_of_the_map);
    tcase_add_test(tests, a_clean_volume_needs_three_members);
    tcase_add_test(tests, a_stale_member_is_not_trusted_whatever_it_believes);
    tcase_add_test(tests, a_later_epoch_beats_a_higher_stamp);
    tcase_add_test(tests, a_torn_stripe_is_never_reconstructed_from);
    tcase_add_test(tests, only_complete_journal_records_are_replayed);
    tcase_add_test(tests, records_below_the_floor_are_ignored);
    tcase_add_test(tests, after_a_power_cut_dirty_regions_need_every_member);
    tcase_add_test(tests, one_restarted_member_catches_up_unless_the_rest_are_torn);
    tcase_add_test(tests, a_member_stays_stale_since_it_first_was);
    tcase_add_test(tests, a_member_is_stale_since_any_state_that_it_alone_may_have_got);
    tcase_add_test(tests, a_forced_start_needs_the_doubt_on_every_current_member);
    tcase_add_test(tests, a_replay_calls_for_the_resync_again);
    tcase_add_test(tests, a_malformed_answer_counts_for_nothing);
}

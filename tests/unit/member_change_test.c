/* A member that grows, and one that is rebuilt, through crashes of its node. */
#include "proto/codec.h"
#include "raid/worklist.h"
#include "tests/unit/owner_rig.h"

enum {
    OLD_STRIPES = 64,
    /* With 128K to an extent, both tables need more pages, and the member more segments. */
    NEW_STRIPES = 300000,
    NEW_BLOCK = NEW_STRIPES * (CHUNK_BYTES_MIN / BLOCK_BYTES) - 1,
};

static struct volume_state surveyed_state(void)
{
    struct volume_state state;
    uint64_t sequence = 0;
    ck_assert_uint_eq(call((struct member_command){.opcode = MEMBER_SURVEY}, STATE_BYTES_MAX), 0);
    ck_assert_int_eq(seal_read(volume_state_schema(), &state, &sequence, memory(), STATE_BYTES_MAX),
                     SEAL_GOOD);
    return state;
}

static bool is_blank(void)
{
    surveyed_state();
    return (owner->done.result & SURVEY_BLANK) != 0;
}

static const struct maps_header *read_maps(void)
{
    ck_assert_uint_eq(
        call((struct member_command){.opcode = MEMBER_READ_MAPS}, maps_bytes(&spec.layout)), 0);
    return (const struct maps_header *)memory();
}

static uint32_t stamp_of_region(uint32_t region)
{
    return ((const uint32_t *)(read_maps() + 1))[region] & REGION_STAMP;
}

static void restart_and_attach(void)
{
    restart();
    ck_assert_uint_eq(attach(5, false), STATUS_OK);
}

/* Returns whether it had been answered. */
static bool grow_and_crash_after(uint64_t delay_ns)
{
    spec.layout.stripes = NEW_STRIPES;
    owner->answers = 0;
    attachment_send(&owner->actor, &attachment,
                    (struct member_command){.opcode = MEMBER_RECORD_STATE},
                    slice_part(buffer, 0, (uint32_t)seal_state(state_at(1))), 0);
    sim_run(sim, delay_ns);
    bool answered = owner->answers == 1;
    ck_assert(!answered || owner->done.status == STATUS_OK);
    restart_and_attach();
    return answered;
}

static bool holds_a_grown_label(void)
{
    struct drive_label label;
    uint64_t sequence = 0;
    sim_device_peek(device, 0, memory(), STATE_BYTES_MAX);
    if (seal_read(drive_label_schema(), &label, &sequence, memory(), STATE_BYTES_MAX) != SEAL_GOOD)
        return false;
    bool grown = label.members[0].segments_count > 1;
    record_free(drive_label_schema(), &label);
    return grown;
}

START_TEST(growth_cut_short_at_any_moment_leaves_either_size)
{
    uint32_t untouched = 0;
    uint32_t halfway = 0;
    bool answered = false;
    drive_bytes = 5 * GIB;
    for (uint64_t delay_ns = 0; !answered; delay_ns += 20 * MICROSECOND_NS) {
        ck_assert_uint_lt(delay_ns, 10 * MILLISECOND_NS);
        tear_down();
        set_up();
        answered = grow_and_crash_after(delay_ns);
        uint64_t stripes = surveyed_state().spec.layout.stripes;
        ck_assert(stripes == NEW_STRIPES || (stripes == OLD_STRIPES && !answered));
        if (stripes == OLD_STRIPES)
            *(holds_a_grown_label() ? &halfway : &untouched) += 1;
        expect_block(1, 0xaa);

        ck_assert_uint_eq(record_state(state_at(2)), STATUS_OK);
        expect_block(NEW_BLOCK, 0);
        ck_assert_uint_eq(write_block(NEW_BLOCK, 0xbb, WRITE_DIRECT), STATUS_OK);
        restart_and_attach();
        expect_block(1, 0xaa);
        expect_block(NEW_BLOCK - 1, 0);
        expect_block(NEW_BLOCK, 0xbb);
    }
    ck_assert(untouched > 0 && halfway > 0);
}
END_TEST

START_TEST(a_member_neither_shrinks_nor_outgrows_its_drive)
{
    spec.layout.stripes = OLD_STRIPES - 1;
    ck_assert_uint_eq(record_state(state_at(1)), STATUS_INVALID_FIELD);
    spec.layout.stripes = NEW_STRIPES;
    ck_assert_uint_eq(record_state(state_at(1)), STATUS_MEMBER_FAILED);
    restart_and_attach();
    ck_assert_uint_eq(surveyed_state().spec.layout.stripes, OLD_STRIPES);
    expect_block(1, 0xaa);
}
END_TEST

static void create_newcomer(void)
{
    member = (struct uuid){{8}};
    layout_set_newcomer(&spec.layout, 2, &(struct layout_member){.uuid = member});
    ck_assert_uint_eq(attach(5, true), STATUS_OK);
    ck_assert_uint_eq(record_state(state_at(3)), STATUS_OK);
}

START_TEST(a_newcomer_is_blank_and_keeps_its_checkpoint_until_it_is_promoted)
{
    create_newcomer();
    ck_assert_uint_eq(write_block(9, 0xcc, WRITE_REPAIR), STATUS_OK);
    ck_assert_uint_eq(
        call((struct member_command){.opcode = MEMBER_CHECKPOINT, .transaction = 40}, 0), 0);
    restart_and_attach();
    ck_assert_uint_eq(record_state(state_at(6)), STATUS_OK);
    ck_assert(is_blank());
    ck_assert(read_maps()->checkpoint_stripes == 40 && read_maps()->checkpoint_stamp == 4);

    spec.layout.members[2].uuid = member;
    layout_set_newcomer(&spec.layout, 2, NULL);
    ck_assert_uint_eq(record_state(state_at(7)), STATUS_OK);
    restart_and_attach();
    ck_assert(!is_blank() && read_maps()->checkpoint_stripes == 0);
    expect_block(9, 0xcc);
}
END_TEST

START_TEST(a_member_takes_no_state_that_gives_it_another_role)
{
    create_newcomer();
    layout_set_newcomer(&spec.layout, 2, NULL);
    ck_assert_uint_eq(record_state(state_at(4)), STATUS_INVALID_FIELD);
    spec.layout.members[1].uuid = member;
    ck_assert_uint_eq(record_state(state_at(4)), STATUS_INVALID_FIELD);
}
END_TEST

START_TEST(stamps_that_it_was_given_outlast_a_crash)
{
    create_newcomer();
    uint32_t *words = memset(memory(), 0, BLOCK_BYTES);
    words[5] = 2;
    ck_assert_uint_eq(call((struct member_command){.opcode = MEMBER_TAKE_STAMPS},
                           layout_regions(&spec.layout) * sizeof(uint32_t)),
                      STATUS_OK);
    restart_and_attach();
    ck_assert(stamp_of_region(5) == 2 && stamp_of_region(4) == 0);
}
END_TEST

/* A discard and a repair are missed as any write is. */
START_TEST(every_change_is_stamped_while_a_member_is_absent)
{
    const uint64_t region_blocks = spec.layout.region_bytes / BLOCK_BYTES;
    ck_assert_uint_eq(write_block(3 * region_blocks, 0xbb, WRITE_DIRECT), STATUS_OK);
    call((struct member_command){.opcode = MEMBER_SETTLE, .transaction = UINT64_MAX}, 0);
    struct volume_state state = state_at(4);
    state.stale_since[1] = 4;
    state.absentees = true;
    ck_assert_uint_eq(record_state(state), STATUS_OK);
    ck_assert_uint_eq(stamp_of_region(3), 0);

    struct member_command zero =
        command_on_blocks(MEMBER_ZERO, 3 * spec.layout.region_bytes, CHUNK_BYTES_MIN);
    zero.mode = WRITE_REPAIR;
    ck_assert_uint_eq(call(zero, 0), STATUS_OK);
    ck_assert_uint_eq(write_block(2 * region_blocks, 0xbb, WRITE_REPAIR), STATUS_OK);
    restart_and_attach();
    ck_assert(stamp_of_region(1) == 0 && stamp_of_region(2) == 4 && stamp_of_region(3) == 4);
}
END_TEST

START_TEST(a_repair_is_told_whether_hosts_use_the_drive)
{
    ck_assert_uint_eq(write_block(2, 0xbb, WRITE_DIRECT), STATUS_OK);
    ck_assert_uint_eq(write_block(3, 0xbb, WRITE_REPAIR), STATUS_OK);
    ck_assert_uint_eq(owner->done.result, REPAIR_MET_HOSTS);
    sim_run(sim, SECOND_NS);
    for (uint64_t block = 4; block < 6; block++) {
        ck_assert_uint_eq(write_block(block, 0xbb, WRITE_REPAIR), STATUS_OK);
        ck_assert_uint_eq(owner->done.result, 0);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, growth_cut_short_at_any_moment_leaves_either_size);
    tcase_add_test(tests, a_member_neither_shrinks_nor_outgrows_its_drive);
    tcase_add_test(tests, a_newcomer_is_blank_and_keeps_its_checkpoint_until_it_is_promoted);
    tcase_add_test(tests, a_member_takes_no_state_that_gives_it_another_role);
    tcase_add_test(tests, stamps_that_it_was_given_outlast_a_crash);
    tcase_add_test(tests, every_change_is_stamped_while_a_member_is_absent);
    tcase_add_test(tests, a_repair_is_told_whether_hosts_use_the_drive);
}

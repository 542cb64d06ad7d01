/* The drive actor on a simulated device, driven as an owner would drive it, and as none should. */
#include "tests/unit/owner_rig.h"

START_TEST(what_the_drive_held_before_is_never_read)
{
    restart();
    ck_assert_uint_eq(attach(5, false), STATUS_OK);
    expect_block(0, 0);
    expect_block(1, 0xaa);
    expect_block(200, 0);

    SEND(&owner->actor, view.links[1], member_erase, .member = spec.layout.members[0].uuid);
    sim_run(sim, SECOND_NS);
    ck_assert(owner->erased);
    ck_assert_uint_eq(attach(5, true), STATUS_MEMBER_MISSING);
    member = spec.layout.members[0].uuid = (struct uuid){{8}};
    ck_assert_uint_eq(attach(1, true), STATUS_OK);
    ck_assert_uint_eq(write_block(0, 0xbb, WRITE_DIRECT), STATUS_OK);
    expect_block(1, 0);
}
END_TEST

START_TEST(a_fence_outlasts_a_restart_and_the_loss_of_either_copy)
{
    struct attachment deposed = attachment;
    ck_assert_uint_eq(attach(6, false), STATUS_OK);
    attachment = deposed;
    ck_assert_uint_eq(write_block(1, 0xbb, WRITE_DIRECT), STATUS_DETACHED);

    uint64_t copy = _i % 2;
    void (*lose)(uint64_t offset_bytes) = _i < 2 ? damage : spoil;
    lose(copy * LABEL_COPY_BYTES);
    lose(MEMBER_START_BYTES + copy * SUPERBLOCK_COPY_BYTES);
    restart();
    sim_run(sim, 5 * SECOND_NS);
    ck_assert_int_eq(owner->report.fault, FAULT_NONE);
    ck_assert_uint_eq(attach(5, false), STATUS_FENCED);
    ck_assert_uint_eq(owner->done.result, 6);
    lose((1 - copy) * LABEL_COPY_BYTES); /* the first has been mended by now */
    restart();
    ck_assert_uint_eq(attach(6, false), STATUS_OK);
    expect_block(1, 0xaa);
}
END_TEST

START_TEST(a_delayed_attach_undoes_no_later_one)
{
    attempts = 10;
    ck_assert_uint_eq(attach(5, false), STATUS_OK);
    struct attachment latest = attachment;
    attempts = 5;
    ck_assert_uint_eq(attach(5, false), STATUS_DETACHED);
    attachment = latest;
    expect_block(1, 0xaa);
}
END_TEST

START_TEST(a_member_with_damaged_maps_is_refused_until_renewed_as_blank)
{
    damage(MEMBER_START_BYTES + (_i == 0 ? REGIONS_OFFSET_BYTES : EXTENTS_OFFSET_BYTES));
    restart();
    ck_assert_uint_eq(attach(6, false), STATUS_MEMBER_FAILED);
    renewing = true;
    ck_assert_uint_eq(attach(4, false), STATUS_MEMBER_FAILED);
    ck_assert_uint_eq(attach(6, false), STATUS_OK);
    renewing = false;
    restart();
    ck_assert_uint_eq(attach(6, false), STATUS_OK);
    ck_assert_uint_eq(call((struct member_command){.opcode = MEMBER_SETTLE}, 0), STATUS_OK);
    ck_assert_uint_eq(owner->done.result, SURVEY_BLANK);
}
END_TEST

START_TEST(a_read_says_if_it_saw_a_write_that_may_be_undone)
{
    expect_block(0, 0);
    ck_assert_uint_eq(owner->done.result, 0);
    expect_block(1, 0xaa);
    ck_assert_uint_eq(owner->done.result, READ_UNSETTLED);
    call((struct member_command){.opcode = MEMBER_SETTLE, .transaction = transactions + 1}, 0);
    expect_block(1, 0xaa);
    ck_assert_uint_eq(owner->done.result, 0);
}
END_TEST

START_TEST(a_member_is_loaded_again_after_a_passing_read_error)
{
    uint8_t page[BLOCK_BYTES];
    sim_device_peek(device, MEMBER_START_BYTES + EXTENTS_OFFSET_BYTES, page, sizeof(page));
    damage(MEMBER_START_BYTES + EXTENTS_OFFSET_BYTES);
    restart();
    sim_device_poke(device, MEMBER_START_BYTES + EXTENTS_OFFSET_BYTES, page, sizeof(page));
    sim_run(sim, SECOND_NS);
    ck_assert_uint_eq(attach(5, false), STATUS_MEMBER_FAILED);
    sim_run(sim, SECOND_NS);
    ck_assert_uint_eq(attach(5, false), STATUS_OK);
    expect_block(1, 0xaa);
}
END_TEST

START_TEST(a_bad_block_stays_bad_until_it_is_rewritten)
{
    struct member_command spoil_two = command_on_blocks(MEMBER_SPOIL, BLOCK_BYTES, 2 * BLOCK_BYTES);
    spoil_two.mode = WRITE_REPAIR;
    ck_assert_uint_eq(call(spoil_two, 0), STATUS_OK);
    ck_assert_uint_eq(write_block(2, 0xbb, WRITE_DIRECT), STATUS_OK);
    restart();
    ck_assert_uint_eq(attach(5, false), STATUS_OK);
    ck_assert_uint_eq(call(command_on_blocks(MEMBER_READ, BLOCK_BYTES, BLOCK_BYTES), BLOCK_BYTES),
                      STATUS_READ_ERROR);
    expect_block(0, 0);
    expect_block(2, 0xbb);
}
END_TEST

START_TEST(another_clusters_drive_is_left_alone)
{
    sim_crash(machine);
    boot(2, true);
    ck_assert_int_eq(owner->report.fault, FAULT_OTHER_CLUSTER);
    ck_assert_uint_eq(attach(6, true), STATUS_MEMBER_FAILED);
    restart();
    ck_assert_uint_eq(attach(6, false), STATUS_OK);
    expect_block(1, 0xaa);
}
END_TEST

START_TEST(a_logged_write_changes_nothing_until_it_is_replayed)
{
    struct volume_state state = state_at(1);
    state.journalled = true;
    ck_assert_uint_eq(record_state(state), STATUS_OK);
    ck_assert_uint_eq(write_block(1, 0xbb, WRITE_DIRECT), NVME_SC_CMD_SEQ_ERROR);
    ck_assert_uint_eq(write_block(1, 0xbb, WRITE_APPLY), NVME_SC_CMD_SEQ_ERROR);
    ck_assert_uint_eq(write_block(1, 0xbb, WRITE_LOG), STATUS_OK);
    restart();
    ck_assert_uint_eq(attach(6, false), STATUS_OK);
    expect_block(1, 0xaa);

    struct member_command replay = command_on_blocks(MEMBER_REPLAY, BLOCK_BYTES, BLOCK_BYTES);
    replay.transaction = transactions;
    ck_assert_uint_eq(call(replay, 0), STATUS_OK);
    expect_block(1, 0xbb);
}
END_TEST

/* From the copy in memory, which spares the damaged journal; or later from the journal itself. */
START_TEST(a_replay_needs_no_data_and_leaves_no_buffer_behind)
{
    struct volume_state state = state_at(1);
    state.journalled = true;
    ck_assert_uint_eq(record_state(state), STATUS_OK);
    uint32_t pages_in_use = owner->actor.core->buffers.pages_in_use;
    ck_assert_uint_eq(write_block(1, 0xcc, WRITE_LOG), STATUS_OK);
    ck_assert_uint_eq(write_block(1, 0xbb, WRITE_LOG), STATUS_OK);
    if (_i == 0)
        damage(MEMBER_START_BYTES + layout_journal_offset_bytes(&spec.layout, 0));
    else
        sim_run(sim, 3 * SECOND_NS);

    struct member_command replay = command_on_blocks(MEMBER_REPLAY, BLOCK_BYTES, BLOCK_BYTES);
    replay.transaction = transactions;
    ck_assert_uint_eq(call(replay, 0), STATUS_OK);
    expect_block(1, 0xbb);
    sim_run(sim, 3 * SECOND_NS);
    ck_assert_uint_eq(owner->actor.core->buffers.pages_in_use, pages_in_use);
}
END_TEST

START_TEST(an_idle_drive_that_fails_is_reported_and_returns)
{
    sim_device_set_fault(device, _i == 0 ? SIM_DEVICE_DEAD : SIM_DEVICE_HUNG);
    sim_run(sim, 7 * SECOND_NS);
    ck_assert_int_eq(owner->report.fault, _i == 0 ? FAULT_IO : FAULT_HUNG);
    ck_assert_uint_ne(attach(5, false), STATUS_OK);
    sim_device_set_fault(device, SIM_DEVICE_HEALTHY);
    sim_run(sim, 10 * SECOND_NS);
    ck_assert_int_eq(owner->report.fault, FAULT_NONE);
    ck_assert_uint_eq(attach(5, false), STATUS_OK);
    expect_block(1, 0xaa);
}
END_TEST

START_TEST(a_dead_drive_is_not_taken_for_a_bad_sector)
{
    struct member_command read = command_on_blocks(MEMBER_READ, 0, BLOCK_BYTES);
    spoil(MEMBER_START_BYTES + layout_data_offset_bytes(&spec.layout));
    ck_assert_uint_eq(call(read, BLOCK_BYTES), STATUS_READ_ERROR);
    expect_block(1, 0xaa);
    sim_device_set_fault(device, SIM_DEVICE_DEAD);
    ck_assert_uint_eq(call(read, BLOCK_BYTES), STATUS_MEMBER_FAILED);
}
END_TEST

START_TEST(a_hung_drive_keeps_only_its_share_of_the_buffers)
{
    const uint32_t reads = BUFFER_BYTES_MAX / BLOCK_BYTES;
    sim_device_set_fault(device, SIM_DEVICE_HUNG);
    owner->answers = 0;
    for (uint32_t i = 0; i < reads; i++)
        attachment_send(&owner->actor, &attachment, command_on_blocks(MEMBER_READ, 0, BLOCK_BYTES),
                        slice_part(buffer, 0, BLOCK_BYTES), i);
    for (uint32_t i = 0; i < reads && sim_now_ns(sim) < 10 * SECOND_NS; i++)
        sim_run(sim, SECOND_NS);
    ck_assert_uint_eq(owner->answers, reads - reads / 4);
}
END_TEST

START_TEST(malformed_commands_get_a_status)
{
    const struct {
        struct member_command command;
        uint32_t data_bytes;
        uint16_t status;
    } cases[] = {
        {command_on_blocks(MEMBER_READ, MIB, 512), 512, STATUS_OUT_OF_RANGE},
        {command_on_blocks(MEMBER_WRITE, CHUNK_BYTES_MIN - 512, 1024), 1024, STATUS_OUT_OF_RANGE},
        {{.opcode = MEMBER_ZERO, .blocks_less_one = UINT32_MAX}, 0, STATUS_OUT_OF_RANGE},
        {{.opcode = MEMBER_FIND_WRITTEN, .first_block = UINT64_MAX}, 0, STATUS_OUT_OF_RANGE},
        {command_on_blocks(MEMBER_READ, 0, 4096), 512, STATUS_INVALID_FIELD},
        {command_on_blocks(MEMBER_WRITE, 0, 4096), 0, STATUS_INVALID_FIELD},
        {command_on_blocks(MEMBER_REPLAY, 0, 4096), 0, NVME_SC_CMD_SEQ_ERROR},
        {{.opcode = MEMBER_ZERO, .mode = 9, .transaction = 9}, 0, NVME_SC_CMD_SEQ_ERROR},
        {{.opcode = MEMBER_SURVEY}, 512, STATUS_INVALID_FIELD},
        {{.opcode = MEMBER_READ_MAPS}, 4, STATUS_INVALID_FIELD},
        {{.opcode = MEMBER_TAKE_STAMPS}, 4, STATUS_INVALID_FIELD},
        {{.opcode = MEMBER_CHECKPOINT, .transaction = 65}, 0, STATUS_OUT_OF_RANGE},
        {{.opcode = MEMBER_RECORD_STATE}, 0, STATUS_INVALID_FIELD},
        {{.opcode = MEMBER_RECORD_STATE}, 512, STATUS_INVALID_FIELD},
        {{.opcode = MEMBER_ATTACH}, 3, STATUS_INVALID_FIELD},
        {{.opcode = MEMBER_DOUBT}, 8, STATUS_INVALID_FIELD},
        {{.opcode = MEMBER_CENSUS}, 512, STATUS_INVALID_FIELD},
        {{.opcode = 0xfc}, 0, STATUS_INVALID_OPCODE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(call(cases[i].command, cases[i].data_bytes) == cases[i].status, "case %zu",
                      i);
    expect_block(1, 0xaa);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, what_the_drive_held_before_is_never_read);
    tcase_add_loop_test(tests, a_fence_outlasts_a_restart_and_the_loss_of_either_copy, 0, 4);
    tcase_add_test(tests, a_delayed_attach_undoes_no_later_one);
    tcase_add_loop_test(tests, a_member_with_damaged_maps_is_refused_until_renewed_as_blank, 0, 2);
    tcase_add_test(tests, another_clusters_drive_is_left_alone);
    tcase_add_test(tests, a_logged_write_changes_nothing_until_it_is_replayed);
    tcase_add_loop_test(tests, a_replay_needs_no_data_and_leaves_no_buffer_behind, 0, 2);
    tcase_add_loop_test(tests, an_idle_drive_that_fails_is_reported_and_returns, 0, 2);
    tcase_add_test(tests, a_hung_drive_keeps_only_its_share_of_the_buffers);
    tcase_add_test(tests, a_dead_drive_is_not_taken_for_a_bad_sector);
    tcase_add_test(tests, a_bad_block_stays_bad_until_it_is_rewritten);
    tcase_add_test(tests, a_read_says_if_it_saw_a_write_that_may_be_undone);
    tcase_add_test(tests, a_member_is_loaded_again_after_a_passing_read_error);
    tcase_add_test(tests, malformed_commands_get_a_status);
}

/* The host actor and the NVMe/TCP initiator under it, against a scripted target on two ports. */
#include "actors/host.h"
#include "tests/unit/scripted_target.h"
#include "tests/unit/unit.h"

#define KEEP_ALIVE_NS (2 * SECOND_NS)
#define PATIENCE_NS (10 * SECOND_NS)

enum {
    BLOCK_BYTES = 4096,
    LONG_BYTES = 16 * BLOCK_BYTES,
};

static struct script *script;
static actor_id host;
static slice buffer;
static uint32_t extra_io_queues;
static uint64_t next_tag;
static uint8_t pattern[LONG_BYTES + 1];

static void set_up(void)
{
    script = script_create();
    extra_io_queues = 0;
    next_tag = 0;
    script->ports[1].ana_state = NVME_ANA_STATE_OPTIMIZED;
    buffer = buffer_try_take(&script->core, RESERVE_FRONT, 2 * LONG_BYTES);
    for (size_t i = 0; i < sizeof(pattern); i++)
        pattern[i] = (uint8_t)(i % 251 + 1);
}

static void tear_down(void)
{
    script_destroy(script);
}

static void connect_host(bool digests)
{
    struct address addresses[] = {{.host = "127.0.0.1", .port = 1},
                                  {.host = "127.0.0.1", .port = 2}};
    struct host_setup setup = {.addresses = addresses,
                               .address_count = COUNT_OF(addresses),
                               .subsystem_nqn = "nqn.2026-12.io.braid:test",
                               .host_nqn = "nqn.2026-12.io.braid.client:test",
                               .digests = digests,
                               .extra_io_queues = extra_io_queues,
                               .keep_alive_ns = KEEP_ALIVE_NS,
                               .reconnect_delay_ns = SECOND_NS,
                               .patience_ns = PATIENCE_NS};
    host = host_spawn(&script->core, &setup);
    script_wait(script, MILLISECOND_NS);
}

/* Returns the command that the target gets next, now or later. */
static struct script_command *post(enum volume_operation operation, uint32_t bytes)
{
    struct script_command *command = &script->commands[script->command_count];
    struct volume_request body = {.tag = next_tag++,
                                  .data = slice_part(buffer, 0, bytes),
                                  .operation = operation,
                                  .nsid = 1,
                                  .offset_bytes = 3 * BLOCK_BYTES,
                                  .length_bytes = bytes};
    if (operation == VOLUME_WRITE)
        memcpy(slice_data(&script->core, buffer), pattern, bytes);
    script_post(script, host, MESSAGE_volume_request, &body, sizeof(body));
    script_run(script);
    return command;
}

static void expect_answer(uint16_t status)
{
    script_run(script);
    ck_assert_uint_eq(script->answer_count, 1);
    ck_assert_uint_eq(script->answers[0].status, status);
}

static void expect_commands(uint32_t count, uint16_t last_port)
{
    script_run(script);
    ck_assert_uint_eq(script->answer_count, 0);
    ck_assert_uint_eq(script->command_count, count);
    ck_assert_uint_eq(script->commands[count - 1].stream->port, last_port);
}

/* The bits of a loop's index choose digests, a wire that trickles, and one more thing. */
static bool vary(int index)
{
    script->step_bytes = index & 2 ? 7 : UINT32_MAX;
    connect_host(index & 1);
    return index & 4;
}

START_TEST(reads_in_parts)
{
    bool success_flag = vary(_i);
    struct script_command *read = post(VOLUME_READ, LONG_BYTES);
    ck_assert_uint_eq(read->entry.cdw10, 3);
    ck_assert_uint_eq(read->entry.cdw12, 15);
    script_transfer(read, 0, 0, 1000, pattern);
    script_transfer(read, PDU_LAST | (success_flag ? PDU_SUCCESS : 0), 1000, LONG_BYTES - 1000,
                    pattern + 1000);
    if (!success_flag)
        script_respond(read, STATUS_OK, 0);
    expect_answer(STATUS_OK);
    ck_assert_mem_eq(slice_data(&script->core, buffer), pattern, LONG_BYTES);
}

START_TEST(writes_in_the_capsule_or_on_request)
{
    uint32_t bytes = vary(_i) ? LONG_BYTES : SCRIPT_CAPSULE_BYTES;
    struct script_command *write = post(VOLUME_WRITE, bytes);
    ck_assert_uint_eq(write->data.count, bytes == LONG_BYTES ? 0 : bytes);
    for (uint32_t at = write->data.count; at < bytes; at += bytes / 2) {
        script_transfer(write, 0, at, bytes / 2, NULL);
        script_run(script);
        ck_assert_uint_eq(write->data.count, at + bytes / 2);
    }
    ck_assert_mem_eq(write->data.data, pattern, bytes);
    script_respond(write, STATUS_OK, 0);
    expect_answer(STATUS_OK);
}

enum misdeed {
    SUCCESS_WITHOUT_DATA,
    SHORT_READ,
    LONG_READ,
    WILD_OFFSET,
    R2T_FOR_READ,
    EARLY_SUCCESS,
    DAMAGED_DATA,
    DAMAGED_HEADER,
    STALE_ID,
    WILD_ID,
    TWO_LENGTHS,
    SECOND_IC_RESPONSE,
    TERMINATION,
    HOSTS_PDU,
    SUCCESS_WITHOUT_R2T,
    DATA_FOR_WRITE,
    LONG_R2T,
    EMPTY_R2T,
    TWO_R2TS,
};

static const struct {
    enum volume_operation operation;
    const char *complaint;
} misdeeds[] = {
    [SUCCESS_WITHOUT_DATA] = {VOLUME_READ, "success after 0 of"},
    [SHORT_READ] = {VOLUME_READ, "success after 512 of"},
    [LONG_READ] = {VOLUME_READ, "moves 65537 bytes"},
    [WILD_OFFSET] = {VOLUME_READ, "at 4294967295"},
    [R2T_FOR_READ] = {VOLUME_READ, "wrong direction"},
    [EARLY_SUCCESS] = {VOLUME_READ, "before its last data"},
    [DAMAGED_DATA] = {VOLUME_READ, "match its digest"},
    [DAMAGED_HEADER] = {VOLUME_READ, "header digest"},
    [STALE_ID] = {VOLUME_READ, "not outstanding"},
    [WILD_ID] = {VOLUME_READ, "not outstanding"},
    [TWO_LENGTHS] = {VOLUME_READ, "announced 512"},
    [SECOND_IC_RESPONSE] = {VOLUME_READ, "out of turn"},
    [TERMINATION] = {VOLUME_READ, "ended the connection"},
    [HOSTS_PDU] = {VOLUME_READ, "bad PDU"},
    [SUCCESS_WITHOUT_R2T] = {VOLUME_WRITE, "success after 0 of"},
    [DATA_FOR_WRITE] = {VOLUME_WRITE, "wrong direction"},
    [LONG_R2T] = {VOLUME_WRITE, "moves 65537 bytes"},
    [EMPTY_R2T] = {VOLUME_WRITE, "moves 0 bytes"},
    [TWO_R2TS] = {VOLUME_WRITE, "two R2Ts"},
};

static void commit(enum misdeed misdeed, struct script_command command)
{
    union pdu_header header = {.transfer = {.command_id = command.entry.id, .length_bytes = 512}};
    switch (misdeed) {
    case SUCCESS_WITHOUT_DATA:
    case SUCCESS_WITHOUT_R2T:
        script_respond(&command, STATUS_OK, 0);
        return;
    case SHORT_READ:
        script_transfer(&command, PDU_LAST | PDU_SUCCESS, 0, 512, pattern);
        return;
    case LONG_READ:
    case LONG_R2T:
        script_transfer(&command, 0, 0, LONG_BYTES + 1, misdeed == LONG_READ ? pattern : NULL);
        return;
    case WILD_OFFSET:
        script_transfer(&command, 0, UINT32_MAX, 512, pattern);
        return;
    case R2T_FOR_READ:
    case DATA_FOR_WRITE:
        script_transfer(&command, 0, 0, 512, misdeed == R2T_FOR_READ ? NULL : pattern);
        return;
    case EARLY_SUCCESS:
        script_transfer(&command, PDU_SUCCESS, 0, LONG_BYTES, pattern);
        return;
    case DAMAGED_DATA:
    case DAMAGED_HEADER:
        script_transfer(&command, PDU_LAST | PDU_SUCCESS, 0, LONG_BYTES,
                        pattern)[misdeed == DAMAGED_DATA ? 5000 : 10] ^= 1;
        return;
    case STALE_ID:
    case WILD_ID:
        command.entry.id ^= misdeed == STALE_ID ? 0x400 : 0x3ff;
        script_respond(&command, STATUS_READ_ERROR, 0);
        return;
    case TWO_LENGTHS:
        header.common.type = PDU_C2H_DATA;
        script_send(command.stream, header, pattern, LONG_BYTES + 1);
        return;
    case SECOND_IC_RESPONSE:
    case TERMINATION:
    case HOSTS_PDU:
        header.common.type = (uint8_t[]){PDU_IC_RESPONSE, PDU_C2H_TERMINATE,
                                         PDU_COMMAND}[misdeed - SECOND_IC_RESPONSE];
        script_send(command.stream, header, NULL, 0);
        return;
    case EMPTY_R2T:
        script_transfer(&command, 0, 0, 0, NULL);
        return;
    case TWO_R2TS:
        script_transfer(&command, 0, 0, LONG_BYTES / 2, NULL);
        script_transfer(&command, 0, SCRIPT_H2C_BYTES_MAX, 512, NULL);
    }
}

START_TEST(a_target_that_breaks_the_protocol_is_dropped)
{
    connect_host(true);
    struct script_command *command = post(misdeeds[_i].operation, LONG_BYTES);
    commit(_i, *command);
    script_run(script);
    ck_assert(command->stream->closed);
    ck_assert_msg(strstr(script->last_log, misdeeds[_i].complaint), "%s", script->last_log);
    ck_assert_uint_eq(((uint8_t *)slice_data(&script->core, buffer))[LONG_BYTES], 0);
    script_wait(script, SECOND_NS);
    expect_commands(2, 1);
}

START_TEST(resends_on_another_path_at_once)
{
    script->ports[2].ana_state = NVME_ANA_STATE_OPTIMIZED;
    connect_host(false);
    post(VOLUME_WRITE, BLOCK_BYTES)->stream->shut = true;
    expect_commands(2, 2);
    script_respond(&script->commands[1], STATUS_OK, 0);
    expect_answer(STATUS_OK);
}

START_TEST(waits_after_an_ana_error_until_a_notice)
{
    connect_host(false);
    script->ports[1].ana_state = NVME_ANA_STATE_INACCESSIBLE;
    script_respond(post(VOLUME_WRITE, BLOCK_BYTES), STATUS_INACCESSIBLE, 0);
    script_wait(script, PATIENCE_NS / 2);
    expect_commands(1, 1);
    script_announce(script, 2, NVME_ANA_STATE_OPTIMIZED);
    expect_commands(2, 2);

    script_announce(script, 2, NVME_ANA_STATE_INACCESSIBLE);
    script_announce(script, 1, NVME_ANA_STATE_OPTIMIZED);
    script_run(script);
    post(VOLUME_READ, BLOCK_BYTES);
    expect_commands(3, 1);
}

START_TEST(fails_only_after_its_patience_and_backs_off_meanwhile)
{
    script->ports[1].refusing = true;
    connect_host(false);
    post(VOLUME_READ, BLOCK_BYTES);
    script_wait(script, PATIENCE_NS);
    ck_assert_uint_eq(script->answer_count, 0);
    script_wait(script, 100 * MILLISECOND_NS);
    expect_answer(STATUS_INACCESSIBLE);
    ck_assert(script->ports[1].connects >= 10 && script->ports[1].connects <= 20);
}

START_TEST(retries_other_errors_five_times_unless_told_not_to)
{
    uint16_t status = _i == 0 ? NVME_SC_INTERNAL : STATUS_READ_ERROR;
    connect_host(false);
    post(VOLUME_READ, BLOCK_BYTES);
    for (uint32_t i = 0; i < script->command_count; i++) {
        script_respond(&script->commands[i], status, 0);
        script_run(script);
    }
    expect_answer(status);
    ck_assert_uint_eq(script->command_count, _i == 0 ? 6 : 1);
}

START_TEST(drops_a_controller_that_misses_its_keep_alive)
{
    script->ports[2].ana_state = NVME_ANA_STATE_OPTIMIZED;
    connect_host(false);
    post(VOLUME_READ, BLOCK_BYTES);
    script_wait(script, 2 * KEEP_ALIVE_NS);
    expect_commands(1, 1);
    script->ports[1].mute = true;
    script_wait(script, 2 * KEEP_ALIVE_NS);
    expect_commands(2, 2);
}

START_TEST(distrusts_an_ana_log_that_overruns)
{
    script->ports[1].ana_extra_nsids = _i == 0 ? 1000 : UINT32_MAX - 1;
    connect_host(false);
    post(VOLUME_READ, BLOCK_BYTES);
    ck_assert_uint_eq(script->command_count, 0);
    ck_assert_ptr_nonnull(strstr(script->last_log, "ANA log overruns"));
}

START_TEST(refuses_part_of_a_block)
{
    connect_host(false);
    post(VOLUME_WRITE, 512);
    expect_answer(STATUS_INVALID_FIELD);
    ck_assert_uint_eq(script->command_count, 0);
}

START_TEST(keeps_to_the_controllers_queue_size)
{
    connect_host(false);
    for (int i = 0; i < 200; i++)
        post(VOLUME_WRITE, BLOCK_BYTES);
    expect_commands(127, 1);
    script_respond(&script->commands[5], STATUS_OK, 0);
    expect_answer(STATUS_OK);
    ck_assert_uint_eq(script->command_count, 128);
}

static const struct {
    uint32_t granted; /* completion and submission queues, each less one */
    uint32_t used;
} grants[] = {{0, 1}, {0x10002, 2}, {0x20001, 2}, {0x30003, 4}, {0xfffefffe, 4}};

START_TEST(spreads_requests_over_the_queues_that_it_is_granted)
{
    uint32_t used = grants[_i].used;
    extra_io_queues = 3;
    script->ports[1].queues_granted = grants[_i].granted;
    connect_host(false);
    ck_assert_uint_eq(script->ports[1].connects, 1 + used);
    for (uint32_t i = 0; i < 8; i++) {
        const struct script_stream *stream = post(VOLUME_READ, BLOCK_BYTES)->stream;
        for (uint32_t earlier = 0; earlier < i; earlier++)
            ck_assert((script->commands[earlier].stream == stream) == (earlier % used == i % used));
    }
}

START_TEST(the_loss_of_any_queue_ends_them_all)
{
    extra_io_queues = 1;
    script->ports[1].queues_granted = 0x10001;
    script->ports[2].ana_state = NVME_ANA_STATE_OPTIMIZED;
    connect_host(false);
    struct script_command *first = post(VOLUME_WRITE, BLOCK_BYTES);
    post(VOLUME_WRITE, BLOCK_BYTES)->stream->shut = true;
    expect_commands(4, 2);
    ck_assert(first->stream->closed);
}

START_TEST(stops_cleanly)
{
    script->ports[2].mute = true;
    connect_host(false);
    post(VOLUME_READ, BLOCK_BYTES);
    script_post(script, host, MESSAGE_host_stop, &(struct host_stop){0}, sizeof(struct host_stop));
    expect_answer(STATUS_CONNECTION_LOST);
    ck_assert(script->host_stopped);
    ck_assert_ptr_null(core_find_actor(&script->core, host));
    for (uint32_t i = 0; i < script->stream_count; i++)
        ck_assert(script->streams[i].closed);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, reads_in_parts, 0, 8);
    tcase_add_loop_test(tests, writes_in_the_capsule_or_on_request, 0, 8);
    tcase_add_loop_test(tests, a_target_that_breaks_the_protocol_is_dropped, 0, COUNT_OF(misdeeds));
    tcase_add_test(tests, resends_on_another_path_at_once);
    tcase_add_test(tests, waits_after_an_ana_error_until_a_notice);
    tcase_add_test(tests, fails_only_after_its_patience_and_backs_off_meanwhile);
    tcase_add_loop_test(tests, retries_other_errors_five_times_unless_told_not_to, 0, 2);
    tcase_add_test(tests, drops_a_controller_that_misses_its_keep_alive);
    tcase_add_loop_test(tests, distrusts_an_ana_log_that_overruns, 0, 2);
    tcase_add_test(tests, refuses_part_of_a_block);
    tcase_add_test(tests, keeps_to_the_controllers_queue_size);
    tcase_add_loop_test(tests, spreads_requests_over_the_queues_that_it_is_granted, 0,
                        COUNT_OF(grants));
    tcase_add_test(tests, the_loss_of_any_queue_ends_them_all);
    tcase_add_test(tests, stops_cleanly);
}

/* The target's framing and data transfer, and its answer to each kind of malformed PDU. */
#include "proto/backend.h"
#include "tests/unit/target_rig.h"

static uint8_t pattern[RAW_DATA_BYTES_MAX];

static void start(void)
{
    rig_start();
    for (size_t i = 0; i < sizeof(pattern); i++)
        pattern[i] = (uint8_t)sim_random(rig.sim, 256);
}

static void check_round_trip(struct raw_host *io)
{
    ck_assert_uint_eq(run_command(io, block_command(nvme_cmd_write, 9, 4), pattern), STATUS_OK);
    ck_assert_uint_eq(run_command(io, block_command(nvme_cmd_read, 9, 4), NULL), STATUS_OK);
    ck_assert_mem_eq(io->data, pattern, 16 * KIB);
}

START_TEST(the_reference_digest_is_crc32c)
{
    ck_assert_uint_eq(raw_crc32c("123456789", 9), 0xe3069283);
}

START_TEST(data_survives_with_each_choice_of_digests)
{
    start();
    struct raw_host *io = rig_connect((struct connect_options){.digests = _i}).io;
    check_round_trip(io);

    union pdu_header piece = await_r2t(io, block_command(nvme_cmd_write, 256, 256));
    static const uint32_t ends[] = {4, 70000, 70512, sizeof(pattern)};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        piece.transfer.length_bytes = ends[i] - piece.transfer.offset_bytes;
        piece.common.flags = ends[i] == sizeof(pattern) ? PDU_LAST : 0;
        raw_send(io, piece, pattern + piece.transfer.offset_bytes, piece.transfer.length_bytes);
        piece.transfer.offset_bytes = ends[i];
    }
    ck_assert_uint_eq(await_status(io), STATUS_OK);
    ck_assert_mem_eq(rig.volume + MIB, pattern, MIB);
    ck_assert_uint_eq(run_command(io, block_command(nvme_cmd_read, 256, 256), NULL), STATUS_OK);
    ck_assert_mem_eq(io->data, pattern, MIB);
    rig_finish();
}

/* More PDUs than one send can gather, and more data than the connection may hold. */
START_TEST(a_full_queue_is_answered)
{
    start();
    memcpy(rig.volume, pattern, sizeof(pattern));
    struct raw_host *io = rig_connect((struct connect_options){.digests = BOTH_DIGESTS}).io;
    rig.holding = true;
    for (uint32_t id = 0; id < FRONTEND_DEPTH_MAX; id++) {
        struct nvme_command read = block_command(nvme_cmd_read, id, 3);
        read.id = id;
        send_command(io, read, NULL);
    }
    rig_settle();
    ck_assert_uint_eq(rig_pages_in_use() * BUFFER_PAGE_BYTES, BUFFER_BYTES_MAX / 4);
    rig_release();
    for (uint32_t id = 0; id < FRONTEND_DEPTH_MAX; id++) {
        ck_assert_uint_eq(await_status(io), STATUS_OK);
        ck_assert_uint_eq(io->header.response.completion.command_id, id);
        ck_assert_mem_eq(io->data, pattern + id * 4 * KIB, 12 * KIB);
    }
    rig_finish();
}

START_TEST(padding_before_data_is_skipped)
{
    start();
    struct raw_host *io = rig_connect((struct connect_options){0}).io;
    struct pdu_common *common =
        &frame_command(io, block_command(nvme_cmd_write, 0, 1), pattern)->common;
    common->data_offset_bytes = 128;
    common->total_bytes = io->frame_bytes = 128 + RIG_BLOCK_BYTES;
    memcpy(io->frame + 128, pattern, RIG_BLOCK_BYTES);
    raw_send_frame(io);
    ck_assert_uint_eq(await_status(io), STATUS_OK);
    ck_assert_mem_eq(rig.volume, pattern, RIG_BLOCK_BYTES);
    rig_finish();
}

START_TEST(without_flow_control_a_read_needs_no_response)
{
    start();
    struct raw_host *io =
        rig_connect((struct connect_options){.attributes = CONNECT_FLOW_CONTROL_OFF}).io;
    check_round_trip(io);
    ck_assert(io->header.common.flags & PDU_SUCCESS);
    ck_assert(raw_silent(io));
    ck_assert_uint_eq(rig_pages_in_use(), 0);
    rig_finish();
}

START_TEST(damaged_data_fails_only_its_command)
{
    start();
    struct raw_host *io = rig_connect((struct connect_options){.digests = BOTH_DIGESTS}).io;
    if (_i == 0)
        frame_command(io, block_command(nvme_cmd_write, 0, 1), pattern);
    else
        raw_frame(io, await_r2t(io, block_command(nvme_cmd_write, 0, 16)), pattern, 64 * KIB);
    io->frame[1000] ^= 1;
    raw_send_frame(io);
    ck_assert_uint_eq(await_status(io), STATUS_DATA_DAMAGED);
    ck_assert_uint_eq(rig.requests, 0);
    check_round_trip(io);
    rig_finish();
}

enum base_pdu {
    GREETING,
    EARLY_COMMAND,
    SECOND_GREETING,
    READ,
    DIGESTED_READ,
    CAPSULE_WRITE,
    OVERSIZE_CAPSULE,
    R2T_DATA,
    EXCESS_R2T_DATA,
};

/* Each is a PDU with some bits of one byte flipped, and the termination that it must get. */
static const struct {
    enum base_pdu base;
    uint32_t offset;
    uint8_t flip;
    enum pdu_fault fault;
    uint32_t information;
} malformed[] = {
    {GREETING, 0, 'G', PDU_FAULT_HEADER_FIELD, 0},
    {GREETING, 0, PDU_IC_RESPONSE, PDU_FAULT_HEADER_FIELD, 0},
    {GREETING, 2, 1, PDU_FAULT_HEADER_FIELD, 2},
    {GREETING, 4, 4, PDU_FAULT_HEADER_FIELD, 4},
    {GREETING, 8, 1, PDU_FAULT_UNSUPPORTED, 8},
    {GREETING, 10, 1, PDU_FAULT_UNSUPPORTED, 10},
    {EARLY_COMMAND, 0, 0, PDU_FAULT_SEQUENCE, 0},
    {SECOND_GREETING, 0, 0, PDU_FAULT_SEQUENCE, 0},
    {READ, 0, PDU_COMMAND ^ 8, PDU_FAULT_HEADER_FIELD, 0},
    {READ, 1, PDU_HEADER_DIGEST, PDU_FAULT_HEADER_FIELD, 1},
    {READ, 2, 0x80, PDU_FAULT_HEADER_FIELD, 2},
    {READ, 4, 72, PDU_FAULT_HEADER_FIELD, 4},
    {READ, 7, 0xff, PDU_FAULT_HEADER_FIELD, 4},
    {DIGESTED_READ, 1, PDU_HEADER_DIGEST, PDU_FAULT_HEADER_FIELD, 1},
    {DIGESTED_READ, 50, 1, PDU_FAULT_HEADER_DIGEST, 0},
    {CAPSULE_WRITE, 1, PDU_DATA_DIGEST, PDU_FAULT_HEADER_FIELD, 1},
    {CAPSULE_WRITE, 3, 8, PDU_FAULT_HEADER_FIELD, 3},
    {OVERSIZE_CAPSULE, 0, 0, PDU_FAULT_DATA_LIMIT, 0},
    {R2T_DATA, 1, PDU_LAST, PDU_FAULT_HEADER_FIELD, 1},
    {R2T_DATA, 8, 1, PDU_FAULT_HEADER_FIELD, 8},
    {R2T_DATA, 10, 2, PDU_FAULT_HEADER_FIELD, 10},
    {R2T_DATA, 11, 0xff, PDU_FAULT_HEADER_FIELD, 10},
    {R2T_DATA, 12, 4, PDU_FAULT_DATA_RANGE, 0},
    {R2T_DATA, 16, 4, PDU_FAULT_HEADER_FIELD, 16},
    {EXCESS_R2T_DATA, 0, 0, PDU_FAULT_DATA_RANGE, 0},
};

static struct raw_host *frame_base(enum base_pdu base)
{
    struct connect_options options = {.digests = base == DIGESTED_READ ? BOTH_DIGESTS : 0};
    struct raw_host *host = base <= EARLY_COMMAND ? rig_open(0) : rig_connect(options).io;
    if (base == GREETING || base == SECOND_GREETING) {
        raw_frame(host, (union pdu_header){0}, NULL, 0);
    } else if (base == CAPSULE_WRITE || base == OVERSIZE_CAPSULE) {
        frame_command(host, block_command(nvme_cmd_write, 0, base == CAPSULE_WRITE ? 1 : 5),
                      pattern);
    } else if (base == R2T_DATA || base == EXCESS_R2T_DATA) {
        union pdu_header header = await_r2t(host, block_command(nvme_cmd_write, 0, 1));
        header.transfer.length_bytes += base == EXCESS_R2T_DATA ? 4 : 0;
        raw_frame(host, header, pattern, header.transfer.length_bytes);
    } else {
        frame_command(host, block_command(nvme_cmd_read, 0, 1), NULL);
    }
    return host;
}

static void expect_termination(struct raw_host *host, enum pdu_fault fault, uint32_t information)
{
    ck_assert(raw_receive(host));
    ck_assert_uint_eq(host->header.common.type, PDU_C2H_TERMINATE);
    ck_assert_uint_eq(host->header.terminate.fault, fault);
    ck_assert_uint_eq(host->header.terminate.information, information);
    ck_assert_uint_ge(host->data_bytes, sizeof(struct pdu_common));
    ck_assert_mem_eq(host->data, host->frame, host->data_bytes);
    ck_assert(!raw_receive(host));
}

START_TEST(a_malformed_pdu_ends_only_its_connection)
{
    start();
    struct raw_host *bystander = rig_connect((struct connect_options){.host = 1}).io;
    struct raw_host *host = frame_base(malformed[_i].base);
    host->frame[malformed[_i].offset] ^= malformed[_i].flip;
    raw_send_frame(host);

    uint32_t information = malformed[_i].information;
    if (malformed[_i].fault == PDU_FAULT_HEADER_DIGEST)
        memcpy(&information, host->frame + sizeof(struct pdu_command), sizeof(information));
    expect_termination(host, malformed[_i].fault, information);
    ck_assert_uint_eq(rig.requests, 0);
    check_round_trip(bystander);
    rig_finish();
}

START_TEST(overrunning_the_queue_ends_it)
{
    start();
    struct raw_host *io = rig_connect((struct connect_options){0}).io;
    rig.holding = true;
    for (uint32_t i = 0; i <= FRONTEND_DEPTH_MAX; i++)
        send_command(io, block_command(nvme_cmd_read, 0, 1), NULL);
    expect_termination(io, PDU_FAULT_SEQUENCE, 0);
    ck_assert_uint_eq(rig_pages_in_use(), FRONTEND_DEPTH_MAX); /* still lent */
    rig_finish();
}

/* Whatever one damaged header does to its own connection, nothing crashes or leaks. */
START_TEST(random_damage_is_contained)
{
    start();
    struct raw_host *bystander = rig_connect((struct connect_options){.host = 1}).io;
    for (int skip = 0; skip < 1000 * _i; skip++)
        sim_random(rig.sim, 2);
    for (int round = 0; round < 50; round++) {
        struct raw_host *host = frame_base(READ + sim_random(rig.sim, R2T_DATA - READ + 1));
        for (int flips = 0; flips < 2; flips++)
            host->frame[sim_random(rig.sim, 72)] ^= 1 << sim_random(rig.sim, 8);
        raw_send_frame(host);
        rig_settle();
    }
    check_round_trip(bystander);
    rig_finish();
}

START_TEST(the_back_end_passes_commands_through)
{
    start();
    struct association peer =
        rig_connect((struct connect_options){.port = BACKEND_PORT, .nqn = RIG_BACKEND_NQN});
    ck_assert_uint_eq(last_result(peer.io) >> 32, BACKEND_VERSION);
    struct nvme_command command = {
        .opcode = MEMBER_WRITE, .nsid = member_handle(0, 5), .sgl.length_bytes = MIB};
    ck_assert_uint_eq(run_command(peer.io, command, pattern), STATUS_OK);
    ck_assert_uint_eq(last_result(peer.io), RIG_DRIVE_RESULT);
    ck_assert_uint_eq(run_command(peer.io, command, NULL), NVME_SC_SGL_INVALID_TYPE | NVME_SC_DNR);
    command.opcode = MEMBER_READ;
    ck_assert_uint_eq(run_command(peer.io, command, NULL), STATUS_OK);
    ck_assert_mem_eq(peer.io->data, pattern, MIB);
    command.nsid = member_handle(1, 5);
    ck_assert_uint_eq(run_command(peer.io, command, NULL), STATUS_MEMBER_MISSING);
    rig_finish();
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_reference_digest_is_crc32c);
    tcase_add_loop_test(tests, data_survives_with_each_choice_of_digests, 0, BOTH_DIGESTS + 1);
    tcase_add_test(tests, a_full_queue_is_answered);
    tcase_add_test(tests, padding_before_data_is_skipped);
    tcase_add_test(tests, without_flow_control_a_read_needs_no_response);
    tcase_add_loop_test(tests, damaged_data_fails_only_its_command, 0, 2);
    tcase_add_loop_test(tests, a_malformed_pdu_ends_only_its_connection, 0, COUNT_OF(malformed));
    tcase_add_test(tests, overrunning_the_queue_ends_it);
    tcase_add_loop_test(tests, random_damage_is_contained, 0, 4);
    tcase_add_test(tests, the_back_end_passes_commands_through);
}

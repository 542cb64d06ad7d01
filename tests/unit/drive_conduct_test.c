/* When a drive that can still read its label is dropped, and when it may return. */
#include "actors/attachment.h"
#include "actors/drive.h"
#include "actors/view.h"
#include "raid/label.h"
#include "raid/seal.h"
#include "raid/superblock.h"
#include "reactor/sim/sim.h"
#include "tests/unit/unit.h"

#include <errno.h>

enum {
    BLOCK_BYTES = 4096,
    BLOCKS = 120,
    DRIVE_BYTES = 32 * MIB,
};

/* Stands in for the node, the agent and the volume. */
static struct actor *owner;
static struct drive_report report;
static struct io_done done;

static struct sim *sim;
static struct sim_device *device;
static struct core_view view;
static struct attachment attachment;
static slice buffer;
static uint64_t data_offset_bytes;

static void handle(struct actor *actor, const struct message *message)
{
    (void)actor;
    if (message->type == MESSAGE_drive_report) {
        report = *BODY(message, drive_report);
        return;
    }
    done = *BODY(message, io_done);
    sim_interrupt(sim);
}

static uint16_t call(struct member_command command, size_t data_bytes)
{
    done.status = UINT16_MAX;
    attachment_send(owner, &attachment, command, slice_part(buffer, 0, (uint32_t)data_bytes), 0);
    sim_run(sim, SECOND_NS);
    return done.status;
}

static uint16_t transfer(uint8_t opcode, uint64_t block)
{
    static uint64_t transactions;
    struct member_command command = command_on_blocks(opcode, block * BLOCK_BYTES, BLOCK_BYTES);
    command.transaction = ++transactions;
    return call(command, BLOCK_BYTES);
}

static void create_member(void)
{
    struct member_attach body = {
        .member = {{7}}, .epoch = 1, .owner = 1, .attempt = 1, .create = true};
    struct layout *layout = &body.spec.layout;
    struct problem problem;
    body.spec.block_bytes = BLOCK_BYTES;
    *layout = (struct layout){.data = 3, .parity = 1, .chunk_bytes = CHUNK_BYTES_MIN};
    layout->members[0].uuid = body.member;
    ck_assert(layout_plan(layout, 3 * MIB, &problem));
    data_offset_bytes = SEGMENT_BYTES_MIN + layout_data_offset_bytes(layout);
    attachment = (struct attachment){.node = 1, .token = 1};
    size_t bytes = seal_write(member_attach_schema(), &body, 0, slice_data(owner->core, buffer),
                              STATE_BYTES_MAX);
    ck_assert_uint_eq(call((struct member_command){.opcode = MEMBER_ATTACH}, bytes), STATUS_OK);
    attachment.handle = (uint32_t)done.result;
}

static void set_up(void)
{
    static const struct actor_class class = {"owner", sizeof(struct actor), handle, NULL};
    sim = sim_create(&(struct sim_options){.seed = 1});
    struct sim_machine *machine = sim_add_machine(sim, "node1", "192.0.2.1");
    device = sim_add_device(sim, &(struct sim_device_options){DRIVE_BYTES, .sector_bytes = 512});
    struct core *core = sim_start(machine, 1)[0];
    core->context = &view;
    owner = actor_spawn(core, &class);
    view.node = view.agents[0] = owner->id;
    struct drive_setup setup = {"drive1", sim_open_device(machine, device), DRIVE_BYTES,
                                .sector_bytes = 512};
    view.links[1] = drive_spawn(core, 0, &setup);
    buffer = buffer_try_take(core, RESERVE_BACK, MIB);
    SEND(owner, view.links[1], drive_start, .cluster = {{1}}, .may_label = true);
    sim_run(sim, SECOND_NS);
    create_member();
    for (uint64_t block = 0; block < BLOCKS; block++)
        ck_assert_uint_eq(transfer(MEMBER_WRITE, block), STATUS_OK);
}

/* As a volume does. Returns how many blocks it has rewritten. */
static uint32_t read_and_mend_all(void)
{
    uint32_t rewritten = 0;
    for (uint64_t block = 0; block < BLOCKS; block++)
        if (transfer(MEMBER_READ, block) == STATUS_READ_ERROR)
            rewritten += transfer(MEMBER_WRITE, block) == STATUS_OK;
    return rewritten;
}

/* Up to `limit_s`. */
static uint32_t seconds_until(bool in_use, uint32_t limit_s)
{
    uint32_t seconds = 0;
    for (; seconds < limit_s && (report.fault == FAULT_NONE) != in_use; seconds++)
        sim_run(sim, SECOND_NS);
    return seconds;
}

START_TEST(read_errors_that_rewriting_mends_do_not_count)
{
    uint32_t one_in = _i == 0 ? 6 : 1;
    set_up();
    for (uint32_t round = 0; round < 3; round++) {
        for (uint64_t block = 0; block < BLOCKS; block += one_in)
            sim_device_spoil(device, data_offset_bytes + block * BLOCK_BYTES);
        ck_assert_uint_eq(read_and_mend_all(), BLOCKS / one_in);
    }
    ck_assert_uint_eq(seconds_until(false, 20), 20);
    sim_destroy(sim);
}

START_TEST(a_drive_that_cannot_read_what_it_rewrites_stays_out_until_it_can)
{
    set_up();
    sim_device_wear_out(device, data_offset_bytes);
    ck_assert_uint_lt(read_and_mend_all(), 10);
    ck_assert(report.fault == FAULT_IO && report.error_number == EIO);
    ck_assert_uint_eq(seconds_until(true, 300), 300);
    sim_device_wear_out(device, 0);
    uint32_t seconds = seconds_until(true, 300);
    ck_assert(seconds >= 16 && seconds <= 18);
    sim_destroy(sim);
}

static uint32_t fail_and_time_return(void)
{
    sim_device_set_fault(device, SIM_DEVICE_DEAD);
    ck_assert_uint_le(seconds_until(false, 10), 3);
    sim_device_set_fault(device, SIM_DEVICE_HEALTHY);
    return seconds_until(true, 1000);
}

START_TEST(a_drive_that_keeps_failing_waits_ever_longer_and_is_forgiven)
{
    set_up();
    sim_device_spoil(device, (uint64_t)_i * LABEL_COPY_BYTES);
    for (uint32_t failure = 1; failure <= 10; failure++) {
        uint32_t probation_s = failure <= 4 ? 0 : MIN(16U << (failure - 5), 256);
        uint32_t seconds = fail_and_time_return();
        ck_assert_msg(seconds >= probation_s && seconds <= probation_s + 11, "failure %u: %u s",
                      failure, seconds);
    }
    ck_assert_uint_eq(seconds_until(false, 610), 610);
    ck_assert_uint_le(fail_and_time_return(), 2);
    sim_destroy(sim);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, read_errors_that_rewriting_mends_do_not_count, 0, 2);
    tcase_add_test(tests, a_drive_that_cannot_read_what_it_rewrites_stays_out_until_it_can);
    tcase_add_loop_test(tests, a_drive_that_keeps_failing_waits_ever_longer_and_is_forgiven, 0, 2);
}

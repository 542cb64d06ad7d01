/* A drive actor on a simulated device, with one member, and a stand-in for its owner. */
#pragma once

#include "actors/attachment.h"
#include "actors/drive.h"
#include "raid/label.h"
#include "raid/seal.h"
#include "raid/takeover.h"
#include "reactor/sim/sim.h"
#include "tests/unit/unit.h"

enum {
    BLOCK_BYTES = 4096,
    MEMBER_START_BYTES = SEGMENT_BYTES_MIN,
};

/* Stands in for the node, the agent and the owner. */
struct owner {
    struct actor actor;
    struct drive_report report;
    struct io_done done;
    uint32_t answers;
    bool erased;
};

static struct sim *sim;
static struct sim_machine *machine;
static struct sim_device *device;
static struct core_view view;
static struct owner *owner;
static struct volume_spec spec;
static struct attachment attachment;
static slice buffer;
static uint64_t attempts;
static uint64_t transactions;
static bool renewing;
static uint64_t drive_bytes = 32 * MIB;
static struct uuid member;

static inline void handle(struct actor *actor, const struct message *message)
{
    (void)actor;
    if (message->type == MESSAGE_drive_report) {
        owner->report = *BODY(message, drive_report);
    } else if (message->type == MESSAGE_member_erased) {
        owner->erased = true;
    } else {
        owner->done = *BODY(message, io_done);
        owner->answers++;
        sim_interrupt(sim);
    }
}

static inline void boot(uint8_t cluster, bool may_label)
{
    static const struct actor_class class = {"owner", sizeof(struct owner), handle, NULL};
    struct core *core = sim_start(machine, 1)[0];
    core->context = &view;
    owner = actor_spawn(core, &class);
    view.node = view.agents[0] = owner->actor.id;
    struct drive_setup setup = {"drive1", sim_open_device(machine, device), drive_bytes,
                                .sector_bytes = 512};
    view.links[1] = drive_spawn(core, 0, &setup);
    buffer = buffer_try_take(core, RESERVE_BACK, MIB);
    SEND(&owner->actor, view.links[1], drive_start, .cluster = {{cluster}}, .may_label = may_label);
    sim_run(sim, SECOND_NS);
}

static inline void restart(void)
{
    sim_crash(machine);
    boot(1, false);
}

static inline uint8_t *memory(void)
{
    return slice_data(owner->actor.core, buffer);
}

static inline uint16_t call(struct member_command command, size_t data_bytes)
{
    owner->answers = 0;
    attachment_send(&owner->actor, &attachment, command,
                    data_bytes == 0 ? 0 : slice_part(buffer, 0, (uint32_t)data_bytes), 0);
    sim_run(sim, SECOND_NS);
    ck_assert_uint_eq(owner->answers, 1);
    return owner->done.status;
}

static inline uint16_t attach(uint64_t epoch, bool create)
{
    struct member_attach body = {.member = member,
                                 .epoch = epoch,
                                 .owner = 1,
                                 .attempt = ++attempts,
                                 .create = create,
                                 .renew = renewing,
                                 .spec = spec};
    attachment = (struct attachment){.node = 1, .token = attempts};
    uint16_t status = call((struct member_command){.opcode = MEMBER_ATTACH},
                           seal_write(member_attach_schema(), &body, 0, memory(), STATE_BYTES_MAX));
    attachment.handle = (uint32_t)owner->done.result;
    return status;
}

/* Of the epoch with which the rig starts. */
static inline struct volume_state state_at(uint32_t stamp)
{
    struct volume_state state = state_initial(&spec);
    state.epoch = 5;
    state.stamp = state.floor = stamp;
    return state;
}

static inline size_t seal_state(struct volume_state state)
{
    return seal_write(volume_state_schema(), &state, 0, memory(), STATE_BYTES_MAX);
}

static inline uint16_t record_state(struct volume_state state)
{
    return call((struct member_command){.opcode = MEMBER_RECORD_STATE}, seal_state(state));
}

static inline uint16_t write_block(uint64_t block, uint8_t fill, enum write_mode mode)
{
    struct member_command command =
        command_on_blocks(MEMBER_WRITE, block * BLOCK_BYTES, BLOCK_BYTES);
    command.mode = mode;
    command.transaction = ++transactions;
    memset(memory(), fill, BLOCK_BYTES);
    return call(command, BLOCK_BYTES);
}

static inline void expect_block(uint64_t block, uint8_t fill)
{
    memset(memory(), ~fill, BLOCK_BYTES);
    ck_assert_uint_eq(
        call(command_on_blocks(MEMBER_READ, block * BLOCK_BYTES, BLOCK_BYTES), BLOCK_BYTES), 0);
    ck_assert(memory()[0] == fill && memcmp(memory(), memory() + 1, BLOCK_BYTES - 1) == 0);
}

static inline void damage(uint64_t offset_bytes)
{
    sim_device_poke(device, offset_bytes + 50, "damage", 6);
}

static inline void spoil(uint64_t offset_bytes)
{
    sim_device_spoil(device, offset_bytes);
}

static inline void set_up(void)
{
    sim = sim_create(&(struct sim_options){.seed = 1});
    machine = sim_add_machine(sim, "node1", "192.0.2.1");
    device = sim_add_device(sim, &(struct sim_device_options){.size_bytes = drive_bytes,
                                                              .sector_bytes = 512,
                                                              .garbage = true,
                                                              .blank_bytes = 4 * MIB});
    spec = (struct volume_spec){.block_bytes = BLOCK_BYTES};
    spec.layout = (struct layout){.data = 3, .parity = 1, .chunk_bytes = CHUNK_BYTES_MIN};
    member = spec.layout.members[0].uuid = (struct uuid){{7}};
    struct problem problem;
    ck_assert(layout_plan(&spec.layout, 3 * MIB, &problem));
    boot(1, true);
    ck_assert_uint_eq(attach(5, true), STATUS_OK);
    ck_assert_uint_eq(write_block(1, 0xaa, WRITE_DIRECT), STATUS_OK);
}

static inline void tear_down(void)
{
    sim_destroy(sim);
}

#include "tests/fuzz/drive_rig.h"

#include "actors/attachment.h"
#include "actors/drive.h"

enum {
    DRIVE_BYTES = 32 * MIB,
    BLOCK_BYTES = 4096,
};

struct stand_in {
    struct actor actor;
    struct drive_rig *rig;
};

static void handle(struct actor *actor, const struct message *message)
{
    struct drive_rig *rig = ((struct stand_in *)actor)->rig;
    if (message->type != MESSAGE_io_done)
        return;
    rig->last_answer = *BODY(message, io_done);
    assert(rig->unanswered > 0);
    rig->unanswered--;
    if (rig->last_answer.tag == MEMBER_ATTACH && rig->last_answer.status == STATUS_OK)
        rig->owner.handle = (uint32_t)rig->last_answer.result;
}

static void settle(struct drive_rig *rig)
{
    for (int tenths = 0; rig->unanswered > 0; tenths++) {
        assert(tenths < 100);
        sim_run(rig->sim, SECOND_NS / 10);
    }
    while (rig->buffers_taken > 0)
        buffer_release(rig->stand_in->core, rig->buffers[--rig->buffers_taken]);
}

static slice take_buffer(struct drive_rig *rig)
{
    slice buffer = buffer_try_take(rig->stand_in->core, RESERVE_FRONT, PAYLOAD_BYTES_MAX);
    assert(buffer != 0);
    return rig->buffers[rig->buffers_taken++] = buffer;
}

static void *memory_of(const struct drive_rig *rig, slice buffer)
{
    return slice_data(rig->stand_in->core, buffer);
}

static void send(struct drive_rig *rig, struct member_command command, slice buffer)
{
    uint32_t bytes = MIN(command.sgl.length_bytes, PAYLOAD_BYTES_MAX);
    struct nvme_request request = {
        command.opcode, bytes > 0 ? slice_part(buffer, 0, bytes) : 0, {0}};
    memcpy(request.command, &command, sizeof(command));
    SEND_BODY(rig->stand_in, rig->drive, nvme_request, &request);
    rig->unanswered++;
}

void drive_rig_restart(struct drive_rig *rig)
{
    static const struct actor_class class = {"stand-in", sizeof(struct stand_in), handle, NULL};
    if (sim_running(rig->machine))
        sim_crash(rig->machine);
    struct core *core = sim_start(rig->machine, 1)[0];
    struct drive_setup setup = {"drive1", sim_open_device(rig->machine, rig->device), DRIVE_BYTES,
                                .sector_bytes = BACKEND_BLOCK_BYTES};
    struct stand_in *stand_in = actor_spawn(core, &class);
    stand_in->rig = rig;
    core->context = &rig->view;
    rig->stand_in = &stand_in->actor;
    rig->view.node = rig->view.agents[0] = stand_in->actor.id;
    rig->drive = drive_spawn(core, 0, &setup);
    rig->unanswered = rig->buffers_taken = 0;
    SEND(rig->stand_in, rig->drive, drive_start, .cluster = {{1}},
         .may_label = rig->owner.token == 0);
    sim_run(rig->sim, SECOND_NS);

    slice buffer = take_buffer(rig);
    struct input unchanged = {(const uint8_t *)"", 0};
    send(rig, sample_attach(&unchanged, &rig->owner, memory_of(rig, buffer)), buffer);
    settle(rig);
}

struct drive_rig *drive_rig_start(void)
{
    struct drive_rig *rig = allocate(1, sizeof(*rig));
    rig->sim = sim_create(&(struct sim_options){.seed = 1});
    rig->machine = sim_add_machine(rig->sim, "node1", "192.0.2.1");
    rig->device = sim_add_device(rig->sim, &(struct sim_device_options){
                                               .size_bytes = DRIVE_BYTES,
                                               .sector_bytes = BACKEND_BLOCK_BYTES,
                                           });
    rig->owner = sample_owner();
    drive_rig_restart(rig);

    struct member_command write = command_on_blocks(MEMBER_WRITE, BLOCK_BYTES, BLOCK_BYTES);
    write.handle = rig->owner.handle;
    write.token = rig->owner.token;
    write.transaction = ++rig->owner.transaction;
    write.sgl.length_bytes = BLOCK_BYTES;
    send(rig, write, take_buffer(rig));
    settle(rig);
    assert(rig->last_answer.status == STATUS_OK);
    return rig;
}

void drive_rig_finish(struct drive_rig *rig)
{
    sim_destroy(rig->sim);
    free(rig);
}

void drive_rig_play(struct drive_rig *rig, struct input *input)
{
    EACH_STEP (input) {
        slice buffer = take_buffer(rig);
        send(rig, sample_member_command(input, &rig->owner, memory_of(rig, buffer)), buffer);
        uint32_t next = input_choice(input, 16);
        if (next == 15) {
            sim_run(rig->sim, input_choice(input, 256) * 4 * MICROSECOND_NS);
            drive_rig_restart(rig);
        } else if (next < 11 || rig->buffers_taken == BUFFER_BYTES_MAX / PAYLOAD_BYTES_MAX) {
            settle(rig);
        }
    }
    settle(rig);
}

#include "actors/host.h"
#include "proto/nvme.h"
#include "tools/sim/workload_state.h"

#include <inttypes.h>

#define TRICKLE_NS (800 * MILLISECOND_NS)

enum {
    TIMER_TRICKLE = 0,
    TIMER_SOON = 1,
};

static void *data_of(const struct workload *workload, const struct command *command)
{
    slice data = command->request.data;
    return data == 0 ? NULL : slice_data(workload->actor.core, data);
}

static void provide_data(struct workload *workload, struct command *command)
{
    struct volume_request *request = &command->request;
    if (request->operation == VOLUME_ZERO)
        return;
    bool listed = request->operation == VOLUME_DEALLOCATE;
    uint64_t bytes =
        listed ? command->range_count * sizeof(struct nvme_dsm_range) : request->length_bytes;
    request->data = buffer_try_take(workload->actor.core, RESERVE_FRONT, (uint32_t)bytes);
    assert(request->data != 0);
    struct nvme_dsm_range *ranges = data_of(workload, command);
    for (uint32_t i = 0; listed && i < command->range_count; i++)
        ranges[i] = (struct nvme_dsm_range){.nlb = command->ranges[i].blocks,
                                            .slba = command->ranges[i].first_block};
    /* What an earlier command left in the buffer could pass for a read's answer. */
    uint8_t *data = data_of(workload, command);
    for (uint64_t at = 0; request->operation == VOLUME_READ && at < bytes; at += 512)
        data[at] = 0xff;
}

static void tell(const struct workload *workload, const struct command *command, const char *verb)
{
    for (uint32_t i = 0; workload->world->options->messages && i < command->range_count; i++)
        world_tell(workload->world, "    %s %s %s %u: vol%u blocks %" PRIu64 "+%u",
                   sim_machine_name(sim_machine_of(workload->actor.core)), verb,
                   volume_operation_name(command->request.operation), command->ranges[i].began,
                   command->request.nsid, command->ranges[i].first_block,
                   command->ranges[i].blocks);
}

static void send_command(struct workload *workload, struct command *command)
{
    struct model *model = workload->model;
    struct volume_request *request = &command->request;
    request->tag = (uint64_t)(command - workload->commands);
    request->nsid = model->volume + 1;
    /* Of two ranges, the host must know the one that ends last, to choose a path that has it. */
    for (uint32_t i = 0; i < command->range_count; i++) {
        uint64_t offset_bytes = command->ranges[i].first_block * model->block_bytes;
        uint64_t length_bytes = (uint64_t)command->ranges[i].blocks * model->block_bytes;
        if (offset_bytes + length_bytes > request->offset_bytes + request->length_bytes) {
            request->offset_bytes = offset_bytes;
            request->length_bytes = length_bytes;
        }
    }
    provide_data(workload, command);
    for (uint32_t i = 0; i < command->range_count; i++)
        model_begin(model, &command->ranges[i], data_of(workload, command));
    command->busy = true;
    command->sent_ns = sim_now_ns(workload->world->sim);
    command->oldest_standing = workload->world->contests[model->volume].oldest;
    workload->in_flight++;
    tell(workload, command, "sends");
    SEND_BODY(&workload->actor, workload->host, volume_request, request);
}

static void send_commands(struct workload *workload)
{
    bool pressed = workload->pressure.depth > 0;
    uint64_t depth = pressed ? workload->pressure.depth : workload->world->shape.depth;
    for (uint32_t i = 0; i < depth; i++) {
        struct command *command = &workload->commands[i];
        if (command->busy)
            continue;
        *command = (struct command){0};
        if (is_sweeping(workload))
            command_plan_sweep(workload, command);
        else if (pressed && !workload->probe_wanted)
            command_plan_pressure(workload, command);
        else if (workload->credit > 0 || workload->probe_wanted)
            command_plan_random(workload, command);
        else
            return;
        send_command(workload, command);
    }
}

static const char *host_name(const struct workload *workload)
{
    return sim_machine_name(sim_machine_of(workload->actor.core));
}

/* The audit's writes are what ends a media error, so they have no excuse. */
static void check_error(struct workload *workload, struct command *command, uint16_t status)
{
    bool reads = command->request.operation == VOLUME_READ;
    bool excused = adoptee_excuses_errors(workload->world, workload->model->volume);
    for (uint32_t i = 0; i < command->range_count; i++) {
        excused |= blocks_are_excused(workload, command->ranges[i].first_block,
                                      command->ranges[i].blocks) ||
                   lineage_excuses(workload->world, workload->model->volume, &command->ranges[i]);
        model_abandon(workload->model, &command->ranges[i]);
    }
    if (status == STATUS_RESERVATION_CONFLICT)
        return;
    if (!excused || workload->sweep_kind == SWEEP_REWRITE ||
        status != (reads ? STATUS_READ_ERROR : STATUS_WRITE_FAULT))
        world_refute(workload->world, CHECK_NO_ERROR,
                     "%s got status 0x%x for a %s of blocks %" PRIu64 "+%u of vol%u",
                     host_name(workload), status, volume_operation_name(command->request.operation),
                     command->ranges[0].first_block, command->ranges[0].blocks,
                     command->request.nsid);
}

static void check_success(struct workload *workload, struct command *command)
{
    struct problem problem;
    for (uint32_t i = 0; i < command->range_count; i++)
        if (!model_end(workload->model, &command->ranges[i], data_of(workload, command), &problem))
            world_refute(workload->world,
                         command->ranges[i].stale ? CHECK_LINEARIZABLE : CHECK_NO_GUESS,
                         "%s read wrong data: %s", host_name(workload), problem.text);
}

static void finish_command(struct workload *workload, const struct io_done *done)
{
    struct command *command = &workload->commands[done->tag];
    assert(command->busy);
    tell(workload, command, done->status == STATUS_OK ? "ends" : "fails");
    if (done->status == STATUS_OK || done->status == STATUS_RESERVATION_CONFLICT)
        contest_check_io(workload->world, workload->host_index, &command->request,
                         command->oldest_standing, done->status);
    if (done->status == STATUS_OK)
        check_success(workload, command);
    else
        check_error(workload, command, done->status);
    if (command->request.data != 0)
        buffer_release(workload->actor.core, command->request.data);
    gauge_note(&workload->world->gauges[workload->model->volume],
               slice_bytes(command->request.data),
               sim_now_ns(workload->world->sim) - command->sent_ns);
    command->busy = false;
    workload->in_flight--;
    if (!workload->served && command->request.operation == VOLUME_WRITE &&
        command->ranges[0].began > workload->probed) {
        workload->served = true;
        sim_interrupt(workload->world->sim);
    }
}

static void learn_size(struct workload *workload)
{
    const struct model *model = workload->model;
    const struct actor *host = core_find_actor(workload->actor.core, workload->host);
    uint64_t blocks = host_size_bytes(host, model->volume + 1) / model->block_bytes;
    if (blocks > model->blocks || blocks < workload->blocks)
        world_fail(workload->world, "%s is told that vol%u has %" PRIu64 " blocks",
                   host_name(workload), model->volume + 1, blocks);
    else
        workload->blocks = blocks;
}

static void start_trickle(struct workload *workload)
{
    timer_start(&workload->actor, &workload->trickle, random_below(&workload->dice, 2 * TRICKLE_NS),
                TIMER_TRICKLE);
}

static void handle(struct actor *actor, const struct message *message)
{
    struct workload *workload = (struct workload *)actor;
    if (message->type == MESSAGE_io_done) {
        finish_command(workload, BODY(message, io_done));
        learn_size(workload);
    } else if (message->type == EVENT_TIMER && message_event(message)->tag == TIMER_TRICKLE) {
        workload->credit = MAX(workload->credit, 1);
        start_trickle(workload);
    }
    send_commands(workload);
}

struct workload *workload_spawn(struct world *world, const struct world_host *host, uint32_t volume)
{
    static const struct actor_class class = {"workload", sizeof(struct workload), handle, NULL};
    assert(world->shape.depth <= DEPTH_MAX);
    struct workload *workload = actor_spawn(host->core, &class);
    workload->world = world;
    workload->model = &world->models[volume];
    workload->hazard = &world->hazards[volume];
    workload->host = host->actor;
    workload->host_index = (uint32_t)(host - world->hosts);
    workload->dice.state = seam_random(&workload->actor);
    workload->blocks = world->shape.volume_bytes / world->shape.block_bytes;
    start_trickle(workload);
    return workload;
}

static void wake(struct workload *workload)
{
    timer_start(&workload->actor, &workload->soon, 0, TIMER_SOON);
}

void workload_burst(struct workload *workload, uint32_t commands)
{
    if (workload->quiet)
        return;
    workload->credit += commands;
    wake(workload);
}

void workload_press(struct workload *workload, const struct pressure *pressure)
{
    assert(pressure->depth <= DEPTH_MAX);
    workload->pressure = *pressure;
    wake(workload);
}

void workload_probe(struct workload *workload)
{
    workload->probe_wanted = true;
    workload->probed = workload->model->clock;
    workload->served = false;
    wake(workload);
}

bool workload_served(const struct workload *workload)
{
    return workload->served;
}

bool workload_knows_size(const struct workload *workload)
{
    return workload->blocks == workload->model->blocks;
}

void workload_quiet(struct workload *workload)
{
    workload->quiet = true;
    workload->pressure.depth = 0;
    timer_stop(&workload->trickle);
}

void workload_sweep(struct workload *workload, enum sweep_kind kind)
{
    workload->sweep_kind = kind;
    workload->sweep_block = 0;
    workload->sweep_end = workload->blocks;
    sweep_skip_sound_stripes(workload);
    wake(workload);
}

bool workload_idle(const struct workload *workload)
{
    return workload->in_flight == 0 && workload->credit == 0 && !workload->probe_wanted &&
           !is_sweeping(workload);
}

void workload_fence(struct workload *workload)
{
    for (uint32_t slot = 0; slot < DEPTH_MAX; slot++) {
        struct command *command = &workload->commands[slot];
        command->fenced = command->busy && command->request.operation != VOLUME_READ;
        for (uint32_t i = 0; command->fenced && i < command->range_count; i++)
            model_abandon(workload->model, &command->ranges[i]);
    }
}

bool workload_has_fenced_writes(const struct workload *workload)
{
    for (uint32_t slot = 0; slot < DEPTH_MAX; slot++)
        if (workload->commands[slot].busy && workload->commands[slot].fenced)
            return true;
    return false;
}

void workload_stop_host(struct workload *workload)
{
    SEND(&workload->actor, workload->host, host_stop, .tag = 0);
}

void workload_abandon(struct workload *workload)
{
    for (struct command *command = workload->commands; command < workload->commands + DEPTH_MAX;
         command++)
        for (uint32_t i = 0; command->busy && i < command->range_count; i++)
            model_abandon(workload->model, &command->ranges[i]);
}

uint32_t workload_backlog(const struct workload *workload)
{
    return workload->credit;
}

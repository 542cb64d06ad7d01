#include "tools/sim/workload.h"

#include "actors/host.h"
#include "proto/nvme.h"
#include "reactor/sim/random.h"

#include <inttypes.h>

#define TRICKLE_NS (800 * MILLISECOND_NS)

enum {
    DEPTH_MAX = 16,
    RANGES_MAX = 2, /* of one deallocate */
    SWEEP_BYTES = 192 * 1024,
    TIMER_TRICKLE = 0,
    TIMER_SOON = 1,
};

struct command {
    bool busy;
    struct volume_request request;
    struct block_access ranges[RANGES_MAX];
    uint32_t range_count;
};

struct workload {
    struct actor actor;
    struct world *world;
    struct model *model;
    const struct hazard *hazard;
    actor_id host;
    struct generator dice;
    struct timer trickle;
    struct timer soon;

    uint64_t blocks; /* as far as the host knows */
    bool quiet;
    uint32_t credit; /* commands that it may still send */
    bool probe_wanted;
    uint32_t probed; /* the model's clock at the last probe */
    bool served;
    enum sweep_kind sweep_kind;
    uint64_t sweep_block; /* the next */
    uint64_t sweep_end;
    uint64_t last_block; /* where the last command began */
    uint32_t in_flight;
    struct command commands[DEPTH_MAX];
};

/* Mostly small, or exactly chunks or stripes, or anything up to the largest transfer. */
static uint64_t pick_unit_blocks(struct workload *workload, uint64_t *count_max)
{
    const struct shape *shape = &workload->world->shape;
    uint64_t chunk_blocks = shape->chunk_bytes / shape->block_bytes;
    *count_max = 3;
    if (!random_percent(&workload->dice, (uint32_t)shape->bulk_percent))
        return 1;
    uint64_t luck = random_below(&workload->dice, 40);
    *count_max = luck < 20 ? 2 : luck < 39 ? chunk_blocks * (shape->data + 1) : workload->blocks;
    return luck < 11 ? chunk_blocks : luck < 20 ? chunk_blocks * shape->data : 1;
}

static struct block_access pick_range(struct workload *workload, enum access_kind kind)
{
    const struct model *model = workload->model;
    struct generator *dice = &workload->dice;
    uint64_t count_max = 0;
    uint64_t unit_blocks = pick_unit_blocks(workload, &count_max);
    if (kind == ACCESS_ZERO && random_percent(dice, 15))
        count_max *= 16; /* reaches whole extents */
    uint64_t blocks = unit_blocks * random_between(dice, 1, count_max);

    /* Near the last command, or anywhere; or near the end, which a repair reaches last. */
    uint64_t luck = random_below(dice, 3);
    uint64_t first = luck == 0   ? workload->last_block + random_below(dice, 4)
                     : luck == 1 ? workload->blocks - 1 - random_below(dice, workload->blocks / 8)
                                 : random_below(dice, workload->blocks);
    first = first % workload->blocks / unit_blocks * unit_blocks;
    workload->last_block = first;
    blocks = MIN(blocks, MIN(workload->blocks - first, TRANSFER_BYTES_MAX / model->block_bytes));
    return (struct block_access){.kind = kind, .first_block = first, .blocks = (uint32_t)blocks};
}

/* Left to chance, a read would seldom get to a spoilt row before a repair does. */
static void aim_at_spoilt_row(struct workload *workload, struct block_access *read)
{
    const struct model *model = workload->model;
    uint64_t from_bytes = random_below(&workload->dice, workload->blocks) * model->block_bytes;
    uint64_t block = hazard_next_spoilt(workload->hazard, from_bytes) / model->block_bytes;
    if (block >= workload->blocks)
        return;
    uint64_t stripe_bytes = workload->hazard->stripe_bytes;
    read->first_block = block;
    read->blocks = (uint32_t)MIN(workload->blocks - block,
                                 MIN(stripe_bytes, SWEEP_BYTES) / model->block_bytes);
}

static void plan_random(struct workload *workload, struct command *command)
{
    uint64_t luck = workload->probe_wanted ? 0 : random_below(&workload->dice, 100);
    enum access_kind kind = luck < 52 ? ACCESS_WRITE : luck < 90 ? ACCESS_READ : ACCESS_ZERO;
    command->request.operation = kind == ACCESS_WRITE  ? VOLUME_WRITE
                                 : kind == ACCESS_READ ? VOLUME_READ
                                 : luck < 95           ? VOLUME_ZERO
                                                       : VOLUME_DEALLOCATE;
    command->range_count = luck < 98 ? 1 : RANGES_MAX;
    for (uint32_t i = 0; i < command->range_count; i++)
        command->ranges[i] = pick_range(workload, kind);
    if (kind == ACCESS_READ && random_percent(&workload->dice, 30))
        aim_at_spoilt_row(workload, &command->ranges[0]);
    for (uint32_t i = 0; i < command->range_count; i++)
        rot_avoid(workload->world, workload->model->volume, &command->ranges[i]);
    workload->probe_wanted = false;
    workload->credit -= workload->credit > 0;
    workload->world->outcome->commands++;
}

static bool is_excused(const struct workload *workload, uint64_t first_block, uint64_t blocks)
{
    uint32_t block_bytes = workload->model->block_bytes;
    return hazard_excuses(workload->hazard, first_block * block_bytes, blocks * block_bytes);
}

static bool is_sweeping(const struct workload *workload)
{
    return workload->sweep_block < workload->sweep_end;
}

static uint64_t stripe_blocks(const struct workload *workload)
{
    return workload->hazard->stripe_bytes / workload->model->block_bytes;
}

static void skip_sound_stripes(struct workload *workload)
{
    uint64_t blocks = stripe_blocks(workload);
    while (workload->sweep_kind == SWEEP_REWRITE && is_sweeping(workload) &&
           workload->sweep_block % blocks == 0 &&
           !is_excused(workload, workload->sweep_block, blocks))
        workload->sweep_block += blocks;
}

/* An excused row is read alone, so that its error hides no other. */
static uint64_t sweep_blocks(const struct workload *workload)
{
    const struct model *model = workload->model;
    uint64_t first = workload->sweep_block;
    uint64_t blocks = MIN(workload->sweep_end - first, SWEEP_BYTES / model->block_bytes);
    if (workload->sweep_kind != SWEEP_READ)
        return MIN(blocks, stripe_blocks(workload) - first % stripe_blocks(workload));
    uint64_t row_blocks = howmany(ROW_BYTES, model->block_bytes);
    for (uint64_t sound = 0; sound < blocks; sound += row_blocks)
        if (is_excused(workload, first + sound, 1))
            return MIN(blocks, MAX(sound, row_blocks));
    return blocks;
}

static void plan_sweep(struct workload *workload, struct command *command)
{
    bool writing = workload->sweep_kind != SWEEP_READ;
    command->request.operation = writing ? VOLUME_WRITE : VOLUME_READ;
    command->range_count = 1;
    command->ranges[0] = (struct block_access){.kind = writing ? ACCESS_WRITE : ACCESS_READ,
                                               .first_block = workload->sweep_block,
                                               .blocks = (uint32_t)sweep_blocks(workload)};
    workload->sweep_block += command->ranges[0].blocks;
    skip_sound_stripes(workload);
}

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
    workload->in_flight++;
    tell(workload, command, "sends");
    SEND_BODY(&workload->actor, workload->host, volume_request, request);
}

static void send_commands(struct workload *workload)
{
    for (uint32_t i = 0; i < workload->world->shape.depth; i++) {
        struct command *command = &workload->commands[i];
        if (command->busy)
            continue;
        *command = (struct command){0};
        if (is_sweeping(workload))
            plan_sweep(workload, command);
        else if (workload->credit > 0 || workload->probe_wanted)
            plan_random(workload, command);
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
    bool excused = false;
    for (uint32_t i = 0; i < command->range_count; i++) {
        excused |= is_excused(workload, command->ranges[i].first_block, command->ranges[i].blocks);
        model_abandon(workload->model, &command->ranges[i]);
    }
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
    if (done->status == STATUS_OK)
        check_success(workload, command);
    else
        check_error(workload, command, done->status);
    if (command->request.data != 0)
        buffer_release(workload->actor.core, command->request.data);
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
    timer_stop(&workload->trickle);
}

void workload_sweep(struct workload *workload, enum sweep_kind kind)
{
    workload->sweep_kind = kind;
    workload->sweep_block = 0;
    workload->sweep_end = workload->blocks;
    skip_sound_stripes(workload);
    wake(workload);
}

bool workload_idle(const struct workload *workload)
{
    return workload->in_flight == 0 && workload->credit == 0 && !workload->probe_wanted &&
           !is_sweeping(workload);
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

/* What a workload's next command is: one by chance, or the next of a sweep. */
#include "tools/sim/workload_state.h"

enum {
    SWEEP_BYTES = 192 * 1024
};

static uint64_t stripe_blocks(const struct workload *workload)
{
    return workload->hazard->stripe_bytes / workload->model->block_bytes;
}

/* Mostly small, or exactly chunks or stripes, or anything up to the largest transfer. */
static uint64_t pick_unit_blocks(struct workload *workload, uint64_t *count_max)
{
    const struct shape *shape = &workload->world->shape;
    uint64_t chunk_blocks = workload->hazard->chunk_bytes / shape->block_bytes;
    *count_max = 3;
    if (!random_percent(&workload->dice, (uint32_t)shape->bulk_percent))
        return 1;
    uint64_t luck = random_below(&workload->dice, 40);
    *count_max = luck < 20   ? 2
                 : luck < 39 ? chunk_blocks + stripe_blocks(workload)
                             : workload->blocks;
    return luck < 11 ? chunk_blocks : luck < 20 ? stripe_blocks(workload) : 1;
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

/* Now and then, writes of a few whole chunks follow one another, as those of a large file do. */
static void follow_stream(struct workload *workload, struct block_access *write)
{
    const struct shape *shape = &workload->world->shape;
    uint64_t chunk_blocks = workload->hazard->chunk_bytes / shape->block_bytes;
    if (workload->stream_writes == 0) {
        if (write->blocks == 2 * chunk_blocks && write->first_block % chunk_blocks == 0)
            workload->stream_writes = 3;
    } else {
        workload->stream_writes--;
        uint64_t blocks = chunk_blocks * random_between(&workload->dice, 2, 4) -
                          random_percent(&workload->dice, 20);
        if (workload->stream_block + blocks <= workload->blocks &&
            blocks * shape->block_bytes <= TRANSFER_BYTES_MAX)
            *write = (struct block_access){.kind = ACCESS_WRITE,
                                           .first_block = workload->stream_block,
                                           .blocks = (uint32_t)blocks};
    }
    workload->stream_block = write->first_block + write->blocks;
}

void command_plan_pressure(struct workload *workload, struct command *command)
{
    bool writes = workload->pressure.writes;
    uint64_t blocks = workload->pressure.bytes / workload->model->block_bytes;
    command->request.operation = writes ? VOLUME_WRITE : VOLUME_READ;
    command->range_count = 1;
    command->ranges[0] = (struct block_access){
        .kind = writes ? ACCESS_WRITE : ACCESS_READ,
        .first_block = random_below(&workload->dice, workload->blocks / blocks) * blocks,
        .blocks = (uint32_t)blocks};
    rot_avoid(workload->world, workload->model->volume, &command->ranges[0]);
    workload->world->outcome->commands++;
}

void command_plan_random(struct workload *workload, struct command *command)
{
    bool must_write = workload->probe_wanted || workload->stream_writes > 0;
    uint64_t luck = must_write ? 0 : random_below(&workload->dice, 100);
    enum access_kind kind = luck < 52 ? ACCESS_WRITE : luck < 90 ? ACCESS_READ : ACCESS_ZERO;
    command->request.operation = kind == ACCESS_WRITE  ? VOLUME_WRITE
                                 : kind == ACCESS_READ ? VOLUME_READ
                                 : luck < 95           ? VOLUME_ZERO
                                                       : VOLUME_DEALLOCATE;
    command->range_count = luck < 98 ? 1 : RANGES_MAX;
    for (uint32_t i = 0; i < command->range_count; i++)
        command->ranges[i] = pick_range(workload, kind);
    if (kind == ACCESS_WRITE)
        follow_stream(workload, &command->ranges[0]);
    if (kind == ACCESS_READ && random_percent(&workload->dice, 30))
        aim_at_spoilt_row(workload, &command->ranges[0]);
    for (uint32_t i = 0; i < command->range_count; i++) {
        adoptee_confine(workload->world, workload->model->volume, &command->ranges[i]);
        rot_avoid(workload->world, workload->model->volume, &command->ranges[i]);
    }
    workload->probe_wanted = false;
    workload->credit -= workload->credit > 0;
    workload->world->outcome->commands++;
}

bool blocks_are_excused(const struct workload *workload, uint64_t first_block, uint64_t blocks)
{
    uint32_t block_bytes = workload->model->block_bytes;
    return hazard_excuses(workload->hazard, first_block * block_bytes, blocks * block_bytes);
}

void sweep_skip_sound_stripes(struct workload *workload)
{
    uint64_t blocks = stripe_blocks(workload);
    while (workload->sweep_kind == SWEEP_REWRITE && is_sweeping(workload) &&
           workload->sweep_block % blocks == 0 &&
           !blocks_are_excused(workload, workload->sweep_block, blocks))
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
        if (blocks_are_excused(workload, first + sound, 1))
            return MIN(blocks, MAX(sound, row_blocks));
    return blocks;
}

void command_plan_sweep(struct workload *workload, struct command *command)
{
    bool writing = workload->sweep_kind != SWEEP_READ;
    command->request.operation = writing ? VOLUME_WRITE : VOLUME_READ;
    command->range_count = 1;
    command->ranges[0] = (struct block_access){.kind = writing ? ACCESS_WRITE : ACCESS_READ,
                                               .first_block = workload->sweep_block,
                                               .blocks = (uint32_t)sweep_blocks(workload)};
    workload->sweep_block += command->ranges[0].blocks;
    sweep_skip_sound_stripes(workload);
}

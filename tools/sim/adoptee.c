#include "tools/sim/adoptee.h"

#include "proto/adoption.h"
#include "proto/codec.h"
#include "tools/sim/errand.h"

#define SOURCE_PATH "/dev/source"

enum {
    HOLES_ONE_IN = 4,
    FRESH_STRIPES = 2, /* above the frontier, which half of all commands aim at */
};

static uint64_t stripe_blocks(const struct world *world)
{
    return world->hazards[0].stripe_bytes / world->shape.block_bytes;
}

static struct sim_machine *source_machine(const struct world *world)
{
    return world->machines[world->shape.source_node - 1];
}

static struct sim_device *add_device(struct world *world, uint32_t sector_bytes, bool garbage)
{
    struct sim_device *device = sim_add_device(
        world->sim, &(struct sim_device_options){.size_bytes = model_bytes(&world->models[0]),
                                                 .sector_bytes = sector_bytes,
                                                 .garbage = garbage});
    sim_device_traits(device)->precious = true;
    return device;
}

/* To the model, its content is writes that were acknowledged before the hosts began. */
static void fill(struct world *world)
{
    struct model *model = &world->models[0];
    uint64_t run_blocks_max = 3 * stripe_blocks(world);
    uint8_t *data = allocate(run_blocks_max, model->block_bytes);
    for (uint64_t block = 0; block < model->blocks;) {
        uint64_t blocks = 1 + sim_random(world->sim, run_blocks_max);
        struct block_access write = {.kind = ACCESS_WRITE,
                                     .first_block = block,
                                     .blocks = (uint32_t)MIN(blocks, model->blocks - block)};
        if (sim_random(world->sim, HOLES_ONE_IN) != 0) {
            model_begin(model, &write, data);
            (void)model_end(model, &write, NULL, &(struct problem){0});
            sim_device_poke(world->adoptee.device, block * model->block_bytes, data,
                            (size_t)write.blocks * model->block_bytes);
        }
        block += write.blocks;
    }
    free(data);
}

/* A lost block takes its row's checks with it. The first sample stays sound. */
static void add_flaws(struct world *world)
{
    struct hazard *hazard = &world->hazards[0];
    uint64_t first_bytes = 64 * KIB;
    uint64_t pages = (model_bytes(&world->models[0]) - first_bytes) / ROW_BYTES;
    for (uint32_t i = 0; pages > 0 && i < world->shape.source_flaws; i++) {
        uint64_t at = first_bytes + sim_random(world->sim, pages) * ROW_BYTES;
        uint64_t row_bytes =
            at / hazard->stripe_bytes * hazard->chunk_bytes + at % hazard->chunk_bytes;
        sim_device_spoil(world->adoptee.device, at);
        hazard_give_up(hazard, row_bytes, row_bytes + ROW_BYTES);
    }
}

static bool pause_copying(struct world *world)
{
    struct admin_reply reply;
    struct admin_request request = {
        .command = ADMIN_CLUSTER_SET,
        .set = {.values_count = 1, .values = {{KEY_REBUILD_PAUSED, true}}}};
    world->wishes.settings[KEY_REBUILD_PAUSED] = (struct setting_wish){true, true};
    if (!errand_ask(world, 0, &request, &reply))
        return false;
    record_free(admin_reply_schema(), &reply);
    return true;
}

bool adoptee_prepare(struct world *world, struct admin_request *creation)
{
    struct adoptee *adoptee = &world->adoptee;
    struct hazard *hazard = &world->hazards[0];
    uint64_t size_bytes = model_bytes(&world->models[0]);
    if (world->shape.source_node > world->shape.nodes || size_bytes % ROW_BYTES != 0)
        return world_fail(world, "a source needs a node that exists, and a size in whole 4K");
    uint32_t sector_bytes = sim_random(world->sim, 2) == 0 ? 512 : 4096;
    adoptee->device = add_device(world, sector_bytes, false);
    adoptee->impostor = add_device(world, sector_bytes, true);
    adoptee->frontier_block = world->models[0].blocks;
    adoptee_stir(world);
    hazard_grow(hazard, size_bytes + RECORD_COPIES * hazard->stripe_bytes);
    fill(world);
    add_flaws(world);
    sim_attach_device(source_machine(world), adoptee->device, SOURCE_PATH);

    creation->command = ADMIN_VOLUME_ADOPT;
    creation->query = (struct drive_query){.source = SOURCE_PATH};
    machine_format(&world->shape, (uint32_t)world->shape.source_node - 1, creation->query.node);
    return pause_copying(world);
}

void adoptee_apply(struct world *world, enum action action)
{
    static const enum sim_device_fault faults[ACTION_COUNT] = {
        [ACTION_HANG_SOURCE] = SIM_DEVICE_HUNG,
        [ACTION_BREAK_SOURCE] = SIM_DEVICE_DEAD,
        [ACTION_SWAP_SOURCE] = SIM_DEVICE_PULLED,
        [ACTION_MEND_SOURCE] = SIM_DEVICE_HEALTHY,
    };
    struct adoptee *adoptee = &world->adoptee;
    if (adoptee->device == NULL)
        return;
    sim_device_set_fault(adoptee->device, faults[action]);
    sim_attach_device(source_machine(world),
                      action == ACTION_SWAP_SOURCE ? adoptee->impostor : adoptee->device,
                      SOURCE_PATH);
}

void adoptee_stir(struct world *world)
{
    world->adoptee.frontier_block -= MIN(world->adoptee.frontier_block, stripe_blocks(world));
}

void adoptee_confine(struct world *world, uint32_t volume, struct block_access *access)
{
    uint64_t frontier = world->adoptee.frontier_block;
    if (volume != 0 || access->first_block >= frontier ||
        adoptee_holds(world, CONDITION_RELEASED, volume))
        return;
    uint64_t open_blocks = world->shape.volume_bytes / world->shape.block_bytes - frontier;
    uint64_t aim_blocks = sim_random(world->sim, 2) == 0
                              ? MIN(open_blocks, FRESH_STRIPES * stripe_blocks(world))
                              : open_blocks;
    uint64_t skipped = access->first_block % aim_blocks;
    access->first_block = frontier + skipped;
    access->blocks = (uint32_t)MIN(access->blocks, open_blocks - skipped);
}

bool adoptee_needs_stripe(const struct world *world, const struct map_volume *record,
                          uint64_t stripe)
{
    return adoption_stage(&record->spec) == ADOPT_STAGE_COPY &&
           stripe ==
               adoption_plan(&record->spec).first_stripe + world->options->seed % RECORD_COPIES;
}

bool adoptee_excuses_errors(const struct world *world, uint32_t volume)
{
    return world->wishes.settings[KEY_WAIT_FOR_SOURCE].given &&
           !adoptee_holds(world, CONDITION_RELEASED, volume);
}

bool adoptee_holds(const struct world *world, enum condition condition, uint32_t volume)
{
    enum adoption_stage stage = adoption_stage(&world_volume(world, volume)->spec);
    if (condition == CONDITION_RELEASED)
        return stage != ADOPT_STAGE_COPY;
    return stage == ADOPT_STAGE_OVER && (volume != 0 || world->adoptee.device == NULL ||
                                         !sim_device_is_open(world->adoptee.device));
}

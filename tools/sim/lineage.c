#include "tools/sim/lineage.h"

#include "cluster/migration.h"
#include "proto/codec.h"
#include "tools/sim/inspect.h"
#include "tools/units.h"

void lineage_destroy(struct lineage *lineage)
{
    for (uint32_t i = 0; i < lineage->others_count; i++)
        hazard_destroy(&lineage->others[i]);
    free(lineage->others);
}

struct hazard *lineage_hazard(const struct world *world, uint32_t volume, const struct uuid *layout)
{
    const struct lineage *lineage = &world->lineages[volume];
    if (uuid_equal(&world->hazards[volume].layout, layout))
        return (struct hazard *)&world->hazards[volume];
    for (uint32_t i = 0; i < lineage->others_count; i++)
        if (uuid_equal(&lineage->others[i].layout, layout))
            return &lineage->others[i];
    return NULL;
}

uint32_t lineage_volume_of(const struct world *world, uint32_t nsid)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        if (world->lineages[volume].destination_nsid == nsid)
            return volume;
    return EVERY;
}

const struct map_volume *lineage_destination(const struct world *world, uint32_t volume)
{
    return migration_destination(&world->map, world_volume(world, volume));
}

/* NULL unless that record's owner runs the volume as the record describes it. */
static const struct world_node *runner_of(const struct world *world,
                                          const struct map_volume *record)
{
    uint32_t owner = world_node_with_id(world, record->owner);
    if (owner == EVERY || !sim_running(world->machines[owner]))
        return NULL;
    const struct volume_report *report = &world->nodes[owner].reports[record->spec.nsid - 1];
    bool current = report->epoch == record->epoch && report->revision == record->spec.revision;
    return current ? &world->nodes[owner] : NULL;
}

static bool is_in_step(const struct world *world, const struct map_volume *record)
{
    const struct world_node *owner = runner_of(world, record);
    return owner != NULL && owner->reports[record->spec.nsid - 1].in_step;
}

bool lineage_is_in_step(const struct world *world, uint32_t volume)
{
    return lineage_destination(world, volume) != NULL &&
           is_in_step(world, world_volume(world, volume));
}

bool lineage_excuses(const struct world *world, uint32_t volume, const struct block_access *access)
{
    const struct lineage *lineage = &world->lineages[volume];
    uint64_t block_bytes = world->shape.block_bytes;
    return access->began <= lineage->consulted_until &&
           hazard_excuses(lineage_hazard(world, volume, &lineage->consulted),
                          access->first_block * block_bytes, access->blocks * block_bytes);
}

void lineage_note_resume(struct world *world, uint32_t volume, uint64_t epoch,
                         const struct shard_resume *resume)
{
    struct lineage *lineage = &world->lineages[volume];
    if (epoch < lineage->switch_epoch) {
        hazard_serve(lineage_hazard(world, volume, &lineage->former.uuid), ~resume->readable,
                     resume->resyncing);
        return;
    }
    hazard_serve(&world->hazards[volume], ~resume->readable, resume->resyncing);
    if (resume->in_step && resume->destination == lineage->destination_nsid) {
        hazard_inherit(lineage_hazard(world, volume, &lineage->destination),
                       &world->hazards[volume], model_bytes(&world->models[volume]));
        lineage->consulted = lineage->destination;
        lineage->consulted_until = UINT32_MAX;
    } else {
        lineage->consulted_until = MIN(lineage->consulted_until, world->models[volume].clock);
    }
}

void lineage_note_reports(struct world *world, uint32_t volume, struct world_node *node)
{
    struct lineage *lineage = &world->lineages[volume];
    struct destination_run *destination = &node->destinations[volume];
    bool was_ready = destination->ready;
    destination->ready =
        node->reports[volume].in_step && destination->report.health == VOLUME_ONLINE;
    if (!destination->ready || was_ready)
        return;
    lineage->was_ready = lineage->uninspected = true;
    world_tell(world, "  vol%u is in step with its destination", volume + 1);
}

static void learn_layout(struct world *world, uint32_t volume, const struct layout *layout)
{
    if (lineage_hazard(world, volume, &layout->uuid) != NULL)
        return;
    struct hazard *hazard = RECORD_APPEND(&world->lineages[volume], others);
    hazard_init(hazard, &(struct shape){.level = layout->level,
                                        .data = layout->data,
                                        .parity = layout->parity,
                                        .chunk_bytes = layout->chunk_bytes,
                                        .volume_bytes = model_bytes(&world->models[volume])});
    hazard->layout = layout->uuid;
}

static void tell_layout(const struct world *world, const struct map_volume *record,
                        const char *verb)
{
    const struct layout *layout = &record->spec.layout;
    world_tell(world, "  %s %s raid %s %u+%u, chunk %s", record->spec.name, verb,
               raid_level_name(layout->level), layout->data, layout->parity,
               SIZE_TEXT(layout->chunk_bytes));
}

static void note_destination(struct world *world, uint32_t volume,
                             const struct map_volume *destination)
{
    struct lineage *lineage = &world->lineages[volume];
    tell_layout(world, destination, "migrates to");
    learn_layout(world, volume, &destination->spec.layout);
    lineage->was_ready &= uuid_equal(&lineage->destination, &destination->spec.layout.uuid);
    lineage->destination = destination->spec.layout.uuid;
    uint32_t last_user = lineage_volume_of(world, destination->spec.nsid);
    if (last_user != EVERY) /* a recovered map gives ids out again */
        world->lineages[last_user].destination_nsid = 0;
    lineage->destination_nsid = destination->spec.nsid;
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        world->nodes[node].destinations[volume] = (struct destination_run){0};
}

/* A map that was recovered may also go back on a switch, which no owner had acted on. */
static void note_switch(struct world *world, const struct map_volume *before,
                        const struct map_volume *record)
{
    uint32_t volume = record->spec.nsid - 1;
    struct lineage *lineage = &world->lineages[volume];
    bool onward = uuid_equal(&lineage->destination, &record->spec.layout.uuid);
    tell_layout(world, record, onward ? "is now" : "is again");
    if (!lineage->was_ready)
        world_refute(world, CHECK_DRIVES,
                     "%s has changed to a layout that was never whole and in step",
                     record->spec.name);
    learn_layout(world, volume, &record->spec.layout);
    struct hazard *next = lineage_hazard(world, volume, &record->spec.layout.uuid);
    struct hazard left = world->hazards[volume];
    if (is_in_step(world, before))
        inspect_copy(world, record, &left);
    hazard_inherit(next, &left, model_bytes(&world->models[volume]));
    world->hazards[volume] = *next;
    *next = left;
    lineage->former = onward ? before->spec.layout : (struct layout){.uuid = left.layout};
    lineage->salvaged = false;
    lineage->switch_epoch = onward ? record->epoch : 0;
}

void lineage_follow(struct world *world, const struct map_volume *before)
{
    uint32_t volume = before->spec.nsid - 1;
    const struct map_volume *record = world_volume(world, volume);
    bool switched = !uuid_equal(&record->spec.layout.uuid, &before->spec.layout.uuid);
    if (switched)
        note_switch(world, before, record);
    struct lineage *lineage = &world->lineages[volume];
    const struct map_volume *destination = lineage_destination(world, volume);
    bool changed = !uuid_equal(&record->spec.destination, &before->spec.destination);
    if (destination != NULL && (changed || destination->spec.nsid != lineage->destination_nsid))
        note_destination(world, volume, destination);
    else if (changed && !switched)
        world_tell(world, "  %s migrates no more", record->spec.name);
    /* A recovered map may give its nsid out again. */
    if (map_volume(&world->map, &lineage->destination) == NULL)
        lineage->destination_nsid = 0;
}

void lineage_attend(struct world *world)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        struct lineage *lineage = &world->lineages[volume];
        if (lineage->uninspected && lineage_is_in_step(world, volume))
            inspect_copy(world, lineage_destination(world, volume), &world->hazards[volume]);
        lineage->uninspected = false;
    }
}

/* A recovered map has forgotten the old layout, and goes by what the new members say. */
void lineage_check_erasure(struct world *world, const struct uuid *member)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        const struct lineage *lineage = &world->lineages[volume];
        if (world->served_epochs[volume] < lineage->switch_epoch &&
            layout_slot_of(&lineage->former, member) < MEMBERS_MAX &&
            !(lineage->salvaged && inspect_claim(world, volume)))
            world_refute(world, CHECK_DRIVES,
                         "an old member of vol%u is erased before the new ones have served",
                         volume + 1);
    }
}

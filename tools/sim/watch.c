#include "tools/sim/watch.h"

#include "actors/send.h"
#include "actors/view.h"
#include "cluster/map.h"
#include "proto/backend.h"
#include "proto/codec.h"
#include "proto/nvme.h"
#include "tools/sim/damage.h"

#include <inttypes.h>

static void note_report(struct world *world, struct world_node *node, const struct message *message)
{
    const struct volume_report *report = BODY(message, volume_report);
    uint32_t migrating = lineage_volume_of(world, report->nsid);
    if (migrating != EVERY)
        node->destinations[migrating].actor = message->from;
    uint32_t volume = report->nsid - 1;
    if (volume >= world->shape.volumes || report->epoch < world->served_epochs[volume])
        return;
    node->volume_actors[volume] = message->from;
    if (report->accessible)
        world->served_epochs[volume] = report->epoch;
}

static void tear_open_writes(const struct model *model, struct hazard *hazard)
{
    for (uint64_t block = 0; block < model->blocks; block++)
        if (model_is_being_written(model, block))
            hazard_tear(hazard, block * model->block_bytes);
}

/* An owner that recomputes parity before it serves has cause only where hosts are still writing. */
static void note_resume(struct world *world, const struct world_node *node,
                        const struct message *message)
{
    const struct shard_resume *resume = BODY(message, shard_resume);
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        const struct lineage *lineage = &world->lineages[volume];
        if (node->destinations[volume].actor == message->from)
            hazard_serve(lineage_hazard(world, volume, &lineage->destination), ~resume->readable,
                         resume->resyncing);
        if (node->volume_actors[volume] != message->from)
            continue;
        lineage_note_resume(world, volume, node->reports[volume].epoch, resume);
        if (resume->repairs_only && node->reports[volume].epoch >= lineage->switch_epoch)
            tear_open_writes(&world->models[volume], &world->hazards[volume]);
    }
}

static void note_pause(struct world *world, const struct world_node *node,
                       const struct message *message)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        world->recoveries[volume] += node->volume_actors[volume] == message->from;
    sim_interrupt(world->sim);
}

static void note_request(struct world *world, struct world_node *node,
                         const struct message *message)
{
    const struct volume_request *request = BODY(message, volume_request);
    uint32_t volume = request->nsid - 1;
    if (volume < world->shape.volumes && node->reports[volume].epoch < world->served_epochs[volume])
        *RECORD_APPEND(node, late_commands) =
            (struct late_command){.path = message->from,
                                  .request = *request,
                                  .epoch = node->reports[volume].epoch,
                                  .served_epoch = world->served_epochs[volume]};
}

static void check_answer(struct world *world, struct world_node *node,
                         const struct message *message)
{
    const struct io_done *done = BODY(message, io_done);
    for (uint32_t i = 0; i < node->late_commands_count; i++) {
        const struct late_command *late = &node->late_commands[i];
        if (late->path != message->to || late->request.tag != done->tag)
            continue;
        if (done->status == STATUS_OK || done->status == STATUS_RESERVATION_CONFLICT)
            world_refute(world, CHECK_ONE_OWNER,
                         "node%td acknowledged a %s of vol%u at epoch %" PRIu64
                         " that arrived after epoch %" PRIu64 " began to serve",
                         node - world->nodes + 1, volume_operation_name(late->request.operation),
                         late->request.nsid, late->epoch, late->served_epoch);
        node->late_commands[i] = node->late_commands[--node->late_commands_count];
        return;
    }
}

static void count_read(struct world *world, const struct actor *actor,
                       const struct nvme_request *request)
{
    if (((const struct member_command *)request->command)->opcode != MEMBER_READ)
        return;
    world->reads.local += strcmp(actor->class->name, "local_link") == 0;
    world->reads.remote += strcmp(actor->class->name, "link") == 0;
}

static void check_ana_states(struct world *world, uint32_t node)
{
    const struct core_view *view = world->nodes[node].cores[0]->context;
    for (uint32_t i = 0; i < world->map.volumes_count; i++)
        if (volume_is_destination(&world->map.volumes[i]) &&
            view->namespaces[world->map.volumes[i].spec.nsid].size_bytes != 0)
            world_refute(world, CHECK_ONE_OWNER, "node%u offers hosts the destination of %s",
                         node + 1, world->map.volumes[i].spec.name);
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        if (world_says_optimized(world, node, volume + 1) &&
            world->nodes[node].reports[volume].epoch == 0)
            world_refute(world, CHECK_ONE_OWNER,
                         "node%u reports its paths to vol%u as optimized, and does not run it",
                         node + 1, volume + 1);
}

/* An owner that is still creating would make a lost member anew, and take it for whole. */
static void check_created(struct world *world, const struct actor *adopter)
{
    const struct cluster_map *map = &view_of(adopter)->node_view->map;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (map->volumes[i].spec.source.size_bytes != 0 && map->volumes[i].phase == PHASE_CREATING)
            world_refute(world, CHECK_NO_GUESS, "the adopter of %s works while it is being created",
                         map->volumes[i].spec.name);
}

static void note_erasure(struct world *world, const struct uuid *member)
{
    lineage_check_erasure(world, member);
    damage_erase(world, member);
}

/* NULL on a host. */
static struct world_node *node_of(struct world *world, const struct actor *actor)
{
    const struct sim_machine *machine = sim_machine_of(actor->core);
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        if (world->machines[node] == machine)
            return &world->nodes[node];
    return NULL;
}

void watch_message(struct world *world, const struct actor *actor, const struct message *message)
{
    struct world_node *node = message->type < EVENT_TYPE_LIMIT ? NULL : node_of(world, actor);
    if (node == NULL)
        return;
    if (message->type == MESSAGE_io_done && strcmp(actor->class->name, "adopter") == 0)
        check_created(world, actor);
    else if (message->type == MESSAGE_io_done)
        check_answer(world, node, message);
    else if (message->type == MESSAGE_volume_request && strcmp(actor->class->name, "volume") != 0)
        note_request(world, node, message);
    else if (message->type == MESSAGE_nvme_request)
        count_read(world, actor, BODY(message, nvme_request));
    else if (message->type == MESSAGE_volume_report)
        note_report(world, node, message);
    else if (message->type == MESSAGE_shard_resume)
        note_resume(world, node, message);
    else if (message->type == MESSAGE_shard_pause && actor->core->index == 0)
        note_pause(world, node, message);
    else if (message->type == MESSAGE_member_erase)
        note_erasure(world, &BODY(message, member_erase)->member);
    else if (message->type == MESSAGE_admin_command)
        check_ana_states(world, (uint32_t)(node - world->nodes));
    else if (message->type == MESSAGE_path_open && !BODY(message, path_open)->backend &&
             BODY(message, path_open)->source !=
                 sim_source_of(sim_machine_of(world->operator_core)))
        node->host_connected_ns = sim_now_ns(world->sim);
}

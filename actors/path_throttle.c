/* A path's commands at the core's throttle. */
#include "actors/path_state.h"
#include "proto/backend.h"
#include "proto/forward.h"

/* With the time that a shard may then take, still within a host's 30 s. */
#define HOST_PATIENCE_NS (10 * SECOND_NS)
/* Within the life of a forwarder's ticket. */
#define PEER_PATIENCE_NS (500 * MILLISECOND_NS)

/* A host shares out its own queue among volumes. A peer does not, and its capsules are large. */
#define PEER_HELD_COST_MAX (2 * MIB)

static struct path *path_of(struct target_queue *queue)
{
    return (struct path *)queue->actor;
}

static bool find_operation(const struct nvme_command *command, enum volume_operation *operation)
{
    switch (command->opcode) {
    case nvme_cmd_read:
        *operation = VOLUME_READ;
        return true;
    case nvme_cmd_write:
        *operation = VOLUME_WRITE;
        return true;
    case nvme_cmd_write_zeroes:
    case nvme_cmd_dsm:
        *operation = VOLUME_ZERO;
        return true;
    default:
        return false;
    }
}

static bool is_served_here(const struct path *path, uint32_t nsid)
{
    if (nsid > VOLUMES_MAX || (path->role == PATH_VOLUMES && !gate_permits(&path->gate, nsid)))
        return false;
    const struct namespace_view *volume = &view_of(&path->actor)->namespaces[nsid];
    return volume->shard != 0 && volume->size_bytes != 0 && volume->forward_to == 0;
}

static uint64_t held_cost(const struct path *path, const struct flow *flow)
{
    uint64_t cost = 0;
    LIST_EACH (admission, &flow->line, struct admission, link)
        if (admission->usher == &path->usher)
            cost += command_cost(admission->operation == VOLUME_WRITE ? admission->bytes : 0);
    return cost;
}

static bool arrive(struct target_queue *queue, const struct target_request *request)
{
    struct path *path = path_of(queue);
    const struct nvme_command *command = &request->command;
    enum volume_operation operation = VOLUME_READ;
    if (!find_operation(command, &operation) || !is_served_here(path, command->nsid))
        return true;
    bool forwarded = path->role == PATH_FORWARDED;
    struct admission *admission = &path->admissions[request->tag];
    *admission = (struct admission){
        .usher = &path->usher,
        .host = forwarded ? (union forwarded_command){.nvme = *command}.host : path->host,
        .operation = operation,
        .bytes = operation == VOLUME_ZERO ? 0 : command->sgl.length_bytes,
    };
    if (throttle_enter(&path->actor, command->nsid, admission))
        return true;
    if (forwarded && held_cost(path, admission->flow) > PEER_HELD_COST_MAX)
        throttle_refuse(&path->actor, admission, path->usher.turn_back);
    return false;
}

static void depart(struct target_queue *queue, const struct target_request *request)
{
    throttle_leave(queue->actor, &path_of(queue)->admissions[request->tag]);
}

/* A plain path error has a host send the command again, with a new timeout, however often. */
void path_submit_to_throttle(struct path *path)
{
    static const struct queue_door door = {arrive, depart};
    bool forwarded = path->role == PATH_FORWARDED;
    if (view_of(&path->actor)->throttle == NULL || (!forwarded && path->role != PATH_VOLUMES))
        return;
    path->admissions = allocate(QUEUE_REQUESTS_MAX, sizeof(*path->admissions));
    path->usher = (struct usher){
        .path = path->actor.id,
        .patience_ns = forwarded ? PEER_PATIENCE_NS : HOST_PATIENCE_NS,
        .turn_back = forwarded ? NVME_SC_CMD_INTERRUPTED : STATUS_REROUTED,
    };
    path->queue->door = &door;
}

void path_release_called(struct path *path)
{
    while (path->usher.calls.count > 0) {
        struct admission *called = LIST_ITEM(list_pop(&path->usher.calls), struct admission, link);
        queue_release(path->queue, queue_request(path->queue, called - path->admissions),
                      called->refusal);
    }
}

void path_refund_if_unexecuted(struct path *path, const struct io_done *done)
{
    if (path->admissions != NULL &&
        (done->status == STATUS_TICKET_STALE || done->status == STATUS_OVERLAP_RUNNING ||
         done->status == STATUS_HOST_IS_HERE))
        throttle_refund(&path->admissions[(uint32_t)done->tag]);
}

#include "actors/path_forward.h"

#include "proto/backend.h"
#include "proto/forward.h"
#include "proto/io_command.h"

#define REST_NS (50 * MILLISECOND_NS) /* keeps this node, and its host, from spinning */
#define PATIENCE_NS (5 * SECOND_NS)   /* enough for a failover */

struct errand {
    struct list_link link;
    uint32_t index;
    struct volume_request request;
    uint64_t arrived_ns;
    uint16_t asked;     /* the node that has it, or 0 for this one */
    bool in_doubt;      /* a copy was lost on its way, and may yet be executed */
    bool host_is_there; /* the owner takes the host's writes only from the host itself */
};

void forwarder_init(struct forwarder *forwarder, struct target_queue *queue,
                    const uint64_t *deadline_ns)
{
    *forwarder = (struct forwarder){.queue = queue, .deadline_ns = deadline_ns};
    slab_init(&forwarder->errands, sizeof(struct errand), 2 * QUEUE_DEPTH_MAX);
}

void forwarder_destroy(struct forwarder *forwarder)
{
    slab_destroy(&forwarder->errands);
}

static void finish(struct forwarder *forwarder, struct errand *errand, uint16_t status)
{
    struct target_queue *queue = forwarder->queue;
    queue->ops->respond(queue, queue_request(queue, errand->request.tag), status, 0);
    slab_give(&forwarder->errands, errand->index);
}

/* An answer would tell the host that the command is over. Like this, it knows that it may not be.
 */
static void hang_up(struct forwarder *forwarder, struct errand *errand)
{
    forwarder->queue->ops->stop(forwarder->queue);
    finish(forwarder, errand, NVME_SC_ABORT_QUEUE);
}

static void rest(struct forwarder *forwarder, struct errand *errand)
{
    list_append(&forwarder->resting, &errand->link);
    if (!timer_running(&forwarder->timer))
        timer_start(forwarder->queue->actor, &forwarder->timer, REST_NS, FORWARDER_TAG);
}

/* The look must be newer than the ticket, so no earlier one will do. */
static bool host_is_gone(const struct forwarder *forwarder, const struct errand *errand)
{
    struct target_queue *queue = forwarder->queue;
    return queue->state != QUEUE_OPEN || queue->actor->core->now_ns >= *forwarder->deadline_ns ||
           (operation_modifies(errand->request.operation) && queue->ops->hung_up(queue));
}

static void relay(struct actor *path, const struct errand *errand, uint32_t block_bytes)
{
    const struct relay_view *relay = &view_of(path)->relays[errand->asked];
    const struct volume_request *request = &errand->request;
    union forwarded_command command;
    (void)io_command_encode(request, slice_bytes(request->data),
                            (uint8_t)__builtin_ctz(block_bytes), &command.nvme);
    command.host = request->host;
    command.ticket = relay->ticket;
    struct nvme_request body = {.tag = FORWARDER_TAG | errand->index, .data = request->data};
    memcpy(body.command, &command, sizeof(command));
    SEND_BODY(path, relay->link, nvme_request, &body);
}

static void attempt(struct forwarder *forwarder, struct errand *errand)
{
    struct actor *path = forwarder->queue->actor;
    const struct namespace_view *volume = &view_of(path)->namespaces[errand->request.nsid];
    bool patient = path->core->now_ns - errand->arrived_ns < PATIENCE_NS;
    bool repeatable = patient && !operation_is_reservation(errand->request.operation);
    bool exists = errand->request.offset_bytes < volume->size_bytes;
    errand->asked = volume->forward_to;
    if (host_is_gone(forwarder, errand) || (errand->in_doubt && !repeatable)) {
        hang_up(forwarder, errand);
    } else if (patient && exists && volume->forward_to != 0) {
        relay(path, errand, volume->block_bytes);
    } else if (!errand->in_doubt) {
        finish(forwarder, errand, STATUS_INACCESSIBLE);
    } else if (exists && volume->shard != 0) {
        struct volume_request request = errand->request;
        request.tag = FORWARDER_TAG | errand->index;
        SEND_BODY(path, volume->shard, volume_request, &request);
    } else {
        rest(forwarder, errand);
    }
}

void forwarder_start(struct forwarder *forwarder, const struct volume_request *request)
{
    uint32_t index = 0;
    struct errand *errand = slab_take(&forwarder->errands, &index);
    assert(errand != NULL);
    errand->index = index;
    errand->request = *request;
    errand->arrived_ns = forwarder->queue->actor->core->now_ns;
    attempt(forwarder, errand);
}

void forwarder_on_done(struct forwarder *forwarder, const struct io_done *done)
{
    struct errand *errand = slab_at(&forwarder->errands, (uint32_t)done->tag);
    bool modifies = operation_modifies(errand->request.operation);
    bool lost = done->status == STATUS_CONNECTION_LOST || done->status == STATUS_REROUTED;
    if (modifies && errand->asked != 0 && !lost && done->status != NVME_SC_CMD_INTERRUPTED)
        view_of(forwarder->queue->actor)->relays[errand->asked].ticket = done->result;
    errand->in_doubt |= modifies && lost;
    errand->host_is_there = done->status == STATUS_HOST_IS_HERE;

    /* A reservation command may have taken effect all the same, and must not do so twice. */
    bool turned_away = done->status == STATUS_INACCESSIBLE &&
                       !(modifies && operation_is_reservation(errand->request.operation));
    if (done->status == STATUS_TICKET_STALE || done->status == STATUS_REROUTED ||
        done->status == STATUS_RESUBMIT)
        attempt(forwarder, errand);
    else if (lost || errand->host_is_there || done->status == STATUS_OVERLAP_RUNNING ||
             turned_away || done->status == NVME_SC_CMD_INTERRUPTED)
        rest(forwarder, errand);
    else
        finish(forwarder, errand, done->status);
}

/* Unlike an ANA error, a plain path error lets the host come back here if it has no better path. */
void forwarder_on_timer(struct forwarder *forwarder)
{
    for (uint32_t left = forwarder->resting.count; left > 0; left--) {
        struct errand *errand = LIST_ITEM(list_pop(&forwarder->resting), struct errand, link);
        if (errand->host_is_there)
            finish(forwarder, errand, STATUS_REROUTED);
        else
            attempt(forwarder, errand);
    }
}

void forwarded_submit(struct actor *path, const struct nvme_command *command,
                      struct volume_request *request)
{
    const struct core_view *view = view_of(path);
    union forwarded_command forwarded = {.nvme = *command};
    request->host = forwarded.host;
    if (operation_modifies(request->operation))
        SEND(path, view->subsystem, forwarded_write, *request, forwarded.ticket);
    else
        SEND_BODY(path, view->namespaces[request->nsid].shard, volume_request, request);
}

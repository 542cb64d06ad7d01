#include "transports/target_queue.h"

#include "proto/limits.h"

enum {
    ALLOWANCES_PER_RESERVE = 4
};

void queue_init(struct target_queue *queue, const struct target_queue_ops *ops, struct actor *actor,
                const struct queue_terms *terms, size_t request_bytes)
{
    *queue = (struct target_queue){
        .ops = ops, .actor = actor, .terms = *terms, .depth_max = QUEUE_DEPTH_MAX};
    slab_init(&queue->requests, request_bytes, QUEUE_REQUESTS_MAX);
}

struct target_request *queue_take_request(struct target_queue *queue,
                                          const struct nvme_command *command)
{
    assert(queue->terms.depth <= QUEUE_DEPTH_MAX);
    uint32_t depth = queue->terms.depth;
    uint32_t requests_max =
        queue->terms.stranger ? STRANGER_REQUESTS_MAX : REQUESTS_PER_SLOT * depth;
    if (queue->unanswered >= depth || queue->requests.used >= requests_max)
        return NULL;
    queue->unanswered++;
    queue->head = queue->head + 1U < depth ? queue->head + 1 : 0;
    uint32_t tag = 0;
    struct target_request *request = slab_take(&queue->requests, &tag);
    request->command = *command;
    request->tag = tag;
    request->state = REQUEST_WAITING;
    return request;
}

void queue_free_request(struct target_queue *queue, struct target_request *request)
{
    list_remove(&request->link);
    queue_release_buffer(queue, request);
    if (queue->door != NULL)
        queue->door->depart(queue, request);
    request->state = REQUEST_FREE;
    slab_give(&queue->requests, request->tag);
}

bool queue_holds(struct target_queue *queue, struct target_request *request)
{
    request->held = queue->door != NULL && !queue->door->arrive(queue, request);
    return request->held;
}

/* One whose capsule turned out to be damaged has been answered meanwhile. */
void queue_release(struct target_queue *queue, struct target_request *request, uint16_t refusal)
{
    if (!request->held || queue->state != QUEUE_OPEN)
        return;
    request->held = false;
    request->refusal = refusal;
    queue->ops->resume(queue, request);
}

uint16_t queue_check_data(const struct target_queue *queue, const struct nvme_command *command,
                          uint32_t capsule_bytes, bool movable)
{
    const struct nvme_sgl *sgl = &command->sgl;
    enum data_direction direction = command_direction(command);
    uint32_t bytes_max = queue->terms.stranger ? STRANGER_DATA_BYTES_MAX : TRANSFER_BYTES_MAX;
    if (command->flags != COMMAND_FLAGS_SGL || sgl->length_bytes > bytes_max)
        return STATUS_INVALID_FIELD;
    if (sgl->length_bytes == 0)
        return capsule_bytes == 0 ? STATUS_OK : STATUS_INVALID_LENGTH;
    if (direction != DATA_FROM_HOST && direction != DATA_TO_HOST)
        return STATUS_INVALID_LENGTH;
    if (sgl->type == SGL_IN_CAPSULE && direction == DATA_FROM_HOST) {
        if (sgl->address != 0)
            return NVME_SC_SGL_INVALID_OFFSET | NVME_SC_DNR;
        return sgl->length_bytes == capsule_bytes ? STATUS_OK : STATUS_INVALID_LENGTH;
    }
    if (!movable)
        return NVME_SC_SGL_INVALID_TYPE | NVME_SC_DNR;
    return capsule_bytes == 0 ? STATUS_OK : STATUS_INVALID_LENGTH;
}

/* Buffers come in powers of two. */
static uint32_t cost_bytes(const struct target_request *request)
{
    uint32_t bytes = MAX(request->command.sgl.length_bytes, BUFFER_PAGE_BYTES);
    return 2U << (31 - __builtin_clz(bytes - 1));
}

/* The share shrinks with what is left, so that even several stalled queues leave some. */
static uint64_t limit_bytes(const struct reserve_state *reserve)
{
    return MIN(reserve->size_bytes / ALLOWANCES_PER_RESERVE,
               (reserve->size_bytes - reserve->used_bytes) / 2);
}

static void admit_waiting(struct target_queue *queue, struct allowance *allowance)
{
    enum reserve reserve = allowance == &queue->capsules ? queue->terms.capsule_reserve
                                                         : queue->terms.transfer_reserve;
    const struct reserve_state *state = &queue->actor->core->buffers.reserves[reserve];
    LIST_EACH (request, &allowance->waiting, struct target_request, link) {
        if (allowance->held_bytes > 0 &&
            (queue->terms.stranger ||
             allowance->held_bytes + cost_bytes(request) > limit_bytes(state)))
            return;
        list_remove(&request->link);
        allowance->held_bytes += cost_bytes(request);
        request->charged = allowance;
        if (buffer_claim(queue->actor, &request->claim, reserve, request->command.sgl.length_bytes,
                         request->tag))
            list_append(&queue->granted, &request->link);
    }
}

void queue_claim_buffer(struct target_queue *queue, struct target_request *request,
                        struct allowance *allowance)
{
    if (queue->terms.stranger)
        allowance = &queue->capsules;
    list_append(&allowance->waiting, &request->link);
    admit_waiting(queue, allowance);
}

void queue_buffer_came(struct target_queue *queue, const struct event *event)
{
    list_append(&queue->granted, &queue_request(queue, event->tag)->link);
}

void queue_release_buffer(struct target_queue *queue, struct target_request *request)
{
    struct allowance *allowance = request->charged;
    if (allowance == NULL)
        return;
    buffer_drop(&request->claim);
    allowance->held_bytes -= cost_bytes(request);
    request->charged = NULL;
    if (queue->state == QUEUE_OPEN)
        admit_waiting(queue, allowance);
}

void queue_free_idle_requests(struct target_queue *queue)
{
    assert(queue->state != QUEUE_OPEN);
    for (uint32_t tag = 0; tag < queue->requests.capacity; tag++) {
        struct target_request *request = queue_request(queue, tag);
        if (request->state != REQUEST_FREE && request->state != REQUEST_EXECUTING)
            queue_free_request(queue, request);
    }
}

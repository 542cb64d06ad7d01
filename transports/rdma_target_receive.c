/*
 * The NVMe/RDMA target: what a host sends. A message that is no capsule ends the connection, and a
 * command that is wrong only gets an error status.
 *
 * Commands keep the order that a byte stream would give them. A write that TCP would have carried
 * in its capsule holds up those behind it: in the intake until it has a buffer, and in the line
 * until its data has been fetched. So whatever holds a buffer here waits for the adapter alone.
 */
#include "transports/rdma_target.h"

#include "reactor/coverage.h"

#include <string.h>

void rdma_target_listen(struct rdma_target *target)
{
    target->receive = (struct operation){.kind = OPERATION_RDMA_RECEIVE,
                                         .handle = target->connection,
                                         .tag = TARGET_TAG_RECEIVE,
                                         .arrivals = target->arrivals,
                                         .item_count = TARGET_ARRIVALS};
    seam_submit(target->base.actor, &target->receive);
}

static void note_data(const struct rdma_target *target, const struct rdma_request *request)
{
    seam_note_payload(target->base.actor, rdma_request_data(target, request),
                      request->base.command.sgl.length_bytes);
}

static void claim_buffer(struct rdma_target *target, struct rdma_request *request)
{
    struct target_queue *queue = &target->base;
    const struct nvme_command *command = &request->base.command;
    if (command->sgl.length_bytes == 0) {
        list_append(&target->line, &request->place);
    } else if (command_direction(command) == DATA_FROM_HOST &&
               command->sgl.length_bytes <= queue->terms.capsule_bytes_max) {
        target->awaited = request;
        queue_claim_buffer(queue, &request->base, &queue->capsules);
    } else {
        queue_claim_buffer(queue, &request->base, &queue->transfers);
    }
}

static void unpark(struct rdma_target *target, struct rdma_request *request)
{
    COVER("RDMA capsule waited for a buffer");
    memcpy(rdma_request_data(target, request), slab_at(&target->parking, request->parking_space),
           request->base.command.sgl.length_bytes);
    slab_give(&target->parking, request->parking_space);
    note_data(target, request);
}

static void on_buffer(struct rdma_target *target, struct rdma_request *request)
{
    const struct nvme_command *command = &request->base.command;
    bool fetches = sgl_is_keyed(&command->sgl) && command_direction(command) == DATA_FROM_HOST;
    if (fetches)
        rdma_target_fetch(target, request);
    else if (request->parked)
        unpark(target, request);
    if (!fetches || request == target->awaited)
        list_append(&target->line, &request->place);
    if (request == target->awaited)
        target->awaited = NULL;
}

void rdma_target_on_fetched(struct rdma_target *target, struct rdma_request *request)
{
    list_remove(&request->base.link);
    request->base.state = REQUEST_WAITING;
    note_data(target, request);
    if (request->place.list == NULL)
        list_append(&target->line, &request->place);
}

static void take_in(struct rdma_target *target)
{
    for (;;) {
        struct list *granted = &target->base.granted;
        if (granted->count > 0)
            on_buffer(target, LIST_ITEM(list_pop(granted), struct rdma_request, base.link));
        else if (target->awaited == NULL && target->intake.count > 0)
            claim_buffer(target, LIST_ITEM(list_pop(&target->intake), struct rdma_request, place));
        else
            return;
    }
}

void rdma_target_resume(struct rdma_target *target, struct rdma_request *request)
{
    if (request->base.refusal == STATUS_OK) {
        list_append(&target->intake, &request->place);
        return;
    }
    if (request->parked)
        slab_give(&target->parking, request->parking_space);
    rdma_target_respond(target, request, request->base.refusal, 0);
}

struct rdma_request *rdma_target_take_ready(struct rdma_target *target)
{
    take_in(target);
    struct rdma_request *first = LIST_ITEM(target->line.first, struct rdma_request, place);
    if (first == NULL || first->base.state == REQUEST_RECEIVING)
        return NULL;
    list_remove(&first->place);
    return first;
}

/* NULL if the message has ended the connection. */
static struct rdma_request *take_slot(struct rdma_target *target,
                                      const struct rdma_arrival *arrival)
{
    struct nvme_command command;
    if (arrival->bytes < sizeof(command)) {
        rdma_target_fail(target, "its host sent a message too short for a command");
        return NULL;
    }
    memcpy(&command, arrival->head, sizeof(command));
    struct target_request *request = queue_take_request(&target->base, &command);
    if (request == NULL) {
        rdma_target_fail(target, "its host sent more commands than its queue holds");
        return NULL;
    }
    return rdma_request_of(request);
}

static uint16_t read_data_pointer(const struct rdma_target *target, struct rdma_request *request,
                                  uint32_t capsule_bytes)
{
    struct nvme_command *command = &request->base.command;
    bool keyed = sgl_is_keyed(&command->sgl);
    struct keyed_sgl remote = keyed_sgl_decode(&command->sgl);
    if (keyed)
        command->sgl = (struct nvme_sgl){.length_bytes = remote.length_bytes, .type = SGL_KEYED};
    uint16_t status = queue_check_data(&target->base, command, capsule_bytes, keyed);
    if (status != STATUS_OK || !keyed || remote.length_bytes == 0)
        return status;
    if (remote.address > UINT64_MAX - (remote.length_bytes - 1))
        return STATUS_INVALID_LENGTH;
    request->remote = remote;
    return STATUS_OK;
}

static void keep_tail(struct rdma_target *target, struct rdma_request *request,
                      const struct rdma_arrival *arrival)
{
    request->parked = request->place.list != &target->line;
    if (request->parked)
        request->parking_space = slab_take_index(&target->parking);
    seam_rdma_take_tail(target->base.actor, target->connection, arrival,
                        request->parked ? slab_at(&target->parking, request->parking_space)
                                        : rdma_request_data(target, request));
    if (!request->parked)
        note_data(target, request);
}

/* The request that its tail belongs to, if any. */
static struct rdma_request *on_arrival(struct rdma_target *target,
                                       const struct rdma_arrival *arrival)
{
    struct rdma_request *request =
        target->base.state == QUEUE_OPEN ? take_slot(target, arrival) : NULL;
    if (request == NULL)
        return NULL;
    uint16_t status = read_data_pointer(target, request, arrival->bytes - RDMA_HEAD_BYTES);
    if (status != STATUS_OK) {
        rdma_target_respond(target, request, status, 0);
        return NULL;
    }
    if (queue_holds(&target->base, &request->base))
        return request;
    list_append(&target->intake, &request->place);
    take_in(target);
    return request;
}

void rdma_target_on_arrivals(struct rdma_target *target, uint32_t count)
{
    struct actor *actor = target->base.actor;
    seam_witness(actor, target->arrivals, count * sizeof(target->arrivals[0]));
    for (const struct rdma_arrival *arrival = target->arrivals; count-- > 0; arrival++) {
        assert(arrival->bytes <= RDMA_HEAD_BYTES + RDMA_TAIL_BYTES_MAX);
        struct rdma_request *request = on_arrival(target, arrival);
        if (arrival->bytes > RDMA_HEAD_BYTES && request != NULL)
            keep_tail(target, request, arrival);
        else if (arrival->bytes > RDMA_HEAD_BYTES)
            seam_rdma_take_tail(actor, target->connection, arrival, NULL);
    }
    if (target->base.state == QUEUE_OPEN)
        rdma_target_listen(target);
}

/*
 * The NVMe/TCP target: what a host sends. A PDU that breaks the protocol ends the connection with
 * a termination request. A command that is wrong within a sound PDU only gets an error status.
 */
#include "proto/limits.h"
#include "reactor/coverage.h"
#include "transports/tcp_target.h"

#include <string.h>

static void on_ic_request(struct tcp_target *target, const struct pdu_initialize *request)
{
    if (request->version != PDU_FORMAT_VERSION) {
        tcp_target_terminate(target, PDU_FAULT_UNSUPPORTED,
                             offsetof(struct pdu_initialize, version));
        return;
    }
    if (request->data_alignment != 0) {
        tcp_target_terminate(target, PDU_FAULT_UNSUPPORTED,
                             offsetof(struct pdu_initialize, data_alignment));
        return;
    }
    target->initialized = true;
    target->wire.digests = request->digests & (PDU_HEADER_DIGEST | PDU_DATA_DIGEST);
    target->greeting.header.initialize = (struct pdu_initialize){
        .common.type = PDU_IC_RESPONSE,
        .version = PDU_FORMAT_VERSION,
        .digests = target->wire.digests,
        .h2c_data_bytes_max = TRANSFER_BYTES_MAX,
    };
    wire_send(&target->wire, &target->greeting, NULL, 0);
}

static bool can_move_data(const struct queue_terms *terms, const struct nvme_command *command)
{
    bool takes_r2t = !terms->stranger && terms->capsule_reserve != terms->transfer_reserve;
    return command->sgl.type == SGL_TRANSPORT &&
           (takes_r2t || command_direction(command) != DATA_FROM_HOST);
}

/* NULL if the command has ended the connection. */
static struct tcp_request *take_slot(struct tcp_target *target, const struct nvme_command *command)
{
    const struct queue_terms *terms = &target->base.terms;
    if (target->wire.reader.data_bytes > terms->capsule_bytes_max) {
        tcp_target_terminate(target, PDU_FAULT_DATA_LIMIT, 0);
        return NULL;
    }
    struct target_request *request = queue_take_request(&target->base, command);
    if (request == NULL) {
        tcp_target_terminate(target, PDU_FAULT_SEQUENCE, 0);
        return NULL;
    }
    return CONTAINER_OF(request, struct tcp_request, base);
}

/* The stream must move on, for the sake of the commands behind this one. */
static void park(struct tcp_target *target, struct tcp_request *request)
{
    COVER("TCP capsule set aside");
    request->parked = allocate(1, request->base.command.sgl.length_bytes);
    queue_await_host(&target->base, &request->base, REQUEST_RECEIVING);
    target->filling = request;
    wire_read_data(&target->wire, request->parked);
}

static void free_parked(struct tcp_request *request)
{
    free(request->parked);
    request->parked = NULL;
}

void tcp_target_free_parked(struct tcp_target *target)
{
    for (uint32_t tag = 0; tag < target->base.requests.capacity; tag++)
        free_parked(CONTAINER_OF(queue_request(&target->base, tag), struct tcp_request, base));
}

static struct tcp_request *unpark(struct tcp_target *target, struct tcp_request *request)
{
    uint32_t bytes = request->base.command.sgl.length_bytes;
    void *data = memcpy(tcp_request_data(target, request), request->parked, bytes);
    seam_note_payload(target->base.actor, data, bytes);
    free_parked(request);
    return request;
}

static void refuse(struct tcp_target *target, struct tcp_request *request, uint16_t status)
{
    request->base.held = false;
    free_parked(request);
    tcp_target_respond(target, request, status, 0);
}

void tcp_target_resume(struct tcp_target *target, struct tcp_request *request)
{
    struct target_queue *queue = &target->base;
    if (request->base.held || request == target->filling)
        return;
    if (request->base.refusal != STATUS_OK)
        refuse(target, request, request->base.refusal);
    else if (request->base.command.sgl.length_bytes == 0)
        list_append(&queue->granted, &request->base.link);
    else
        queue_claim_buffer(queue, &request->base,
                           request->parked != NULL ? &queue->capsules : &queue->transfers);
}

static struct tcp_request *on_command(struct tcp_target *target, const struct nvme_command *command)
{
    struct target_queue *queue = &target->base;
    struct tcp_request *request = take_slot(target, command);
    if (request == NULL)
        return NULL;
    uint32_t capsule_bytes = target->wire.reader.data_bytes;
    uint16_t status =
        queue_check_data(queue, command, capsule_bytes, can_move_data(&queue->terms, command));
    if (status != STATUS_OK) {
        if (capsule_bytes > 0)
            wire_read_data(&target->wire, NULL);
        tcp_target_respond(target, request, status, 0);
        return NULL;
    }
    if (queue_holds(queue, &request->base)) {
        if (capsule_bytes > 0)
            park(target, request);
        return NULL;
    }
    if (command->sgl.length_bytes == 0)
        return request;
    queue_claim_buffer(queue, &request->base,
                       capsule_bytes > 0 ? &queue->capsules : &queue->transfers);
    return NULL;
}

static void read_into(struct tcp_target *target, struct tcp_request *request)
{
    target->filling = request;
    wire_read_data(&target->wire,
                   (uint8_t *)tcp_request_data(target, request) + request->received_bytes);
}

static struct tcp_request *on_buffer(struct tcp_target *target, struct tcp_request *request)
{
    const struct nvme_command *command = &request->base.command;
    if (command->sgl.length_bytes == 0 || command_direction(command) == DATA_TO_HOST)
        return request;
    if (request->parked != NULL)
        return unpark(target, request);
    queue_await_host(&target->base, &request->base, REQUEST_RECEIVING);
    if (command->sgl.type == SGL_IN_CAPSULE) {
        read_into(target, request);
        return NULL;
    }
    request->transfer.header.transfer = (struct pdu_transfer){
        .common.type = PDU_R2T,
        .command_id = command->id,
        .transfer_tag = (uint16_t)request->base.tag,
        .length_bytes = command->sgl.length_bytes,
    };
    wire_send(&target->wire, &request->transfer, NULL, 0);
    return NULL;
}

static struct tcp_request *awaiting_data(struct tcp_target *target, uint16_t transfer_tag)
{
    if (transfer_tag >= target->base.requests.capacity)
        return NULL;
    struct target_request *request = queue_request(&target->base, transfer_tag);
    return request->state == REQUEST_RECEIVING ? CONTAINER_OF(request, struct tcp_request, base)
                                               : NULL;
}

static void refuse_field(struct tcp_target *target, uint32_t offset_bytes)
{
    tcp_target_terminate(target, PDU_FAULT_HEADER_FIELD, offset_bytes);
}

static void on_h2c_data(struct tcp_target *target, const struct pdu_transfer *pdu)
{
    struct tcp_request *request = awaiting_data(target, pdu->transfer_tag);
    if (request == NULL) {
        refuse_field(target, offsetof(struct pdu_transfer, transfer_tag));
        return;
    }
    uint32_t owed_bytes = request->base.command.sgl.length_bytes - request->received_bytes;
    if (pdu->command_id != request->base.command.id)
        refuse_field(target, offsetof(struct pdu_transfer, command_id));
    else if (pdu->length_bytes == 0 || pdu->length_bytes != target->wire.reader.data_bytes)
        refuse_field(target, offsetof(struct pdu_transfer, length_bytes));
    else if (pdu->offset_bytes != request->received_bytes || pdu->length_bytes > owed_bytes)
        tcp_target_terminate(target, PDU_FAULT_DATA_RANGE, 0);
    else if (((pdu->common.flags & PDU_LAST) != 0) != (pdu->length_bytes == owed_bytes))
        refuse_field(target, offsetof(struct pdu_common, flags));
    else
        read_into(target, request);
}

static struct tcp_request *on_header(struct tcp_target *target)
{
    const union pdu_header *header = &target->wire.reader.header;
    uint8_t type = header->common.type;
    if (type == PDU_H2C_TERMINATE) {
        seam_log(target->base.actor, queue_log_level(&target->base),
                 "a host ended its NVMe/TCP connection: %s",
                 pdu_fault_name(header->terminate.fault));
        tcp_target_stop(target);
    } else if (target->initialized == (type == PDU_IC_REQUEST)) {
        tcp_target_terminate(target, PDU_FAULT_SEQUENCE, 0);
    } else if (type == PDU_IC_REQUEST) {
        on_ic_request(target, &header->initialize);
    } else if (type == PDU_H2C_DATA) {
        on_h2c_data(target, &header->transfer);
    } else {
        return on_command(target, &header->command.command);
    }
    return NULL;
}

static struct tcp_request *on_data(struct tcp_target *target)
{
    struct tcp_request *request = target->filling;
    target->filling = NULL;
    if (request == NULL)
        return NULL;
    request->damaged |= !target->wire.reader.data_intact;
    request->received_bytes += target->wire.reader.data_bytes;
    if (request->received_bytes < request->base.command.sgl.length_bytes)
        return NULL;
    list_remove(&request->base.link);
    request->base.state = REQUEST_WAITING;
    if (request->damaged)
        refuse(target, request, STATUS_DATA_DAMAGED);
    else if (request->parked != NULL)
        tcp_target_resume(target, request);
    else
        return request;
    return NULL;
}

struct tcp_request *tcp_target_receive(struct tcp_target *target)
{
    struct tcp_request *ready = NULL;
    while (ready == NULL && target->base.state == QUEUE_OPEN) {
        struct list_link *granted = list_pop(&target->base.granted);
        if (granted != NULL) {
            ready = on_buffer(target, LIST_ITEM(granted, struct tcp_request, base.link));
            continue;
        }
        switch (wire_read(&target->wire)) {
        case WIRE_IDLE:
            return NULL;
        case WIRE_HEADER:
            ready = on_header(target);
            break;
        case WIRE_DATA:
            ready = on_data(target);
            break;
        case WIRE_FAULT:
            tcp_target_terminate(target, target->wire.reader.fault,
                                 target->wire.reader.fault_information);
            break;
        case WIRE_CLOSED:
            tcp_target_stop(target);
            break;
        }
    }
    return ready;
}

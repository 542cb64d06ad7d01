/* What an NVMe/TCP initiator queue receives. It trusts none of it: any fault ends the connection.
 */
#include "transports/tcp_initiator.h"

#include <string.h>

enum {
    H2C_DATA_BYTES_MIN = 4096
};

static bool take_initialize(struct tcp_queue *tcp, const struct pdu_initialize *header)
{
    struct problem *problem = &tcp->queue.problem;
    if (header->version != PDU_FORMAT_VERSION)
        return refuse(problem, "the target speaks NVMe/TCP format %u", header->version);
    if (header->data_alignment != 0)
        return refuse(problem, "the target wants padded PDUs");
    if (header->digests != tcp->digests_wanted)
        return refuse(problem, "the target did not agree to the digests asked for");
    if (header->h2c_data_bytes_max < H2C_DATA_BYTES_MIN || header->h2c_data_bytes_max % 4 != 0)
        return refuse(problem, "the target's MAXH2CDATA, %u, is invalid",
                      header->h2c_data_bytes_max);
    tcp->h2c_data_bytes_max = header->h2c_data_bytes_max;
    tcp->wire.digests = header->digests;
    tcp->initialized = true;
    return true;
}

static bool refuse_id(struct tcp_queue *tcp, uint16_t id)
{
    return refuse(&tcp->queue.problem, "the target named command %u, which is not outstanding", id);
}

static bool answer(struct tcp_queue *tcp, struct tcp_slot *slot, uint16_t status, uint64_t result)
{
    if (status == STATUS_OK && slot->moved_bytes != slot->command->data_bytes)
        return refuse(&tcp->queue.problem, "the target reported success after %u of %u bytes",
                      slot->moved_bytes, slot->command->data_bytes);
    slot->command->status = status;
    slot->command->result = result;
    slot->answered = true;
    tcp_queue_advance(tcp, slot);
    return true;
}

static bool take_response(struct tcp_queue *tcp, const struct nvme_completion *completion)
{
    struct tcp_slot *slot = tcp_queue_find(tcp, completion->command_id);
    if (slot == NULL)
        return refuse_id(tcp, completion->command_id);
    return answer(tcp, slot, completion->status_and_phase >> 1, completion->result);
}

/* Either direction's data moves in order, in parts that are not empty. */
static bool check_transfer(struct tcp_queue *tcp, const struct tcp_slot *slot,
                           const struct pdu_transfer *header)
{
    if (slot == NULL)
        return refuse_id(tcp, header->command_id);
    if (command_sends_data(&slot->command->entry) != (header->common.type == PDU_R2T))
        return refuse(&tcp->queue.problem, "the target moves data in the wrong direction");
    if (header->offset_bytes != slot->moved_bytes || header->length_bytes == 0 ||
        header->length_bytes > slot->command->data_bytes - slot->moved_bytes)
        return refuse(&tcp->queue.problem, "the target moves %u bytes at %u, after %u of %u",
                      header->length_bytes, header->offset_bytes, slot->moved_bytes,
                      slot->command->data_bytes);
    return true;
}

static bool take_r2t(struct tcp_queue *tcp, const struct pdu_transfer *header)
{
    struct tcp_slot *slot = tcp_queue_find(tcp, header->command_id);
    if (!check_transfer(tcp, slot, header))
        return false;
    if (slot->moved_bytes < slot->requested_bytes)
        return refuse(&tcp->queue.problem, "the target sent two R2Ts at once");
    slot->transfer_tag = header->transfer_tag;
    slot->requested_bytes += header->length_bytes;
    tcp_queue_advance(tcp, slot);
    return true;
}

static bool take_data_header(struct tcp_queue *tcp, const struct pdu_transfer *header)
{
    struct tcp_slot *slot = tcp_queue_find(tcp, header->command_id);
    if (!check_transfer(tcp, slot, header))
        return false;
    if (header->length_bytes != tcp->wire.reader.data_bytes)
        return refuse(&tcp->queue.problem, "the target announced %u bytes in a PDU of %u",
                      header->length_bytes, tcp->wire.reader.data_bytes);
    if ((header->common.flags & (PDU_SUCCESS | PDU_LAST)) == PDU_SUCCESS)
        return refuse(&tcp->queue.problem, "the target reported success before its last data");
    tcp->receiving = slot;
    wire_read_data(&tcp->wire, (char *)slot->command->data + header->offset_bytes);
    return true;
}

static bool take_data(struct tcp_queue *tcp)
{
    const struct wire_reader *reader = &tcp->wire.reader;
    if (!reader->data_intact)
        return refuse(&tcp->queue.problem, "data from the target did not match its digest");
    tcp->receiving->moved_bytes += reader->data_bytes;
    return (reader->header.common.flags & PDU_SUCCESS) == 0 ||
           answer(tcp, tcp->receiving, STATUS_OK, 0);
}

static bool take_header(struct tcp_queue *tcp, const union pdu_header *header)
{
    uint8_t type = header->common.type;
    if (type == PDU_C2H_TERMINATE)
        return refuse(&tcp->queue.problem, "the target ended the connection: %s",
                      pdu_fault_name(header->terminate.fault));
    if (tcp->initialized == (type == PDU_IC_RESPONSE))
        return refuse(&tcp->queue.problem, "the target sent PDU type %u out of turn", type);
    switch (type) {
    case PDU_IC_RESPONSE:
        return take_initialize(tcp, &header->initialize);
    case PDU_RESPONSE:
        return take_response(tcp, &header->response.completion);
    case PDU_R2T:
        return take_r2t(tcp, &header->transfer);
    default:
        assert(type == PDU_C2H_DATA);
        return take_data_header(tcp, &header->transfer);
    }
}

bool tcp_queue_receive(struct tcp_queue *tcp)
{
    struct tcp_wire *wire = &tcp->wire;
    for (bool sound = true; sound;) {
        switch (wire_read(wire)) {
        case WIRE_IDLE:
            return true;
        case WIRE_HEADER:
            sound = take_header(tcp, &wire->reader.header);
            break;
        case WIRE_DATA:
            sound = take_data(tcp);
            break;
        case WIRE_FAULT:
            return refuse(&tcp->queue.problem, "the target sent a bad PDU: %s",
                          pdu_fault_name(wire->reader.fault));
        case WIRE_CLOSED:
            return refuse(&tcp->queue.problem, "%s",
                          wire->error != 0 ? strerror(wire->error) : "the target hung up");
        }
    }
    return false;
}

/*
 * The receiving half of a wire. Bytes land in a staging buffer, so that one receive brings many
 * small PDUs. Once a PDU's data has a destination, the rest of it is received straight into that.
 */
#include "transports/tcp_wire.h"

#include <string.h>

enum {
    /* After data this large, more is likely: stage little beyond the next header, to copy none. */
    LARGE_DATA_BYTES = 32 * 1024,
    STAGED_AFTER_LARGE_BYTES = 256,
};

#define FIELD_OFFSET(field) offsetof(struct pdu_common, field)

static uint32_t staged_bytes(const struct wire_reader *reader)
{
    return reader->staged_end - reader->staged_start;
}

static const uint8_t *staged(const struct wire_reader *reader)
{
    return reader->staging + reader->staged_start;
}

static uint32_t staged_digest(const struct wire_reader *reader, uint32_t offset_bytes)
{
    uint32_t digest = 0;
    memcpy(&digest, staged(reader) + offset_bytes, sizeof(digest));
    return digest;
}

static void witness_staged(struct tcp_wire *wire, uint32_t start_bytes, uint32_t end_bytes)
{
    struct wire_reader *reader = &wire->reader;
    seam_witness(wire->actor, reader->staging + reader->staged_start + start_bytes,
                 end_bytes - start_bytes);
}

static bool receives_in_place(const struct wire_reader *reader)
{
    return reader->state == READER_DATA && reader->destination != NULL;
}

static enum wire_event receive_more(struct tcp_wire *wire)
{
    struct wire_reader *reader = &wire->reader;
    memmove(reader->staging, staged(reader), staged_bytes(reader));
    reader->staged_end = staged_bytes(reader);
    reader->staged_start = 0;

    uint32_t room_bytes = WIRE_STAGING_BYTES - reader->staged_end;
    if (reader->data_bytes >= LARGE_DATA_BYTES && reader->destination != NULL)
        room_bytes = STAGED_AFTER_LARGE_BYTES;
    uint32_t count = 0;
    if (receives_in_place(reader))
        reader->vectors[count++] = (struct iovec){reader->destination + reader->placed_bytes,
                                                  reader->data_bytes - reader->placed_bytes};
    reader->vectors[count++] = (struct iovec){reader->staging + reader->staged_end, room_bytes};
    reader->receive.vector_count = count;
    seam_submit(wire->actor, &reader->receive);
    return WIRE_IDLE;
}

void wire_note_received(struct wire_reader *reader, uint32_t bytes)
{
    uint32_t placed_bytes = receives_in_place(reader) ? MIN(bytes, reader->vectors[0].iov_len) : 0;
    reader->placed_bytes += placed_bytes;
    reader->staged_end += bytes - placed_bytes;
}

static enum wire_event fault(struct wire_reader *reader, enum pdu_fault fault, uint32_t information)
{
    reader->state = READER_FAULTED;
    reader->fault = fault;
    reader->fault_information = information;
    return WIRE_FAULT;
}

static bool may_carry_data(uint8_t type)
{
    return type == PDU_COMMAND || type == PDU_H2C_DATA || type == PDU_C2H_DATA;
}

/* Finds the data within a PDU whose header, with its digest, ends at `header_end`. */
static enum wire_event locate_data(struct tcp_wire *wire, uint32_t header_end)
{
    struct wire_reader *reader = &wire->reader;
    const struct pdu_common *common = &reader->header.common;
    bool terminates = common->type == PDU_H2C_TERMINATE || common->type == PDU_C2H_TERMINATE;
    uint32_t rest_max = may_carry_data(common->type) ? INT32_MAX
                        : terminates                 ? PDU_HEADER_BYTES_MAX
                                                     : 0;
    if (common->total_bytes < header_end || common->total_bytes - header_end > rest_max)
        return fault(reader, PDU_FAULT_HEADER_FIELD, FIELD_OFFSET(total_bytes));

    uint32_t rest_bytes = common->total_bytes - header_end;
    uint8_t digests = pdu_digests(common->type, wire->digests, rest_bytes);
    if (rest_bytes > 0 && (common->flags & PDU_DATA_DIGEST) != (digests & PDU_DATA_DIGEST))
        return fault(reader, PDU_FAULT_HEADER_FIELD, FIELD_OFFSET(flags));

    uint32_t start = rest_bytes == 0 || terminates ? header_end : common->data_offset_bytes;
    uint32_t end = common->total_bytes - (digests & PDU_DATA_DIGEST ? PDU_DIGEST_BYTES : 0);
    if (rest_bytes > 0 && (start < header_end || start >= end))
        return fault(reader, PDU_FAULT_HEADER_FIELD, FIELD_OFFSET(data_offset_bytes));

    reader->staged_start += header_end;
    reader->padding_bytes = start - header_end;
    reader->data_bytes = end - start;
    reader->state = rest_bytes > 0 ? READER_PAUSED : READER_HEADER;
    return WIRE_HEADER;
}

static enum wire_event read_header(struct tcp_wire *wire)
{
    struct wire_reader *reader = &wire->reader;
    struct pdu_common *common = &reader->header.common;
    if (staged_bytes(reader) < sizeof(*common))
        return receive_more(wire);
    witness_staged(wire, 0, sizeof(*common));
    memcpy(common, staged(reader), sizeof(*common));

    uint32_t header_bytes = pdu_header_bytes(common->type);
    bool from_host = common->type % 2 == 0;
    if (header_bytes == 0 || from_host != (wire->side == WIRE_CONTROLLER))
        return fault(reader, PDU_FAULT_HEADER_FIELD, FIELD_OFFSET(type));
    if (common->header_bytes != header_bytes)
        return fault(reader, PDU_FAULT_HEADER_FIELD, FIELD_OFFSET(header_bytes));
    uint8_t digested = pdu_digests(common->type, wire->digests, 0);
    if ((common->flags & PDU_HEADER_DIGEST) != digested)
        return fault(reader, PDU_FAULT_HEADER_FIELD, FIELD_OFFSET(flags));

    uint32_t header_end = header_bytes + (digested ? PDU_DIGEST_BYTES : 0);
    if (staged_bytes(reader) < header_end)
        return receive_more(wire);
    witness_staged(wire, sizeof(*common), header_end);
    memcpy(&reader->header, staged(reader), header_bytes);
    if (digested && staged_digest(reader, header_bytes) != wire_digest(common, header_bytes))
        return fault(reader, PDU_FAULT_HEADER_DIGEST, staged_digest(reader, header_bytes));
    return locate_data(wire, header_end);
}

static enum wire_event read_digest(struct tcp_wire *wire)
{
    struct wire_reader *reader = &wire->reader;
    reader->data_intact = true;
    if (reader->header.common.flags & PDU_DATA_DIGEST) {
        if (staged_bytes(reader) < PDU_DIGEST_BYTES)
            return receive_more(wire);
        if (reader->destination != NULL)
            reader->data_intact = seam_witness_decision(
                wire->actor,
                staged_digest(reader, 0) == wire_digest(reader->destination, reader->data_bytes));
        reader->staged_start += PDU_DIGEST_BYTES;
    }
    if (reader->destination != NULL)
        seam_note_payload(wire->actor, reader->destination, reader->data_bytes);
    reader->state = READER_HEADER;
    return WIRE_DATA;
}

static enum wire_event read_data(struct tcp_wire *wire)
{
    struct wire_reader *reader = &wire->reader;
    uint32_t bytes = MIN(staged_bytes(reader), reader->data_bytes - reader->placed_bytes);
    if (reader->destination != NULL)
        memcpy(reader->destination + reader->placed_bytes, staged(reader), bytes);
    reader->staged_start += bytes;
    reader->placed_bytes += bytes;
    if (reader->placed_bytes < reader->data_bytes)
        return receive_more(wire);
    reader->state = READER_DIGEST;
    return read_digest(wire);
}

static enum wire_event read_padding(struct tcp_wire *wire)
{
    struct wire_reader *reader = &wire->reader;
    if (staged_bytes(reader) < reader->padding_bytes)
        return receive_more(wire);
    reader->staged_start += reader->padding_bytes;
    reader->state = READER_DATA;
    return read_data(wire);
}

enum wire_event wire_read(struct tcp_wire *wire)
{
    if (wire->shut)
        return WIRE_CLOSED;
    if (wire->reader.receive.pending)
        return WIRE_IDLE;
    switch (wire->reader.state) {
    case READER_HEADER:
        return read_header(wire);
    case READER_PADDING:
        return read_padding(wire);
    case READER_DATA:
        return read_data(wire);
    case READER_DIGEST:
        return read_digest(wire);
    case READER_PAUSED:
    case READER_FAULTED:
        break;
    }
    return WIRE_IDLE;
}

void wire_read_data(struct tcp_wire *wire, void *destination)
{
    struct wire_reader *reader = &wire->reader;
    assert(reader->state == READER_PAUSED);
    reader->destination = destination;
    reader->placed_bytes = 0;
    reader->state = READER_PADDING;
}

/* The sending half of a wire: PDUs gather during a turn, and leave from where they lie. */
#include "transports/tcp_wire.h"

#include <string.h>

enum {
    VECTORS_PER_PDU = 3
};

static uint32_t header_end(const struct pdu_common *common)
{
    return common->header_bytes + (common->flags & PDU_HEADER_DIGEST ? PDU_DIGEST_BYTES : 0);
}

static uint32_t trailer_bytes(const struct pdu_common *common)
{
    return common->flags & PDU_DATA_DIGEST ? PDU_DIGEST_BYTES : 0;
}

void wire_send(struct tcp_wire *wire, struct wire_pdu *pdu, const void *data, uint32_t data_bytes)
{
    struct pdu_common *common = &pdu->header.common;
    common->flags &= PDU_LAST | PDU_SUCCESS;
    common->flags |= pdu_digests(common->type, wire->digests, data_bytes);
    common->header_bytes = pdu_header_bytes(common->type);
    common->data_offset_bytes =
        data_bytes > 0 && common->type >= PDU_COMMAND ? header_end(common) : 0;
    common->total_bytes = header_end(common) + data_bytes + trailer_bytes(common);
    seam_note_output(wire->actor, common, common->header_bytes);
    if (common->flags & PDU_HEADER_DIGEST) {
        uint32_t digest = wire_digest(common, common->header_bytes);
        memcpy(pdu->header.bytes + common->header_bytes, &digest, sizeof(digest));
    }
    if (common->flags & PDU_DATA_DIGEST)
        pdu->data_digest = wire_digest(data, data_bytes);
    pdu->data = data;
    pdu->data_bytes = data_bytes;
    list_append(&wire->writer.queued, &pdu->link);
    actor_defer(wire->actor);
}

void wire_send_termination(struct tcp_wire *wire, struct wire_pdu *pdu, enum pdu_fault fault,
                           uint32_t information)
{
    struct wire_reader *reader = &wire->reader;
    /* These faults are found from the common header alone, before the rest is read. */
    bool early =
        fault == PDU_FAULT_HEADER_FIELD && information <= offsetof(struct pdu_common, header_bytes);
    pdu->header.terminate = (struct pdu_terminate){
        .common.type = wire->side == WIRE_HOST ? PDU_H2C_TERMINATE : PDU_C2H_TERMINATE,
        .fault = fault,
        .information = information,
    };
    reader->state = READER_FAULTED;
    wire_send(wire, pdu, &reader->header,
              early ? sizeof(struct pdu_common) : pdu_header_bytes(reader->header.common.type));
}

/* Adds what remains of one part of a PDU, after `*skip_bytes` that were sent before. */
static void gather(struct wire_writer *writer, const void *part, uint32_t bytes,
                   uint32_t *skip_bytes)
{
    uint32_t skipped_bytes = MIN(bytes, *skip_bytes);
    *skip_bytes -= skipped_bytes;
    if (skipped_bytes < bytes)
        writer->vectors[writer->send.vector_count++] =
            (struct iovec){(uint8_t *)part + skipped_bytes, bytes - skipped_bytes};
}

/* The kernel takes longer over another vector than it takes to join a header to the one before. */
static void gather_header(struct wire_writer *writer, const struct wire_pdu *pdu,
                          uint32_t *skip_bytes)
{
    uint32_t bytes = header_end(&pdu->header.common);
    uint8_t *copy = writer->headers + writer->headers_bytes;
    memcpy(copy, &pdu->header, bytes);
    writer->headers_bytes += bytes;
    struct iovec *last = &writer->vectors[MAX(writer->send.vector_count, 1) - 1];
    if (writer->send.vector_count > 0 && (uint8_t *)last->iov_base + last->iov_len == copy)
        last->iov_len += bytes;
    else
        gather(writer, copy, bytes, skip_bytes);
}

static bool has_room(const struct wire_writer *writer)
{
    return writer->send.vector_count + VECTORS_PER_PDU <= OPERATION_VECTORS_MAX &&
           writer->headers_bytes + sizeof(union pdu_header) <= sizeof(writer->headers);
}

void wire_flush(struct tcp_wire *wire)
{
    struct wire_writer *writer = &wire->writer;
    if (wire->shut || writer->send.pending || writer->queued.count == 0)
        return;
    uint32_t skip_bytes = writer->first_sent_bytes;
    writer->send.vector_count = writer->headers_bytes = 0;
    LIST_EACH (pdu, &writer->queued, struct wire_pdu, link) {
        if (!has_room(writer))
            break;
        gather_header(writer, pdu, &skip_bytes);
        gather(writer, pdu->data, pdu->data_bytes, &skip_bytes);
        gather(writer, &pdu->data_digest, trailer_bytes(&pdu->header.common), &skip_bytes);
    }
    seam_submit(wire->actor, &writer->send);
}

void wire_note_sent(struct wire_writer *writer, uint64_t bytes)
{
    bytes += writer->first_sent_bytes;
    LIST_EACH (pdu, &writer->queued, struct wire_pdu, link) {
        if (bytes < pdu->header.common.total_bytes)
            break;
        bytes -= pdu->header.common.total_bytes;
        list_remove(&pdu->link);
        list_append(&writer->sent, &pdu->link);
    }
    writer->first_sent_bytes = (uint32_t)bytes;
}

struct wire_pdu *wire_take_sent(struct tcp_wire *wire)
{
    struct wire_writer *writer = &wire->writer;
    struct list_link *link = list_pop(&writer->sent);
    if (link == NULL && wire->shut && !writer->send.pending)
        link = list_pop(&writer->queued);
    return LIST_ITEM(link, struct wire_pdu, link);
}

#include "tests/unit/raw_host.h"

#include <check.h>
#include <stdio.h>
#include <string.h>

#define STEP_NS (100 * MICROSECOND_NS)

static void handle(struct actor *actor, const struct message *message)
{
    struct raw_host *host = (struct raw_host *)actor;
    const struct event *event = message_event(message);
    *(event->tag == 0 ? &host->result : &host->peek_result) = event->result;
}

static void await(struct raw_host *host, const struct operation *operation)
{
    for (uint64_t waited_ns = 0; operation->pending; waited_ns += STEP_NS) {
        if (waited_ns == SECOND_NS / 2 && host->provoking && operation->kind == OPERATION_SEND)
            seam_shut_stream(&host->actor, host->stream);
        if (waited_ns > SECOND_NS)
            ck_abort_msg("a stream operation of kind %d did not complete", operation->kind);
        sim_run(host->sim, STEP_NS);
    }
}

static int64_t perform(struct raw_host *host, struct operation operation)
{
    host->operation = operation;
    host->operation.handle = host->stream;
    seam_submit(&host->actor, &host->operation);
    await(host, &host->operation);
    return host->result;
}

static bool transfer(struct raw_host *host, enum operation_kind kind, void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += host->result) {
        struct iovec vector = {(uint8_t *)data + done, bytes - done};
        if (perform(host, (struct operation){kind, .vectors = &vector, .vector_count = 1}) <= 0)
            return false;
    }
    return true;
}

struct raw_host *raw_open(struct sim *sim, struct core *core, const char *address, uint16_t port)
{
    static const struct actor_class class = {"raw host", sizeof(struct raw_host), handle, NULL};
    struct raw_host *host = actor_spawn(core, &class);
    struct endpoint endpoint = {.port = port};
    (void)snprintf(endpoint.host, sizeof(endpoint.host), "%s", address);
    host->sim = sim;
    host->stream = seam_open_stream(&host->actor, &endpoint);
    ck_assert_int_eq(perform(host, (struct operation){OPERATION_CONNECT, .endpoint = &endpoint}),
                     0);
    return host;
}

void raw_close(struct raw_host *host)
{
    if (host->peek.pending) {
        seam_shut_stream(&host->actor, host->stream);
        await(host, &host->peek);
    }
    seam_close_stream(&host->actor, host->stream);
    host->stream = -1;
}

uint32_t raw_crc32c(const void *data, size_t bytes)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes; i++) {
        crc ^= ((const uint8_t *)data)[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
    return ~crc;
}

static void append(struct raw_host *host, const void *part, size_t bytes, bool digested)
{
    if (bytes == 0)
        return;
    memcpy(host->frame + host->frame_bytes, part, bytes);
    host->frame_bytes += bytes;
    if (digested) {
        uint32_t digest = raw_crc32c(part, bytes);
        memcpy(host->frame + host->frame_bytes, &digest, sizeof(digest));
        host->frame_bytes += sizeof(digest);
    }
}

union pdu_header *raw_frame(struct raw_host *host, union pdu_header header, const void *data,
                            uint32_t data_bytes)
{
    struct pdu_common *common = &header.common;
    common->flags |= pdu_digests(common->type, host->digests, data_bytes);
    common->header_bytes = pdu_header_bytes(common->type);
    uint32_t start = common->header_bytes + (common->flags & PDU_HEADER_DIGEST ? 4 : 0);
    common->data_offset_bytes = data_bytes > 0 ? start : 0;
    common->total_bytes = start + data_bytes + (common->flags & PDU_DATA_DIGEST ? 4 : 0);
    host->frame_bytes = 0;
    append(host, &header, common->header_bytes, common->flags & PDU_HEADER_DIGEST);
    append(host, data, data_bytes, common->flags & PDU_DATA_DIGEST);
    return (union pdu_header *)host->frame;
}

/* The target may close in the middle of a bad PDU, so a failed send shows in what is received. */
void raw_send_frame(struct raw_host *host)
{
    (void)transfer(host, OPERATION_SEND, host->frame, host->frame_bytes);
}

void raw_send(struct raw_host *host, union pdu_header header, const void *data, uint32_t data_bytes)
{
    raw_frame(host, header, data, data_bytes);
    raw_send_frame(host);
}

static void start_peek(struct raw_host *host)
{
    if (host->peeking)
        return;
    host->peeking = true;
    host->peek_vector = (struct iovec){&host->peeked, 1};
    host->peek = (struct operation){OPERATION_RECEIVE, host->stream, .tag = 1,
                                    .vectors = &host->peek_vector, .vector_count = 1};
    seam_submit(&host->actor, &host->peek);
}

bool raw_silent(struct raw_host *host)
{
    start_peek(host);
    sim_run(host->sim, 50 * MILLISECOND_NS);
    return host->peek.pending;
}

static bool receive(struct raw_host *host, void *data, size_t bytes)
{
    bool whole = transfer(host, OPERATION_RECEIVE, data, bytes);
    ck_assert_msg(whole || host->provoking, "the stream ended within a PDU");
    return whole;
}

static bool receive_digest(struct raw_host *host, uint8_t flag, const void *data, size_t bytes)
{
    uint32_t digest = 0;
    if ((host->header.common.flags & flag) == 0)
        return true;
    if (!receive(host, &digest, sizeof(digest)))
        return false;
    ck_assert_uint_eq(digest, raw_crc32c(data, bytes));
    return true;
}

bool raw_receive(struct raw_host *host)
{
    start_peek(host);
    await(host, &host->peek);
    host->peeking = false;
    if (host->peek_result <= 0)
        return false;

    const struct pdu_common *common = &host->header.common;
    host->header.bytes[0] = host->peeked;
    if (!receive(host, host->header.bytes + 1, pdu_header_bytes(host->peeked) - 1))
        return false;
    ck_assert_uint_eq(common->header_bytes, pdu_header_bytes(common->type));
    uint32_t start = common->header_bytes + (common->flags & PDU_HEADER_DIGEST ? 4 : 0);
    host->data_bytes = common->total_bytes - start - (common->flags & PDU_DATA_DIGEST ? 4 : 0);
    ck_assert_uint_le(host->data_bytes, RAW_DATA_BYTES_MAX);
    ck_assert_uint_eq(common->flags & BOTH_DIGESTS,
                      pdu_digests(common->type, host->digests, host->data_bytes));
    return receive_digest(host, PDU_HEADER_DIGEST, common, common->header_bytes) &&
           receive(host, host->data, host->data_bytes) &&
           receive_digest(host, PDU_DATA_DIGEST, host->data, host->data_bytes);
}

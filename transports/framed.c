#include "transports/framed.h"

enum {
    INBOX_BYTES_MIN = 4096,
    TAG_RECEIVE = 1,
    TAG_SEND,
};

void framed_open(struct framed_stream *stream, struct actor *actor, int32_t handle,
                 uint32_t body_bytes_max)
{
    assert(!stream->open);
    *stream = (struct framed_stream){
        .actor = actor, .handle = handle, .open = true, .body_bytes_max = body_bytes_max};
}

bool framed_connect(struct framed_stream *stream, struct actor *actor,
                    const struct address *address, uint32_t body_bytes_max)
{
    struct endpoint endpoint = {.port = address->port};
    memcpy(endpoint.host, address->host, sizeof(address->host));
    int32_t handle = seam_open_stream(actor, &endpoint);
    if (handle < 0)
        return false;
    framed_open(stream, actor, handle, body_bytes_max);
    stream->endpoint = endpoint;
    stream->receive = (struct operation){.kind = OPERATION_CONNECT,
                                         .handle = handle,
                                         .tag = TAG_RECEIVE,
                                         .endpoint = &stream->endpoint};
    seam_submit(actor, &stream->receive);
    return true;
}

static void submit(struct framed_stream *stream, struct operation *operation,
                   enum operation_kind kind, const struct iovec *vector)
{
    assert(!operation->pending);
    *operation = (struct operation){.kind = kind,
                                    .handle = stream->handle,
                                    .tag = kind == OPERATION_SEND ? TAG_SEND : TAG_RECEIVE,
                                    .vectors = vector,
                                    .vector_count = 1};
    seam_submit(stream->actor, operation);
}

static void receive_up_to(struct framed_stream *stream, size_t total_bytes)
{
    if (stream->inbox_capacity_bytes < total_bytes) {
        stream->inbox_capacity_bytes = MAX(total_bytes, INBOX_BYTES_MIN);
        stream->inbox = reallocate(stream->inbox, stream->inbox_capacity_bytes, 1);
    }
    stream->receive_vector = (struct iovec){stream->inbox + stream->inbox_bytes,
                                            stream->inbox_capacity_bytes - stream->inbox_bytes};
    submit(stream, &stream->receive, OPERATION_RECEIVE, &stream->receive_vector);
}

enum framed_take framed_take(struct framed_stream *stream, const struct schema *schema,
                             uint32_t version, void *record, struct problem *problem)
{
    if (stream->closing || stream->receive.pending)
        return FRAMED_WAIT;
    uint32_t body_bytes = 0;
    if (stream->inbox_bytes >= FRAME_HEADER_BYTES &&
        !frame_body_bytes(stream->inbox, stream->body_bytes_max, &body_bytes, problem))
        return FRAMED_BAD_LENGTH;
    size_t frame_bytes = (size_t)FRAME_HEADER_BYTES + body_bytes;
    if (stream->inbox_bytes < frame_bytes) {
        receive_up_to(stream, frame_bytes);
        return FRAMED_WAIT;
    }
    bool valid = frame_unpack(schema, version, record, stream->inbox + FRAME_HEADER_BYTES,
                              body_bytes, problem);
    stream->inbox_bytes -= frame_bytes;
    memmove(stream->inbox, stream->inbox + frame_bytes, stream->inbox_bytes);
    return valid ? FRAMED_RECORD : FRAMED_BAD_RECORD;
}

void framed_send(struct framed_stream *stream, const struct schema *schema, const void *record)
{
    assert(framed_can_send(stream));
    stream->outbox = frame_pack(schema, record, &stream->send_vector.iov_len);
    stream->send_vector.iov_base = stream->outbox;
    seam_note_output(stream->actor, stream->outbox, stream->send_vector.iov_len);
    submit(stream, &stream->send, OPERATION_SEND, &stream->send_vector);
}

static bool is_idle(const struct framed_stream *stream)
{
    return !stream->receive.pending && !stream->send.pending;
}

void framed_close(struct framed_stream *stream)
{
    if (!stream->open || stream->closing)
        return;
    stream->closing = true;
    /* With something always pending, a close ends in an event like any other. */
    if (is_idle(stream)) {
        stream->inbox_bytes = 0;
        receive_up_to(stream, 1);
    }
    seam_shut_stream(stream->actor, stream->handle);
}

void framed_destroy(struct framed_stream *stream)
{
    free(stream->inbox);
    free(stream->outbox);
    stream->inbox = stream->outbox = NULL;
}

static enum framed_event wind_down(struct framed_stream *stream)
{
    if (!is_idle(stream)) {
        framed_close(stream);
        return FRAMED_NOTHING;
    }
    seam_close_stream(stream->actor, stream->handle);
    framed_destroy(stream);
    stream->open = false;
    stream->closing = true;
    return FRAMED_CLOSED;
}

static enum framed_event advance_send(struct framed_stream *stream, size_t sent_bytes)
{
    stream->send_vector.iov_base = (uint8_t *)stream->send_vector.iov_base + sent_bytes;
    stream->send_vector.iov_len -= sent_bytes;
    if (stream->send_vector.iov_len > 0) {
        submit(stream, &stream->send, OPERATION_SEND, &stream->send_vector);
        return FRAMED_NOTHING;
    }
    free(stream->outbox);
    stream->outbox = NULL;
    return FRAMED_SENT;
}

enum framed_event framed_complete(struct framed_stream *stream, const struct event *event)
{
    if (stream->closing)
        return wind_down(stream);
    bool connect = event->tag == TAG_RECEIVE && stream->receive.kind == OPERATION_CONNECT;
    if (connect && event->result == 0)
        return FRAMED_CONNECTED;
    if (event->result <= 0) {
        stream->error_number = (int32_t)-event->result;
        return wind_down(stream);
    }
    if (event->tag == TAG_SEND)
        return advance_send(stream, (size_t)event->result);
    seam_witness(stream->actor, stream->inbox + stream->inbox_bytes, (size_t)event->result);
    stream->inbox_bytes += (size_t)event->result;
    return FRAMED_READABLE;
}

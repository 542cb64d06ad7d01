/*
 * A stream of framed records (proto/frame.h) over the seam, for the control and admin sockets. It
 * is embedded in an actor, which hands it every EVENT_COMPLETION. It owns its handle and buffers.
 */
#pragma once

#include "proto/address.h"
#include "proto/frame.h"
#include "reactor/seam.h"

struct framed_stream {
    struct actor *actor;
    int32_t handle;
    bool open; /* until FRAMED_CLOSED */
    bool closing;
    int32_t error_number; /* what ended it, or 0 */
    struct endpoint endpoint;

    struct operation receive; /* or the connect */
    struct iovec receive_vector;
    uint8_t *inbox;
    size_t inbox_capacity_bytes;
    size_t inbox_bytes;
    uint32_t body_bytes_max;

    struct operation send;
    struct iovec send_vector;
    uint8_t *outbox;
};

enum framed_event {
    FRAMED_NOTHING,
    FRAMED_CONNECTED,
    FRAMED_READABLE, /* call framed_take() */
    FRAMED_SENT,
    FRAMED_CLOSED, /* the last event; the stream may be opened again */
};

enum framed_take {
    FRAMED_RECORD,     /* the caller frees it with record_free() */
    FRAMED_WAIT,       /* for FRAMED_READABLE */
    FRAMED_BAD_RECORD, /* it was skipped */
    FRAMED_BAD_LENGTH, /* nothing further can be read */
};

void framed_open(struct framed_stream *stream, struct actor *actor, int32_t handle,
                 uint32_t body_bytes_max);

/* False if there is no socket to be had; otherwise FRAMED_CONNECTED or FRAMED_CLOSED follows. */
bool framed_connect(struct framed_stream *stream, struct actor *actor,
                    const struct address *address, uint32_t body_bytes_max);

enum framed_event framed_complete(struct framed_stream *stream, const struct event *event);

/* The stream reads only when this finds no whole frame, so a sender cannot run ahead. */
enum framed_take framed_take(struct framed_stream *stream, const struct schema *schema,
                             uint32_t version, void *record, struct problem *problem);

/* One at a time: only when framed_can_send(). The record is packed at once. */
void framed_send(struct framed_stream *stream, const struct schema *schema, const void *record);

/* FRAMED_CLOSED follows. Harmless if the stream is closing or closed. */
void framed_close(struct framed_stream *stream);

/* Frees its buffers, for an actor's destroy(). */
void framed_destroy(struct framed_stream *stream);

static inline bool framed_can_send(const struct framed_stream *stream)
{
    return stream->open && !stream->closing && !stream->send.pending;
}

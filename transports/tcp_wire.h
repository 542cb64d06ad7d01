/*
 * NVMe/TCP framing over one stream, for target and initiator alike. It checks and fills in lengths
 * and digests, and knows nothing of commands. Its actor feeds in events and pulls out the results:
 *
 *     EVENT_COMPLETION  wire_complete(), then wire_read() until WIRE_IDLE or WIRE_CLOSED,
 *                       and wire_take_sent() until NULL
 *     EVENT_TURN_END    wire_flush()
 *
 * To end: wire_shut(), wait until wire_quiet(), then close the stream.
 */
#pragma once

#include "proto/nvme_tcp.h"
#include "reactor/core.h"

#include <isa-l/crc.h>

enum {
    WIRE_STAGING_BYTES = 128 * 1024,
    WIRE_HEADERS_BYTES = 8 * 1024,
    WIRE_TAGS = 2, /* completion tags that a wire uses, from its first_tag */
};

enum wire_side {
    WIRE_HOST,
    WIRE_CONTROLLER,
};

enum wire_event {
    WIRE_IDLE,   /* nothing until the next completion, or until wire_read_data() */
    WIRE_HEADER, /* see reader.header; if reader.data_bytes > 0, wire_read_data() must follow */
    WIRE_DATA,   /* the data is in place; see reader.data_intact */
    WIRE_FAULT,  /* a malformed header; see reader.fault. Nothing more is read. */
    WIRE_CLOSED, /* see error. Every later call says the same. */
};

enum wire_reader_state {
    READER_HEADER,
    READER_PAUSED,
    READER_PADDING,
    READER_DATA,
    READER_DIGEST,
    READER_FAULTED,
};

struct wire_reader {
    /* Of the current PDU, until the next WIRE_HEADER. */
    union pdu_header header;
    uint32_t data_bytes;
    bool data_intact;
    enum pdu_fault fault;
    uint32_t fault_information;

    enum wire_reader_state state;
    uint32_t padding_bytes;
    uint8_t *destination;
    uint32_t placed_bytes;
    uint32_t staged_start;
    uint32_t staged_end;
    struct operation receive;
    struct iovec vectors[2];
    uint8_t staging[WIRE_STAGING_BYTES];
};

/* A PDU to send, embedded in its sender's state. */
struct wire_pdu {
    struct list_link link;
    const void *data;
    uint32_t data_bytes;
    uint32_t data_digest;
    union pdu_header header; /* its digest follows it in here */
};

struct wire_writer {
    struct list queued;
    struct list sent;
    uint32_t first_sent_bytes; /* of the first PDU queued */
    struct operation send;
    struct iovec vectors[OPERATION_VECTORS_MAX];
    uint32_t headers_bytes;
    uint8_t headers[WIRE_HEADERS_BYTES]; /* copies of those being sent */
};

struct tcp_wire {
    struct actor *actor;
    int32_t stream;
    enum wire_side side;
    uint8_t digests; /* as in ICResp; the actor sets it once they are agreed */
    bool shut;
    int32_t error; /* the errno that shut it, or 0 for the peer's close or wire_shut() */
    struct wire_writer writer;
    struct wire_reader reader;
};

/* The stream stays the actor's to close. A quiet wire may be initialised again. */
void wire_init(struct tcp_wire *wire, struct actor *actor, int32_t stream, enum wire_side side,
               uint64_t first_tag);

/* Takes the completion of either of the wire's tags. */
void wire_complete(struct tcp_wire *wire, const struct event *event);

/* The next event. When it needs more bytes, it starts a receive and says WIRE_IDLE. */
enum wire_event wire_read(struct tcp_wire *wire);

/*
 * Says where the current PDU's data goes; NULL discards it. Reading pauses until this call. The
 * wire borrows `destination` until WIRE_DATA or wire_quiet().
 */
void wire_read_data(struct tcp_wire *wire, void *destination);

/*
 * Queues a PDU whose header is filled in but for its lengths and digest flags. The wire borrows
 * `pdu` and `data` until wire_take_sent() returns it. On a shut wire that is at once.
 */
void wire_send(struct tcp_wire *wire, struct wire_pdu *pdu, const void *data, uint32_t data_bytes);

/* Queues a termination request that quotes the header last read. Borrows as wire_send() does. */
void wire_send_termination(struct tcp_wire *wire, struct wire_pdu *pdu, enum pdu_fault fault,
                           uint32_t information);

/* Sends what is queued, in one operation. */
void wire_flush(struct tcp_wire *wire);

/* The oldest PDU that has been sent or, on a shut wire, never will be; or NULL. */
struct wire_pdu *wire_take_sent(struct tcp_wire *wire);

/* Ends both directions. Harmless to repeat. */
void wire_shut(struct tcp_wire *wire);

/* No operation is pending, so the seam uses none of the memory that the wire borrowed. */
static inline bool wire_quiet(const struct tcp_wire *wire)
{
    return !wire->reader.receive.pending && !wire->writer.send.pending;
}

/* Whether the wire still borrows this PDU and its data. */
static inline bool wire_holds(const struct wire_pdu *pdu)
{
    return pdu->link.list != NULL;
}

/* CRC32C. */
static inline uint32_t wire_digest(const void *data, uint32_t bytes)
{
    return ~crc32_iscsi((unsigned char *)data, (int)bytes, UINT32_MAX);
}

/* Between tcp_wire.c and the two directions. */
void wire_note_received(struct wire_reader *reader, uint32_t bytes);
void wire_note_sent(struct wire_writer *writer, uint64_t bytes);

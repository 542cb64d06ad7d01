/* The state of an NVMe/TCP initiator queue, shared by its two halves. See transports/initiator.h.
 */
#pragma once

#include "transports/initiator.h"
#include "transports/tcp_wire.h"

/* A command that has been given an id. */
struct tcp_slot {
    struct list_link link;
    struct initiator_command *command; /* NULL while the slot is free */
    uint16_t id;
    uint16_t transfer_tag;
    uint32_t moved_bytes;     /* of its data: queued for sending, or received */
    uint32_t requested_bytes; /* of its data, by R2Ts */
    bool answered;
    struct wire_pdu pdu; /* the command, then each H2CData in turn */
};

struct tcp_queue {
    struct initiator_queue queue;
    struct list *finished;
    struct endpoint endpoint;
    struct operation connect;

    uint8_t digests_wanted;
    bool initialized; /* ICResp has come */
    uint32_t h2c_data_bytes_max;
    struct wire_pdu initialize;

    struct list waiting; /* commands */
    struct slab slots;
    struct list active; /* slots, oldest first */
    uint16_t generation;
    struct tcp_slot *receiving;
    struct tcp_wire wire;
};

/* NULL unless a command with this id awaits its answer. */
struct tcp_slot *tcp_queue_find(const struct tcp_queue *tcp, uint16_t id);

/* Sends the data that was asked for, or finishes the command, as soon as the wire lets go of it. */
void tcp_queue_advance(struct tcp_queue *tcp, struct tcp_slot *slot);

/* Acts on all that has arrived. False, with the queue's problem set, if the connection must end. */
bool tcp_queue_receive(struct tcp_queue *tcp);

/* What the two halves of the NVMe/TCP target share. Others use transports/target_queue.h. */
#pragma once

#include "transports/target_queue.h"
#include "transports/tcp_wire.h"

struct tcp_request {
    struct target_request base; /* its tag is also its transfer tag */
    uint32_t received_bytes;
    bool damaged;
    uint8_t *parked;          /* its capsule's data, if it was held, until it has a buffer */
    struct wire_pdu transfer; /* R2T or C2HData */
    struct wire_pdu response;
};

struct tcp_target {
    struct target_queue base;
    bool initialized;
    struct tcp_request *filling; /* takes the data being read; NULL discards it */
    struct wire_pdu greeting;
    struct wire_pdu termination;
    struct tcp_wire wire;
};

/* Reads on until a command is ready. NULL if there is none now, or the queue has stopped. */
struct tcp_request *tcp_target_receive(struct tcp_target *target);

void tcp_target_resume(struct tcp_target *target, struct tcp_request *request);
void tcp_target_free_parked(struct tcp_target *target); /* once the wire is quiet */

void tcp_target_respond(struct tcp_target *target, struct tcp_request *request, uint16_t status,
                        uint64_t result);
void tcp_target_terminate(struct tcp_target *target, enum pdu_fault fault, uint32_t information);
void tcp_target_stop(struct tcp_target *target);

static inline void *tcp_request_data(const struct tcp_target *target,
                                     const struct tcp_request *request)
{
    return slice_data(target->base.actor->core, request->base.claim.buffer);
}

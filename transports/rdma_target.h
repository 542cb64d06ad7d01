/*
 * What the parts of the NVMe/RDMA target share. Others use transports/target_queue.h.
 *
 * A request goes from `intake` through its buffer to `line`, where the actor finds it. Whatever
 * needs the network, a write's data or a response, goes from `outbox` to a chain. The adapter may
 * use a request and its buffer until that chain completes, so a queue that has stopped frees
 * nothing before all its operations are back.
 */
#pragma once

#include "proto/nvme_rdma.h"
#include "reactor/rdma.h"
#include "transports/target_queue.h"

enum {
    TARGET_CHAINS = 8,
    TARGET_ARRIVALS = 32, /* in one receive */
};

/* The tags of its operations. */
enum {
    TARGET_TAG_MEETING,
    TARGET_TAG_RECEIVE,
    TARGET_TAG_CHAIN,
};

struct rdma_request {
    struct target_request base; /* its SGL has a plain length, whatever the type */
    struct keyed_sgl remote;
    struct list_link place;   /* in the intake or the line */
    struct list_link posting; /* in the outbox, or in the chain that has its last work */
    uint32_t unposted_bytes;  /* of its data */
    bool parked;
    uint32_t parking_space;
    struct nvme_completion response;
};

struct target_chain {
    struct operation post;
    struct list requests;
    struct rdma_work work[RDMA_CHAIN_MAX];
};

struct rdma_target {
    struct target_queue base;
    int32_t connection;
    struct operation meet;
    struct rdma_meeting meeting;

    struct operation receive;
    struct rdma_arrival arrivals[TARGET_ARRIVALS];
    struct list intake;
    struct rdma_request *awaited; /* a write without a buffer, which holds up the intake */
    /* Capsules' data that waits for a buffer. The shared receive queue must not wait with it. */
    struct slab parking;
    struct list line; /* only its first request may be executed, once that has its data */

    struct list outbox;
    uint32_t work_posted;
    uint32_t responses_posted;
    uint32_t chains_posted; /* ever; these two wrap */
    uint32_t chains_completed;
    struct target_chain chains[TARGET_CHAINS];
};

/* rdma_target.c */
const struct rdma_target *rdma_target_behind(const struct target_queue *queue); /* or NULL */
void rdma_target_stop(struct rdma_target *target);
void rdma_target_fail(struct rdma_target *target, const char *reason);

/* rdma_target_receive.c */
void rdma_target_listen(struct rdma_target *target);
void rdma_target_on_arrivals(struct rdma_target *target, uint32_t count);
void rdma_target_on_fetched(struct rdma_target *target, struct rdma_request *request);
void rdma_target_resume(struct rdma_target *target, struct rdma_request *request);
/* NULL if no command is ready now. */
struct rdma_request *rdma_target_take_ready(struct rdma_target *target);

/* rdma_target_post.c */
void rdma_target_fetch(struct rdma_target *target, struct rdma_request *request);
void rdma_target_respond(struct rdma_target *target, struct rdma_request *request, uint16_t status,
                         uint64_t result);
void rdma_target_flush(struct rdma_target *target);
void rdma_target_on_chain(struct rdma_target *target);

static inline struct rdma_request *rdma_request_of(struct target_request *request)
{
    return CONTAINER_OF(request, struct rdma_request, base);
}

static inline uint8_t *rdma_request_data(const struct rdma_target *target,
                                         const struct rdma_request *request)
{
    return slice_data(target->base.actor->core, request->base.claim.buffer);
}

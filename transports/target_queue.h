/*
 * The target's end of one NVMe queue, whatever the transport. It takes commands off the network,
 * finds their buffers and moves their data. Its actor feeds it the reactor's events, pulls out the
 * commands that are ready, and answers each of those exactly once, even after the queue has
 * stopped.
 */
#pragma once

#include "proto/nvme.h"
#include "reactor/core.h"

enum {
    QUEUE_DEPTH_MAX = 256,
    /* A host may reuse a slot before we learn that its response has left. */
    REQUESTS_PER_SLOT = 2,
    QUEUE_REQUESTS_MAX = REQUESTS_PER_SLOT * QUEUE_DEPTH_MAX, /* tags lie below this */
    STRANGER_REQUESTS_MAX = 6,
    STRANGER_DATA_BYTES_MAX = 4096, /* of each */
    QUEUE_TIMER_TAG = 1,            /* the actor's own timers use other tags */
};

struct target_queue;

enum data_direction {
    DATA_NONE,
    DATA_FROM_HOST,
    DATA_TO_HOST,
    DATA_BOTH_WAYS,
};

/* What the host may do on a queue. Connect changes it. */
struct queue_terms {
    uint16_t id;
    uint32_t depth;
    bool flow_control_off;
    /* It has not authenticated. It holds one buffer at most, and that of the capsule reserve. */
    bool stranger;
    /* No command overtakes one whose data came in its capsule or, over RDMA, is this small. */
    uint32_t capsule_bytes_max;
    /*
     * TCP stops reading while a capsule waits for its buffer, which holds up any data behind it. So
     * there, where these two are one reserve, the host's data must come in the capsule.
     */
    enum reserve capsule_reserve;
    enum reserve transfer_reserve;
    uint32_t stall_seconds; /* how long the host may keep one command's transfer waiting */
};

/* A queue's share of one reserve, which keeps it from starving the others. */
struct allowance {
    uint64_t held_bytes;
    struct list waiting;
};

/*
 * Requests that wait for the host, oldest first. The seconds are counted by a timer rather than
 * read from the clock, so that a pause of this process is not held against the host.
 */
struct host_debt {
    struct list requests;
    uint32_t seconds;
};

enum request_state {
    REQUEST_FREE,
    REQUEST_WAITING,   /* for a buffer, or for a stopped queue to free it */
    REQUEST_RECEIVING, /* the host owes data */
    REQUEST_EXECUTING, /* the actor's, with its buffer, until it responds */
    REQUEST_SENDING,
};

struct target_request {
    struct nvme_command command;
    uint32_t tag;
    enum request_state state;
    struct list_link link;
    uint32_t since_second;     /* when it began to wait for the host */
    struct allowance *charged; /* NULL until admitted */
    struct buffer_claim claim; /* claim.buffer has the SGL's length, or is 0 if that is */
    bool held;                 /* at the door */
    uint16_t refusal;          /* with which it was released */
};

/*
 * Where the actor may hold a command back as it arrives. It then has no buffer and delays no other,
 * which may overtake it. Data that came in its capsule is kept in the connection's own memory.
 */
struct queue_door {
    /* False holds it until queue_release(). */
    bool (*arrive)(struct target_queue *queue, const struct target_request *request);
    /* For every request, as it is freed. */
    void (*depart)(struct target_queue *queue, const struct target_request *request);
};

enum queue_state {
    QUEUE_OPEN,
    QUEUE_STOPPING, /* it yields no further command */
    QUEUE_CLOSED,   /* its connection and all its buffers are given back */
};

struct target_queue {
    const struct target_queue_ops *ops;
    struct actor *actor;
    enum queue_state state;
    struct queue_terms terms;
    const struct queue_door *door; /* the actor's to set, or NULL */
    uint32_t depth_max;            /* the most that its network can carry */

    uint32_t unanswered;
    uint16_t head;
    struct slab requests;
    struct allowance capsules;
    struct allowance transfers;
    struct list granted; /* requests whose buffer has come */
    struct host_debt receiving;
    struct host_debt sending;
    struct timer second;
};

struct target_queue_ops {
    /* Takes any of the reactor's events. */
    void (*handle)(struct target_queue *queue, const struct message *message);
    /* The next command, with its data or room for it. Call it until NULL after every message. */
    struct target_request *(*next)(struct target_queue *queue);
    /* With STATUS_OK, a command that reads sends its whole buffer. */
    void (*respond)(struct target_queue *queue, struct target_request *request, uint16_t status,
                    uint64_t result);
    /* Goes on with a request that is no longer held. Only queue_release() calls it. */
    void (*resume)(struct target_queue *queue, struct target_request *request);
    /* Whether the host has left, even if commands remain unread. It may cost a system call. */
    bool (*hung_up)(struct target_queue *queue);
    /* Cuts the connection. Harmless to repeat. */
    void (*stop)(struct target_queue *queue);
    /* Frees heap memory only. */
    void (*destroy)(struct target_queue *queue);
};

/* An NVMe/TCP queue on an accepted stream, which it closes. */
struct target_queue *tcp_target_open(struct actor *actor, int32_t stream,
                                     const struct queue_terms *terms);

/* The same for NVMe/RDMA, on a connection whose request it has yet to examine. */
struct target_queue *rdma_target_open(struct actor *actor, int32_t connection,
                                      const struct queue_terms *terms);

/* Lets a held command go on or, unless `refusal` is STATUS_OK, answers it with that. */
void queue_release(struct target_queue *queue, struct target_request *request, uint16_t refusal);

static inline struct target_request *queue_request(const struct target_queue *queue, uint64_t tag)
{
    return slab_at(&queue->requests, (uint32_t)tag);
}

/* For the faults of its host. A stranger must not be able to fill the log. */
static inline enum log_level queue_log_level(const struct target_queue *queue)
{
    return queue->terms.stranger ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING;
}

static inline enum data_direction command_direction(const struct nvme_command *command)
{
    return (command->opcode == nvme_admin_fabrics ? command->nsid : command->opcode) & 3;
}

/* For transports: the bookkeeping that they share. */

/* Each request is `request_bytes` long, and begins with a struct target_request. */
void queue_init(struct target_queue *queue, const struct target_queue_ops *ops, struct actor *actor,
                const struct queue_terms *terms, size_t request_bytes);

/* NULL if the host has overrun the queue. */
struct target_request *queue_take_request(struct target_queue *queue,
                                          const struct nvme_command *command);
void queue_free_request(struct target_queue *queue, struct target_request *request);

/* Shows a sound command at the door. Returns whether it is held there. */
bool queue_holds(struct target_queue *queue, struct target_request *request);

/* The status for a command's SGL. `movable` if the transport can move data outside the capsule. */
uint16_t queue_check_data(const struct target_queue *queue, const struct nvme_command *command,
                          uint32_t capsule_bytes, bool movable);

/* Takes a request back for its answer. False if the queue has stopped, and sends none. */
bool queue_begin_response(struct target_queue *queue, struct target_request *request);
bool request_returns_data(const struct target_request *request, uint16_t status);
struct nvme_completion queue_completion(const struct target_queue *queue,
                                        const struct target_request *request, uint16_t status,
                                        uint64_t result);

/* Puts the request in REQUEST_RECEIVING or REQUEST_SENDING, and the host in debt for it. */
void queue_await_host(struct target_queue *queue, struct target_request *request,
                      enum request_state state);

/*
 * On the queue's timer. True, and logged, if the host has stalled. It is not to blame for data
 * that it owes unless the queue is `listening`.
 */
bool queue_count_second(struct target_queue *queue, const char *transport, bool listening);

/* The request joins `granted` once it has its buffer: at once, or after queue_buffer_came(). */
void queue_claim_buffer(struct target_queue *queue, struct target_request *request,
                        struct allowance *allowance);
void queue_buffer_came(struct target_queue *queue, const struct event *event);
void queue_release_buffer(struct target_queue *queue, struct target_request *request);

/* For a stopped queue whose network is quiet: frees every request that is not executing. */
void queue_free_idle_requests(struct target_queue *queue);

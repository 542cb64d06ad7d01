/*
 * The events that a node has seen and the map does not hold yet. Each has a ticket, and a swap that
 * carries them leaves the last one in the map as a receipt. They leave the queue only when a map
 * shows that receipt, so a swap of unknown outcome neither loses nor doubles them.
 */
#pragma once

#include "cluster/events.h"
#include "reactor/base.h"

#define DIGEST_GAP_MAX_NS (300 * SECOND_NS)

enum {
    EVENT_QUEUE_MAX = 128
};

struct queued_event {
    struct cluster_event event;
    bool struck; /* another node has told it first */
};

/* Folds events of one kind into one, over gaps that double for as long as they keep coming. */
struct digest {
    bool held;
    struct cluster_event event;
    uint64_t released_ns;
    uint64_t gap_ns;
};

/* Starts zeroed, but for a random first ticket that no earlier process of the node can share. */
struct event_queue {
    uint64_t first_ticket;
    uint32_t entries_count;
    struct queued_event *entries;
    uint64_t oldest_ns; /* since when it has not been empty */
    uint32_t lost;      /* for lack of room */
    struct cluster_event first_lost;
    struct digest digests[EVENT_KIND_COUNT];
};

void event_queue_free(struct event_queue *queue);

void event_queue_add(struct event_queue *queue, const struct cluster_event *event, uint64_t now_ns);

/* The same, by way of its kind's digest. */
void event_queue_digest(struct event_queue *queue, const struct cluster_event *event);

/* Queues the digests that are due. Returns when the next is, or UINT64_MAX. */
uint64_t event_queue_release(struct event_queue *queue, uint64_t now_ns);

/* Writes all that is queued, and its receipt, into the log of a draft. */
void event_queue_offer(const struct event_queue *queue, uint16_t self, struct event_log *log);

/* Drops what a newer log holds. The last one that was seen ended at `seen_serial`. */
void event_queue_settle(struct event_queue *queue, uint16_t self, const struct event_log *log,
                        uint64_t seen_serial, uint64_t now_ns);

/* Finds the last event about `subject` of either kind, queued or else logged, if there is one. */
bool event_queue_latest(const struct event_queue *queue, const struct event_log *log,
                        const char *subject, enum event_kind one, enum event_kind other,
                        struct cluster_event *latest);

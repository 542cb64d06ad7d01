/*
 * Joins steps into I/Os. An I/O is a tree of spans, each a request with its answer: the host's
 * command, its stripe jobs, their member commands on both sides of a link, and device operations.
 * The tracker keeps only the spans that are open, and reports each hop as it arrives.
 */
#pragma once

#include "actors/describe/work.h"
#include "tools/debugger/step.h"

enum {
    TRACKER_BUCKETS = 4093
};

enum span_state {
    SPAN_SENT,
    SPAN_TAKEN,
    SPAN_ANSWERED,
};

struct span {
    uint64_t number; /* from 1, the same in every replay of these traces */
    uint64_t io;     /* the number of its tree's root */
    uint32_t depth;
    enum span_state state;
    struct party sender;
    struct party receiver;
    struct moment sent;
    struct moment answered;
    struct request_name name;
    bool on_device;
    struct message request;            /* unless it is on a device */
    struct replay_operation operation; /* if it is */

    /* A member command is one span up to the link, and another from the peer's path on. */
    struct moment entered_link;
    struct span *across; /* the other of the two, while both are open */
    struct party answering_path;
    struct moment left_path;

    struct list_link by_tag;
    struct list_link by_command; /* while it is in a link, and has not been seen on the far side */
};

enum hop_kind {
    HOP_REQUEST,
    HOP_ANSWER, /* the span's last */
    HOP_NETWORK_REQUEST,
    HOP_NETWORK_ANSWER,
};

struct hop {
    enum hop_kind kind;
    const struct span *span;
    struct party from;
    struct party to;
    struct moment left;
    struct moment arrived;
    const struct message *answer; /* NULL on the way out */
};

/* Zeroed, but for the first two. A hop is borrowed for the call. */
struct tracker {
    void (*on_hop)(void *context, const struct hop *hop); /* optional */
    void *context;

    uint64_t spans_made;
    uint64_t step_io;     /* the first I/O that the last step worked on, or 0 */
    bool step_takes_root; /* the last step's message was that I/O's own request */
    struct list by_tag[TRACKER_BUCKETS];
    struct list by_command[TRACKER_BUCKETS];
};

struct tracker *tracker_new(void (*on_hop)(void *context, const struct hop *hop), void *context);
void tracker_free(struct tracker *tracker);

/* Give it every step, from the first. */
void tracker_take(struct tracker *tracker, const struct step *step);

void tracker_each_open(const struct tracker *tracker,
                       void (*visit)(void *context, const struct span *span), void *context);

/* Both return `text`. */
const char *span_text(const struct span *span, char text[MESSAGE_TEXT_BYTES]);
const char *hop_text(const struct hop *hop, char text[MESSAGE_TEXT_BYTES]);

#define SPAN_TEXT(span) span_text((span), (char[MESSAGE_TEXT_BYTES]){0})
#define HOP_TEXT(hop) hop_text((hop), (char[MESSAGE_TEXT_BYTES]){0})

/*
 * The envelope that actors exchange. The reactor treats bodies as bytes, except for its own
 * events; proto/messages.h declares the rest. A handler borrows its message until it returns.
 */
#pragma once

#include "reactor/base.h"

/* Names an actor on any core of this process. An id is never reused, and 0 is nobody. */
typedef uint64_t actor_id;

enum {
    MESSAGE_BODY_BYTES = 104
};

struct message {
    actor_id to;
    actor_id from;
    uint32_t type;
    uint32_t size_bytes;
    uint64_t body[MESSAGE_BODY_BYTES / sizeof(uint64_t)];
};

/* Message types that the reactor sends. Each has a struct event as its body. */
enum event_type {
    EVENT_TIMER = 1,  /* see reactor/timer.h */
    EVENT_COMPLETION, /* see reactor/seam.h */
    EVENT_BUFFER,     /* see reactor/buffer.h */
    EVENT_TURN_END,   /* see actor_defer() */
    EVENT_TYPE_LIMIT = 16,
};

struct event {
    uint64_t tag; /* as given by the actor when it asked */
    int64_t result;
};

static inline const struct event *message_event(const struct message *message)
{
    assert(message->type < EVENT_TYPE_LIMIT);
    return (const struct event *)message->body;
}

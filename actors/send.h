/* Typed sending and receiving: where the reactor's envelopes meet the schema's messages. */
#pragma once

#include "proto/messages.h"
#include "reactor/core.h"

#define MESSAGE_FITS(name) static_assert(sizeof(struct name) <= MESSAGE_BODY_BYTES, #name);
ALL_MESSAGES(MESSAGE_FITS)
static_assert((int)MESSAGE_RESERVED == (int)EVENT_TYPE_LIMIT, "events and messages share types");

/* SEND(actor, to, io_done, .tag = 1) */
#define SEND(actor, to, name, ...) SEND_BODY(actor, to, name, (&(struct name){__VA_ARGS__}))

#define SEND_BODY(actor, to, name, body) \
    actor_send((actor), (to), MESSAGE_##name, (const struct name *){(body)}, sizeof(struct name))

#define BODY(message, name) ((const struct name *)message_body((message), MESSAGE_##name))

static inline const void *message_body(const struct message *message, enum message_type type)
{
    assert(message->type == type);
    return message->body;
}

/* For a handler's default case: messages come only from this process, so a stray one is a bug. */
#define UNEXPECTED_MESSAGE() assert(!"this actor does not take that message")

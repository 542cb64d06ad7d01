/*
 * An actor: private state, one home core, and a handler that takes one message and never blocks.
 * Its state is a struct that begins with a struct actor; the core allocates and frees it.
 *
 * Messages from one actor to another arrive in order. One sent to an actor that has exited is
 * dropped, so an actor exits only once nobody awaits its answer.
 */
#pragma once

#include "reactor/list.h"
#include "reactor/message.h"

struct actor;
struct core;

struct actor_class {
    const char *name;
    size_t state_bytes;
    void (*handle)(struct actor *actor, const struct message *message);
    /*
     * Optional. Frees heap memory and does nothing else: it also runs when a core is torn down
     * under its actors, as in a simulated crash.
     */
    void (*destroy)(struct actor *actor);
};

struct actor {
    const struct actor_class *class;
    struct core *core;
    actor_id id;
    uint32_t operations_pending;
    uint32_t claims_waiting;
    struct list timers;
    struct list_link deferred;
    bool exiting;
};

/* Zeroed state on this core. */
void *actor_spawn(struct core *core, const struct actor_class *class);

/*
 * Ends the actor when its handler returns, and stops its timers. It must have no operation
 * pending and wait for no buffer.
 */
void actor_exit(struct actor *actor);

void actor_send(struct actor *actor, actor_id to, uint32_t type, const void *body,
                size_t size_bytes);

/* Asks for one EVENT_TURN_END once the mailbox is empty: the moment to send what has gathered. */
void actor_defer(struct actor *actor);

static inline uint32_t actor_core_index(actor_id id)
{
    return (uint32_t)id >> 24;
}

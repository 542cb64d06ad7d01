#include "reactor/core.h"

#include <string.h>

void *actor_spawn(struct core *core, const struct actor_class *class)
{
    assert(class->state_bytes >= sizeof(struct actor));
    uint32_t slot = 0;
    struct actor **entry = slab_take(&core->actors, &slot);
    assert(entry != NULL);

    /* With a gap, as at the start one thread spawns the actors of all cores side by side. */
    struct actor *actor = allocate(1, class->state_bytes + CACHE_LINE_BYTES);
    actor->class = class;
    actor->core = core;
    actor->id = (uint64_t)++core->actors_spawned << 32 | core->index << 24 | slot;
    *entry = actor;
    return actor;
}

void actor_exit(struct actor *actor)
{
    actor->exiting = true;
}

void actor_send(struct actor *actor, actor_id to, uint32_t type, const void *body,
                size_t size_bytes)
{
    struct core *core = actor->core;
    assert(to != 0 && size_bytes <= MESSAGE_BODY_BYTES);
    bool local = actor_core_index(to) == core->index;

    struct message remote;
    struct message *message = local ? mailbox_push(&core->mailbox) : &remote;
    message->to = to;
    message->from = actor->id;
    message->type = type;
    message->size_bytes = (uint32_t)size_bytes;
    memcpy(message->body, body, size_bytes);
    if (core->tap != NULL)
        core->tap->send(core->tap, message);
    if (!local)
        core->seam->forward(core->seam, message);
}

void actor_defer(struct actor *actor)
{
    if (actor->deferred.list == NULL)
        list_append(&actor->core->deferred, &actor->deferred);
}

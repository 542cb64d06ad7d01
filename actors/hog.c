#include "actors/hog.h"

struct hog {
    struct actor actor;
    struct buffer_claim claim;
    struct timer timer;
};

static void handle(struct actor *actor, const struct message *message)
{
    if (message->type != EVENT_TIMER)
        return;
    buffer_drop(&((struct hog *)actor)->claim);
    actor_exit(actor);
}

/* A simulated reserve is one buffer of the largest size, and later claims queue behind this. */
void hog_spawn(struct core *core, const struct hog_buffers *order)
{
    static const struct actor_class class = {"hog", sizeof(struct hog), handle, NULL};
    assert(order->reserve < RESERVE_COUNT);
    struct hog *hog = actor_spawn(core, &class);
    (void)buffer_claim(&hog->actor, &hog->claim, order->reserve, BUFFER_BYTES_MAX, 0);
    timer_start(&hog->actor, &hog->timer, order->duration_ns, 0);
}

/*
 * Where a core's hosts' commands wait for their volumes' limits (actors/credit.h) and shares
 * (actors/fairness.h). They wait as they arrive, before they have a buffer, and nothing has been
 * decided about them yet: whether their host is still there and may write is asked afterwards.
 *
 * The core's agent owns it, and takes its timers and messages. Paths and shards of that core call
 * it directly, and pass themselves as the `actor`.
 */
#pragma once

#include "actors/flow.h"
#include "actors/view.h"
#include "raid/reservation.h"

/* A path's end of it. The path is sent path_turn when `calls` ceases to be empty. */
struct usher {
    actor_id path;
    uint64_t patience_ns; /* after which a command that still waits is turned back, */
    uint16_t turn_back;   /* with this status */
    struct list calls;    /* admissions whose wait is over */
};

struct throttle *throttle_create(struct actor *agent);
void throttle_destroy(struct throttle *throttle);

void throttle_on_namespace(struct throttle *throttle, const struct namespace_changed *change);

/* The agent's timers, and THROTTLE_MESSAGES. */
void throttle_handle(struct throttle *throttle, const struct message *message);

/*
 * Says that this turn does work for hosts. The clock stands still within a turn, which may hold a
 * command's whole life, and a command that arrives meanwhile waits unseen. So while volumes share
 * the node, such turns are timed.
 */
void throttle_note_turn(struct actor *actor);

/* True if the command may go ahead now. Otherwise it comes to its usher's calls in time. */
bool throttle_enter(struct actor *actor, uint32_t nsid, struct admission *admission);

/* At any time after that, even unasked. Harmless on a zeroed admission, and to repeat. */
void throttle_leave(struct actor *actor, struct admission *admission);

/* For one that waits: ends that at once. It must then be answered with `status`. */
void throttle_refuse(struct actor *actor, struct admission *admission, uint16_t status);

/* For one that went ahead, but was not executed and will be sent again. */
void throttle_refund(struct admission *admission);

/* Refuses the waiting commands that these reservations forbid. */
void throttle_abort(struct actor *actor, uint32_t nsid, const struct reservations *reservations);

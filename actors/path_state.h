/* The path actor's insides, shared by path.c, path_command.c, path_throttle.c and describe/ alone.
 */
#pragma once

#include "actors/path.h"
#include "actors/path_forward.h"
#include "actors/path_gate.h"
#include "actors/throttle.h"
#include "transports/target_queue.h"

enum {
    TICKET_SHIFT = 32, /* in the tag of a volume_request */
};

enum path_role {
    PATH_UNCONNECTED,
    PATH_CONNECTING, /* its Connect is with the subsystem */
    PATH_AUTHENTICATING,
    PATH_ADMIN,
    PATH_VOLUMES,   /* an I/O queue of the front end */
    PATH_MEMBERS,   /* an I/O queue of the back end */
    PATH_FORWARDED, /* and one for what a peer passes on from its hosts */
};

struct path {
    struct actor actor;
    struct path_open origin;
    struct target_queue *queue;
    enum path_role role;
    struct gate gate;
    uint32_t controller;
    struct uuid host;
    bool stop_reported;
    uint64_t deadline_ns;
    uint64_t host_present_until_ns;
    struct timer handshake;
    struct turnstile_place place;
    struct timer turn;
    struct forwarder forwarder;
    struct usher usher;
    struct admission *admissions; /* by tag, if its commands go to volumes */
};

/* path_command.c */
void path_execute(struct path *path, struct target_request *request);

/* path_throttle.c */
void path_submit_to_throttle(struct path *path); /* once it has its role */
void path_release_called(struct path *path);
void path_refund_if_unexecuted(struct path *path, const struct io_done *done);

static inline struct turnstile *turnstile_of(const struct path *path)
{
    return &view_of(&path->actor)->turnstile;
}

static inline void path_respond(struct path *path, struct target_request *request, uint16_t status)
{
    path->queue->ops->respond(path->queue, request, status, 0);
}

static inline void path_halt(struct path *path)
{
    path->queue->ops->stop(path->queue);
}

static inline bool has_joined(const struct path *path)
{
    return path->role >= PATH_ADMIN;
}

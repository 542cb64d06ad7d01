/* A path's life, from its connection through Connect to its close. */
#include "actors/path_state.h"
#include "proto/forward.h"
#include "proto/target.h"

#define HANDSHAKE_NS (10 * SECOND_NS)
#define PARTING_NS SECOND_NS

enum {
    HANDSHAKE_TIMER_TAG = QUEUE_TIMER_TAG + 1,
    TURN_TIMER_TAG,
    PARTING_TIMER_TAG,
    ADMIN_CAPSULE_BYTES = 8192,
    HOST_STALL_SECONDS = 15,
    PEER_STALL_SECONDS = 5,
};

static const struct queue_terms unconnected_terms = {
    .depth = 32,
    .capsule_bytes_max = ADMIN_CAPSULE_BYTES,
    .capsule_reserve = RESERVE_CONTROL,
    .transfer_reserve = RESERVE_FRONT, /* a host that reads no log page blocks no Connect */
    .stall_seconds = HOST_STALL_SECONDS,
};

static void accept_connect(struct path *path, uint64_t tag, uint64_t result)
{
    struct target_request *request = queue_request(path->queue, tag);
    const struct connect_command *connect = (const struct connect_command *)&request->command;
    struct queue_terms *terms = &path->queue->terms;
    terms->id = connect->queue;
    terms->depth = connect->depth_less_one + 1;
    terms->flow_control_off = connect->attributes & CONNECT_FLOW_CONTROL_OFF;
    path->queue->ops->respond(path->queue, request, STATUS_OK, result);
}

static void on_challenged(struct path *path, const struct path_challenged *challenged)
{
    path->role = PATH_AUTHENTICATING;
    path->gate.challenged = true;
    accept_connect(path, challenged->tag, challenged->result);
}

static void settle_terms(struct path *path)
{
    struct queue_terms *terms = &path->queue->terms;
    if (path->role == PATH_VOLUMES) {
        terms->capsule_bytes_max = FRONTEND_CAPSULE_BYTES;
        terms->capsule_reserve = RESERVE_CAPSULE;
        terms->transfer_reserve = RESERVE_FRONT;
    } else if (path->role != PATH_ADMIN) {
        terms->capsule_bytes_max = TRANSFER_BYTES_MAX;
        terms->capsule_reserve = path->role == PATH_MEMBERS ? RESERVE_BACK : RESERVE_FORWARD;
        terms->transfer_reserve = terms->capsule_reserve;
        terms->stall_seconds = PEER_STALL_SECONDS;
    }
}

static void on_joined(struct path *path, const struct path_joined *joined)
{
    if (path->gate.challenged)
        gate_admit(&path->gate, path->queue, &path->origin);
    else
        accept_connect(path, joined->tag, joined->result);
    enum path_role peer_role =
        path->queue->terms.id == FORWARD_QUEUE ? PATH_FORWARDED : PATH_MEMBERS;
    enum path_role io_role = path->origin.backend ? peer_role : PATH_VOLUMES;
    path->role = path->queue->terms.id == 0 ? PATH_ADMIN : io_role;
    path->controller = joined->controller;
    path->host = joined->host;
    path->deadline_ns = joined->deadline_ns;
    timer_stop(&path->handshake);
    settle_terms(path);
    path_submit_to_throttle(path);
}

static void on_done(struct path *path, const struct io_done *done)
{
    if (gate_answer(&path->gate, path->queue, done->tag, done->status))
        return;
    if (path->role == PATH_CONNECTING)
        path->role = PATH_UNCONNECTED;
    if (path->role == PATH_VOLUMES)
        turnstile_exit(turnstile_of(path), done->tag >> TICKET_SHIFT);
    else
        path_refund_if_unexecuted(path, done);
    struct target_request *request = queue_request(path->queue, done->tag);
    if (done->status != STATUS_RESUBMIT)
        path->queue->ops->respond(path->queue, request, done->status, done->result);
    else if (path->queue->state == QUEUE_OPEN)
        path_execute(path, request);
    else
        path_respond(path, request, NVME_SC_ABORT_QUEUE);
}

static void on_handshake_timeout(struct path *path)
{
    /* The subsystem may be retiring the host's last controller, which is no fault of the host. */
    if (path->role == PATH_CONNECTING) {
        timer_start(&path->actor, &path->handshake, HANDSHAKE_NS, HANDSHAKE_TIMER_TAG);
        return;
    }
    seam_log(&path->actor, LOG_LEVEL_INFO, "closing a connection that made no NVMe queue in %u s",
             (unsigned)(HANDSHAKE_NS / SECOND_NS));
    path_halt(path);
}

static void report_ending(struct path *path)
{
    actor_id subsystem = view_of(&path->actor)->subsystem;
    uint16_t queue_id = path->queue->terms.id;
    if (has_joined(path) && !path->stop_reported) {
        SEND(&path->actor, subsystem, path_stopped, path->controller, queue_id);
        path->stop_reported = true;
    }
    if (path->queue->state != QUEUE_CLOSED)
        return;
    if (has_joined(path))
        SEND(&path->actor, subsystem, path_closed, path->controller, queue_id);
    gate_close(&path->actor);
    SEND(&path->actor, path->origin.listener, path_closed, path->controller, queue_id);
    actor_exit(&path->actor);
}

/* The timer is for when nothing finishes, and room is made only by the passing of time. */
static bool takes_turn(struct path *path)
{
    if (path->role != PATH_VOLUMES || path->queue->state != QUEUE_OPEN) {
        turnstile_leave(turnstile_of(path), &path->place);
        return true;
    }
    if (turnstile_pass(turnstile_of(path), &path->place, path->actor.core->now_ns))
        return true;
    if (!timer_running(&path->turn))
        timer_start(&path->actor, &path->turn, TURNSTILE_PERIOD_NS, TURN_TIMER_TAG);
    return false;
}

static void advance(struct path *path)
{
    path_release_called(path);
    if (takes_turn(path))
        for (struct target_request *request;
             (request = path->queue->ops->next(path->queue)) != NULL;)
            path_execute(path, request);
    actor_id next = turnstile_call(turnstile_of(path));
    if (next != 0)
        SEND(&path->actor, next, path_turn, 0);
    if (path->queue->state != QUEUE_OPEN)
        report_ending(path);
}

static void handle(struct actor *actor, const struct message *message)
{
    struct path *path = (struct path *)actor;
    if (path->admissions != NULL)
        throttle_note_turn(actor);
    switch (message->type) {
    case MESSAGE_io_done:
        if ((BODY(message, io_done)->tag & FORWARDER_TAG) != 0)
            forwarder_on_done(&path->forwarder, BODY(message, io_done));
        else
            on_done(path, BODY(message, io_done));
        break;
    case MESSAGE_path_joined:
        on_joined(path, BODY(message, path_joined));
        break;
    case MESSAGE_path_challenged:
        on_challenged(path, BODY(message, path_challenged));
        break;
    case MESSAGE_path_grants:
        gate_take_grants(&path->gate, BODY(message, path_grants));
        break;
    case MESSAGE_auth_failed:
        timer_start(actor, &path->handshake, PARTING_NS, PARTING_TIMER_TAG);
        break;
    case MESSAGE_path_renew:
        path->deadline_ns = BODY(message, path_renew)->deadline_ns;
        break;
    case MESSAGE_path_stop:
        path_halt(path);
        break;
    case MESSAGE_path_turn:
        break;
    case EVENT_TIMER:
        if (message_event(message)->tag == HANDSHAKE_TIMER_TAG)
            on_handshake_timeout(path);
        else if (message_event(message)->tag == PARTING_TIMER_TAG)
            path_halt(path);
        else if (message_event(message)->tag == FORWARDER_TAG)
            forwarder_on_timer(&path->forwarder);
        else if (message_event(message)->tag != TURN_TIMER_TAG)
            path->queue->ops->handle(path->queue, message);
        break;
    default:
        path->queue->ops->handle(path->queue, message);
    }
    advance(path);
}

static void destroy(struct actor *actor)
{
    struct target_queue *queue = ((struct path *)actor)->queue;
    queue->ops->destroy(queue);
    forwarder_destroy(&((struct path *)actor)->forwarder);
    free(((struct path *)actor)->admissions);
}

void path_spawn(struct core *core, const struct path_open *open)
{
    static const struct actor_class class = {"path", sizeof(struct path), handle, destroy};
    struct path *path = actor_spawn(core, &class);
    path->origin = *open;
    path->place.actor = path->actor.id;
    path->deadline_ns = UINT64_MAX;
    path->queue = open->rdma ? rdma_target_open(&path->actor, open->stream, &unconnected_terms)
                             : tcp_target_open(&path->actor, open->stream, &unconnected_terms);
    gate_open(&path->gate, path->queue, open);
    forwarder_init(&path->forwarder, path->queue, &path->deadline_ns);
    timer_start(&path->actor, &path->handshake, HANDSHAKE_NS, HANDSHAKE_TIMER_TAG);
    advance(path);
}

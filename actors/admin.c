#include "actors/admin.h"

#include "actors/describe/page.h"
#include "actors/meter.h"
#include "cluster/change.h"
#include "cluster/events.h"
#include "cluster/hardware.h"
#include "cluster/hosts.h"
#include "cluster/rebalance.h"
#include "cluster/status.h"
#include "cluster/text.h"
#include "transports/framed.h"

enum admin_state {
    SESSION_READING,
    SESSION_CLAIMING, /* a buffer to lend the node */
    SESSION_CHANGING,
    SESSION_REPLYING,
    SESSION_PARTING, /* the reply on its way is the last */
};

struct admin {
    struct actor actor;
    actor_id acceptor;
    enum admin_state state;
    struct framed_stream stream;
    struct timer timeout;
    struct admin_request request;
    struct buffer_claim claim;
};

static void reply(struct admin *admin, struct admin_reply *answer)
{
    answer->version = ADMIN_VERSION;
    admin->state = SESSION_REPLYING;
    timer_start(&admin->actor, &admin->timeout, ADMIN_IDLE_SECONDS * SECOND_NS, 0);
    if (framed_can_send(&admin->stream))
        framed_send(&admin->stream, admin_reply_schema(), answer);
}

static void reply_error(struct admin *admin, const char *text)
{
    struct admin_reply answer = {0};
    TEXT_SET(answer.error, "%s", text);
    reply(admin, &answer);
}

static void reply_starting(struct admin *admin)
{
    const struct core_view *view = view_of(&admin->actor);
    const char *problem = view->node_view->store_problem.text;
    struct admin_reply answer = {.starting = true};
    TEXT_SET(answer.error, "%s has not joined the cluster yet: %s", view->node_name,
             problem[0] != '\0' ? problem : "it is starting; try again in a moment");
    reply(admin, &answer);
}

static void reply_status(struct admin *admin)
{
    struct outlook outlook = outlook_of(&admin->actor);
    struct admin_reply answer = {0};
    status_build(&outlook, admin->actor.core->now_ns, &answer.status);
    answer.status.secured = is_secured(&admin->actor);
    answer.status.key_fingerprint = view_of(&admin->actor)->key_fingerprint;
    TEXT_SET(answer.status.key_file, "%s", view_of(&admin->actor)->key_file);
    reply(admin, &answer);
    record_free(admin_reply_schema(), &answer);
}

static void reply_bad_blocks(struct admin *admin)
{
    struct outlook outlook = outlook_of(&admin->actor);
    struct admin_reply answer = {0};
    status_of_losses(&outlook, admin->request.bad_blocks.name, &answer);
    reply(admin, &answer);
    record_free(admin_reply_schema(), &answer);
}

static void reply_hosts(struct admin *admin)
{
    struct outlook outlook = outlook_of(&admin->actor);
    struct admin_reply answer = {0};
    hosts_list(&outlook, &answer.hosts);
    reply(admin, &answer);
    record_free(admin_reply_schema(), &answer);
}

static void reply_events(struct admin *admin)
{
    const struct event_log *log = &view_of(&admin->actor)->node_view->map.history;
    struct event_list list = event_log_list(log, admin->request.events_after);
    reply(admin, &(struct admin_reply){.events_count = list.events_count, .events = list.events});
    free(list.events);
}

static void reply_traffic(struct admin *admin)
{
    struct admin_reply answer = {0};
    meter_list(&admin->actor, &answer);
    reply(admin, &answer);
    free(answer.traffic);
}

static void reply_backup(struct admin *admin)
{
    const struct core_view *view = view_of(&admin->actor);
    struct map_copy copy = {.origin = COPY_BACKUP,
                            .unix_s = seam_unix_ns(&admin->actor) / SECOND_NS,
                            .map = view->node_view->map};
    struct admin_reply answer = {.backup_count = 1, .backup = &copy};
    TEXT_SET(copy.node, "%s", view->node_name);
    if (view->node_view->store_problem.text[0] != '\0')
        TEXT_SET(answer.warning, "this is the last map that %s has seen, as %s", view->node_name,
                 view->node_view->store_problem.text);
    reply(admin, &answer);
}

static void reply_rebalance_plan(struct admin *admin)
{
    struct outlook outlook = outlook_of(&admin->actor);
    struct admin_reply answer = {0};
    rebalance_preview(&outlook, &answer);
    reply(admin, &answer);
    record_free(admin_reply_schema(), &answer);
}

static void pass_change(struct admin *admin)
{
    struct actor *actor = &admin->actor;
    struct change *change = slice_data(actor->core, admin->claim.buffer);
    *change = (struct change){.request = admin->request};
    admin->state = SESSION_CHANGING;
    timer_stop(&admin->timeout); /* the node answers in bounded time */
    SEND(actor, view_of(actor)->node, change_request, .data = admin->claim.buffer);
}

static void begin_change(struct admin *admin)
{
    admin->state = SESSION_CLAIMING;
    timer_start(&admin->actor, &admin->timeout, SECOND_NS, 0);
    if (buffer_claim(&admin->actor, &admin->claim, RESERVE_CONTROL, sizeof(struct change), 0))
        pass_change(admin);
}

static void on_change_done(struct admin *admin)
{
    struct change *change = slice_data(admin->actor.core, admin->claim.buffer);
    change->reply.status.map_revision = view_of(&admin->actor)->node_view->map_revision;
    /* The nodes' answers last until they have seen the query withdrawn, which is after this. */
    if (change->request.command == ADMIN_DRIVE_SCAN && change->reply.error[0] == '\0') {
        struct outlook outlook = outlook_of(&admin->actor);
        query_gather_scan(&outlook, &change->request.query, &change->reply.scan);
    }
    if (change->request.command == ADMIN_CLUSTER_REBALANCE && change->reply.error[0] == '\0') {
        struct outlook outlook = outlook_of(&admin->actor);
        change->reply.rebalance = change->rebalance;
        rebalance_list(&outlook, outlook.map, &change->reply.rebalance);
    }
    reply(admin, &change->reply);
    record_free(rebalance_report_schema(), &change->reply.rebalance);
    record_free(drive_scan_schema(), &change->reply.scan);
    buffer_drop(&admin->claim);
}

static void serve(struct admin *admin)
{
    if (admin->request.command == ADMIN_NONE)
        reply_error(admin, "the admin_request names no command; set its `command`");
    else if (!view_of(&admin->actor)->node_view->joined &&
             admin->request.command != ADMIN_CLUSTER_RECOVER)
        reply_starting(admin);
    else if (admin->request.command == ADMIN_STATUS)
        reply_status(admin);
    else if (admin->request.command == ADMIN_CLUSTER_BACKUP)
        reply_backup(admin);
    else if (admin->request.command == ADMIN_EVENTS)
        reply_events(admin);
    else if (admin->request.command == ADMIN_HOST_LIST)
        reply_hosts(admin);
    else if (admin->request.command == ADMIN_TRAFFIC)
        reply_traffic(admin);
    else if (admin->request.command == ADMIN_VOLUME_BAD_BLOCKS)
        reply_bad_blocks(admin);
    else if (admin->request.command == ADMIN_CLUSTER_REBALANCE && admin->request.rebalance.dry_run)
        reply_rebalance_plan(admin);
    else
        begin_change(admin);
}

static void read_request(struct admin *admin)
{
    struct problem problem;
    admin->state = SESSION_READING;
    record_free(admin_request_schema(), &admin->request);
    enum framed_take taken = framed_take(&admin->stream, admin_request_schema(), ADMIN_VERSION,
                                         &admin->request, &problem);
    if (taken == FRAMED_RECORD)
        serve(admin);
    else if (taken != FRAMED_WAIT)
        reply_error(admin, problem.text);
    if (taken == FRAMED_BAD_LENGTH)
        admin->state = SESSION_PARTING;
}

static void on_completion(struct admin *admin, const struct event *event)
{
    enum framed_event happened = framed_complete(&admin->stream, event);
    if (happened == FRAMED_SENT && admin->state == SESSION_PARTING)
        framed_close(&admin->stream);
    else if (happened == FRAMED_SENT || happened == FRAMED_READABLE)
        read_request(admin);
}

static void on_timeout(struct admin *admin)
{
    if (admin->state != SESSION_CLAIMING) {
        framed_close(&admin->stream);
        return;
    }
    buffer_drop(&admin->claim);
    reply_error(admin, "this node is too busy to take a change; try again, or ask another node");
}

static void handle(struct actor *actor, const struct message *message)
{
    struct admin *admin = (struct admin *)actor;
    switch (message->type) {
    case EVENT_COMPLETION:
        on_completion(admin, message_event(message));
        break;
    case EVENT_TIMER:
        on_timeout(admin);
        break;
    case EVENT_BUFFER:
        pass_change(admin);
        break;
    case MESSAGE_change_done:
        on_change_done(admin);
        break;
    case MESSAGE_session_evict:
        framed_close(&admin->stream);
        break;
    default:
        UNEXPECTED_MESSAGE();
    }
    if (!admin->stream.open && admin->state != SESSION_CHANGING) {
        buffer_drop(&admin->claim);
        SEND(actor, admin->acceptor, session_left, .session = actor->id);
        actor_exit(actor);
    }
}

static void destroy(struct actor *actor)
{
    struct admin *admin = (struct admin *)actor;
    framed_destroy(&admin->stream);
    record_free(admin_request_schema(), &admin->request);
}

actor_id admin_spawn(struct core *core, actor_id acceptor, int32_t stream)
{
    static const struct actor_class class = {"admin", sizeof(struct admin), handle, destroy};
    struct admin *admin = actor_spawn(core, &class);
    admin->acceptor = acceptor;
    framed_open(&admin->stream, &admin->actor, stream, ADMIN_REQUEST_BYTES_MAX);
    timer_start(&admin->actor, &admin->timeout, ADMIN_IDLE_SECONDS * SECOND_NS, 0);
    read_request(admin);
    return admin->actor.id;
}

void describe_admin(struct page page)
{
    static const char *const states[] = {[SESSION_READING] = "reading a request",
                                         [SESSION_CLAIMING] = "claiming a buffer",
                                         [SESSION_CHANGING] = "awaiting the node",
                                         [SESSION_REPLYING] = "replying",
                                         [SESSION_PARTING] = "parting"};
    page_line(page, "state: %s", NAME_OF(states, ((const struct admin *)page.actor)->state));
}

#include "actors/agent.h"

#include "actors/counters.h"
#include "actors/describe/page.h"
#include "actors/drive.h"
#include "actors/hog.h"
#include "actors/link.h"
#include "actors/local_link.h"
#include "actors/path.h"
#include "actors/remote.h"
#include "actors/shard.h"
#include "actors/throttle.h"

struct agent {
    struct actor actor;
    struct core_view view;
    actor_id sentries[NODES_MAX + 1][NODE_ADDRESSES_MAX]; /* on core 0 */
};

static void on_namespace(struct agent *agent, const struct namespace_changed *change)
{
    struct namespace_view *namespace = &agent->view.namespaces[change->nsid];
    if (namespace->size_bytes == 0)
        counters_reset(&agent->view, change->nsid);
    namespace->size_bytes = change->size_bytes;
    namespace->block_bytes = change->block_bytes;
    namespace->forward_to = change->forward_to;
    throttle_on_namespace(agent->view.throttle, change);
}

static void direct_link(struct agent *agent, actor_id *link, const struct route_changed *route,
                        enum link_duty duty)
{
    if (*link == 0)
        *link = link_spawn(agent->actor.core, route, duty);
    else
        SEND_BODY(&agent->actor, *link, route_changed, route);
}

/* A peer's only address needs no sentry. One that has lost its address is left to sleep. */
static void direct_sentries(struct agent *agent, const struct route_changed *route)
{
    actor_id *sentries = agent->sentries[route->node];
    uint32_t wanted = route->last_index > 0 ? route->last_index + 1U : 0;
    if (wanted > 0)
        direct_link(agent, &sentries[route->index], route, LINK_SENTRY);
    for (uint32_t index = wanted; index < NODE_ADDRESSES_MAX; index++)
        if (sentries[index] != 0)
            SEND(&agent->actor, sentries[index], route_changed, route->node, .suspected = true);
}

static void on_route(struct agent *agent, const struct route_changed *route)
{
    struct core *core = agent->actor.core;
    actor_id *link = &agent->view.links[route->node];
    actor_id *relay = &agent->view.relays[route->node].link;
    if (*link == 0 && route->own)
        *link = agent->view.local_link = local_link_spawn(core);
    if (route->own)
        return;
    direct_link(agent, link, route, core->index == 0 ? LINK_WATCHFUL : LINK_ON_DEMAND);
    if (route->forwarding || *relay != 0)
        direct_link(agent, relay, route, LINK_RELAY);
    if (core->index == 0)
        direct_sentries(agent, route);
}

static struct drive_view *drive_at(struct agent *agent, uint32_t index)
{
    assert(index < NODE_DRIVES_MAX);
    agent->view.drive_count = MAX(agent->view.drive_count, index + 1);
    return &agent->view.drives[index];
}

static void on_drive_report(struct agent *agent, actor_id drive, const struct drive_report *report)
{
    *drive_at(agent, report->index) = (struct drive_view){drive, report->uuid, report->in_memory};
}

static void on_drive_open(struct agent *agent, const struct drive_open *open)
{
    struct drive_view *drive = drive_at(agent, open->index);
    if (drive->actor == 0)
        drive->actor =
            drive_spawn(agent->actor.core, open->index, &(struct drive_setup){.device = -1});
    SEND_BODY(&agent->actor, drive->actor, drive_open, open);
}

static void on_drive_release(struct agent *agent, const struct drive_release *release)
{
    SEND_BODY(&agent->actor, drive_at(agent, release->index)->actor, drive_release, release);
}

static void on_remote_visit(struct agent *agent, const struct remote_visit *visit)
{
    struct remote **remote = &agent->view.remotes[visit->index];
    if (*remote == NULL)
        remote_spawn(agent->actor.core, visit->node_started_ns, remote);
    remote_visit(*remote, agent->view.examinations[visit->index]);
}

static void handle(struct actor *actor, const struct message *message)
{
    struct agent *agent = (struct agent *)actor;
    switch (message->type) {
    case MESSAGE_namespace_changed:
        on_namespace(agent, BODY(message, namespace_changed));
        break;
    case MESSAGE_route_changed:
        on_route(agent, BODY(message, route_changed));
        break;
    case MESSAGE_drive_report:
        on_drive_report(agent, message->from, BODY(message, drive_report));
        break;
    case MESSAGE_drive_open:
        on_drive_open(agent, BODY(message, drive_open));
        break;
    case MESSAGE_drive_release:
        on_drive_release(agent, BODY(message, drive_release));
        break;
    case MESSAGE_remote_visit:
        on_remote_visit(agent, BODY(message, remote_visit));
        break;
    case MESSAGE_path_open:
        path_spawn(actor->core, BODY(message, path_open));
        break;
    case MESSAGE_shard_open:
        shard_spawn(actor->core, message->from, BODY(message, shard_open));
        break;
    case MESSAGE_counters_wanted:
        counters_copy(actor, message->from, BODY(message, counters_wanted));
        break;
    case MESSAGE_hog_buffers:
        hog_spawn(actor->core, BODY(message, hog_buffers));
        break;
    default:
        throttle_handle(agent->view.throttle, message);
    }
}

static void destroy(struct actor *actor)
{
    throttle_destroy(((struct agent *)actor)->view.throttle);
    counters_free(&((struct agent *)actor)->view);
}

actor_id agent_spawn(struct core *core)
{
    static const struct actor_class class = {"agent", sizeof(struct agent), handle, destroy};
    struct agent *agent = actor_spawn(core, &class);
    agent->view.locality.core_count = core->core_count;
    agent->view.throttle = throttle_create(&agent->actor);
    core->context = &agent->view;
    return agent->actor.id;
}

void describe_agent(struct page page)
{
    const struct core_view *view = &((const struct agent *)page.actor)->view;
    for (uint32_t nsid = 1; nsid <= VOLUMES_MAX; nsid++)
        if (view->namespaces[nsid].size_bytes != 0)
            page_line(page, "namespace %u: size_bytes=%" PRIu64 " block_bytes=%u shard=%s", nsid,
                      view->namespaces[nsid].size_bytes, view->namespaces[nsid].block_bytes,
                      ACTOR_TEXT(view->namespaces[nsid].shard));
    for (uint32_t node = 1; node <= NODES_MAX; node++)
        if (view->links[node] != 0)
            page_line(page, "link to node %u: %s", node, ACTOR_TEXT(view->links[node]));
    for (uint32_t index = 0; index < view->drive_count; index++)
        page_line(page, "drive %u: %s", index, ACTOR_TEXT(view->drives[index].actor));
}

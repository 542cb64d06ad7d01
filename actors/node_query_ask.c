/* A query, on the node that was given the command. */
#include "actors/node_state.h"
#include "cluster/change.h"
#include "cluster/hardware.h"
#include "cluster/text.h"

#define QUERY_WAIT_NS ((ADMIN_CHANGE_SECONDS - 1) * SECOND_NS) /* the session may use the rest */

static struct change *change_at(const struct node *node, slice data)
{
    return slice_data(node->actor.core, data);
}

static bool may_ask(const struct node *node, const struct admin_request *request,
                    struct problem *problem)
{
    const struct drive_query *query = &request->query;
    const struct map_node *target = map_node_named(&node->view.map, query->node);
    struct outlook outlook = outlook_of(&node->actor);
    bool locates = request->command == ADMIN_DRIVE_LOCATE;
    bool adopts = request->command == ADMIN_VOLUME_ADOPT;
    if (locates != (query->drive[0] != '\0'))
        return refuse(problem, "a drive-locate names a drive, and a drive-scan does not");
    if (!adopts && query->source[0] != '\0')
        return refuse(problem, "only a volume-adopt names a source");
    if (adopts && !change_check_source(outlook.map, query, problem))
        return false;
    if (target == NULL && (locates || adopts || query->node[0] != '\0'))
        return refuse(problem, "there is no node '%s'; see braid node list", query->node);
    if (target != NULL && outlook.liveness[target->id] == LIVENESS_DOWN)
        return refuse(problem, "%s is down; start it first", target->name);
    return node->queries.pending_count < NODE_QUERIES_MAX ||
           refuse(problem, "too many drives are being looked for; try again in a moment");
}

void node_on_query_request(struct node *node, actor_id session, slice data)
{
    struct change *change = change_at(node, data);
    struct problem problem;
    if (!may_ask(node, &change->request, &problem)) {
        TEXT_SET(change->reply.error, "%s", problem.text);
        SEND(&node->actor, session, change_done, .data = data);
        return;
    }
    change->request.query.ticket = seam_random(&node->actor);
    node->queries.pending[node->queries.pending_count++] =
        (struct pending_query){session, data, node_now_ns(node) + QUERY_WAIT_NS};
}

void node_queries_report(const struct node *node, struct peer_report *report)
{
    for (uint32_t i = 0; i < node->queries.pending_count; i++)
        *RECORD_APPEND(report, queries) =
            change_at(node, node->queries.pending[i].data)->request.query;
}

/* Returns whether the reply is final. The session gathers what a scan has found. */
static bool settle(struct node *node, const struct pending_query *pending)
{
    struct outlook outlook = outlook_of(&node->actor);
    struct change *change = change_at(node, pending->data);
    const struct drive_query *query = &change->request.query;
    bool late = node_due(node, pending->deadline_ns) || node->phase == NODE_LINGERING;
    for (uint32_t i = 0; i < outlook.map->nodes_count; i++) {
        const struct map_node *entry = &outlook.map->nodes[i];
        if (!query_concerns(query, entry->name))
            continue;
        const struct drive_answer *answer = query_answer(&outlook, entry->id, query->ticket);
        if (answer == NULL && outlook.liveness[entry->id] != LIVENESS_DOWN && !late)
            return false;
        if (answer != NULL)
            change->source = answer->source;
        if (query->node[0] != '\0' && answer != NULL)
            TEXT_SET(change->reply.error, "%s", answer->error);
        else if (query->node[0] != '\0')
            TEXT_SET(change->reply.error, "%s has not answered in time; see its log", entry->name);
    }
    return true;
}

/* With its source known, an adoption goes on as a change to the map. */
static void conclude(struct node *node, const struct pending_query *pending)
{
    const struct change *change = change_at(node, pending->data);
    if (change->request.command == ADMIN_VOLUME_ADOPT && change->reply.error[0] == '\0')
        node_on_change_request(node, pending->session, pending->data);
    else
        SEND(&node->actor, pending->session, change_done, .data = pending->data);
}

void node_queries_review(struct node *node)
{
    struct node_queries *queries = &node->queries;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queries->pending_count; i++) {
        const struct pending_query *pending = &queries->pending[i];
        if (settle(node, pending))
            conclude(node, pending);
        else
            queries->pending[kept++] = *pending;
    }
    if (kept < queries->pending_count)
        actor_defer(&node->actor); /* to take them out of the report */
    queries->pending_count = kept;
}

/*
 * `braid drive add`, on the node that was given the command. The request stands in this node's
 * report until the drive serves or its node reports a refusal, so it leaves nothing behind.
 */
#include "actors/node_state.h"
#include "cluster/change.h"
#include "cluster/enrol.h"
#include "cluster/text.h"

#define ADDITION_WAIT_NS \
    ((ADMIN_DRIVE_ADD_SECONDS - 1) * SECOND_NS) /* the session may use the rest */

static struct change *change_at(const struct node *node, slice data)
{
    return slice_data(node->actor.core, data);
}

static bool may_ask(const struct node *node, const struct drive_add *add, struct problem *problem)
{
    struct outlook outlook = outlook_of(&node->actor);
    if (!enrol_check_addition(&outlook, add, problem))
        return false;
    if (node->phase > NODE_RUNNING)
        return refuse(problem, "%s is stopping; ask another node", node->setup.name);
    return node->devices.addition_count < NODE_ADDITIONS_MAX ||
           refuse(problem, "too many drives are being added; try again in a moment");
}

void node_on_add_request(struct node *node, actor_id session, slice data)
{
    struct change *change = change_at(node, data);
    struct problem problem;
    if (!may_ask(node, &change->request.add, &problem)) {
        TEXT_SET(change->reply.error, "%s", problem.text);
        SEND(&node->actor, session, change_done, .data = data);
        return;
    }
    node->devices.additions[node->devices.addition_count++] = (struct pending_addition){
        .session = session,
        .data = data,
        .deadline_ns = node_now_ns(node) + ADDITION_WAIT_NS,
        .node = map_node_named(&node->view.map, change->request.add.node)->id,
        .uuid = node_random_uuid(node),
    };
}

void node_additions_report(const struct node *node, struct peer_report *report)
{
    for (uint32_t i = 0; i < node->devices.addition_count; i++) {
        const struct pending_addition *pending = &node->devices.additions[i];
        *RECORD_APPEND(report, additions) = (struct drive_addition){
            .uuid = pending->uuid, .request = change_at(node, pending->data)->request.add};
    }
}

static const char *find_refusal(const struct peer_report *report, const struct uuid *uuid)
{
    for (uint32_t i = 0; i < report->refusals_count; i++)
        if (uuid_equal(&report->refusals[i].uuid, uuid) && report->refusals[i].error[0] != '\0')
            return report->refusals[i].error;
    return NULL;
}

/* Returns whether the reply is final. */
static bool settle(struct node *node, const struct pending_addition *pending)
{
    struct outlook outlook = outlook_of(&node->actor);
    struct admin_reply *reply = &change_at(node, pending->data)->reply;
    const struct map_drive *drive = map_drive(outlook.map, &pending->uuid);
    const char *refusal = find_refusal(&outlook.reports[pending->node], &pending->uuid);
    if (drive != NULL && outlook_drive_health(&outlook, drive) == DRIVE_OK)
        map_drive_name(outlook.map, drive, reply->added);
    else if (refusal != NULL)
        TEXT_SET(reply->error, "%s", refusal);
    else if (node_due(node, pending->deadline_ns) || node->phase == NODE_LINGERING)
        TEXT_SET(reply->error,
                 "%s has not finished in time, and may or may not add the drive; see its log and "
                 "braid drive list",
                 node_name_of(node, pending->node));
    else
        return false;
    return true;
}

void node_additions_review(struct node *node)
{
    struct node_drives *devices = &node->devices;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < devices->addition_count; i++) {
        const struct pending_addition *pending = &devices->additions[i];
        if (settle(node, pending))
            SEND(&node->actor, pending->session, change_done, .data = pending->data);
        else
            devices->additions[kept++] = *pending;
    }
    if (kept < devices->addition_count)
        actor_defer(&node->actor); /* to take them out of the report */
    devices->addition_count = kept;
}

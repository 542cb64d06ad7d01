/* Carries admin sessions' changes into the map, one per swap, and answers each in bounded time. */
#include "actors/node_state.h"
#include "cluster/change.h"
#include "cluster/text.h"

#define CHANGE_WAIT_NS ((ADMIN_CHANGE_SECONDS - 1) * SECOND_NS) /* the session may use the rest */
#define PASSING_WAIT_NS SECOND_NS

static struct change *change_at(const struct node *node, slice data)
{
    return slice_data(node->actor.core, data);
}

void node_on_change_request(struct node *node, actor_id session, slice data)
{
    struct change *change = change_at(node, data);
    if (node->change_count == COUNT_OF(node->changes)) {
        TEXT_SET(change->reply.error, "too many changes are waiting; try again in a moment");
        SEND(&node->actor, session, change_done, .data = data);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(change->fresh_uuids); i++)
        change->fresh_uuids[i] = node_random_uuid(node);
    change->unix_s = seam_unix_ns(&node->actor) / SECOND_NS;
    /* Even a refusal must rest on a map that is newer than the request. */
    node->store.read_wanted = true;
    node->changes[node->change_count++] = (struct pending_change){
        .session = session,
        .data = data,
        .deadline_ns = node_now_ns(node) + CHANGE_WAIT_NS,
        .request_awaited = node->store.requests_started + 1,
    };
}

static void give_up(const struct node *node, const struct pending_change *pending)
{
    struct admin_reply *reply = &change_at(node, pending->data)->reply;
    const char *outcome = pending->proposed ? "the change may or may not be made (see braid status)"
                                            : "nothing was changed";
    *reply = (struct admin_reply){0};
    if (node->phase > NODE_RUNNING)
        TEXT_SET(reply->error, "%s, as %s is stopping; ask another node", outcome,
                 node->setup.name);
    else if (node->view.store_problem.text[0] != '\0')
        TEXT_SET(reply->error, "%s, as %s", outcome, node->view.store_problem.text);
    else if (node->store.write_error_number != 0)
        TEXT_SET(reply->error, "%s, as the store cannot be written: %s; check the store", outcome,
                 strerror(node->store.write_error_number));
    else
        TEXT_SET(reply->error, "%s, as the store did not answer in time; check the store", outcome);
}

/* Whether deleted volumes or retired members are about to give back space. */
static bool space_is_coming(const struct outlook *outlook)
{
    const struct cluster_map *map = outlook->map;
    for (uint32_t i = 0; i < map->retired_count; i++)
        if (outlook_reaches(outlook, outlook->self, map_drive(map, &map->retired[i].member.drive)))
            return true;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        slot_set slots = volume_exists(volume) ? 0 : layout_slots(&volume->spec.layout);
        EACH_BIT (slot, slots & ~volume->erased_members)
            if (outlook_reaches(outlook, outlook->self, map_member_drive(map, volume, slot)))
                return true;
    }
    return false;
}

static bool needs_space(enum admin_verb command)
{
    return command == ADMIN_VOLUME_CREATE || command == ADMIN_VOLUME_ADOPT ||
           command == ADMIN_VOLUME_RESIZE || command == ADMIN_VOLUME_MIGRATE ||
           command == ADMIN_VOLUME_SET || command == ADMIN_DRIVE_REPLACE ||
           command == ADMIN_DRIVE_REMOVE || command == ADMIN_NODE_REMOVE;
}

/* Returns whether the reply is final. */
static bool try_change(struct node *node, struct pending_change *pending, bool last_try)
{
    struct outlook outlook = outlook_of(&node->actor);
    struct change *change = change_at(node, pending->data);
    struct cluster_map changed;
    record_copy(cluster_map_schema(), &changed, outlook.map);
    enum change_outcome outcome = change_apply(change, &outlook, &changed);
    bool may_propose = outcome == CHANGE_DRAFTED && !last_try && !node->store.drafted;
    struct cluster_map *draft = may_propose ? node_draft(node) : NULL;
    if (draft != NULL) {
        struct cluster_map unchanged = *draft;
        *draft = changed;
        changed = unchanged;
        pending->proposed = true;
        pending->request_awaited = node->store.requests_started + 1;
    }
    record_free(cluster_map_schema(), &changed);
    if (outcome == CHANGE_REFUSED && needs_space(change->request.command) &&
        space_is_coming(&outlook))
        return last_try;
    if (outcome == CHANGE_REFUSED && change->refusal_may_pass)
        return last_try || node_due(node, pending->deadline_ns - CHANGE_WAIT_NS + PASSING_WAIT_NS);
    return outcome != CHANGE_DRAFTED;
}

static bool settle(struct node *node, struct pending_change *pending)
{
    bool last_try = node_due(node, pending->deadline_ns) || node->phase == NODE_LINGERING;
    if (node->store.request_confirmed >= pending->request_awaited &&
        try_change(node, pending, last_try))
        return true;
    if (last_try)
        give_up(node, pending);
    return last_try;
}

void node_changes_review(struct node *node)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < node->change_count; i++) {
        struct pending_change *pending = &node->changes[i];
        if (settle(node, pending))
            SEND(&node->actor, pending->session, change_done, .data = pending->data);
        else
            node->changes[kept++] = *pending;
    }
    node->change_count = kept;
}

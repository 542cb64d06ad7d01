/* Drafts changes of ownership: fresh epochs for this node's volumes, failovers and failbacks. */
#include "actors/node_state.h"

#include <inttypes.h>

static void log_change(struct node *node, const struct cluster_map *next,
                       const struct map_volume *before, const struct map_volume *volume)
{
    struct actor *actor = &node->actor;
    const char *name = volume->spec.name;
    const char *owner = map_node(next, volume->owner)->name;
    if (!volume_exists(volume)) {
        if (before != NULL && volume_is_shown(before))
            seam_log(actor, LOG_LEVEL_INFO, "volume %s has been deleted", name);
    } else if (before == NULL) {
        seam_log(actor, LOG_LEVEL_INFO, "volume %s has been created, with owner %s", name, owner);
    } else if (before->owner != volume->owner) {
        if (volume->owner == node_self(node))
            ++*(volume->handed_over_by != 0 ? &node->view.handovers : &node->view.failovers);
        seam_log(actor, LOG_LEVEL_INFO, "volume %s has %s from %s to %s, at epoch %" PRIu64, name,
                 volume->handed_over_by != 0 ? "moved" : "failed over",
                 node_name_of(node, before->owner), owner, volume->epoch);
    } else if (!uuid_equal(&before->spec.layout.uuid, &volume->spec.layout.uuid)) {
        seam_log(actor, LOG_LEVEL_INFO, "volume %s has its new layout, at epoch %" PRIu64, name,
                 volume->epoch);
    } else if (before->epoch != volume->epoch) {
        seam_log(actor, LOG_LEVEL_INFO, "volume %s stays with %s, at epoch %" PRIu64, name, owner,
                 volume->epoch);
    }
}

void node_log_changes(struct node *node, const struct cluster_map *next)
{
    for (uint32_t i = 0; i < next->volumes_count; i++)
        if (!volume_is_destination(&next->volumes[i]))
            log_change(node, next, map_volume(&node->view.map, &next->volumes[i].spec.uuid),
                       &next->volumes[i]);
}

static void announce(struct node *node, struct term *term, const struct map_volume *volume,
                     const struct move *move)
{
    static const char *const reasons[] = {
        [MOVE_OWNER_DOWN] = "is down",
        [MOVE_OWNER_LEAVING] = "is stopping",
        [MOVE_OWNER_DRAINED] = "is drained",
        [MOVE_OWNER_STUCK] = "cannot reach enough members, or the store",
        [MOVE_OWNER_UNREACHED] = "is out of the reach of hosts",
        [MOVE_HOME] = "only stood in for its home, which is ready again",
    };
    if (term->announced_epoch != volume->epoch)
        seam_log(&node->actor, LOG_LEVEL_INFO, "giving volume %s to %s, because its owner %s %s",
                 volume->spec.name, node_name_of(node, move->to), node_name_of(node, volume->owner),
                 reasons[move->reason]);
    term->announced_epoch = volume->epoch;
}

static void make_move(struct node *node, struct term *term, const struct map_volume *volume,
                      const struct move *move)
{
    struct map_volume *draft = node_draft_volume(node, volume);
    if (draft == NULL)
        return;
    announce(node, term, volume, move);
    /* The hosts of an owner that is stuck may have given up on it, as on one that is down. */
    bool planned = move->reason == MOVE_OWNER_LEAVING || move->reason == MOVE_OWNER_DRAINED ||
                   move->reason == MOVE_HOME || move->reason == MOVE_OWNER_UNREACHED;
    map_set_owner(draft, move->to, planned, term->spent_epoch);
}

static void review_own(struct node *node, const struct term *term, const struct map_volume *volume)
{
    bool needs_epoch = node->phase == NODE_RUNNING && term->state == TERM_IDLE &&
                       volume->epoch <= term->spent_epoch;
    bool created =
        volume->phase == PHASE_CREATING && term->state == TERM_RUNNING && term->report.created;
    struct map_volume *draft = needs_epoch || created ? node_draft_volume(node, volume) : NULL;
    if (draft != NULL && needs_epoch)
        map_set_owner(draft, volume->owner, false, term->spent_epoch);
    else if (draft != NULL)
        draft->phase = PHASE_ACTIVE;
}

void node_moves_review(struct node *node)
{
    struct outlook outlook = outlook_of(&node->actor);
    struct failover_round round;
    failover_begin(&round, &outlook, node_now_ns(node));
    for (uint32_t i = 0; i < outlook.map->volumes_count; i++) {
        const struct map_volume *volume = &outlook.map->volumes[i];
        struct term *term = &node->terms[volume->spec.nsid];
        if (!volume_exists(volume) || !uuid_equal(&term->volume, &volume->spec.uuid))
            continue;
        struct move move = volume_is_destination(volume)
                               ? (struct move){.reason = MOVE_NONE}
                               : failover_plan(&round, volume, &term->moves);
        if (move.reason != MOVE_NONE && node_due(node, move.due_ns))
            make_move(node, term, volume, &move);
        else if (volume->owner == outlook.self)
            review_own(node, term, volume);
    }
}

/* Keeps the map in step with this node's volumes: their newcomers, sizes and stamps; and paces
 * them. */
#include "actors/node_state.h"
#include "cluster/pace.h"

enum {
    /* Beyond this, a map could come to have no room for a failover. */
    MAP_BYTES_FOR_NEWCOMERS = STORE_VALUE_BYTES_MAX / 16 * 15,
    PACKED_MEMBER_BYTES_MAX = 96, /* in a layout, or retired */
};

static void follow_report(struct node *node, const struct volume_report *report,
                          const struct map_volume *volume)
{
    /* An owner from before a recovery may have given up members that have served since. */
    bool may_store = !volume->unverified || volume->epoch >= volume->epoch_floor;
    bool is_verified = volume->unverified && report->revision == volume->spec.revision &&
                       report_is_serving(volume, report);
    bool awaits_stamp =
        may_store && report->stamp_to_store != 0 &&
        (volume->least_epoch != volume->epoch || volume->least_stamp < report->stamp_to_store);
    bool has_grown = volume->visible_bytes != volume->spec.size_bytes &&
                     report->revision == volume->spec.revision;
    struct map_volume *draft =
        awaits_stamp || has_grown || is_verified ? node_draft_volume(node, volume) : NULL;
    if (draft == NULL || draft->epoch != volume->epoch)
        return;
    if (awaits_stamp) {
        draft->least_epoch = volume->epoch;
        draft->least_stamp = report->stamp_to_store;
    }
    if (is_verified)
        draft->unverified = false;
    if (has_grown)
        draft->visible_bytes = volume->spec.size_bytes;
}

static void send_pace(struct node *node, struct pace_round *round, struct term *term,
                      const struct map_volume *volume)
{
    struct volume_pace pace = term->progress.activity == ACTIVITY_REBUILD
                                  ? pace_of_rebuild(round, volume, &term->report)
                                  : pace_of_settings(&node->view.map.settings);
    if (!record_equal(volume_pace_schema(), &pace, &term->pace))
        SEND_BODY(&node->actor, term->actor, volume_pace, &pace);
    term->pace = pace;
}

static void draft_steps(struct node *node, struct cluster_map *draft,
                        const struct rebuild_plan *plan)
{
    size_t map_bytes = map_packed_bytes(draft);
    for (uint32_t i = 0; i < plan->steps_count; i++) {
        struct rebuild_step *step = &plan->steps[i];
        if (step->added != 0) {
            map_bytes += (size_t)PACKED_MEMBER_BYTES_MAX *
                         draft->volumes[step->volume].spec.layout.members_count;
            if (map_bytes > MAP_BYTES_FOR_NEWCOMERS)
                continue;
        }
        EACH_BIT (role, step->added)
            step->newcomers[role].uuid = node_random_uuid(node);
        rebuild_apply(draft, step);
    }
}

static void review_newcomers(struct node *node, const struct outlook *outlook)
{
    struct rebuild_plan plan = rebuild_plan(outlook, node_now_ns(node), node->rebuilds);
    struct cluster_map *draft = plan.steps_count > 0 ? node_draft(node) : NULL;
    if (draft != NULL)
        draft_steps(node, draft, &plan);
    if (draft != NULL && record_equal(cluster_map_schema(), draft, outlook->map))
        node_discard_draft(node);
    if (plan.due_ns != UINT64_MAX)
        (void)node_due(node, plan.due_ns);
    free(plan.steps);
}

void node_upkeep_review(struct node *node)
{
    if (node->phase != NODE_RUNNING)
        return;
    struct outlook outlook = outlook_of(&node->actor);
    struct pace_round round = {.outlook = &outlook};
    for (uint32_t i = 0; i < outlook.map->volumes_count; i++) {
        const struct map_volume *volume = &outlook.map->volumes[i];
        struct term *term = &node->terms[volume->spec.nsid];
        if (term->state != TERM_RUNNING || !uuid_equal(&term->volume, &volume->spec.uuid))
            continue;
        assert(volume->owner == outlook.self && volume->epoch == term->report.epoch);
        follow_report(node, &term->report, volume);
        node_source_follow(node, &term->report, volume);
        send_pace(node, &round, term, volume);
        node_scrub_keep(node, term, volume);
    }
    pace_end(&round);
    review_newcomers(node, &outlook);
    node_scrub_schedule(node);
}

/* Keeps the map in step with the migrations of this node's volumes, and ends them. */
#include "actors/node_state.h"
#include "cluster/migration.h"
#include "reactor/coverage.h"

#define SAVE_EVERY_NS (10 * SECOND_NS)

enum {
    SAVES_MIN = 16 /* in a migration that is too fast for that */
};

void node_on_watermark_risen(struct node *node, const struct watermark_risen *risen)
{
    node->terms[risen->nsid].risen = *risen;
    actor_defer(&node->actor);
}

static void save_watermark(struct node *node, struct term *term, const struct map_volume *volume,
                           const struct map_volume *destination)
{
    const struct watermark *copied = &term->risen.copied;
    const struct watermark *saved = &destination->copied;
    if (!uuid_equal(&term->risen.destination, &destination->spec.uuid) ||
        copied->stripes < saved->stripes || copied->stamp < saved->stamp ||
        (copied->stripes == saved->stripes && copied->stamp == saved->stamp))
        return;
    bool is_far = copied->stripes - saved->stripes > volume->spec.layout.stripes / SAVES_MIN;
    bool is_last =
        copied->stripes * layout_stripe_bytes(&volume->spec.layout) >= volume->spec.size_bytes;
    struct map_volume *draft =
        is_far || is_last || node_due(node, term->watermark_saved_ns + SAVE_EVERY_NS)
            ? node_draft_volume(node, destination)
            : NULL;
    if (draft == NULL)
        return;
    draft->copied = *copied;
    term->watermark_saved_ns = node_now_ns(node);
}

/* The report is on the map's revision, and so about this destination. */
static bool is_ready_to_switch(const struct node *node, const struct term *term,
                               const struct map_volume *volume,
                               const struct map_volume *destination)
{
    struct outlook outlook = outlook_of(&node->actor);
    return term->report.in_step && term->report.revision == volume->spec.revision &&
           migration_may_switch_to(&outlook, destination);
}

static void switch_layouts(struct node *node, const struct map_volume *volume)
{
    struct map_volume *draft = node_draft_volume(node, volume);
    if (draft == NULL)
        return;
    COVER("layouts switched");
    migration_switch(&node->store.draft, draft);
}

/* Its members now say whose they are, so the drives are enough without the old ones. */
static void release_old_layout(struct node *node, const struct map_volume *volume)
{
    struct cluster_map *draft = node_draft(node);
    if (draft != NULL)
        migration_release_old(draft, volume);
}

/* A recovered map did not find it, and the volume has served since. */
static void drop_lost_destination(struct node *node, const struct map_volume *volume)
{
    struct map_volume *draft = volume->unverified ? NULL : node_draft_volume(node, volume);
    if (draft != NULL)
        migration_cancel(&node->store.draft, draft);
}

static void review_volume(struct node *node, struct term *term, const struct map_volume *volume)
{
    const struct map_volume *destination = migration_destination(&node->view.map, volume);
    if (migration_keeps_old(&node->view.map, volume))
        release_old_layout(node, volume);
    else if (destination != NULL && is_ready_to_switch(node, term, volume, destination))
        switch_layouts(node, volume);
    else if (destination != NULL)
        save_watermark(node, term, volume, destination);
    else if (!uuid_is_zero(&volume->spec.destination))
        drop_lost_destination(node, volume);
}

/* Other reviews plan on the layouts that the view has, so each of these has a swap to itself. */
void node_migration_review(struct node *node)
{
    const struct cluster_map *map = &node->view.map;
    for (uint32_t i = 0;
         node->phase == NODE_RUNNING && !node->store.drafted && i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        struct term *term = &node->terms[volume->spec.nsid];
        if (term->state == TERM_RUNNING && uuid_equal(&term->volume, &volume->spec.uuid) &&
            report_is_serving(volume, &term->report))
            review_volume(node, term, volume);
    }
}

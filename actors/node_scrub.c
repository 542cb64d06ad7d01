/* Keeps the totals of this node's scrubs, writes them to the map, and starts the scheduled ones. */
#include "actors/node_state.h"
#include "cluster/scrub.h"

#define SAVE_EVERY_NS (60 * SECOND_NS)
#define CLOCK_TRUSTED_MS (60 * 1000) /* the wall clock may be set meanwhile */

/* The map says which scrub runs, if any. The term knows better how far that has come. */
static void follow_map(struct node *node, struct term *term, const struct map_volume *volume)
{
    if (volume->scrub.running && volume->scrub.serial == term->scrub.serial)
        return;
    term->scrub = volume->scrub;
    term->scrub_saved_ns = node_now_ns(node);
}

void node_on_scrub_progress(struct node *node, const struct scrub_progress *progress)
{
    struct term *term = &node->terms[progress->nsid];
    const struct map_volume *volume = map_volume(&node->view.map, &term->volume);
    if (volume == NULL)
        return;
    follow_map(node, term, volume);
    scrub_note(&term->scrub, progress, seam_unix_ns(&node->actor) / SECOND_NS);
    term->scrub.next_stripe = MIN(term->scrub.next_stripe, volume->spec.layout.stripes);
    if (progress->finished || node_due(node, term->scrub_saved_ns + SAVE_EVERY_NS))
        actor_defer(&node->actor);
}

void node_scrub_keep(struct node *node, struct term *term, const struct map_volume *volume)
{
    follow_map(node, term, volume);
    if (!volume->scrub.running ||
        record_equal(scrub_record_schema(), &term->scrub, &volume->scrub) ||
        (term->scrub.running && !node_due(node, term->scrub_saved_ns + SAVE_EVERY_NS)))
        return;
    struct map_volume *draft = node_draft_volume(node, volume);
    if (draft == NULL)
        return;
    draft->scrub = term->scrub;
    term->scrub_saved_ns = node_now_ns(node);
}

void node_scrub_schedule(struct node *node)
{
    struct outlook outlook = outlook_of(&node->actor);
    uint64_t due_ms = 0;
    const struct map_volume *volume = scrub_next(&outlook, &due_ms);
    if (volume == NULL)
        return;
    uint64_t now_ms = seam_unix_ns(&node->actor) / MILLISECOND_NS;
    uint64_t wait_ms = MIN(due_ms - MIN(due_ms, now_ms), CLOCK_TRUSTED_MS);
    if (!node_due(node, node_now_ns(node) + wait_ms * MILLISECOND_NS))
        return;
    struct map_volume *draft = node_draft_volume(node, volume);
    if (draft != NULL)
        scrub_start(&draft->scrub, false);
}

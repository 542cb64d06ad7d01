/* Starts and releases volume actors, so that this node runs just what the map gives it. */
#include "actors/node_state.h"
#include "actors/volume.h"
#include "reactor/coverage.h"

#include <inttypes.h>

/* Only to keep the pause short: the members' fence is what makes a handover safe. */
#define HANDOVER_WAIT_NS (500 * MILLISECOND_NS)

static void set_accessible(struct node *node, uint32_t nsid, bool accessible)
{
    node->access_is_new |= node->view.accessible[nsid] != accessible;
    node->view.accessible[nsid] = accessible;
}

void node_on_volume_loss(struct node *node, const struct volume_loss *loss)
{
    struct term *term = &node->terms[loss->nsid];
    if (term->losses == NULL)
        term->losses = allocate(VOLUME_LOSSES_MAX, sizeof(*term->losses));
    assert(term->losses_received < VOLUME_LOSSES_MAX);
    term->losses[term->losses_received++] = *loss;
}

void node_on_volume_report(struct node *node, const struct volume_report *report)
{
    struct term *term = &node->terms[report->nsid];
    assert(term->state != TERM_IDLE);
    struct volume_report older = term->report;
    term->losses_received = 0;
    term->report = *report;
    term->report.epoch = older.epoch;
    if (!record_equal(volume_report_schema(), &older, &term->report))
        actor_defer(&node->actor);
}

void node_on_reservation_changed(struct node *node, const struct reservation_changed *change)
{
    node->terms[change->nsid].reservation = (struct reservation_status){
        .type = change->type, .generation = change->generation, .registered = change->registered};
}

void node_on_registrant_listed(struct node *node, const struct registrant_listed *listed)
{
    struct reservation_status *status = &node->terms[listed->nsid].reservation;
    assert(status->registrants_count < REGISTRANTS_LISTED_MAX);
    status->registrants[status->registrants_count++] = listed->registrant;
}

/* Mere progress can wait for the next heartbeat. */
void node_on_volume_progress(struct node *node, const struct volume_progress *progress)
{
    struct term *term = &node->terms[progress->nsid];
    if (progress->activity != term->progress.activity || progress->held != term->progress.held)
        actor_defer(&node->actor);
    term->progress = *progress;
    node->progress_is_new = true;
}

/*
 * Hosts may have resent elsewhere what is still on its way to this node. None of that may run
 * once this node owns the volume again.
 */
static void note_unplanned_loss(struct node *node, struct term *term)
{
    if (!term->lost)
        term->drop_awaited = node->drops_wanted = node->drops_sent + 1;
    term->lost = true;
}

void node_on_volume_ended(struct node *node, const struct volume_ended *ended)
{
    struct term *term = &node->terms[ended->nsid];
    const struct map_volume *volume = map_volume(&node->view.map, &term->volume);
    assert(term->state != TERM_IDLE);
    term->state = TERM_IDLE;
    free(term->losses);
    term->losses = NULL;
    term->losses_received = 0;
    set_accessible(node, ended->nsid, false);
    if (ended->fenced_epoch == 0 || volume == NULL || !volume_exists(volume))
        return;
    seam_log(&node->actor, LOG_LEVEL_WARNING,
             "lost volume %s: its members have been fenced at epoch %" PRIu64, volume->spec.name,
             ended->fenced_epoch);
    COVER("owner learns from its members that it is deposed");
    term->spent_epoch = MAX(term->spent_epoch, ended->fenced_epoch);
    if (!volume_is_destination(volume))
        note_unplanned_loss(node, term);
    node->store.read_wanted = true;
}

/* `volume` is NULL if the term's is no longer in the map. */
static void review_running(struct node *node, uint32_t nsid, const struct map_volume *volume)
{
    struct term *term = &node->terms[nsid];
    uint64_t epoch = term->report.epoch;
    bool current = volume != NULL && volume->owner == node_self(node) && volume->epoch == epoch;
    if (current && node->phase == NODE_RUNNING) {
        set_accessible(node, nsid, term->report.accessible && volume->phase == PHASE_ACTIVE);
        return;
    }
    if (volume != NULL && !current && !volume_is_destination(volume) &&
        (volume->handed_over_by != node_self(node) ||
         volume->epoch != map_epoch_after(volume, epoch)))
        note_unplanned_loss(node, term);
    set_accessible(node, nsid, false);
    term->state = TERM_RELEASING;
    SEND(&node->actor, term->actor, volume_release, .nsid = nsid);
}

static bool last_owner_is_done(struct node *node, struct term *term,
                               const struct map_volume *volume)
{
    struct outlook outlook = outlook_of(&node->actor);
    if (term->offered_epoch != volume->epoch) {
        term->offered_epoch = volume->epoch;
        term->offered_ns = node_now_ns(node);
    }
    return volume->handed_over_by == 0 || volume->handed_over_by == outlook.self ||
           outlook_running(&outlook, volume->handed_over_by, volume) == NULL ||
           node_due(node, term->offered_ns + HANDOVER_WAIT_NS);
}

static void review_idle(struct node *node, const struct map_volume *volume)
{
    struct term *term = &node->terms[volume->spec.nsid];
    if (!uuid_equal(&term->volume, &volume->spec.uuid))
        *term = (struct term){.volume = volume->spec.uuid, .published = term->published};
    if (node->phase != NODE_RUNNING || volume->owner != node_self(node) ||
        volume->epoch <= term->spent_epoch || node->drops_done < term->drop_awaited ||
        !last_owner_is_done(node, term, volume))
        return;
    term->state = TERM_RUNNING;
    term->spent_epoch = volume->epoch;
    term->lost = false;
    term->progress = (struct volume_progress){0};
    term->reservation = (struct reservation_status){0};
    term->pace = (struct volume_pace){0};
    term->scrub = (struct scrub_record){0};
    term->risen = (struct watermark_risen){0};
    term->report = (struct volume_report){
        .nsid = volume->spec.nsid, .wait = WAIT_STARTING, .epoch = volume->epoch};
    term->actor = volume_spawn(node->actor.core, volume);
}

void node_terms_review(struct node *node)
{
    const struct cluster_map *map = &node->view.map;
    const struct map_volume *volumes[VOLUMES_MAX + 1] = {NULL};
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_exists(&map->volumes[i]))
            volumes[map->volumes[i].spec.nsid] = &map->volumes[i];

    for (uint32_t nsid = 1; nsid <= node->highest_nsid; nsid++) {
        const struct map_volume *volume = volumes[nsid];
        const struct term *term = &node->terms[nsid];
        bool same = volume != NULL && uuid_equal(&volume->spec.uuid, &term->volume);
        if (term->state == TERM_RUNNING)
            review_running(node, nsid, same ? volume : NULL);
        else if (term->state == TERM_IDLE && volume != NULL)
            review_idle(node, volume);
    }
    if (node->drops_sent < node->drops_wanted) {
        COVER("controllers dropped after an unplanned loss");
        node->drops_sent = node->drops_wanted;
        seam_log(&node->actor, LOG_LEVEL_INFO,
                 "dropping the hosts' connections, as this node lost a volume unplanned");
        SEND(&node->actor, view_of(&node->actor)->subsystem, drop_controllers,
             .tag = node->drops_sent);
    }
}

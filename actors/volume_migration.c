/*
 * A volume's side of its migration. To the members, the destination is one more that may lag. Each
 * recovery decides whether it follows the writes, and a sweep copies what it lacks:
 *
 *   alone -> copying -> copied -> bequeathing -> offered -> the node switches the map
 *
 * A recovery that any failure led to goes back to one of the first two. Once it has been offered,
 * the volume may lose its place at any moment, so it serves alone again only after a later swap.
 */
#include "actors/send.h"
#include "actors/view.h"
#include "actors/volume_state.h"
#include "cluster/migration.h"
#include "reactor/coverage.h"

#include <inttypes.h>

#define RETRY_DELAY_NS (100 * MILLISECOND_NS)
#define COMMANDS_WAIT_NS (2 * SECOND_NS) /* for the switch, of hosts' reservation commands */

enum {
    /* A destination that keeps failing costs hosts a pause each time, so it is tried ever later. */
    RETRY_DOUBLINGS_MAX = 7
};

/* NULL if there is none, or if the map has dropped it. */
static const struct map_volume *destination_record(const struct volume *volume)
{
    const struct map_volume *record =
        is_migrating(volume)
            ? map_volume(&view_of(&volume->actor)->node_view->map, &volume->spec.destination)
            : NULL;
    return record != NULL && volume_exists(record) ? record : NULL;
}

/* NULL unless it serves on this node. */
static const struct volume_report *destination_report(const struct volume *volume)
{
    struct outlook outlook = outlook_of(&volume->actor);
    const struct map_volume *record = destination_record(volume);
    return record != NULL && record->owner == outlook.self && outlook_serving(&outlook, record)
               ? outlook_owner_report(&outlook, record)
               : NULL;
}

bool migration_destination_serves(const struct volume *volume)
{
    return destination_report(volume) != NULL;
}

static bool destination_is_whole(const struct volume *volume)
{
    const struct volume_report *report = destination_report(volume);
    return report != NULL && report->health == VOLUME_ONLINE && report->losses <= VOLUME_LOSSES_MAX;
}

static enum recopy_verdict judge_losses(const struct volume *volume)
{
    return destination_is_whole(volume) ? recopy_judge(volume, destination_report(volume))
                                        : RECOPY_UNDECIDED;
}

/* An open offer ties the volume to the store, which shows that it works by taking the watermark. */
static bool may_be_offered(const struct volume *volume)
{
    struct outlook outlook = outlook_of(&volume->actor);
    const struct map_volume *record = destination_record(volume);
    const struct watermark *copied = &volume->migration.copied;
    return record != NULL && migration_may_switch_to(&outlook, record) &&
           judge_losses(volume) == RECOPY_NEEDLESS && outlook.store_problem[0] == '\0' &&
           record->copied.stripes >= copied->stripes && record->copied.stamp >= copied->stamp;
}

static bool may_follow(const struct volume *volume)
{
    return volume->actor.core->now_ns >= volume->migration.retry_ns && destination_is_whole(volume);
}

bool migration_is_void(const struct volume *volume)
{
    return volume->migration.stage != STAGE_ALONE && destination_record(volume) == NULL;
}

uint32_t migration_follower(const struct volume *volume)
{
    return volume->migration.stage != STAGE_ALONE ? volume->migration.nsid : 0;
}

void migration_forget(struct volume *volume)
{
    struct migration *migration = &volume->migration;
    migration->stage = STAGE_ALONE;
    migration->offer_is_open = false;
    migration->copied = (struct watermark){0};
    migration->relapses = 0;
    migration->retry_ns = 0;
}

void migration_disturbed(struct volume *volume, bool by_destination)
{
    struct migration *migration = &volume->migration;
    if (by_destination && migration->stage != STAGE_ALONE) {
        migration->retry_ns = volume->actor.core->now_ns + (RETRY_DELAY_NS << migration->relapses);
        migration->relapses = MIN(migration->relapses + 1, RETRY_DOUBLINGS_MAX);
    }
    migration->stage = by_destination ? STAGE_ALONE : MIN(migration->stage, STAGE_COPYING);
}

/* One that follows already may go on while it is degraded, which spares copying that again. */
void migration_choose_stage(struct volume *volume)
{
    struct migration *migration = &volume->migration;
    bool follows =
        migration->stage == STAGE_ALONE ? may_follow(volume) : migration_destination_serves(volume);
    if (!follows) {
        migration->stage = STAGE_ALONE;
        return;
    }
    const struct map_volume *record = destination_record(volume);
    migration->nsid = record->spec.nsid;
    if (migration->copied.stripes == 0)
        migration->copied = record->copied;
    bool in_step =
        migration->stage >= STAGE_COPIED && !migration->offer_is_open && may_be_offered(volume);
    migration->stage = in_step ? STAGE_BEQUEATHING : STAGE_COPYING;
}

/* Writes under this state reach the destination, and any that may not have get a later stamp. */
void migration_raise_watermark(struct volume *volume, uint64_t stripes)
{
    struct migration *migration = &volume->migration;
    struct watermark copied = {stripes, volume->state.stamp + 1};
    if (stripes < migration->copied.stripes ||
        (stripes == migration->copied.stripes && copied.stamp == migration->copied.stamp))
        return;
    if (stripes > migration->copied.stripes)
        migration->relapses = 0;
    migration->copied = copied;
    SEND(&volume->actor, view_of(&volume->actor)->node, watermark_risen, .nsid = volume->spec.nsid,
         .destination = volume->spec.destination, .copied = copied);
}

void migration_complete_worklist(struct volume *volume)
{
    const struct map_volume *record = destination_record(volume);
    if (record != NULL)
        recopy_add_losses(volume, &record->spec.layout);
}

void migration_copied(struct volume *volume)
{
    VOLUME_LOG(volume, LOG_LEVEL_INFO,
               "the new layout has caught up, after copying %" PRIu64 " of %" PRIu64 " stripes",
               volume->sweep.retired, volume->sweep.list.stripes);
    migration_raise_watermark(volume, volume->sweep.list.stripes);
    volume->migration.stage = STAGE_COPIED;
    sweep_stop(volume);
    migration_review(volume);
}

static void offer(struct volume *volume)
{
    COVER("destination offered");
    volume->migration.stage = STAGE_OFFERED;
    volume->migration.offer_is_open = true;
    volume->migration.offered_ns = volume->actor.core->now_ns;
}

void migration_send_bequest(struct volume *volume)
{
    struct migration *migration = &volume->migration;
    slice sealed = ledger_seal(volume, migration->bequest.buffer);
    struct volume_request request = {.tag = volume_new_tag(volume, FOR_BEQUEST, 0),
                                     .data = sealed,
                                     .operation = VOLUME_INHERIT,
                                     .nsid = migration->nsid,
                                     .length_bytes = slice_bytes(sealed)};
    migration->bequest_lent = true;
    if (migration_destination_serves(volume) &&
        view_of(&volume->actor)->namespaces[request.nsid].shard != 0)
        SEND_BODY(&volume->actor, view_of(&volume->actor)->namespaces[request.nsid].shard,
                  volume_request, &request);
    else
        SEND(&volume->actor, volume->actor.id, io_done, .tag = request.tag,
             .status = STATUS_INACCESSIBLE);
}

void migration_bequest_answered(struct volume *volume, uint16_t status, bool in_term)
{
    volume->migration.bequest_lent = false;
    buffer_drop(&volume->migration.bequest);
    if (!in_term)
        return;
    if (status == STATUS_OK) {
        COVER("reservations passed to the destination");
        offer(volume);
    } else {
        migration_disturbed(volume, true);
        volume_pause(volume);
    }
}

/* No reservation command is executed while it is in step. */
static void bequeath(struct volume *volume)
{
    struct buffer_claim *claim = &volume->migration.bequest;
    if (reservations_are_new(&volume->ledger.reservations))
        offer(volume);
    else if (claim->buffer == 0 && !buffer_waiting(claim) &&
             buffer_claim(&volume->actor, claim, RESERVE_FRONT, RESERVATIONS_BYTES, FOR_BEQUEST))
        migration_send_bequest(volume);
}

static void review_offer(struct volume *volume)
{
    struct outlook outlook = outlook_of(&volume->actor);
    const struct map_volume *record = destination_record(volume);
    if (record != NULL && !migration_may_switch_to(&outlook, record) &&
        outlook.store_problem[0] == '\0')
        volume_pause(volume);
    else if (volume->actor.core->now_ns - volume->migration.offered_ns > COMMANDS_WAIT_NS)
        ledger_refuse_waiting(volume);
}

static void review_copy(struct volume *volume)
{
    if (may_be_offered(volume)) {
        volume_pause(volume);
    } else if (judge_losses(volume) == RECOPY_NEEDED) {
        volume->migration.stage = STAGE_COPYING;
        sweep_start(volume);
    }
}

void migration_review(struct volume *volume)
{
    enum migration_stage stage = volume->migration.stage;
    if (!is_migrating(volume) || volume->step != STEP_SERVING)
        return;
    volume->migration.destination_is_whole = destination_is_whole(volume);
    if (stage == STAGE_ALONE && may_follow(volume))
        volume_pause(volume);
    else if (stage == STAGE_COPYING)
        sweep_feed(volume);
    else if (stage == STAGE_COPIED)
        review_copy(volume);
    else if (stage == STAGE_BEQUEATHING)
        bequeath(volume);
    else if (stage == STAGE_OFFERED)
        review_offer(volume);
}

void migration_stop(struct volume *volume)
{
    if (!volume->migration.bequest_lent)
        buffer_drop(&volume->migration.bequest);
}

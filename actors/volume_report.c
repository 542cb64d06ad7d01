/* Tells the node, and the log, how the volume is. */
#include "actors/volume_state.h"
#include "proto/codec.h"

#include <inttypes.h>
#include <stdio.h>

#define PROGRESS_EVERY_NS (500 * MILLISECOND_NS)

static bool has_served(const struct volume *volume)
{
    return volume->accessible && volume->wait == WAIT_NONE;
}

static enum volume_health health_of(const struct volume *volume)
{
    if (!has_served(volume))
        return VOLUME_OFFLINE;
    uint32_t lacking =
        all_roles(volume) & ~(volume->served.current & holders_in(volume->reachable));
    /* A destination is not fit to switch to before it has said what its rebuild gave up. */
    bool unproven = volume->served.resync || (is_destination(volume) && volume->census.is_first);
    if (lacking == 0)
        return unproven ? VOLUME_RESYNCING : VOLUME_ONLINE;
    return (lacking & roles_in(volume->reachable & wanted_slots(volume))) != 0 ? VOLUME_REBUILDING
                                                                               : VOLUME_DEGRADED;
}

static enum member_health member_health_of(const struct volume *volume, uint32_t role,
                                           slot_set ordered_out)
{
    uint32_t current =
        has_served(volume) ? volume->served.current : ~state_stale_members(&volume->survey.latest);
    if (has_bit(volume->reachable & current, role))
        return MEMBER_ONLINE;
    if (has_bit(roles_in(volume->reachable & wanted_slots(volume)), role))
        return MEMBER_REBUILDING;
    return volume->members[role].failed || has_bit(ordered_out, role) ? MEMBER_FAILED
                                                                      : MEMBER_MISSING;
}

static struct volume_progress progress_of(const struct volume *volume)
{
    const struct sweep *sweep = &volume->sweep;
    struct volume_progress progress = {.nsid = volume->spec.nsid};
    if (sweep->phase != SWEEP_RUNNING)
        return adoption_progress(volume);
    uint64_t chunk_bytes = volume->geometry.chunk_bytes;
    progress.activity = sweep->list.activity;
    progress.held = sweep_is_held(volume);
    progress.done_bytes = (sweep->count.stripes_done + sweep->retired) * chunk_bytes;
    progress.total_bytes = (sweep->count.stripes_done + sweep->count.stripes_left) * chunk_bytes;
    return progress;
}

/* Half of it is the last period, and half all those before. */
static uint64_t recent_rate(const struct volume_progress *before, uint64_t done_bytes,
                            uint64_t period_ns)
{
    uint64_t rate =
        (done_bytes - MIN(done_bytes, before->done_bytes)) * 1000 / (period_ns / MILLISECOND_NS);
    return before->bytes_per_second == 0 ? rate : (before->bytes_per_second + rate) / 2;
}

/* A short recovery leaves the last word standing. */
static void report_progress(struct volume *volume)
{
    enum sweep_phase phase = volume->sweep.phase;
    if (volume->step == STEP_SERVING ? phase != SWEEP_IDLE && phase != SWEEP_RUNNING
                                     : has_served(volume))
        return;
    struct volume_progress progress = progress_of(volume);
    uint64_t period_ns = volume->actor.core->now_ns - volume->progress_ns;
    if (progress.activity == volume->progress.activity && progress.held == volume->progress.held) {
        if (progress.activity == ACTIVITY_NONE || period_ns < PROGRESS_EVERY_NS)
            return;
        progress.bytes_per_second = recent_rate(&volume->progress, progress.done_bytes, period_ns);
    }
    volume->progress = progress;
    volume->progress_ns = volume->actor.core->now_ns;
    SEND_BODY(&volume->actor, view_of(&volume->actor)->node, volume_progress, &progress);
}

static void log_change(struct volume *volume, const struct volume_report *report)
{
    if (report->wait != volume->reported.wait && report->wait == WAIT_TOO_FEW)
        VOLUME_LOG(volume, LOG_LEVEL_ERROR, "waiting: too few current members of its %u answer",
                   volume->geometry.members);
    else if (report->wait != volume->reported.wait && report->wait == WAIT_STORE)
        VOLUME_LOG(volume, LOG_LEVEL_ERROR, "waiting for the store, to record there that %s",
                   volume->migration.offer_is_open ? "its new layout has fallen behind"
                                                   : "some members are stale");
    else if (report->wait != volume->reported.wait &&
             (report->wait == WAIT_UNVERIFIED || report->wait == WAIT_OLD_MAP))
        VOLUME_LOG(volume, LOG_LEVEL_ERROR, "waiting, as the map may be behind its members (%s)",
                   volume_wait_name(report->wait));
    else if (report->wait != volume->reported.wait && report->wait == WAIT_TORN)
        VOLUME_LOG(volume, LOG_LEVEL_ERROR, "waiting for all %u members, as stripes may be torn",
                   volume->geometry.members);
    else if (report->health != volume->reported.health && report->health != VOLUME_OFFLINE)
        VOLUME_LOG(volume, LOG_LEVEL_INFO, "%s at epoch %" PRIu64,
                   volume_health_name(report->health), volume->epoch);
}

static void report_state(struct volume *volume)
{
    /* In the midst of a recovery, `reachable` lists the members that are being tried. */
    if (volume->step == STEP_ATTACHING && volume->reported.accessible == volume->accessible &&
        volume->reported.census == volume->census.number)
        return;
    struct volume_report report = {
        .nsid = volume->spec.nsid,
        .health = health_of(volume),
        .wait = volume->wait,
        .accessible = volume->accessible,
        .created = !volume->creating,
        .journalled = volume->state.journalled,
        .epoch = volume->epoch,
        .revision = volume->served_revision,
        .promoted = volume->served_exchanged,
        .newcomers = newcomers_in(volume->reachable & wanted_slots(volume)),
        .stamp_to_store = volume->step == STEP_STORING ? volume->state.stamp : 0,
        .in_step = volume->step == STEP_SERVING && volume->migration.stage == STAGE_OFFERED,
        .census = volume->census.number,
        .losses = volume->census.losses,
        .torn_id = volume->wait == WAIT_TORN && volume->census.torn_stamp != 0
                       ? volume->census.torn_id
                       : 0,
    };
    adoption_describe(volume, &report);
    slot_set ordered_out = report.health == VOLUME_ONLINE ? 0 : members_ordered_out(volume);
    EACH_BIT (role, all_roles(volume))
        report.members[role] = member_health_of(volume, role, ordered_out);
    if (record_equal(volume_report_schema(), &report, &volume->reported))
        return;
    log_change(volume, &report);
    volume->reported = report;
    SEND_BODY(&volume->actor, view_of(&volume->actor)->node, volume_report, &report);
}

static uint32_t list_registrants(struct volume *volume, bool holders, uint32_t room)
{
    const struct reservations *reservations = &volume->ledger.reservations;
    for (uint32_t i = 0; i < reservations->registrants_count && room > 0; i++) {
        const struct registrant *registrant = &reservations->registrants[i];
        if (reservation_is_held_by(reservations, registrant) != holders)
            continue;
        struct registrant_listed listed = {volume->spec.nsid, {registrant->host, .holds = holders}};
        (void)snprintf(listed.registrant.key, KEY_TEXT_BYTES, "0x%" PRIx64, registrant->key);
        SEND_BODY(&volume->actor, view_of(&volume->actor)->node, registrant_listed, &listed);
        room--;
    }
    return room;
}

void volume_report_reservations(struct volume *volume)
{
    const struct reservations *reservations = &volume->ledger.reservations;
    SEND(&volume->actor, view_of(&volume->actor)->node, reservation_changed,
         .nsid = volume->spec.nsid, .type = reservations->type,
         .generation = reservations->generation, .registered = reservations->registrants_count);
    list_registrants(volume, false, list_registrants(volume, true, REGISTRANTS_LISTED_MAX));
}

void volume_report_changes(struct volume *volume)
{
    report_state(volume);
    report_progress(volume);
}

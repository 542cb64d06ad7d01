#include "cluster/status.h"
#include "cluster/text.h"

static const char *name_of(const struct outlook *outlook, uint16_t node)
{
    return map_node(outlook->map, node)->name;
}

/* Without word from an owner, a member whose drive is there is shown as online. */
static enum member_health member_state(const struct outlook *outlook, const struct map_drive *drive,
                                       const struct volume_report *report, uint32_t role)
{
    enum drive_health health = outlook_drive_health(outlook, drive);
    if (health != DRIVE_OK)
        return health == DRIVE_FAILED ? MEMBER_FAILED : MEMBER_MISSING;
    if (report == NULL)
        return MEMBER_ONLINE;
    return report->members[role] < member_health_names()->count ? report->members[role]
                                                                : MEMBER_MISSING;
}

/* Returns how many are not online. */
static uint32_t list_members(const struct outlook *outlook, const struct map_volume *volume,
                             const struct volume_report *report, struct volume_status *status)
{
    uint32_t lacking = 0;
    status->members_count = volume->spec.layout.members_count;
    for (uint32_t role = 0; role < status->members_count; role++) {
        const struct map_drive *drive = map_member_drive(outlook->map, volume, role);
        struct member_status *member = &status->members[role];
        map_drive_name(outlook->map, drive, member->drive);
        TEXT_SET(member->node, "%s", name_of(outlook, drive->node));
        member->state = member_state(outlook, drive, report, role);
        lacking += member->state != MEMBER_ONLINE;
    }
    return lacking;
}

static void explain_offline(const struct outlook *outlook, const struct map_volume *volume,
                            const struct volume_report *report, uint32_t lacking,
                            struct volume_status *status)
{
    bool starting = report == NULL || report->wait == WAIT_STARTING;
    if (!starting && report->wait == WAIT_TORN)
        TEXT_SET(status->reason,
                 "writes were cut short that only its missing member can make "
                 "whole; bring that member back, or see braid volume start %s",
                 status->name);
    else if (lacking > status->parity || (!starting && report->wait == WAIT_TOO_FEW))
        TEXT_SET(status->reason,
                 "it needs %u current members of its %u; bring the missing nodes or drives back",
                 status->data, status->members_count);
    else if (outlook->liveness[volume->owner] != LIVENESS_UP)
        TEXT_SET(status->reason, "its owner %s is down, and no node has taken over yet",
                 status->owner);
    else if (volume->phase == PHASE_CREATING)
        TEXT_SET(status->reason, "%s is creating it, which needs all of its drives", status->owner);
    else
        TEXT_SET(status->reason, "%s is taking it over", status->owner);
}

static void explain_reduced(struct volume_status *status)
{
    for (uint32_t role = 0; role < status->members_count; role++) {
        const struct member_status *member = &status->members[role];
        if (member->state == MEMBER_ONLINE)
            continue;
        TEXT_SET(status->reason, "its member on %s is %s; %s", member->drive,
                 member_health_name(member->state),
                 member->state == MEMBER_REBUILDING ? "this needs no action"
                                                    : "it catches up once that drive is back");
        return;
    }
    if (status->state != VOLUME_ONLINE)
        TEXT_SET(status->reason, "its redundancy is being restored; this needs no action");
}

static void add_note(const struct outlook *outlook, const struct map_volume *volume,
                     struct volume_status *status)
{
    bool holds = map_roles_on(outlook->map, volume, volume->owner) != 0;
    const char *rule = holds ? "holds one of its members, against placement rule 1, so its writes "
                               "are journalled"
                             : "stands in";
    if (volume->owner != volume->home)
        TEXT_SET(status->note, "its owner %s %s until it can go home to %s", status->owner, rule,
                 status->home);
    else if (holds)
        TEXT_SET(status->note, "its owner %s %s", status->owner, rule);
}

static void describe(const struct outlook *outlook, const struct map_volume *volume,
                     struct volume_status *status)
{
    const struct volume_spec *spec = &volume->spec;
    *status = (struct volume_status){
        .nsid = spec->nsid,
        .size_bytes = spec->size_bytes,
        .epoch = volume->epoch,
        .uuid = spec->uuid,
        .raid = spec->layout.level,
        .data = spec->layout.data,
        .parity = spec->layout.parity,
        .chunk_bytes = spec->layout.chunk_bytes,
        .block_bytes = spec->block_bytes,
        .member_bytes = layout_member_bytes(&spec->layout),
        .journal = spec->journal,
        .failure_domain = spec->failure_domain,
    };
    TEXT_SET(status->name, "%s", spec->name);
    TEXT_SET(status->owner, "%s", name_of(outlook, volume->owner));
    TEXT_SET(status->home, "%s", name_of(outlook, volume->home));
    add_note(outlook, volume, status);
}

void status_of_volume(const struct outlook *outlook, const struct map_volume *volume,
                      struct volume_status *status)
{
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    describe(outlook, volume, status);
    uint32_t lacking = list_members(outlook, volume, report, status);
    if (report == NULL || !outlook_serving(outlook, volume) || lacking > status->parity) {
        status->state = VOLUME_OFFLINE;
        explain_offline(outlook, volume, report, lacking, status);
        return;
    }
    bool owner_lags = lacking > 0 && report->health != VOLUME_REBUILDING;
    status->state = owner_lags ? VOLUME_DEGRADED : report->health;
    /* Until a resync ends, some stripes have no parity to rely on. */
    status->failures_tolerated = status->state == VOLUME_RESYNCING ? 0 : status->parity - lacking;
    status->has_bad_blocks = report->losses > 0;
    const struct volume_progress *progress = outlook_progress(outlook, volume);
    if (progress != NULL) {
        status->repair_done_bytes = progress->done_bytes;
        status->repair_total_bytes = progress->total_bytes;
    }
    explain_reduced(status);
}

void status_of_losses(const struct outlook *outlook, const char *name, struct admin_reply *reply)
{
    const struct map_volume *volume = map_volume_named(outlook->map, name);
    if (volume == NULL) {
        TEXT_SET(reply->error, "there is no volume '%s'; see braid volume list", name);
        return;
    }
    status_of_volume(outlook, volume, &reply->volume);
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    if (report == NULL || (reply->volume.state == VOLUME_OFFLINE && report->torn_id == 0)) {
        TEXT_SET(reply->error, "%s is offline: %.300s", name, reply->volume.reason);
        return;
    }
    const struct peer_report *owner = &outlook->reports[volume->owner];
    for (uint32_t i = 0; i < owner->losses_count && reply->losses_count < VOLUME_LOSSES_MAX; i++)
        if (owner->losses[i].nsid == volume->spec.nsid)
            *RECORD_APPEND(reply, losses) = owner->losses[i];
    reply->losses_complete = reply->losses_count == report->losses;
    reply->torn_id = report->torn_id;
}

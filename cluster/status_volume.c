#include "cluster/filesystems.h"
#include "cluster/objectives.h"
#include "cluster/status_parts.h"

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

static const struct map_drive *holder_of(const struct outlook *outlook,
                                         const struct map_volume *volume,
                                         const struct volume_report *report, uint32_t role)
{
    return report != NULL ? map_serving_drive(outlook->map, volume, report, role)
                          : map_member_drive(outlook->map, volume, role);
}

/* An owner lets go of a failed drive a moment after the order, if it can do without it. */
static void anticipate_orders(const struct outlook *outlook, const struct map_volume *volume,
                              const struct volume_report *report, struct volume_status *status)
{
    struct grouping grouping = layout_grouping(&volume->spec.layout);
    EACH_BIT (role, status_online_roles(status))
        if (holder_of(outlook, volume, report, role)->order == ORDER_FAIL &&
            roles_suffice(grouping, status_online_roles(status) & ~bit_of(role)))
            status->members[role].state = MEMBER_FAILED;
}

static void add_newcomers(const struct outlook *outlook, const struct map_volume *volume,
                          const struct volume_report *report, struct volume_status *status)
{
    EACH_BIT (role, newcomers_in(layout_slots(&volume->spec.layout)) & ~volume->withdrawn) {
        const struct map_drive *drive = map_member_drive(outlook->map, volume, newcomer_slot(role));
        struct member_status *member = &status->members[role];
        if (drive == holder_of(outlook, volume, report, role))
            continue;
        map_drive_name(outlook->map, drive, member->newcomer);
        if (member->state != MEMBER_ONLINE && report != NULL && has_bit(report->newcomers, role) &&
            outlook_drive_health(outlook, drive) == DRIVE_OK)
            member->state = MEMBER_REBUILDING;
    }
}

static void list_members(const struct outlook *outlook, const struct map_volume *volume,
                         const struct volume_report *report, struct volume_status *status)
{
    status->members_count = volume->spec.layout.members_count;
    for (uint32_t role = 0; role < status->members_count; role++) {
        const struct map_drive *drive = holder_of(outlook, volume, report, role);
        struct member_status *member = &status->members[role];
        map_drive_name(outlook->map, drive, member->drive);
        TEXT_SET(member->node, "%s", name_of(outlook, drive->node));
        member->state = member_state(outlook, drive, report, role);
    }
    anticipate_orders(outlook, volume, report, status);
    add_newcomers(outlook, volume, report, status);
}

/* The members may show a loss that the owner has yet to report. */
static enum volume_health health_of(const struct volume_status *status,
                                    const struct volume_report *report)
{
    bool rebuilding = false;
    for (uint32_t role = 0; role < status->members_count; role++) {
        enum member_health state = status->members[role].state;
        if (state != MEMBER_ONLINE && state != MEMBER_REBUILDING)
            return report->health == VOLUME_REBUILDING ? VOLUME_REBUILDING : VOLUME_DEGRADED;
        rebuilding |= state == MEMBER_REBUILDING;
    }
    return rebuilding ? VOLUME_REBUILDING : report->health;
}

static void add_progress(const struct outlook *outlook, const struct map_volume *volume,
                         struct volume_status *status)
{
    const struct volume_progress *progress = outlook_progress(outlook, volume);
    if (progress == NULL)
        return;
    status->activity = progress->activity;
    status->repair_total_bytes = progress->total_bytes;
    status->repair_done_bytes = MIN(progress->done_bytes, progress->total_bytes);
    if (progress->held) {
        status->hold = outlook->map->settings.rebuild_paused ? HOLD_PAUSED : HOLD_QUEUED;
    } else if (progress->bytes_per_second > 0) {
        status->repair_bytes_per_second = progress->bytes_per_second;
        status->repair_seconds_left =
            (progress->total_bytes - status->repair_done_bytes) / progress->bytes_per_second + 1;
    }
}

static void add_reservation(const struct outlook *outlook, const struct map_volume *volume,
                            struct volume_status *status)
{
    const struct peer_report *report = outlook_report(outlook, volume->owner);
    for (uint32_t i = 0; report != NULL && i < report->reservations_count; i++)
        if (report->reservations[i].nsid == volume->spec.nsid)
            status->reservation = report->reservations[i].status;
}

static void describe(const struct outlook *outlook, const struct map_volume *volume,
                     struct volume_status *status)
{
    const struct volume_spec *spec = &volume->spec;
    *status = (struct volume_status){
        .nsid = spec->nsid,
        .size_bytes = volume->visible_bytes,
        .target_size_bytes = spec->size_bytes,
        .epoch = volume->epoch,
        .uuid = spec->uuid,
        .raid = spec->layout.level,
        .data = spec->layout.data,
        .parity = spec->layout.parity,
        .chunk_bytes = spec->layout.chunk_bytes,
        .block_bytes = spec->block_bytes,
        .member_bytes = layout_member_bytes(&spec->layout),
        .journal = spec->journal,
        .failure_domain = failure_domain_of(spec),
        .objectives = spec->objectives,
        .protected = spec->protected,
        .limits = volume->limits,
        .rebalancing = volume->rebalancing != 0,
        .scrub = volume->scrub,
    };
    TEXT_SET(status->name, "%s", spec->name);
    TEXT_SET(status->owner, "%s", name_of(outlook, volume->owner));
    TEXT_SET(status->home, "%s", name_of(outlook, volume->home));
}

void status_of_record(const struct outlook *outlook, const struct map_volume *volume,
                      struct volume_status *status)
{
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    describe(outlook, volume, status);
    list_members(outlook, volume, report, status);
    int32_t to_spare =
        roles_to_spare(layout_grouping(&volume->spec.layout), status_online_roles(status));
    status->state = VOLUME_OFFLINE;
    if (report != NULL && outlook_serving(outlook, volume) && to_spare >= 0) {
        status->state = health_of(status, report);
        /* Until a resync ends, some stripes have no parity to rely on. Any copy will do, though. */
        bool torn = status->state == VOLUME_RESYNCING && !level_has_copies(status->raid);
        status->failures_tolerated = torn ? 0 : (uint32_t)to_spare;
        status->journalled = report->journalled;
        status->has_bad_blocks = report->losses > 0;
        add_progress(outlook, volume, status);
        add_reservation(outlook, volume, status);
    }
    const struct filesystem *fs = map_filesystem_on(outlook->map, &volume->spec.uuid);
    TEXT_SET(status->filesystem, "%s", fs != NULL ? fs->spec.name : "");
    status_explain(outlook, volume, status);
}

void status_of_volume(const struct outlook *outlook, const struct map_volume *volume,
                      struct volume_status *status)
{
    status_of_record(outlook, volume, status);
    status_add_migration(outlook, volume, status);
    status_add_adoption(outlook, volume, status);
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
    reply->unverified = report != NULL && report->wait == WAIT_UNVERIFIED;
    if (reply->unverified)
        return;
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

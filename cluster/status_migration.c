/* A volume's migration: where it is going, how far it has got, and what holds it up. */
#include "cluster/migration.h"
#include "cluster/objectives.h"
#include "cluster/status_parts.h"

static void describe(const struct cluster_map *map, const struct map_volume *destination,
                     struct migration_status *migration)
{
    const struct volume_spec *spec = &destination->spec;
    *migration = (struct migration_status){
        .layout_uuid = spec->layout.uuid,
        .raid = spec->layout.level,
        .data = spec->layout.data,
        .parity = spec->layout.parity,
        .chunk_bytes = spec->layout.chunk_bytes,
        .member_bytes = layout_member_bytes(&spec->layout),
        .failure_domain = failure_domain_of(spec),
        .objectives = spec->objectives,
        .move_bytes = spec->size_bytes,
    };
    TEXT_SET(migration->home, "%s", map_node(map, destination->home)->name);
    for (uint32_t role = 0; role < spec->layout.members_count; role++) {
        const struct map_drive *drive = map_member_drive(map, destination, role);
        migration->space_bytes += drive_segments_for(drive, &spec->layout) * drive->segment_bytes;
    }
}

/* While nothing is being copied, the watermark says where that will go on. */
static void add_progress(const struct map_volume *destination, struct volume_status *status)
{
    bool copying = status->activity == ACTIVITY_MIGRATE;
    uint64_t share_bytes =
        copying ? status->repair_done_bytes : destination->copied.stripes * status->chunk_bytes;
    status->migration.done_bytes = MIN(share_bytes * status->data, status->migration.move_bytes);
    status->migration.seconds_left = copying ? status->repair_seconds_left : 0;
}

static const struct member_status *first_absent(const struct volume_status *status)
{
    for (uint32_t role = 0; role < status->members_count; role++)
        if (status->members[role].state == MEMBER_MISSING ||
            status->members[role].state == MEMBER_FAILED)
            return &status->members[role];
    return NULL;
}

/* An owner reports members as missing until it has heard from them, which is no fault yet. */
static bool is_starting(const struct outlook *outlook, const struct map_volume *destination)
{
    const struct volume_report *report = outlook_owner_report(outlook, destination);
    EACH_BIT (role, bits_below(destination->spec.layout.members_count))
        if (outlook_drive_health(outlook, map_member_drive(outlook->map, destination, role)) !=
            DRIVE_OK)
            return false;
    return !report_is_serving(destination, report) &&
           (report == NULL || report->wait == WAIT_NONE || report->wait == WAIT_STARTING);
}

void status_explain_destination(const struct volume_status *destination,
                                struct volume_status *status)
{
    struct migration_status *migration = &status->migration;
    const struct member_status *absent = first_absent(destination);
    bool offline = destination->state == VOLUME_OFFLINE;
    migration->state = offline || absent != NULL ? MIGRATION_STALLED : MIGRATION_HELD;
    if (!offline)
        TEXT_SET(migration->reason, "the new layout is %s: %s",
                 volume_health_name(destination->state), destination->reason);
    else if (absent != NULL)
        TEXT_SET(migration->reason,
                 "the new layout is offline, and its member on %s is %s; bring that back, or run "
                 "braid volume migrate %s --cancel",
                 absent->drive, member_health_name(absent->state), status->name);
    else
        TEXT_SET(
            migration->reason,
            "the new layout is offline; see the log of %s, or run braid volume migrate %s --cancel",
            status->owner, status->name);
}

/* What keeps a migration without faults from getting on, or NULL. */
static const char *hold_of(const struct cluster_map *map, const struct volume_status *status,
                           bool starting)
{
    if (map->settings.rebuild_paused)
        return "it is paused until braid cluster set rebuild-paused=false";
    if (starting)
        return "the new layout is starting";
    bool repairing = status->state == VOLUME_REBUILDING || status->state == VOLUME_RESYNCING;
    return repairing || status->hold != HOLD_NONE ? "repairs go first" : NULL;
}

static void explain(const struct cluster_map *map, const struct volume_status *destination,
                    bool starting, struct volume_status *status)
{
    struct migration_status *migration = &status->migration;
    const char *hold = hold_of(map, status, starting);
    if (status->state == VOLUME_OFFLINE) {
        migration->state = MIGRATION_STALLED;
        TEXT_SET(migration->reason, "the volume is offline");
    } else if (!starting && destination->state != VOLUME_ONLINE) {
        status_explain_destination(destination, status);
    } else {
        migration->state = hold != NULL ? MIGRATION_HELD : MIGRATION_RUNNING;
        TEXT_SET(migration->reason, "%s", hold != NULL ? hold : "");
    }
}

/* Its owner can then no longer tell whether the volume has lost them all too. */
static void explain_losses(const struct volume_report *destination, struct volume_status *status)
{
    if (destination == NULL || destination->losses <= VOLUME_LOSSES_MAX)
        return;
    status->migration.state = MIGRATION_STALLED;
    TEXT_SET(status->migration.reason,
             "the new layout has over %d ranges of lost blocks; run braid volume migrate %s "
             "--cancel, and rewrite those that braid volume bad-blocks lists",
             VOLUME_LOSSES_MAX, status->name);
}

void status_add_migration(const struct outlook *outlook, const struct map_volume *volume,
                          struct volume_status *status)
{
    const struct map_volume *destination = migration_destination(outlook->map, volume);
    status->layout_uuid = volume->spec.layout.uuid;
    if (destination == NULL)
        return;
    struct volume_status own;
    status_of_record(outlook, destination, &own);
    bool starting = is_starting(outlook, destination);
    for (uint32_t role = 0; starting && role < own.members_count; role++)
        own.members[role].state = MEMBER_ONLINE;
    describe(outlook->map, destination, &status->migration);
    status->migration.members_count = own.members_count;
    memcpy(status->migration.members, own.members, sizeof(own.members));
    add_progress(destination, status);
    explain(outlook->map, &own, starting, status);
    explain_losses(outlook_owner_report(outlook, destination), status);
}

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

void status_explain_migration(const struct cluster_map *map,
                              const struct volume_status *destination, struct volume_status *status)
{
    struct migration_status *migration = &status->migration;
    const struct member_status *absent = first_absent(destination);
    bool offline = destination->state == VOLUME_OFFLINE;
    migration->state = MIGRATION_STALLED;
    if (status->state == VOLUME_OFFLINE) {
        TEXT_SET(migration->reason, "the volume is offline");
    } else if (offline && absent != NULL) {
        TEXT_SET(migration->reason,
                 "the new layout is offline, and its member on %s is %s; bring that back, or run "
                 "braid volume migrate %s --cancel",
                 absent->drive, member_health_name(absent->state), status->name);
    } else if (!offline && destination->state != VOLUME_ONLINE) {
        migration->state = absent != NULL ? MIGRATION_STALLED : MIGRATION_HELD;
        TEXT_SET(migration->reason, "the new layout is %s: %s",
                 volume_health_name(destination->state), destination->reason);
    } else if (map->settings.rebuild_paused) {
        migration->state = MIGRATION_HELD;
        TEXT_SET(migration->reason, "it is paused until braid cluster set rebuild-paused=false");
    } else if (offline) {
        migration->state = MIGRATION_HELD;
        TEXT_SET(migration->reason, "%s is starting the new layout", status->owner);
    } else if (status->hold != HOLD_NONE || status->state == VOLUME_REBUILDING ||
               status->state == VOLUME_RESYNCING) {
        migration->state = MIGRATION_HELD;
        TEXT_SET(migration->reason, "repairs go first");
    } else {
        migration->state = MIGRATION_RUNNING;
    }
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
    describe(outlook->map, destination, &status->migration);
    status->migration.members_count = own.members_count;
    memcpy(status->migration.members, own.members, sizeof(own.members));
    add_progress(destination, status);
    status_explain_migration(outlook->map, &own, status);
}

#include "cluster/migration.h"

#include "cluster/rebalance.h"
#include "proto/codec.h"
#include "reactor/assertion.h"
#include "reactor/base.h"

struct map_volume *migration_destination(const struct cluster_map *map,
                                         const struct map_volume *volume)
{
    return uuid_is_zero(&volume->spec.destination) ? NULL
                                                   : map_volume(map, &volume->spec.destination);
}

const struct map_volume *migration_principal(const struct cluster_map *map,
                                             const struct map_volume *record)
{
    const struct map_volume *volume =
        volume_is_destination(record) ? map_volume(map, &record->spec.destination_of) : NULL;
    return volume != NULL ? volume : record;
}

void migration_begin(struct cluster_map *draft, struct map_volume *volume,
                     const struct map_volume *planned)
{
    assert(volume_is_shown(volume) && migration_destination(draft, volume) == NULL);
    assert(planned->spec.size_bytes == volume->spec.size_bytes &&
           planned->spec.block_bytes == volume->spec.block_bytes);
    struct map_volume destination = {.spec = planned->spec,
                                     .phase = PHASE_CREATING,
                                     .home = planned->home,
                                     .owner = volume->owner,
                                     .epoch = 1,
                                     .visible_bytes = planned->spec.size_bytes};
    memcpy(destination.spec.name, volume->spec.name, NAME_BYTES);
    destination.spec.layout.uuid = destination.spec.uuid;
    destination.spec.destination_of = volume->spec.uuid;
    volume->spec.destination = destination.spec.uuid;
    volume->spec.revision++;
    *RECORD_APPEND(draft, volumes) = destination;
}

static void discard(struct map_volume *record)
{
    record->phase = PHASE_DELETING;
    record->spec.destination_of = (struct uuid){0};
}

void migration_cancel(struct cluster_map *draft, struct map_volume *volume)
{
    struct map_volume *destination = migration_destination(draft, volume);
    if (destination != NULL) /* a recovered map may lack it */
        discard(destination);
    volume->spec.destination = (struct uuid){0};
    volume->spec.revision++;
}

bool migration_may_switch_to(const struct outlook *outlook, const struct map_volume *destination)
{
    const struct volume_report *report = outlook_owner_report(outlook, destination);
    return report_is_serving(destination, report) && report->health == VOLUME_ONLINE &&
           report->revision == destination->spec.revision &&
           outlook_sound_roles(outlook, destination, report) ==
               layout_slots(&destination->spec.layout);
}

/*
 * A scrub's findings were about the old members. One that is running starts again on the new, if
 * they have anything to compare.
 */
static struct scrub_record scrub_anew(const struct scrub_record *scrub, const struct layout *layout)
{
    bool running = scrub->running && layout->parity > 0;
    return (struct scrub_record){.serial = scrub->serial + running,
                                 .running = running,
                                 .stopped = scrub->serial > 0 && !running,
                                 .repair = scrub->repair,
                                 .ended_unix_s = scrub->ended_unix_s};
}

/* All that is about the members goes with them. The next epoch lies above both records'. */
void migration_switch(struct cluster_map *draft, struct map_volume *volume)
{
    struct map_volume *destination = migration_destination(draft, volume);
    struct layout old = volume->spec.layout;
    volume->spec.layout = destination->spec.layout;
    volume->spec.objectives = destination->spec.objectives;
    volume->spec.failure_domain = destination->spec.failure_domain;
    volume->spec.destination = (struct uuid){0};
    volume->spec.revision = MAX(volume->spec.revision, destination->spec.revision) + 1;
    volume->home = destination->home;
    volume->visible_bytes = volume->spec.size_bytes;
    volume->withdrawn = destination->withdrawn;
    rebalance_abandon(volume);
    volume->absent_at_drain = destination->absent_at_drain;
    volume->least_epoch = destination->least_epoch;
    volume->least_stamp = destination->least_stamp;
    volume->unverified = destination->unverified;
    volume->forced_id = 0;
    volume->scrub = scrub_anew(&volume->scrub, &volume->spec.layout);
    if (destination->epoch > volume->epoch)
        volume->epoch_floor = MAX(volume->epoch_floor, destination->epoch);
    volume->epoch_floor = MAX(volume->epoch_floor, destination->epoch_floor);
    map_set_owner(volume, volume->owner, true, 0);

    if (uuid_is_zero(&old.uuid))
        old.uuid = volume->spec.uuid;
    destination->spec.layout = old;
    destination->spec.revision++;
    destination->phase = PHASE_DELETING;
    destination->withdrawn = 0;
}

static struct map_volume *old_layout_of(const struct cluster_map *map,
                                        const struct map_volume *volume)
{
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (!volume_exists(&map->volumes[i]) &&
            uuid_equal(&map->volumes[i].spec.destination_of, &volume->spec.uuid))
            return &map->volumes[i];
    return NULL;
}

bool migration_keeps_old(const struct cluster_map *map, const struct map_volume *volume)
{
    return !uuid_is_zero(&volume->spec.layout.uuid) && old_layout_of(map, volume) != NULL;
}

void migration_release_old(struct cluster_map *draft, const struct map_volume *volume)
{
    struct map_volume *old = old_layout_of(draft, volume);
    assert(old != NULL);
    discard(old);
}

void migration_align(struct cluster_map *draft)
{
    for (uint32_t i = 0; i < draft->volumes_count; i++) {
        struct map_volume *record = &draft->volumes[i];
        if (!volume_is_destination(record))
            continue;
        const struct map_volume *volume = map_volume(draft, &record->spec.destination_of);
        if (volume == NULL || !volume_exists(volume))
            discard(record);
        else if (volume_exists(record) && record->owner != volume->owner)
            map_set_owner(record, volume->owner, volume->handed_over_by == record->owner, 0);
    }
}

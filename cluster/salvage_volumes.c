/* The volumes of a salvaged map. */
#include "cluster/objectives.h"
#include "cluster/rebalance.h"
#include "cluster/salvage_parts.h"
#include "cluster/text.h"
#include "proto/adoption.h"
#include "proto/codec.h"
#include "reactor/base.h"

static bool knows_drives(const struct cluster_map *map, const struct layout *layout)
{
    EACH_BIT (slot, layout_slots(layout))
        if (map_drive(map, &layout_slot(layout, slot)->drive) == NULL)
            return false;
    return true;
}

static void leave_out(struct salvage *salvage, const struct evidence *evidence,
                      const struct volume_spec *spec, const char *reason)
{
    struct recovered_volume *entry = salvage_report_volume(salvage, evidence, spec);
    entry->prospect = PROSPECT_LEFT_OUT;
    TEXT_SET(entry->note, "%s", reason);
    salvage->volumes_left_out++;
}

/* Whether its newcomers were wanted is lost. Withdrawn ones stay if they have been promoted. */
static bool take_spec(struct salvage *salvage, const struct evidence *evidence,
                      struct map_volume *volume, const struct volume_spec *spec)
{
    if (!knows_drives(&salvage->map, &spec->layout)) {
        leave_out(salvage, evidence, spec, "it has a member on a drive that nobody knows of");
        return false;
    }
    volume->spec = *spec;
    volume->withdrawn = newcomers_in(layout_slots(&spec->layout));
    rebalance_abandon(volume);
    volume->visible_bytes = spec->size_bytes;
    volume->scrub.next_stripe = MIN(volume->scrub.next_stripe, spec->layout.stripes);
    return true;
}

static bool is_running(const struct inventory *inventory, const struct map_volume *volume)
{
    for (uint32_t i = 0; i < inventory->running_count; i++) {
        const struct running_volume *running = &inventory->running[i];
        if (uuid_equal(&running->volume, &volume->spec.uuid) && running->owner == volume->owner &&
            running->epoch == volume->epoch)
            return true;
    }
    return false;
}

/* Hosts may have seen the whole of a growth, which the next owner completes before it serves. */
static void begin_anew(struct map_volume *volume)
{
    volume->epoch = volume->epoch_floor;
    volume->handed_over_by = 0;
    volume->visible_bytes = volume->spec.size_bytes;
    volume->unverified = true;
}

/* An owner that runs the volume keeps its epoch, so that hosts notice nothing. */
static void settle_ownership(const struct cluster_map *map, const struct evidence *evidence,
                             struct map_volume *volume, bool outdated)
{
    const struct found_volume *found = inventory_volume(evidence->inventory, &volume->spec.uuid);
    uint64_t fence_epoch = found != NULL ? MAX(found->fence_epoch, found->epoch) : 0;
    volume->epoch_floor = MAX(MAX(volume->epoch, volume->epoch_floor), fence_epoch) + EPOCH_LEAP;
    if (fence_epoch > volume->epoch && map_node(map, found->fence_owner) != NULL)
        volume->owner = found->fence_owner;
    bool migrates = !uuid_is_zero(&volume->spec.destination); /* it may have been switched */
    if (outdated || migrates || fence_epoch > volume->epoch ||
        !is_running(evidence->inventory, volume)) {
        begin_anew(volume);
    } else if (unseen_suffice(&volume->spec.layout, evidence_of(evidence, &volume->spec.layout))) {
        volume->unverified = true;
        volume->spec.revision++; /* which has the owner look at its members again */
    }
}

/* Its drives were looked at, and none has a member of it. */
static bool has_vanished(const struct cluster_map *map, const struct evidence *evidence,
                         const struct map_volume *volume)
{
    slot_set looked_at = 0;
    EACH_BIT (slot, layout_slots(&volume->spec.layout))
        if (evidence->drive_found[map_member_drive(map, volume, slot) - map->drives])
            looked_at |= bit_of(slot);
    return inventory_volume(evidence->inventory, &volume->spec.uuid) == NULL &&
           evidence_lists(evidence, &volume->spec.layout) == 0 &&
           !unseen_suffice(&volume->spec.layout, looked_at);
}

/* Its members are also gone if it has moved to its destination's, which may be out of sight. */
static bool was_deleted_since(const struct cluster_map *map, const struct evidence *evidence,
                              const struct map_volume *volume)
{
    const struct map_volume *destination =
        map_volume(inventory_map(evidence->inventory), &volume->spec.destination);
    return volume->phase == PHASE_ACTIVE && evidence->inventory->latest->origin != COPY_MEMORY &&
           has_vanished(map, evidence, volume) &&
           (destination == NULL || has_vanished(map, evidence, destination));
}

/* Returns whether the map keeps it. */
static bool revise(struct salvage *salvage, const struct evidence *evidence,
                   struct map_volume *volume)
{
    const struct found_volume *found = inventory_volume(evidence->inventory, &volume->spec.uuid);
    if (salvage_is_old_layout(volume))
        return true;
    if (was_deleted_since(&salvage->map, evidence, volume)) {
        if (volume_is_destination(volume))
            return false;
        struct recovered_volume *entry = salvage_report_volume(salvage, evidence, &volume->spec);
        entry->prospect = PROSPECT_DELETED;
        TEXT_SET(entry->note, "its drives no longer have its members");
        return false;
    }
    /* No epoch follows a deletion, so a later one means that a recovery has undone it. */
    if (!volume_exists(volume) && (found == NULL || found->fence_epoch <= volume->epoch))
        return true;
    /* An owner that is still creating would make a missing member anew, and take it for whole. */
    if (found != NULL && (found->stamp > 0 || !volume_exists(volume))) {
        volume->phase = PHASE_ACTIVE;
        volume->erased_members = 0;
    }
    bool outdated = found != NULL && spec_is_later(&found->spec, &volume->spec);
    salvage->volumes_ahead += outdated;
    if (outdated && !take_spec(salvage, evidence, volume, &found->spec))
        return false;
    settle_ownership(&salvage->map, evidence, volume, outdated);
    return true;
}

static uint32_t count_existing(const struct cluster_map *map)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        count += volume_exists(&map->volumes[i]);
    return count;
}

/* One that was created after the copy was made. Without a state, it never held data. */
static void bring_back(struct salvage *salvage, const struct evidence *evidence,
                       const struct found_volume *found)
{
    struct cluster_map *map = &salvage->map;
    slot_set slots = evidence_of(evidence, &found->spec.layout);
    if (found->stamp == 0 || slots == 0)
        return;
    salvage->volumes_unknown +=
        uuid_is_zero(&found->spec.destination_of) && seen_suffice(&found->spec.layout, slots);
    struct map_volume volume = {.phase = PHASE_ACTIVE, .owner = map->nodes[0].id};
    if (count_existing(map) >= VOLUMES_MAX || map->volumes_count == 2 * VOLUMES_MAX) {
        leave_out(salvage, evidence, &found->spec, "the map has no room for another volume");
    } else if (take_spec(salvage, evidence, &volume, &found->spec)) {
        settle_ownership(map, evidence, &volume, true);
        volume.home = volume.owner;
        *RECORD_APPEND(map, volumes) = volume;
        map->last_nsid = MAX(map->last_nsid, volume.spec.nsid);
    }
}

/* Members record a confinement, but no home. */
static void restore_confined_home(const struct cluster_map *map, struct map_volume *volume)
{
    const struct objectives *objectives = &volume->spec.objectives;
    const struct map_node *node =
        objectives_confine(objectives) ? map_node_named(map, objectives->confined_to) : NULL;
    if (node != NULL)
        volume->home = node->id;
}

static struct map_volume *volume_with_nsid(const struct cluster_map *map, uint32_t nsid)
{
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_exists(&map->volumes[i]) && map->volumes[i].spec.nsid == nsid)
            return &map->volumes[i];
    return NULL;
}

/* Of two that clash, one was most likely being deleted: that which can no longer serve. */
static struct map_volume *pick_loser(const struct evidence *evidence, struct map_volume *earlier,
                                     struct map_volume *later)
{
    const struct layout *layout = &earlier->spec.layout;
    struct map_volume *loser =
        seen_suffice(layout, evidence_of(evidence, layout)) ? later : earlier;
    loser->spec.revision++;
    begin_anew(loser);
    return loser;
}

static void rename_volume(struct cluster_map *map, struct map_volume *volume)
{
    char name[NAME_BYTES];
    uint32_t ordinal = 1;
    do
        TEXT_SET(name, "%.48s-recovered%u", volume->spec.name, ordinal++);
    while (map_volume_named(map, name) != NULL);
    TEXT_SET(volume->spec.name, "%s", name);
}

static void renumber_volume(struct cluster_map *map, struct map_volume *volume)
{
    for (uint32_t tries = 0; tries < VOLUMES_MAX; tries++) {
        map->last_nsid = map->last_nsid % VOLUMES_MAX + 1;
        if (volume_with_nsid(map, map->last_nsid) == NULL)
            break;
    }
    volume->spec.nsid = map->last_nsid;
}

static void settle_clashes(struct cluster_map *map, const struct evidence *evidence)
{
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        struct map_volume *volume = &map->volumes[i];
        if (!volume_exists(volume))
            continue;
        struct map_volume *first = map_volume_named(map, volume->spec.name);
        if (first != volume && volume_is_shown(volume))
            rename_volume(map, pick_loser(evidence, first, volume));
        first = volume_with_nsid(map, volume->spec.nsid);
        if (first != volume)
            renumber_volume(map, pick_loser(evidence, first, volume));
    }
}

void salvage_volumes(struct salvage *salvage, const struct evidence *evidence)
{
    const struct inventory *inventory = evidence->inventory;
    struct cluster_map *map = &salvage->map;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (revise(salvage, evidence, &map->volumes[i]))
            map->volumes[kept++] = map->volumes[i];
    map->volumes_count = kept;
    for (uint32_t i = 0; i < inventory->volumes_count; i++)
        if (map_volume(inventory_map(inventory), &inventory->volumes[i].spec.uuid) == NULL)
            bring_back(salvage, evidence, &inventory->volumes[i]);
    for (uint32_t i = 0; i < map->volumes_count; i++)
        restore_confined_home(map, &map->volumes[i]);
    salvage_migrations(salvage, evidence);
    settle_clashes(map, evidence);
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_is_shown(&map->volumes[i]))
            (void)salvage_report_volume(salvage, evidence, &map->volumes[i].spec);
}

/* The events that two states of the map differ by. */
#include "cluster/events.h"
#include "cluster/objectives.h"
#include "cluster/quantity.h"
#include "cluster/volume_limits.h"
#include "proto/codec.h"
#include "reactor/base.h"

#include <inttypes.h>

/* The same volume in the earlier map, or NULL. Most changes leave it in its place. */
static const struct map_volume *earlier_volume(const struct cluster_map *before,
                                               const struct cluster_map *after, uint32_t index)
{
    const struct uuid *uuid = &after->volumes[index].spec.uuid;
    if (index < before->volumes_count && uuid_equal(&before->volumes[index].spec.uuid, uuid))
        return &before->volumes[index];
    return map_volume(before, uuid);
}

static const struct map_drive *same_drive(const struct cluster_map *map,
                                          const struct map_drive *drive, uint32_t likely_index)
{
    if (likely_index < map->drives_count &&
        uuid_equal(&map->drives[likely_index].uuid, &drive->uuid))
        return &map->drives[likely_index];
    return map_drive(map, &drive->uuid);
}

#define DRIVE_TEXT(map, drive) map_drive_name((map), (drive), (char[DRIVE_NAME_BYTES]){0})

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static void tell_settings(const struct cluster_map *before, const struct cluster_map *after,
                          struct event_list *list)
{
    const struct cluster_settings *was = &before->settings;
    const struct cluster_settings *now = &after->settings;
    uint64_t cap = now->rebuild_cap_bytes_per_second;
    if (was->rebuild_after_ms != now->rebuild_after_ms)
        event_add(list, KIND_CLUSTER_SET, after->name, "now has rebuild-after=%s",
                  TIME_TEXT(now->rebuild_after_ms * MILLISECOND_NS));
    if (was->rebuild_floor_bytes_per_second != now->rebuild_floor_bytes_per_second)
        event_add(list, KIND_CLUSTER_SET, after->name, "now has rebuild-floor=%s",
                  SIZE_TEXT(now->rebuild_floor_bytes_per_second));
    if (was->rebuild_cap_bytes_per_second != cap)
        event_add(list, KIND_CLUSTER_SET, after->name, "now has rebuild-cap=%s",
                  cap == 0 ? "none" : SIZE_TEXT(cap));
    if (was->standby_paths != now->standby_paths)
        event_add(list, KIND_CLUSTER_SET, after->name, "now has standby-paths=%s",
                  standby_mode_name(now->standby_paths));
    if (was->rebuild_paused != now->rebuild_paused)
        event_add(list, KIND_CLUSTER_SET, after->name, "now has rebuild-paused=%s",
                  truth(now->rebuild_paused));
    if (was->scrub_every_ms != now->scrub_every_ms)
        event_add(list, KIND_CLUSTER_SET, after->name, "now has scrub-every=%s",
                  now->scrub_every_ms == 0 ? "never"
                                           : TIME_TEXT(now->scrub_every_ms * MILLISECOND_NS));
}

static void tell_order(const struct cluster_map *map, const struct map_drive *was,
                       const struct map_drive *drive, struct event_list *list)
{
    static const char *const texts[] = {
        [ORDER_USE] = "was restored",
        [ORDER_FAIL] = "was failed by an operator",
        [ORDER_REPLACE] = "is to be replaced",
        [ORDER_REMOVE] = "is to be removed",
    };
    bool reordered =
        was->order != drive->order && !(was->then_remove && drive->order == ORDER_REMOVE);
    if (strcmp(was->tier, drive->tier) != 0)
        event_add(list, KIND_DRIVE_ORDER, DRIVE_TEXT(map, drive), "is now in tier %s", drive->tier);
    bool aimed = !uuid_equal(&was->replace_with, &drive->replace_with);
    const struct map_drive *successor = aimed ? map_drive(map, &drive->replace_with) : NULL;
    if (successor != NULL)
        event_add(list, KIND_DRIVE_ORDER, DRIVE_TEXT(map, drive), "%s with %s",
                  texts[ORDER_REPLACE], DRIVE_TEXT(map, successor));
    else if (reordered || (drive->then_remove && !was->then_remove))
        event_add(list, KIND_DRIVE_ORDER, DRIVE_TEXT(map, drive), "%s",
                  texts[reordered ? drive->order : ORDER_REMOVE]);
}

static void tell_drives(const struct cluster_map *before, const struct cluster_map *after,
                        struct event_list *list)
{
    for (uint32_t i = 0; i < after->drives_count; i++) {
        const struct map_drive *drive = &after->drives[i];
        const struct map_drive *was = same_drive(before, drive, i);
        if (was == NULL && map_node(before, drive->node) != NULL)
            event_add(list, KIND_DRIVE_ADDED, DRIVE_TEXT(after, drive), "was added%s, with %s",
                      drive->spare ? " as a spare" : "", SIZE_TEXT(drive->size_bytes));
        else if (was != NULL)
            tell_order(after, was, drive, list);
    }
    for (uint32_t i = 0; i < before->drives_count; i++)
        if (same_drive(after, &before->drives[i], i) == NULL)
            event_add(list, KIND_DRIVE_REMOVED, DRIVE_TEXT(before, &before->drives[i]),
                      "has left the cluster");
}

static void tell_volume(const struct cluster_map *map, const struct map_volume *was,
                        const struct map_volume *volume, struct event_list *list)
{
    const struct volume_spec *spec = &volume->spec;
    if (!volume_is_shown(was != NULL ? was : volume))
        return;
    if (was == NULL) {
        event_add(list, KIND_VOLUME_CREATED, spec->name, "was created: %s of RAID %s on %u members",
                  SIZE_TEXT(spec->size_bytes), raid_level_name(spec->layout.level),
                  spec->layout.members_count);
        if (spec->source.node[0] != '\0')
            event_add(list, KIND_ADOPTION_STARTED, spec->name, "is being copied from %s:%s",
                      spec->source.node, spec->source.path);
        return;
    }
    if (!volume_exists(volume)) {
        event_add(list, KIND_VOLUME_DELETED, spec->name, "was deleted");
        return;
    }
    if (was->spec.source.node[0] != '\0' && spec->source.node[0] == '\0')
        event_add(list, KIND_ADOPTION_FINISHED, spec->name,
                  "has been copied, and has released %s:%s", was->spec.source.node,
                  was->spec.source.path);
    events_of_migration(map, was, volume, list);
    if (volume_has_migrated(was, volume))
        return;
    if (was->spec.size_bytes != spec->size_bytes)
        event_add(list, KIND_VOLUME_RESIZED, spec->name, "was resized from %s to %s",
                  SIZE_TEXT(was->spec.size_bytes), SIZE_TEXT(spec->size_bytes));
    if (was->spec.protected != spec->protected || was->spec.journal != spec->journal)
        event_add(list, KIND_VOLUME_SET, spec->name, "now has protected=%s journal=%s",
                  truth(spec->protected), journal_mode_name(spec->journal));
    if (!record_equal(objectives_schema(), &was->spec.objectives, &spec->objectives))
        event_add(list, KIND_VOLUME_SET, spec->name, "now has these objectives: %s",
                  OBJECTIVES_TEXT(&spec->objectives));
    if (!record_equal(volume_limits_schema(), &was->limits, &volume->limits))
        event_add(list, KIND_VOLUME_SET, spec->name, "now has %s", LIMITS_TEXT(&volume->limits));
    if (was->home != volume->home)
        event_add(list, KIND_VOLUME_MOVED, spec->name, "now has its home on %s",
                  map_node(map, volume->home)->name);
    if (was->forced_id != volume->forced_id)
        event_add(list, KIND_VOLUME_FORCED, spec->name,
                  "was forced to start, giving up the blocks in doubt");
}

void events_of_orders(const struct cluster_map *before, const struct cluster_map *after,
                      struct event_list *list)
{
    if (uuid_is_zero(&before->uuid))
        event_add(list, KIND_CLUSTER_CREATED, after->name, "was founded");
    else
        tell_settings(before, after, list);
    events_of_nodes(before, after, list);
    tell_drives(before, after, list);
    events_of_hosts(before, after, list);
    events_of_filesystems(before, after, list);
    for (uint32_t i = 0; i < after->volumes_count; i++)
        tell_volume(after, earlier_volume(before, after, i), &after->volumes[i], list);
}

/* A volume in two states of the map. */
struct step {
    const struct cluster_map *before;
    const struct cluster_map *after;
    const struct map_volume *was;
    const struct map_volume *volume;
};

#define MEMBER_TEXT(map, member) DRIVE_TEXT((map), map_drive((map), &(member)->drive))

static void tell_role(const struct step *step, uint32_t role, struct event_list *list)
{
    const struct layout *was = &step->was->spec.layout;
    const struct layout *now = &step->volume->spec.layout;
    const struct layout_member *came = layout_slot(was, newcomer_slot(role));
    const struct layout_member *comes = layout_slot(now, newcomer_slot(role));
    const char *name = step->volume->spec.name;
    if (!uuid_equal(&was->members[role].uuid, &now->members[role].uuid))
        event_add(list, KIND_REBUILD_FINISHED, name, "has its member on %s now, in place of %s",
                  MEMBER_TEXT(step->after, &now->members[role]),
                  MEMBER_TEXT(step->before, &was->members[role]));
    else if (came != NULL && layout_slot_of(now, &came->uuid) == SLOTS_MAX)
        event_add(list, KIND_REBUILD_DROPPED, name, "no longer builds a member on %s",
                  MEMBER_TEXT(step->before, came));
    if (comes != NULL && layout_slot_of(was, &comes->uuid) == SLOTS_MAX)
        event_add(list, KIND_REBUILD_STARTED, name, "builds a member on %s, in place of %s",
                  MEMBER_TEXT(step->after, comes), MEMBER_TEXT(step->after, &now->members[role]));
}

/* Returns the roles that it has told of. */
static uint32_t tell_rebalance(const struct step *step, struct event_list *list)
{
    const struct layout *was = &step->was->spec.layout;
    const struct layout *now = &step->volume->spec.layout;
    const char *name = step->volume->spec.name;
    uint32_t begun = step->volume->rebalancing & ~step->was->rebalancing;
    uint32_t ended = step->was->rebalancing & ~step->volume->rebalancing;
    EACH_BIT (role, begun)
        event_add(list, KIND_REBALANCE_STARTED, name, "moves its member on %s to %s",
                  MEMBER_TEXT(step->after, &now->members[role]),
                  MEMBER_TEXT(step->after, &now->newcomers[role]));
    EACH_BIT (role, ended) {
        bool moved = uuid_equal(&now->members[role].uuid, &was->newcomers[role].uuid);
        event_add(list, moved ? KIND_REBALANCE_FINISHED : KIND_REBALANCE_DROPPED, name,
                  "%s its member on %s to %s", moved ? "has moved" : "no longer moves",
                  MEMBER_TEXT(step->before, &was->members[role]),
                  MEMBER_TEXT(step->before, &was->newcomers[role]));
    }
    return begun | ended;
}

static void tell_scrub(const struct step *step, struct event_list *list)
{
    const struct scrub_record *was = &step->was->scrub;
    const struct scrub_record *scrub = &step->volume->scrub;
    const char *name = step->volume->spec.name;
    if (was->serial == scrub->serial && was->running == scrub->running)
        return;
    if (scrub->running) {
        event_add(list, KIND_SCRUB_STARTED, name, "is being scrubbed%s",
                  scrub->repair ? ", with --repair" : "");
        return;
    }
    enum event_kind kind = scrub->mismatches > 0 ? KIND_SCRUB_MISMATCHES : KIND_SCRUB_FINISHED;
    bool complete = scrub_is_complete(scrub);
    event_add(list, complete ? kind : KIND_SCRUB_STOPPED, name,
              "was %s; mismatches: %" PRIu64 ", repaired: %" PRIu64
              ", unreadable blocks rewritten: %" PRIu64,
              complete ? "scrubbed" : "scrubbed in part", scrub->mismatches, scrub->repaired,
              scrub->rewritten);
}

void events_of_upkeep(const struct cluster_map *before, const struct cluster_map *after,
                      uint16_t owner, struct event_list *list)
{
    for (uint32_t i = 0; i < after->volumes_count; i++) {
        struct step step = {before, after, earlier_volume(before, after, i), &after->volumes[i]};
        if (step.was == NULL || !volume_exists(step.volume) ||
            volume_has_migrated(step.was, step.volume) ||
            (owner != 0 && step.volume->owner != owner))
            continue;
        uint32_t roles =
            MIN(step.was->spec.layout.members_count, step.volume->spec.layout.members_count);
        EACH_BIT (role, bits_below(roles) & ~tell_rebalance(&step, list))
            tell_role(&step, role, list);
        tell_scrub(&step, list);
    }
}

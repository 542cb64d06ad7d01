/* Reading and checking the cluster map. A lookup gives a pointer into the map, or NULL. */
#pragma once

#include "proto/status.h"

/* `kind` is what the name is of, such as "volume". */
bool name_check(const char *kind, const char *name, struct problem *problem);

/* For a map from the store. Everything else in cluster/ needs one that passed. */
bool map_check(const struct cluster_map *map, struct problem *problem);
bool map_check_spec(const struct volume_spec *spec, struct problem *problem);

/* map_format.c. As record_pack(), in the tight form that the store holds. */
size_t map_pack(const struct cluster_map *map, void *out, size_t capacity_bytes);

enum map_reading {
    MAP_VALID, /* it has passed map_check(), and the caller frees it */
    MAP_INVALID,
    MAP_OTHER_RELEASE, /* its version is not one that `release` knows */
};

enum map_reading map_unpack(const struct release *release, struct cluster_map *map, const void *in,
                            size_t size_bytes, struct problem *problem);

/* Whether `next` can be a later state of `map`, rather than another cluster's or an older one. */
bool map_check_successor(const struct cluster_map *map, const struct cluster_map *next,
                         struct problem *problem);

/* Whether `map` is sure to lack the last change that an operator made to `other`. */
bool map_lacks_changes_of(const struct cluster_map *map, const struct cluster_map *other);

struct map_node *map_node(const struct cluster_map *map, uint16_t id);
struct map_node *map_node_named(const struct cluster_map *map, const char *name);
struct map_drive *map_drive(const struct cluster_map *map, const struct uuid *uuid);
struct map_drive *map_drive_named(const struct cluster_map *map, uint16_t node, const char *name);

/* For an id that was remembered, and whose node may have left since. */
const char *map_node_name(const struct cluster_map *map, uint16_t id);

/* In any phase. */
struct map_volume *map_volume(const struct cluster_map *map, const struct uuid *uuid);

/* A volume that is being deleted has no name. */
struct map_volume *map_volume_named(const struct cluster_map *map, const char *name);

/* By its full name, as `node2:drive1`. */
struct map_drive *map_find_drive(const struct cluster_map *map, const char *name,
                                 struct problem *problem);

/* The slot must have a member. */
struct map_drive *map_member_drive(const struct cluster_map *map, const struct map_volume *volume,
                                   uint32_t slot);

/* The volume's slot on that drive, or SLOTS_MAX. */
uint32_t map_slot_on(const struct map_volume *volume, const struct map_drive *drive);

/* A bit per role whose holder is on `node`. */
uint32_t map_roles_on(const struct cluster_map *map, const struct map_volume *volume,
                      uint16_t node);

/* As `node2:drive1`. Returns `text`. */
const char *map_drive_name(const struct cluster_map *map, const struct map_drive *drive,
                           char text[DRIVE_NAME_BYTES]);

struct drive_usage {
    uint32_t members;   /* of every kind, retired ones too */
    uint32_t newcomers; /* among them */
    uint64_t segments;
};

/* One entry per drive of the map, counting members until they are erased. The caller frees it. */
struct drive_usage *map_usage(const struct cluster_map *map);

uint64_t drive_segments_for(const struct map_drive *drive, const struct layout *layout);
uint64_t drive_free_bytes(const struct map_drive *drive, const struct drive_usage *usage);

/* What it takes in the store, but for the events, which give way to everything else. */
size_t map_packed_bytes(const struct cluster_map *map);

/* Begins the volume's next epoch, above `floor_epoch` too. */
void map_set_owner(struct map_volume *volume, uint16_t owner, bool planned, uint64_t floor_epoch);

/* Removes the volumes whose members have all been erased. */
void map_drop_erased(struct cluster_map *map);

static inline uint64_t map_epoch_after(const struct map_volume *volume, uint64_t epoch)
{
    return (epoch > volume->epoch_floor ? epoch : volume->epoch_floor) + 1;
}

static inline bool volume_exists(const struct map_volume *volume)
{
    return volume->phase != PHASE_DELETING;
}

/* A layout that a volume is migrating to, or has left: see cluster/migration.h. */
static inline bool volume_is_destination(const struct map_volume *volume)
{
    return !uuid_is_zero(&volume->spec.destination_of);
}

/* Whether hosts and operators know it as a volume. */
static inline bool volume_is_shown(const struct map_volume *volume)
{
    return volume_exists(volume) && !volume_is_destination(volume);
}

/* Reads the drives of a world directly, in the formats of raid/, with no help from any node. */
#pragma once

#include "raid/geometry.h"
#include "raid/label.h"
#include "raid/marks.h"
#include "tools/sim/world.h"

struct media_drive {
    struct sim_device *device;
    struct drive_label label; /* empty if neither copy is good */
};

struct media_member {
    const struct media_drive *drive; /* NULL if no label lists it */
    const struct label_member *place;
    struct member_superblock superblock;
    struct marks marks;
    bool sound; /* its superblock and its maps are good */
};

/* It borrows the world's map, so it is good until the next run. */
struct media_volume {
    uint32_t volume; /* of the world */
    const struct map_volume *record;
    const struct layout *layout;
    struct geometry geometry;
    struct media_member members[SLOTS_MAX];
};

struct media {
    struct media_drive drives[SIM_NODES_MAX][SIM_DRIVES_MAX];
};

struct media *media_open(const struct world *world);
void media_close(struct media *media);

/* `volume` must be one of the world's, which are never deleted. */
struct media_volume *media_open_volume(const struct media *media, const struct world *world,
                                       uint32_t volume);

/* The same for the record of such a volume, or of its destination. */
struct media_volume *media_open_record(const struct media *media, const struct world *world,
                                       const struct map_volume *record);
void media_close_volume(struct media_volume *volume);

/* Where this offset of a member lies on its drive. */
uint64_t media_locate(const struct media_member *member, uint64_t offset_bytes);

/* Reads the better of two copies into a zeroed `record`. Returns how many of them are good. */
uint32_t media_read_twin(const struct sim_device *device, uint64_t offset_bytes,
                         uint64_t copy_bytes, const struct schema *schema, void *record);

/* Whether the member, which must be sound, has content at this offset of its share. */
bool media_is_written(const struct media_member *member, uint64_t offset_bytes);

/* Where that content lies on its drive. */
uint64_t media_locate_row(const struct media_member *member, uint64_t offset_bytes);

/* Whether the holder of every role is. */
bool media_is_sound(const struct media_volume *volume);

#include "raid/map_copy.h"

#include "raid/pages.h"
#include "raid/seal.h"

void *map_copy_seal(const struct map_copy *copy, size_t *size_bytes)
{
    size_t record_bytes = record_pack_tables(map_copy_schema(), copy, NULL, 0);
    *size_bytes = sizeof(struct seal) + record_bytes;
    if (*size_bytes > MAP_COPY_BYTES_MAX)
        return NULL;
    struct seal *seal = pages_allocate(*size_bytes);
    record_pack_tables(map_copy_schema(), copy, seal + 1, record_bytes);
    seal_close(map_copy_schema(), record_bytes, map_revision(&copy->map), seal);
    return seal;
}

uint32_t map_copy_digest(const struct cluster_map *map)
{
    struct cluster_map bare = *map;
    bare.serial = 0;
    bare.changes_count = 0;
    bare.history = (struct event_log){0};
    struct cluster_map lasting;
    record_copy(cluster_map_schema(), &lasting, &bare);
    for (uint32_t i = 0; i < lasting.volumes_count; i++) {
        struct map_volume *volume = &lasting.volumes[i];
        volume->owner = volume->handed_over_by = 0;
        volume->epoch = 0;
        volume->copied = (struct watermark){0};
        if (volume->scrub.running)
            volume->scrub = (struct scrub_record){.running = true};
    }
    size_t bytes = record_pack_tables(cluster_map_schema(), &lasting, NULL, 0);
    void *packed = pages_allocate(bytes);
    record_pack_tables(cluster_map_schema(), &lasting, packed, bytes);
    uint32_t digest = checksum(UINT32_MAX, packed, bytes);
    free(packed);
    record_free(cluster_map_schema(), &lasting);
    return digest;
}

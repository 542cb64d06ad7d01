/* Makes the record of a new volume. */
#include "cluster/change_parts.h"
#include "cluster/placement.h"
#include "cluster/volume_limits.h"
#include "proto/codec.h"
#include "reactor/seam.h"

enum {
    DEFAULT_CHUNK_BYTES = 128 * 1024,
    DEFAULT_BLOCK_BYTES = 4096,
    /* Leaves room for newcomers, for epochs to grow and for nodes to join. */
    MAP_BYTES_FOR_VOLUMES = STORE_VALUE_BYTES_MAX / 16 * 13,
};

static const struct {
    uint32_t data;
    uint32_t parity;
} DEFAULTS[] = {
    [RAID_0] = {3, 0}, [RAID_1] = {1, 1}, [RAID_10] = {2, 1},
    [RAID_5] = {3, 1}, [RAID_6] = {3, 2}, [RAID_EC] = {3, 2},
};

static uint32_t or_default(uint32_t value, uint32_t fallback)
{
    return value != 0 ? value : fallback;
}

/* The data members that a list of drives leaves, or 0. */
static uint32_t listed_data(const struct layout *layout, uint32_t drives)
{
    if (layout->level == RAID_1 || layout->parity >= drives)
        return 0;
    return layout->level == RAID_10 ? drives / (1 + layout->parity) : drives - layout->parity;
}

static void shape_layout(const struct volume_create *request, struct layout *layout)
{
    uint32_t drives = request->drives_count;
    uint32_t listed_parity = request->level == RAID_1 && drives > 0 ? drives - 1 : 0;
    layout->level = request->level;
    layout->parity =
        or_default(request->parity, or_default(listed_parity, DEFAULTS[request->level].parity));
    layout->data = or_default(
        request->data, or_default(listed_data(layout, drives), DEFAULTS[request->level].data));
    layout->chunk_bytes = or_default(request->chunk_bytes, DEFAULT_CHUNK_BYTES);
}

bool plan_spec(const struct volume_create *request, struct volume_spec *spec,
               struct problem *problem)
{
    memcpy(spec->name, request->name, NAME_BYTES);
    spec->journal = request->journal;
    spec->objectives = request->objectives;
    spec->failure_domain = request->failure_domain;
    spec->block_bytes = or_default(request->block_bytes, DEFAULT_BLOCK_BYTES);
    if (spec->block_bytes != 512 && spec->block_bytes != 4096)
        return refuse(problem, "a block cannot be %u bytes; give --block-size 4096 or 512",
                      spec->block_bytes);
    shape_layout(request, &spec->layout);
    if (!layout_plan(&spec->layout, request->size_bytes, problem))
        return false;
    spec->size_bytes = roundup(request->size_bytes, spec->block_bytes);
    return true;
}

/* Ids go round, so that a host which missed a deletion does not take a new volume for the old. */
static bool pick_nsid(const struct cluster_map *map, uint32_t *nsid, struct problem *problem)
{
    bool taken[VOLUMES_MAX + 1] = {false};
    for (uint32_t i = 0; i < map->volumes_count; i++)
        taken[map->volumes[i].spec.nsid] = true;
    for (uint32_t step = 0; step < VOLUMES_MAX; step++) {
        *nsid = (map->last_nsid + step) % VOLUMES_MAX + 1;
        if (!taken[*nsid])
            return true;
    }
    return refuse(problem,
                  "all %d namespace ids are in use; delete a volume, or bring back the nodes that "
                  "have yet to erase deleted ones",
                  VOLUMES_MAX);
}

bool edit_plan_volume(const struct edit *edit, const struct volume_create *request,
                      struct map_volume *volume)
{
    const struct change *change = edit->change;
    *volume = (struct map_volume){.spec.uuid = change->fresh_uuids[0],
                                  .spec.source = change->source,
                                  .epoch = 1,
                                  .scrub.ended_unix_s = change->unix_s};
    if (!plan_spec(request, &volume->spec, edit->problem) ||
        !adoption_make_room(&volume->spec, edit->problem) ||
        !pick_nsid(edit->draft, &volume->spec.nsid, edit->problem) ||
        !placement_choose(edit->outlook, request, volume, edit->problem))
        return false;
    for (uint32_t role = 0; role < volume->spec.layout.members_count; role++)
        volume->spec.layout.members[role].uuid = change->fresh_uuids[1 + role];
    volume->visible_bytes = volume->spec.size_bytes;
    return true;
}

bool edit_admit_volume(const struct edit *edit, const struct map_volume *volume)
{
    edit->draft->last_nsid = volume->spec.nsid;
    return map_packed_bytes(edit->draft) <= MAP_BYTES_FOR_VOLUMES ||
           refuse(edit->problem,
                  "the cluster map is as large as the store allows; delete a volume");
}

bool change_create(const struct edit *edit)
{
    const struct volume_create *request = &edit->request->create;
    if (!name_check("volume", request->name, edit->problem))
        return false;
    if (map_volume_named(edit->draft, request->name) != NULL)
        return refuse(edit->problem, "volume %s already exists; choose another name",
                      request->name);
    struct map_volume volume;
    if (!volume_limits_check(&request->limits, edit->problem) ||
        !edit_plan_volume(edit, request, &volume))
        return false;
    volume.limits = request->limits;
    *RECORD_APPEND(edit->draft, volumes) = volume;
    if (!edit_admit_volume(edit, &volume))
        return false;
    edit->change->target = volume.spec.uuid;
    return true;
}

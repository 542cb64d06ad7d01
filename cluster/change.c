#include "cluster/change.h"

#include "cluster/placement.h"
#include "cluster/status.h"
#include "cluster/text.h"
#include "reactor/seam.h"

enum {
    DEFAULT_DATA = 3,
    DEFAULT_PARITY = 1,
    DEFAULT_CHUNK_BYTES = 128 * 1024,
    DEFAULT_BLOCK_BYTES = 4096,
    /* Leaves room for epochs to grow and for nodes to join. */
    MAP_BYTES_FOR_VOLUMES = STORE_VALUE_BYTES_MAX / 8 * 7,
};

static uint32_t or_default(uint32_t value, uint32_t fallback)
{
    return value != 0 ? value : fallback;
}

static bool plan_spec(const struct volume_create *request, struct volume_spec *spec,
                      struct problem *problem)
{
    memcpy(spec->name, request->name, NAME_BYTES);
    spec->journal = request->journal;
    spec->failure_domain = request->failure_domain;
    spec->block_bytes = or_default(request->block_bytes, DEFAULT_BLOCK_BYTES);
    if (spec->block_bytes != 512 && spec->block_bytes != 4096)
        return refuse(problem, "a block cannot be %u bytes; give --block-size 4096 or 512",
                      spec->block_bytes);

    struct layout *layout = &spec->layout;
    layout->level = request->level;
    layout->parity = or_default(request->parity, DEFAULT_PARITY);
    layout->chunk_bytes = or_default(request->chunk_bytes, DEFAULT_CHUNK_BYTES);
    uint32_t listed_data = request->drives_count - MIN(layout->parity, request->drives_count);
    layout->data = or_default(request->data, or_default(listed_data, DEFAULT_DATA));
    if (!layout_plan(layout, request->size_bytes, problem))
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

static bool plan_volume(const struct change *change, const struct outlook *outlook,
                        struct map_volume *volume, struct problem *problem)
{
    const struct volume_create *request = &change->request.create;
    *volume = (struct map_volume){.spec.uuid = change->fresh_uuids[0], .epoch = 1};
    if (!name_check("volume", request->name, problem))
        return false;
    if (map_volume_named(outlook->map, request->name) != NULL)
        return refuse(problem, "volume %s already exists; choose another name", request->name);
    if (!plan_spec(request, &volume->spec, problem) ||
        !pick_nsid(outlook->map, &volume->spec.nsid, problem) ||
        !placement_choose(outlook, request, volume, problem))
        return false;
    for (uint32_t role = 0; role < volume->spec.layout.members_count; role++)
        volume->spec.layout.members[role].uuid = change->fresh_uuids[1 + role];
    return true;
}

static enum change_outcome finish(struct change *change, const struct outlook *outlook,
                                  const struct map_volume *volume)
{
    status_of_volume(outlook, volume, &change->reply.volume);
    memcpy(change->reply.warning, change->reply.volume.note, PROBLEM_BYTES);
    return CHANGE_DONE;
}

static enum change_outcome create_volume(struct change *change, const struct outlook *outlook,
                                         struct cluster_map *draft, struct problem *problem)
{
    const struct map_volume *created = map_volume(outlook->map, &change->fresh_uuids[0]);
    if (created != NULL)
        return finish(change, outlook, created);
    struct map_volume volume;
    if (!plan_volume(change, outlook, &volume, problem))
        return CHANGE_REFUSED;
    *RECORD_APPEND(draft, volumes) = volume;
    draft->last_nsid = volume.spec.nsid;
    if (record_pack(cluster_map_schema(), draft, NULL, 0) > MAP_BYTES_FOR_VOLUMES) {
        refuse(problem, "the cluster map is as large as the store allows; delete a volume");
        return CHANGE_REFUSED;
    }
    return change->request.create.dry_run ? finish(change, outlook, &volume) : CHANGE_DRAFTED;
}

/* Once found by name, a volume is followed by UUID: another may have taken the name since. */
static struct map_volume *find_target(struct change *change, const struct cluster_map *draft,
                                      const char *name, struct problem *problem)
{
    struct map_volume *volume = uuid_is_zero(&change->target) ? map_volume_named(draft, name)
                                                              : map_volume(draft, &change->target);
    if (volume == NULL || !volume_exists(volume)) {
        refuse(problem, "there is no volume '%s'; see braid volume list", name);
        return NULL;
    }
    change->target = volume->spec.uuid;
    return volume;
}

static enum change_outcome delete_volume(struct change *change, struct cluster_map *draft,
                                         struct problem *problem)
{
    struct map_volume *volume = find_target(change, draft, change->request.delete.name, problem);
    if (volume == NULL)
        return uuid_is_zero(&change->target) ? CHANGE_REFUSED : CHANGE_DONE;
    volume->phase = PHASE_DELETING;
    return CHANGE_DRAFTED;
}

static enum change_outcome move_volume(struct change *change, const struct outlook *outlook,
                                       struct cluster_map *draft, struct problem *problem)
{
    const struct volume_move *request = &change->request.move;
    struct map_volume *volume = find_target(change, draft, request->name, problem);
    const struct map_node *to =
        volume == NULL ? NULL : placement_owner_named(outlook, request->to, problem);
    if (to == NULL)
        return CHANGE_REFUSED;
    if (volume->owner == to->id && volume->home == to->id)
        return finish(change, outlook, volume);
    volume->home = to->id;
    if (volume->owner != to->id)
        map_set_owner(volume, to->id, outlook->liveness[volume->owner] == LIVENESS_UP, 0);
    return CHANGE_DRAFTED;
}

static enum change_outcome start_volume(struct change *change, const struct outlook *outlook,
                                        struct cluster_map *draft, struct problem *problem)
{
    struct volume_start *request = &change->request.start;
    struct map_volume *volume = find_target(change, draft, request->name, problem);
    if (volume == NULL)
        return CHANGE_REFUSED;
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    uint32_t torn_id = report == NULL ? 0 : report->torn_id;
    if (request->torn_id == 0)
        request->torn_id = torn_id;
    if (request->torn_id != 0 && volume->forced_id == request->torn_id)
        return finish(change, outlook, volume);
    if (torn_id == 0 || torn_id != request->torn_id) {
        refuse(problem, "%s is not waiting with those torn stripes; see braid status",
               request->name);
        return CHANGE_REFUSED;
    }
    volume->forced_id = torn_id;
    return CHANGE_DRAFTED;
}

enum change_outcome change_apply(struct change *change, const struct outlook *outlook,
                                 struct cluster_map *draft)
{
    struct problem problem;
    enum change_outcome outcome = CHANGE_REFUSED;
    change->reply = (struct admin_reply){.version = ADMIN_VERSION};
    if (change->request.command == ADMIN_VOLUME_CREATE)
        outcome = create_volume(change, outlook, draft, &problem);
    else if (change->request.command == ADMIN_VOLUME_DELETE)
        outcome = delete_volume(change, draft, &problem);
    else if (change->request.command == ADMIN_VOLUME_MOVE)
        outcome = move_volume(change, outlook, draft, &problem);
    else if (change->request.command == ADMIN_VOLUME_START)
        outcome = start_volume(change, outlook, draft, &problem);
    else
        refuse(&problem, "the admin_request names no command; set its `command`");
    if (outcome == CHANGE_REFUSED)
        TEXT_SET(change->reply.error, "%s", problem.text);
    return outcome;
}

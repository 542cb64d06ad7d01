#include "cluster/change_parts.h"
#include "cluster/hosts.h"
#include "cluster/migration.h"
#include "cluster/settings.h"
#include "cluster/status.h"
#include "cluster/text.h"
#include "proto/codec.h"

/* Once found by name, a volume is followed by UUID: another may have taken the name since. */
struct map_volume *edit_volume(const struct edit *edit, const char *name)
{
    struct uuid *target = &edit->change->target;
    struct map_volume *volume = uuid_is_zero(target) ? map_volume_named(edit->draft, name)
                                                     : map_volume(edit->draft, target);
    if (volume == NULL || !volume_exists(volume)) {
        refuse(edit->problem, "there is no volume '%s'; see braid volume list", name);
        return NULL;
    }
    *target = volume->spec.uuid;
    return volume;
}

static bool change_settings(const struct edit *edit)
{
    struct cluster_settings *settings = &edit->draft->settings;
    if (!settings_assign(settings, &edit->request->set, edit->problem))
        return false;
    if (settings->rebuild_paused)
        TEXT_SET(
            edit->change->warning.text,
            "rebuilds are paused, so a degraded volume stays degraded until rebuild-paused=false");
    return true;
}

static bool make_edit(const struct edit *edit)
{
    switch (edit->request->command) {
    case ADMIN_VOLUME_CREATE:
        return change_create(edit);
    case ADMIN_VOLUME_ADOPT:
        return change_adopt(edit);
    case ADMIN_VOLUME_DELETE:
        return change_delete(edit);
    case ADMIN_VOLUME_MOVE:
        return change_move(edit);
    case ADMIN_VOLUME_START:
        return change_start(edit);
    case ADMIN_VOLUME_RESIZE:
        return change_resize(edit);
    case ADMIN_VOLUME_SET:
        return change_set(edit);
    case ADMIN_VOLUME_SCRUB:
        return change_scrub(edit);
    case ADMIN_VOLUME_MIGRATE:
        return change_migrate(edit);
    case ADMIN_CLUSTER_SET:
        return change_settings(edit);
    case ADMIN_HOST_ALLOW:
        return change_host_allow(edit);
    case ADMIN_HOST_DENY:
        return change_host_deny(edit);
    case ADMIN_CLUSTER_REBALANCE:
        return change_cluster_rebalance(edit);
    case ADMIN_CLUSTER_SHUTDOWN:
        return change_cluster_shutdown(edit);
    case ADMIN_CLUSTER_UPGRADE:
        return change_cluster_upgrade(edit);
    case ADMIN_NODE_DRAIN:
        return change_node_drain(edit);
    case ADMIN_NODE_RESUME:
        return change_node_resume(edit);
    case ADMIN_NODE_REMOVE:
        return change_node_remove(edit);
    case ADMIN_DRIVE_SET:
        return change_drive_set(edit);
    case ADMIN_DRIVE_FAIL:
        return change_drive_fail(edit);
    case ADMIN_DRIVE_RESTORE:
        return change_drive_restore(edit);
    case ADMIN_DRIVE_REPLACE:
        return change_drive_replace(edit);
    case ADMIN_DRIVE_REMOVE:
        return change_drive_remove(edit);
    case ADMIN_FS_CREATE:
        return change_fs_create(edit);
    case ADMIN_FS_CHANGE:
        return change_fs(edit);
    default:
        return refuse(edit->problem, "the admin_request names no change; set its `command`");
    }
}

static uint64_t id_of(const struct change *change)
{
    uint64_t halves[2];
    memcpy(halves, &change->fresh_uuids[0], sizeof(halves));
    return halves[0] ^ halves[1];
}

static bool is_made(const struct change *change, const struct cluster_map *map)
{
    for (uint32_t i = 0; i < map->changes_count; i++)
        if (map->changes[i] == id_of(change))
            return true;
    return map_volume(map, &change->fresh_uuids[0]) != NULL;
}

static void mark_made(const struct change *change, struct cluster_map *draft)
{
    if (draft->changes_count == RECENT_CHANGES_MAX)
        memmove(draft->changes, draft->changes + 1, --draft->changes_count * sizeof(uint64_t));
    draft->changes[draft->changes_count++] = id_of(change);
}

/* `volume` is NULL if the change is not about one, or if it is gone. */
static enum change_outcome finish(struct change *change, const struct outlook *outlook,
                                  const struct map_volume *volume)
{
    struct admin_reply *reply = &change->reply;
    enum admin_verb command = change->request.command;
    if (volume != NULL && volume_exists(volume))
        status_of_volume(outlook, volume, &reply->volume);
    const struct map_host *host = map_host_named(outlook->map, change->request.host.nqn);
    if (command == ADMIN_HOST_ALLOW && host != NULL)
        memcpy(reply->sealed, host->sealed, sizeof(reply->sealed));
    reply->fs_term = change->fs_term;
    bool placed = command == ADMIN_VOLUME_CREATE || command == ADMIN_VOLUME_MOVE;
    TEXT_SET(reply->warning, "%s", placed ? reply->volume.note : change->warning.text);
    return CHANGE_DONE;
}

static bool is_dry_run(const struct admin_request *request)
{
    bool creates =
        request->command == ADMIN_VOLUME_CREATE || request->command == ADMIN_VOLUME_ADOPT;
    return (creates && request->create.dry_run) ||
           (request->command == ADMIN_VOLUME_MIGRATE && request->migrate.to.dry_run);
}

static enum change_outcome finish_dry_run(struct change *change, const struct outlook *outlook,
                                          const struct cluster_map *draft)
{
    struct outlook after = *outlook;
    after.map = draft;
    struct migration_status *migration = &change->reply.volume.migration;
    finish(change, &after, map_volume(draft, &change->target));
    if (migration->state != MIGRATION_NONE) {
        migration->state = MIGRATION_PLANNED;
        migration->reason[0] = '\0';
    }
    return CHANGE_DONE;
}

enum change_outcome change_apply(struct change *change, const struct outlook *outlook,
                                 struct cluster_map *draft)
{
    const struct admin_request *request = &change->request;
    change->reply = (struct admin_reply){.version = ADMIN_VERSION};
    if (is_made(change, outlook->map))
        return finish(change, outlook, map_volume(outlook->map, &change->target));

    struct problem problem;
    change->warning.text[0] = '\0';
    change->refusal_may_pass = false;
    if (!make_edit(&(struct edit){change, request, outlook, draft, &problem})) {
        TEXT_SET(change->reply.error, "%s", problem.text);
        return CHANGE_REFUSED;
    }
    migration_align(draft);
    if (is_dry_run(request))
        return finish_dry_run(change, outlook, draft);
    if (record_equal(cluster_map_schema(), draft, outlook->map))
        return finish(change, outlook, map_volume(draft, &change->target));
    mark_made(change, draft);
    return CHANGE_DRAFTED;
}

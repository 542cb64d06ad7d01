/* Creating and deleting file systems, and saying where they are mounted. */
#include "cluster/change_parts.h"
#include "cluster/filesystems.h"
#include "cluster/text.h"
#include "proto/codec.h"
#include "reactor/seam.h"

enum {
    MAP_BYTES_FOR_FILESYSTEMS =
        STORE_VALUE_BYTES_MAX / 4 * 3 /* rebuilds and events need the rest */
};

/* Counts every reason at its longest, so that no report can overfill the map. */
static bool check_room(const struct edit *edit)
{
    size_t bytes = map_packed_bytes(edit->draft);
    for (uint32_t i = 0; i < edit->draft->filesystems_count; i++)
        bytes += (edit->draft->filesystems[i].mounts_count + (size_t)1) * FS_REASON_BYTES;
    return bytes <= MAP_BYTES_FOR_FILESYSTEMS ||
           refuse(edit->problem, "the cluster map is as large as the store allows; unmount or "
                                 "delete a file system");
}

static bool take_volume(const struct edit *edit, struct filesystem *fs, const struct uuid *uuid)
{
    const struct map_volume *volume = map_volume(edit->draft, uuid);
    if (volume == NULL || !volume_is_shown(volume))
        return refuse(edit->problem, "one of the volumes has been deleted; see braid volume list");
    const char *name = volume->spec.name;
    if (volume->phase != PHASE_ACTIVE)
        return refuse(edit->problem, "%s is still being created; see braid volume wait %s", name,
                      name);
    if (volume->spec.protected)
        return refuse(edit->problem,
                      "%s is protected; run braid volume set %s protected=false first", name, name);
    struct fs_volume *entry = RECORD_APPEND(fs, volumes);
    *entry = (struct fs_volume){.uuid = *uuid, .size_bytes = volume->visible_bytes};
    TEXT_SET(entry->name, "%s", name);
    return true;
}

static bool same_host(const char *address, const char *other)
{
    size_t length = strcspn(address, "/");
    return length == strcspn(other, "/") && strncmp(address, other, length) == 0;
}

static bool check_beside(const struct fs_spec *spec, const struct fs_spec *other,
                         struct problem *problem)
{
    if (spec->type != other->type)
        return true;
    if (spec->type == FS_OCFS2 && spec->ocfs2.port != other->ocfs2.port)
        return refuse(problem, "OCFS2 has one port for all, and %s uses %u; give that one",
                      other->name, other->ocfs2.port);
    if (spec->type == FS_NFS && same_host(spec->nfs.address, other->nfs.address))
        return refuse(problem, "%s is served at %s already; give another address", other->name,
                      other->nfs.address);
    return true;
}

bool change_fs_create(const struct edit *edit)
{
    const struct fs_create *request = &edit->request->fs_create;
    struct cluster_map *draft = edit->draft;
    if (draft->filesystems_count == FILESYSTEMS_MAX)
        return refuse(edit->problem, "there are %d file systems, which is the most; delete one",
                      FILESYSTEMS_MAX);
    if (request->spec.type == FS_NFS && request->spec.servers_count == 0)
        return refuse(edit->problem, "NFS needs a node to serve it; name some with --servers");
    struct filesystem *fs = RECORD_APPEND(draft, filesystems);
    fs->spec = request->spec;
    for (uint32_t i = 0; i < request->volumes_count; i++)
        if (!take_volume(edit, fs, &request->volumes[i]))
            return false;
    if (!filesystem_check(draft, fs, edit->problem))
        return false;
    for (const struct filesystem *other = draft->filesystems; other < fs; other++)
        if (!check_beside(&fs->spec, &other->spec, edit->problem))
            return false;
    return check_room(edit);
}

bool edit_check_ready(const struct edit *edit, const struct filesystem *fs)
{
    return fs->phase == FS_READY ||
           refuse(edit->problem, "%s is being %s; if that was cut short, run braid fs delete %s",
                  fs->spec.name, fs->phase == FS_CREATING ? "created" : "deleted", fs->spec.name);
}

static bool finish(const struct edit *edit, struct filesystem *fs)
{
    if (fs->phase == FS_CREATING)
        fs->phase = FS_READY;
    return edit_check_ready(edit, fs);
}

/* A failure under an earlier order says nothing of this one. */
static void give_order(struct fs_mount *mount, bool leaving)
{
    mount->leaving = leaving;
    if (mount->state != FS_FAILED && mount->state != FS_STOPPED)
        return;
    mount->state = FS_PENDING;
    mount->reason[0] = '\0';
}

/* A node says that it is no longer stopped before it mounts, so such a mount can go at once. */
static void withdraw_mounts(struct filesystem *fs, const char *node)
{
    for (uint32_t i = fs->mounts_count; i-- > 0;) {
        struct fs_mount *mount = &fs->mounts[i];
        if (node[0] != '\0' && strcmp(mount->node, node) != 0)
            continue;
        if (mount->state == FS_STOPPED)
            filesystem_drop_mount(fs, mount);
        else
            give_order(mount, true);
    }
}

static bool begin_deletion(const struct edit *edit, struct filesystem *fs)
{
    if (fs->spec.type == FS_SCALE) /* its nodes only report on their devices */
        fs->mounts_count = 0;
    if (fs->mounts_count > 0 && !edit->request->fs.force)
        return refuse(edit->problem, "%s is mounted on %s; run braid fs unmount %s --all first",
                      fs->spec.name, fs->mounts[0].node, fs->spec.name);
    withdraw_mounts(fs, "");
    fs->phase = FS_DELETING;
    return true;
}

static bool forget(const struct edit *edit, struct filesystem *fs)
{
    struct cluster_map *draft = edit->draft;
    if (fs->phase != FS_DELETING)
        return refuse(edit->problem, "%s is not being deleted; use braid fs delete", fs->spec.name);
    if (fs->service.node[0] != '\0' && !edit->request->fs.force)
        return refuse(edit->problem, "%s still serves %s; see braid fs status", fs->service.node,
                      fs->spec.name);
    record_free(filesystem_schema(), fs);
    size_t later_count = (size_t)(draft->filesystems + --draft->filesystems_count - fs);
    memmove(fs, fs + 1, later_count * sizeof(*fs));
    return true;
}

static bool lies_within(const char *directory, const char *parent)
{
    size_t length = strlen(parent);
    return strncmp(directory, parent, length) == 0 &&
           (directory[length] == '\0' || directory[length] == '/');
}

/* Mounts are made in no order, so one could hide another that lies within it. */
static bool check_directory_free(const struct edit *edit, const struct filesystem *fs,
                                 const char *node)
{
    const char *wanted = edit->request->fs.directory;
    for (uint32_t i = 0; i < edit->draft->filesystems_count; i++) {
        const struct filesystem *other = &edit->draft->filesystems[i];
        const struct fs_mount *mount = filesystem_mount_on(other, node);
        if (mount == NULL)
            continue;
        bool overlaps =
            lies_within(wanted, mount->directory) || lies_within(mount->directory, wanted);
        if (other == fs ? strcmp(mount->directory, wanted) != 0 : overlaps)
            return refuse(edit->problem, "%s has %s at %s; run braid fs unmount %s there first",
                          node, other->spec.name, mount->directory, other->spec.name);
    }
    return true;
}

static bool mount_on(const struct edit *edit, struct filesystem *fs, const struct map_node *node)
{
    if (fs->spec.type == FS_OCFS2 && node->id > OCFS2_NODE_ID_MAX)
        return refuse(edit->problem, "%s has id %u, and OCFS2 takes none above %d; use NFS there",
                      node->name, node->id, OCFS2_NODE_ID_MAX);
    if (node->duty.order == NODE_ORDER_REMOVE)
        return refuse(edit->problem, "%s is being removed; see braid node resume", node->name);
    if (!check_directory_free(edit, fs, node->name))
        return false;
    struct fs_mount *mount = filesystem_mount_on(fs, node->name);
    if (mount == NULL)
        mount = RECORD_APPEND(fs, mounts);
    give_order(mount, false);
    TEXT_SET(mount->node, "%s", node->name);
    TEXT_SET(mount->directory, "%s", edit->request->fs.directory);
    return true;
}

static bool add_mounts(const struct edit *edit, struct filesystem *fs)
{
    const struct fs_change *request = &edit->request->fs;
    bool checks_devices = fs->spec.type == FS_SCALE && fs->phase == FS_CREATING;
    if (!(checks_devices || edit_check_ready(edit, fs)) ||
        !mount_directory_check(request->directory, edit->problem))
        return false;
    for (uint32_t i = 0; i < edit->draft->nodes_count; i++) {
        const struct map_node *node = &edit->draft->nodes[i];
        bool meant = request->node[0] == '\0' ? node->duty.order != NODE_ORDER_REMOVE
                                              : strcmp(node->name, request->node) == 0;
        if (meant && !mount_on(edit, fs, node))
            return false;
    }
    if (fs->spec.type == FS_OCFS2 && fs->mounts_count > fs->spec.ocfs2.slots)
        return refuse(edit->problem, "%s has slots for %u nodes only; unmount it on another",
                      fs->spec.name, fs->spec.ocfs2.slots);
    return check_room(edit);
}

static bool report_mount(const struct edit *edit, struct filesystem *fs)
{
    const struct fs_change *request = &edit->request->fs;
    struct fs_mount *mount = filesystem_mount_on(fs, request->node);
    if (mount == NULL || strcmp(mount->directory, request->directory) != 0)
        return true;
    mount->state = request->state;
    TEXT_SET(mount->reason, "%s", request->reason);
    if (mount->leaving && mount->state == FS_STOPPED)
        filesystem_drop_mount(fs, mount);
    return true;
}

bool change_fs(const struct edit *edit)
{
    const struct fs_change *request = &edit->request->fs;
    struct filesystem *fs = map_filesystem(edit->draft, &request->uuid);
    if (fs == NULL)
        return request->action == FS_DO_FORGET ||
               refuse(edit->problem, "the file system has been deleted; see braid fs status");
    if (request->node[0] != '\0' && map_node_named(edit->draft, request->node) == NULL)
        return refuse(edit->problem, "there is no node '%s'; see braid node list", request->node);
    switch (request->action) {
    case FS_DO_FINISH:
        return finish(edit, fs);
    case FS_DO_DELETE:
        return begin_deletion(edit, fs);
    case FS_DO_FORGET:
        return forget(edit, fs);
    case FS_DO_MOUNT:
        return add_mounts(edit, fs);
    case FS_DO_UNMOUNT:
        withdraw_mounts(fs, request->node);
        return true;
    case FS_DO_REPORT_MOUNT:
        return report_mount(edit, fs);
    case FS_DO_CLAIM:
        return change_fs_claim(edit, fs);
    case FS_DO_RESIGN:
        return change_fs_resign(edit, fs);
    case FS_DO_REPORT_SERVICE:
        return change_fs_report_service(edit, fs);
    default:
        return refuse(edit->problem, "the fs_change names no change; set its `action`");
    }
}

/* Removes a node, by removing its drives, or puts one back into service. */
#include "cluster/change_parts.h"
#include "cluster/duty.h"
#include "cluster/filesystems.h"
#include "cluster/handover.h"
#include "cluster/migration.h"
#include "cluster/relocation.h"

struct map_node *edit_node(const struct edit *edit)
{
    const char *name = edit->request->node.name;
    struct map_node *node = map_node_named(edit->draft, name);
    if (node == NULL)
        refuse(edit->problem, "there is no node '%s'; see braid node list", name);
    return node;
}

static void keep_drives(struct cluster_map *draft, uint16_t node)
{
    for (uint32_t i = 0; i < draft->drives_count; i++) {
        struct map_drive *drive = &draft->drives[i];
        if (drive->node != node)
            continue;
        drive->then_remove = false;
        if (drive->order == ORDER_REMOVE) {
            drive->order = ORDER_USE;
            drive->replace_with = (struct uuid){{0}};
        }
    }
}

bool change_node_resume(const struct edit *edit)
{
    const char *name = edit->request->node.name;
    if (duty_was_removed(edit->draft, name)) {
        duty_forget_removal(edit->draft, name);
        return true;
    }
    struct map_node *node = edit_node(edit);
    if (node == NULL)
        return false;
    if (node->duty.order == NODE_ORDER_REMOVE)
        keep_drives(edit->draft, node->id);
    node->duty = (struct node_duty){0};
    return true;
}

static bool is_leaving(const struct cluster_map *map, const struct map_volume *volume,
                       uint32_t slot)
{
    uint16_t node = map_member_drive(map, volume, slot)->node;
    return map_node(map, node)->duty.order == NODE_ORDER_REMOVE;
}

/* For the members of every node that is being removed, as they compete for the same space. */
static bool book_room(struct relocation *relocation, struct map_volume volume,
                      struct problem *problem)
{
    const struct cluster_map *map = relocation->outlook->map;
    struct layout *layout = &volume.spec.layout;
    for (uint32_t role = 0; role < layout->members_count; role++) {
        uint32_t slot = newcomer_slot(role);
        if (!is_leaving(map, &volume, role) ||
            (layout_slot(layout, slot) != NULL && !is_leaving(map, &volume, slot)))
            continue;
        const struct map_drive *drive = relocation_pick(relocation, &volume, role);
        char name[DRIVE_NAME_BYTES];
        if (drive == NULL)
            return refuse(problem,
                          "the member of volume %s on %s has nowhere to go: no drive of another "
                          "node has room for it within the placement rules; add a node or a drive",
                          volume.spec.name,
                          map_drive_name(map, map_member_drive(map, &volume, role), name));
        relocation_take(relocation, &volume, drive);
        layout_set_newcomer(layout, role, &(struct layout_member){volume.spec.uuid, drive->uuid});
    }
    return true;
}

static bool check_room(const struct edit *edit)
{
    struct outlook after = *edit->outlook;
    after.map = edit->draft;
    struct relocation relocation = relocation_begin(&after);
    bool fits = true;
    for (uint32_t i = 0; fits && i < after.map->volumes_count; i++)
        fits = !volume_exists(&after.map->volumes[i]) ||
               book_room(&relocation, after.map->volumes[i], edit->problem);
    relocation_end(&relocation);
    return fits;
}

/* It follows its volume, which stands before it in the map and so has its new home already. */
static bool rehouse_destination(const struct edit *edit, uint16_t node, struct map_volume *draft)
{
    bool stuck =
        map_roles_on(edit->draft, draft, node) != 0 && !outlook_serving(edit->outlook, draft);
    if (stuck || (draft->home == node && is_tied_to_home(draft)))
        return refuse_for_destination(edit, draft, edit->request->node.name);
    if (draft->home == node)
        draft->home = migration_principal(edit->draft, draft)->home;
    return true;
}

static bool rehouse(const struct edit *edit, struct handover *handover, uint32_t index)
{
    const struct map_volume *volume = &edit->outlook->map->volumes[index];
    struct map_volume *draft = &edit->draft->volumes[index];
    uint16_t node = handover->from;
    bool housed_here = volume->owner == node || volume->home == node;
    if (!volume_exists(volume) || (!housed_here && map_roles_on(edit->draft, volume, node) == 0))
        return true;
    if (volume_is_destination(volume))
        return rehouse_destination(edit, node, draft);
    if (objectives_pinned_node(edit->draft, volume) == node) {
        refuse_pinned(edit->draft, volume, edit->problem);
        return refuse(edit->problem, "%s, or delete it", edit->problem->text);
    }
    if (!outlook_serving(edit->outlook, volume)) {
        edit->change->refusal_may_pass = true;
        return refuse(edit->problem,
                      "volume %s is offline and may need %s; bring it back first (see braid "
                      "status), or delete it",
                      volume->spec.name, edit->request->node.name);
    }
    uint16_t next = housed_here ? handover_pick(handover, volume, UINT32_MAX, edit->problem) : 0;
    if (next != 0 && volume->home == node)
        draft->home = next;
    if (next != 0 && volume->owner == node)
        map_set_owner(draft, next, true, 0);
    return !housed_here || next != 0;
}

static uint16_t another_node(const struct cluster_map *map)
{
    for (uint32_t i = 0; i < map->nodes_count; i++)
        if (map->nodes[i].duty.order != NODE_ORDER_REMOVE)
            return map->nodes[i].id;
    return 0;
}

/* A deleted volume keeps an owner and a home until the last of its members has been erased. */
static void pass_on_deleted(struct cluster_map *draft, uint16_t from, uint16_t to)
{
    for (uint32_t i = 0; i < draft->volumes_count; i++) {
        struct map_volume *volume = &draft->volumes[i];
        if (!volume_exists(volume) && volume->home == from)
            volume->home = to;
        if (!volume_exists(volume) && volume->owner == from)
            volume->owner = to;
    }
}

static bool has_another_server(const struct cluster_map *map, const struct filesystem *fs)
{
    for (uint32_t i = 0; i < fs->spec.servers_count; i++)
        if (map_node_named(map, fs->spec.servers[i])->duty.order != NODE_ORDER_REMOVE)
            return true;
    return false;
}

/* Once it has left the map, nothing would tell its machine to let go. */
static bool check_let_go(const struct edit *edit, const struct filesystem *fs,
                         const struct map_node *node)
{
    const char *name = fs->spec.name;
    const struct fs_mount *mount = filesystem_mount_on(fs, node->name);
    bool uses =
        (mount != NULL && mount->state != FS_STOPPED) || strcmp(fs->service.node, node->name) == 0;
    if (fs->spec.type == FS_NFS && !has_another_server(edit->draft, fs))
        return refuse(edit->problem,
                      "%s is the last node that may serve %s; run braid fs delete %s first",
                      node->name, name, name);
    if (fs->spec.type != FS_SCALE && uses && outlook_report(edit->outlook, node->id) != NULL)
        return refuse(edit->problem, "%s mounts or serves %s; stop braid-fs.service there first",
                      node->name, name);
    return true;
}

bool change_node_remove(const struct edit *edit)
{
    if (duty_was_removed(edit->draft, edit->request->node.name))
        return true;
    struct map_node *node = edit_node(edit);
    if (node == NULL || node->duty.order == NODE_ORDER_REMOVE)
        return node != NULL;
    node->duty = (struct node_duty){.order = NODE_ORDER_REMOVE};
    uint16_t heir = another_node(edit->draft);
    if (heir == 0)
        return refuse(edit->problem, "%s is the last node; stop it with braid cluster shutdown",
                      node->name);
    for (uint32_t i = 0; i < edit->draft->filesystems_count; i++)
        if (!check_let_go(edit, &edit->draft->filesystems[i], node))
            return false;
    duty_order_drives_out(edit->draft, node->id);
    pass_on_deleted(edit->draft, node->id, heir);

    struct handover handover;
    handover_begin(&handover, edit->outlook, node->id);
    for (uint32_t i = 0; i < edit->draft->volumes_count; i++)
        if (!rehouse(edit, &handover, i))
            return false;
    migration_align(edit->draft);
    return check_room(edit);
}

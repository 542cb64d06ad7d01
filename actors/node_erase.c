/*
 * Erases this node's members of deleted volumes. Only a record in PHASE_DELETING orders that: a
 * member that the map does not mention may be all that is left of a volume.
 */
#include "actors/node_state.h"

#define ERASE_REPEAT_NS SECOND_NS

static struct erasure *find_erasure(const struct node *node, const struct uuid *member)
{
    for (uint32_t i = 0; i < node->erasures_count; i++)
        if (uuid_equal(&node->erasures[i].member, member))
            return &node->erasures[i];
    return NULL;
}

void node_on_member_erased(struct node *node, const struct uuid *member)
{
    struct erasure *erasure = find_erasure(node, member);
    if (erasure != NULL)
        erasure->done = true;
}

static actor_id working_drive(const struct node *node, const struct uuid *uuid)
{
    for (uint32_t i = 0; i < node->setup.drive_count; i++)
        if (uuid_equal(&node->drives[i].uuid, uuid) && node->drives[i].fault == FAULT_NONE)
            return view_of(&node->actor)->drives[i].actor;
    return 0;
}

/* An owner that has yet to hear of the deletion could create the member again. */
static bool owner_has_let_go(const struct outlook *outlook, const struct map_volume *volume)
{
    const struct peer_report *report = outlook_report(outlook, volume->owner);
    if (report == NULL)
        return outlook->liveness[volume->owner] == LIVENESS_DOWN;
    return report->map_revision >= outlook->map_revision &&
           outlook_running(outlook, volume->owner, volume) == NULL;
}

/* Returns whether the member is gone. */
static bool erase_member(struct node *node, const struct map_volume *volume, uint32_t role)
{
    const struct layout_member *member = &volume->spec.layout.members[role];
    struct erasure *erasure = find_erasure(node, &member->uuid);
    if (erasure == NULL) {
        node->erasures = reallocate(node->erasures, node->erasures_count + 1, sizeof(*erasure));
        erasure = &node->erasures[node->erasures_count++];
        *erasure = (struct erasure){.member = member->uuid};
    }
    erasure->wanted = true;
    struct outlook outlook = outlook_of(&node->actor);
    actor_id drive = working_drive(node, &member->drive);
    if (!erasure->done && drive != 0 && owner_has_let_go(&outlook, volume) &&
        node_due(node, erasure->repeat_ns)) {
        SEND(&node->actor, drive, member_erase, .member = member->uuid);
        erasure->repeat_ns = node_now_ns(node) + ERASE_REPEAT_NS;
        (void)node_due(node, erasure->repeat_ns);
    }
    return erasure->done;
}

static uint32_t erase_members(struct node *node, const struct map_volume *volume)
{
    uint32_t roles =
        map_roles_on(&node->view.map, volume, node_self(node)) & ~volume->erased_members;
    uint32_t erased = 0;
    for (uint32_t role = 0; role < volume->spec.layout.members_count; role++)
        if (has_role(roles, role) && erase_member(node, volume, role))
            erased |= 1U << role;
    return erased;
}

static void forget_recorded(struct node *node)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < node->erasures_count; i++) {
        if (!node->erasures[i].wanted)
            continue;
        node->erasures[kept] = node->erasures[i];
        node->erasures[kept++].wanted = false;
    }
    node->erasures_count = kept;
}

/* It removes records from the draft, so it follows the reviews that find them by position. */
void node_erase_review(struct node *node)
{
    const struct cluster_map *map = &node->view.map;
    struct cluster_map *draft = NULL;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        uint32_t erased =
            volume_exists(&map->volumes[i]) ? 0 : erase_members(node, &map->volumes[i]);
        if (erased != 0)
            draft = node_draft(node);
        if (draft != NULL)
            draft->volumes[i].erased_members |= erased;
    }
    if (draft != NULL)
        map_drop_erased(draft);
    forget_recorded(node);
}

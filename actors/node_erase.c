/*
 * Erases this node's retired members, and its members of deleted volumes. Only the map orders that:
 * a member that it does not mention may be all that is left of a volume.
 */
#include "actors/node_state.h"
#include "cluster/removal.h"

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
    for (uint32_t i = 0; i < view_of(&node->actor)->drive_count; i++)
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
static bool erase_member(struct node *node, const struct layout_member *member, bool allowed)
{
    struct erasure *erasure = find_erasure(node, &member->uuid);
    if (erasure == NULL) {
        node->erasures = reallocate(node->erasures, node->erasures_count + 1, sizeof(*erasure));
        erasure = &node->erasures[node->erasures_count++];
        *erasure = (struct erasure){.member = member->uuid};
    }
    erasure->wanted = true;
    actor_id drive = working_drive(node, &member->drive);
    if (!erasure->done && drive != 0 && allowed && node_due(node, erasure->repeat_ns)) {
        SEND(&node->actor, drive, member_erase, .member = member->uuid);
        erasure->repeat_ns = node_now_ns(node) + ERASE_REPEAT_NS;
        (void)node_due(node, erasure->repeat_ns);
    }
    return erasure->done;
}

static bool is_here(const struct node *node, const struct layout_member *member)
{
    return map_drive(&node->view.map, &member->drive)->node == node_self(node);
}

static void erase_deleted(struct node *node, const struct map_volume *volume)
{
    struct outlook outlook = outlook_of(&node->actor);
    slot_set erased = 0;
    EACH_BIT (slot, layout_slots(&volume->spec.layout) & ~volume->erased_members) {
        const struct layout_member *member = layout_slot(&volume->spec.layout, slot);
        if (is_here(node, member) && erase_member(node, member, owner_has_let_go(&outlook, volume)))
            erased |= bit_of(slot);
    }
    struct map_volume *draft = erased != 0 ? node_draft_volume(node, volume) : NULL;
    if (draft != NULL)
        draft->erased_members |= erased;
}

/* From the last to the first, so that those still to come keep their places in the draft. */
static void erase_retired(struct node *node)
{
    const struct cluster_map *map = &node->view.map;
    for (uint32_t i = map->retired_count; i-- > 0;) {
        const struct layout_member *member = &map->retired[i].member;
        bool erased = is_here(node, member) && erase_member(node, member, true);
        struct cluster_map *draft = erased ? node_draft(node) : NULL;
        if (draft != NULL)
            draft->retired[i] = draft->retired[--draft->retired_count];
    }
}

static void advance_removals(struct node *node)
{
    struct outlook outlook = outlook_of(&node->actor);
    for (uint32_t i = 0; i < outlook.map->drives_count; i++) {
        const struct map_drive *drive = &outlook.map->drives[i];
        struct cluster_map *draft = removal_is_due(&outlook, drive) ? node_draft(node) : NULL;
        if (draft != NULL)
            removal_advance(draft, &drive->uuid);
    }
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
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (!volume_exists(&map->volumes[i]) && !volume_is_destination(&map->volumes[i]))
            erase_deleted(node, &map->volumes[i]);
    erase_retired(node);
    advance_removals(node);
    if (node->store.drafted && !node->store.request.pending)
        map_drop_erased(&node->store.draft);
    forget_recorded(node);
}

/*
 * Drains a node. The one swap that marks it also hands its volumes over, and each check counts
 * what the map has ordered as done, so of two drains that race the second sees the first.
 */
#include "cluster/change_parts.h"
#include "cluster/duty.h"
#include "cluster/handover.h"
#include "cluster/objectives.h"

#define REBUILD_AFTER_DEFAULT_MS UINT64_C(3600000)
#define REBUILD_AFTER_MAX_MS (REBUILD_AFTER_DEFAULT_MS * 24 * 3650)

/* A volume that the drain affects. */
struct affected {
    const struct map_volume *volume;
    const struct volume_report *report;
    uint32_t going;   /* the roles on the node */
    uint32_t staying; /* those that work elsewhere, and have no order to stop */
};

static const struct map_drive *drive_of(const struct edit *edit, const struct affected *affected,
                                        uint32_t role)
{
    return map_serving_drive(edit->outlook->map, affected->volume, affected->report, role);
}

static void sort_roles(const struct edit *edit, uint16_t node, struct affected *affected)
{
    const struct cluster_map *map = edit->outlook->map;
    affected->staying = outlook_sound_roles(edit->outlook, affected->volume, affected->report);
    for (uint32_t role = 0; role < affected->volume->spec.layout.members_count; role++) {
        const struct map_drive *drive = drive_of(edit, affected, role);
        if (drive->node == node)
            affected->going |= bit_of(role);
        if (drive->node == node || drive->order == ORDER_FAIL ||
            map_node(map, drive->node)->duty.order == NODE_ORDER_DRAIN)
            affected->staying &= ~bit_of(role);
    }
}

static bool refuse_for_role(const struct edit *edit, const struct affected *affected, uint32_t role)
{
    const struct map_drive *drive = drive_of(edit, affected, role);
    const struct map_node *other = map_node(edit->outlook->map, drive->node);
    char name[DRIVE_NAME_BYTES];
    map_drive_name(edit->outlook->map, drive, name);
    if (other->duty.order == NODE_ORDER_DRAIN)
        return refuse(edit->problem, "while %s is drained; run braid node resume %s --wait first",
                      other->name, other->name);
    if (outlook_report(edit->outlook, other->id) == NULL)
        return refuse(edit->problem, "while %s is down; start that node first", other->name);
    if (affected->report->members[role] != MEMBER_REBUILDING)
        return refuse(edit->problem, "while it lacks its member on %s; see braid status", name);
    return refuse(edit->problem, "while its member on %s is catching up; see braid volume wait %s",
                  name, affected->volume->spec.name);
}

static bool check_redundancy(const struct edit *edit, const struct affected *affected)
{
    const struct volume_spec *spec = &affected->volume->spec;
    struct grouping grouping = layout_grouping(&spec->layout);
    uint32_t others = bits_below(spec->layout.members_count) & ~affected->going;
    if (affected->going != 0 && affected->report->health == VOLUME_RESYNCING)
        return refuse(edit->problem, "until its resync ends; see braid volume wait %s", spec->name);
    if (!roles_suffice(grouping, others))
        return refuse(edit->problem, "as it has no redundancy for that; move its members with "
                                     "braid drive replace, or stop the node and let its I/O wait");
    EACH_BIT (role, others & ~affected->staying)
        if (count_bits(affected->staying & group_of(grouping, role)) < grouping.data)
            return refuse_for_role(edit, affected, role);
    return true;
}

static slot_set slots_on(const struct cluster_map *map, const struct map_volume *volume,
                         uint16_t node)
{
    slot_set slots = 0;
    EACH_BIT (slot, layout_slots(&volume->spec.layout))
        if (map_member_drive(map, volume, slot)->node == node)
            slots |= bit_of(slot);
    return slots;
}

static bool check_volume(const struct edit *edit, uint16_t node, struct affected *affected)
{
    const struct map_volume *volume = affected->volume;
    if (!report_is_serving(volume, affected->report)) {
        edit->change->refusal_may_pass = true; /* it may be between two owners */
        return refuse(edit->problem, "while it is offline; see braid status");
    }
    uint32_t arriving = newcomers_in(slots_on(edit->outlook->map, volume, node));
    if ((arriving & volume->rebalancing) != 0)
        return refuse(edit->problem, "while a member moves there; run braid cluster rebalance "
                                     "with --wait or --stop first");
    if ((arriving & ~volume->withdrawn) != 0)
        return refuse(edit->problem, "while it builds a member there; see braid volume show %s",
                      volume->spec.name);
    sort_roles(edit, node, affected);
    return check_redundancy(edit, affected);
}

static bool relieve_of(const struct edit *edit, struct handover *handover, uint32_t index)
{
    const struct outlook *outlook = edit->outlook;
    const struct map_volume *volume = &outlook->map->volumes[index];
    struct map_volume *draft = &edit->draft->volumes[index];
    uint16_t node = handover->from;
    bool owned = volume->owner == node && !volume_is_destination(volume);
    if (!volume_exists(volume) || (!owned && slots_on(outlook->map, volume, node) == 0))
        return true;
    if (objectives_pinned_node(outlook->map, volume) == node) {
        refuse_pinned(outlook->map, volume, edit->problem);
        return refuse(edit->problem, "%s, or stop the node and let its I/O wait",
                      edit->problem->text);
    }
    struct affected affected = {volume, .report = outlook_owner_report(outlook, volume)};
    if (!check_volume(edit, node, &affected))
        return volume_is_destination(volume)
                   ? refuse_for_destination(edit, volume, edit->request->node.name)
                   : refuse(edit->problem, "volume %s cannot do without %s %s", volume->spec.name,
                            edit->request->node.name, edit->problem->text);
    draft->absent_at_drain =
        bits_below(volume->spec.layout.members_count) & ~(affected.staying | affected.going);
    if (!owned)
        return true;
    uint16_t successor = handover_pick(handover, volume, affected.staying, edit->problem);
    edit->change->refusal_may_pass = successor == 0;
    if (successor != 0)
        map_set_owner(draft, successor, true, 0);
    return successor != 0;
}

/* A node that is only rebooted is waited for as long as one that has crashed. */
static struct node_duty drained_duty(const struct edit *edit)
{
    const struct node_change *request = &edit->request->node;
    uint64_t wait_ms = request->rebuild_after_ms;
    if (wait_ms == 0)
        wait_ms = MAX(edit->draft->settings.rebuild_after_ms,
                      request->until_restart ? 0 : REBUILD_AFTER_DEFAULT_MS);
    return (struct node_duty){.order = NODE_ORDER_DRAIN,
                              .until_restart = request->until_restart,
                              .rebuild_unix_s = edit->change->unix_s + howmany(wait_ms, 1000)};
}

bool change_node_drain(const struct edit *edit)
{
    struct map_node *node = edit_node(edit);
    if (node == NULL)
        return false;
    if (edit->request->node.rebuild_after_ms > REBUILD_AFTER_MAX_MS)
        return refuse(edit->problem, "--rebuild-after is out of range; give at most 3650d");
    if (node->duty.order == NODE_ORDER_REMOVE)
        return refuse(edit->problem, "%s is being removed; braid node resume %s calls that off",
                      node->name, node->name);
    bool drained = node->duty.order == NODE_ORDER_DRAIN;
    if (drained && edit->request->node.until_restart)
        return true;

    struct handover handover;
    handover_begin(&handover, edit->outlook, node->id);
    for (uint32_t i = 0; !drained && i < edit->draft->volumes_count; i++)
        if (!relieve_of(edit, &handover, i))
            return false;
    bool shut_down = node->duty.shut_down;
    node->duty = drained_duty(edit);
    node->duty.shut_down = shut_down;
    return true;
}

/*
 * Watches the members of a volume that is serving. Once a round it tells those attached which
 * transactions are complete, which also finds out if one has gone; and it probes the absent.
 */
#include "actors/volume_state.h"
#include "cluster/duty.h"
#include "cluster/objectives.h"
#include "raid/seal.h"

#define PROBE_DELAY_NS (100 * MILLISECOND_NS)
#define PROBE_DOWN_NODE_DELAY_NS (2 * SECOND_NS)

enum {
    /* A member that keeps failing costs hosts a pause each time, so it is asked ever later. */
    PROBE_DOUBLINGS_MAX = 7
};

/* NULL if the map does not have it. */
static const struct map_drive *member_drive(const struct volume *volume, uint32_t slot)
{
    return map_drive(&view_of(&volume->actor)->node_view->map,
                     &layout_slot(&volume->spec.layout, slot)->drive);
}

static uint16_t member_node(const struct volume *volume, uint32_t slot)
{
    const struct map_drive *drive = member_drive(volume, slot);
    return drive == NULL ? 0 : drive->node;
}

enum liveness member_liveness(const struct volume *volume, uint32_t slot)
{
    const struct core_view *view = view_of(&volume->actor);
    uint16_t node = member_node(volume, slot);
    if (node == view->node_id)
        return LIVENESS_UP;
    return node == 0 ? LIVENESS_DOWN : view->node_view->liveness[node];
}

/* A volume that lies wholly on its owner goes and returns with it, and is whole when it does. */
bool owner_crash_degrades(const struct volume *volume)
{
    uint32_t own = 0;
    EACH_BIT (role, all_roles(volume))
        if (member_node(volume, role) == view_of(&volume->actor)->node_id)
            own |= bit_of(role);
    return own != 0 && own != all_roles(volume);
}

bool members_tear_blocks(const struct volume *volume)
{
    EACH_BIT (role, all_roles(volume)) {
        const struct map_drive *drive = member_drive(volume, role);
        if (drive != NULL && drive->atomic_bytes < volume->spec.block_bytes)
            return true;
    }
    return false;
}

slot_set members_ordered_out(const struct volume *volume)
{
    slot_set slots = 0;
    EACH_BIT (slot, all_slots(volume)) {
        const struct map_drive *drive = member_drive(volume, slot);
        if (drive != NULL && drive->order == ORDER_FAIL)
            slots |= bit_of(slot);
    }
    return slots;
}

/* Before it has served, it can only go by the nodes. */
static uint32_t working_roles(const struct volume *volume)
{
    if (volume->served.current != 0)
        return volume->served.current & holders_in(volume->reachable);
    uint32_t roles = 0;
    EACH_BIT (role, all_roles(volume))
        if (member_liveness(volume, role) != LIVENESS_DOWN)
            roles |= bit_of(role);
    return roles;
}

slot_set members_left_out(const struct volume *volume)
{
    const struct cluster_map *map = &view_of(&volume->actor)->node_view->map;
    slot_set slots = members_ordered_out(volume);
    if (!duty_any_drained(map))
        return slots;
    const struct map_volume *record = volume_record(volume);
    return slots | duty_resting_slots(map, &volume->spec.layout, working_roles(volume),
                                      record != NULL ? record->absent_at_drain : 0);
}

/* Whatever the operator has said, a member stays for as long as the volume needs it. */
uint32_t members_local_copies(const struct volume *volume)
{
    bool wanted = volume->spec.objectives.local_copy && geometry_has_copies(&volume->geometry);
    uint32_t roles = 0;
    EACH_BIT (role, wanted ? volume->takeover.current : 0) {
        const struct map_drive *drive = member_drive(volume, role);
        if (drive != NULL && drive_is_inside(drive, view_of(&volume->actor)->node_id))
            roles |= bit_of(role);
    }
    return roles;
}

void members_obey_orders(struct volume *volume)
{
    slot_set leaving = members_left_out(volume) & volume->reachable;
    EACH_BIT (slot, leaving)
        if (member_liveness(volume, slot) == LIVENESS_UNKNOWN)
            return; /* a recovery would ask for it again */
    if (leaving == 0 || volume->takeover.resync ||
        !roles_suffice(volume->geometry.grouping, volume->takeover.current & ~holders_in(leaving)))
        return;
    volume->reachable &= ~leaving;
    volume_pause(volume);
}

void member_send_attach(struct volume *volume, uint32_t slot, slice buffer,
                        enum tag_purpose purpose)
{
    const struct layout_member *member = layout_slot(&volume->spec.layout, slot);
    struct member_attach attach = {
        .member = member->uuid,
        .epoch = volume->epoch,
        .owner = view_of(&volume->actor)->node_id,
        .attempt = ++volume->attempts,
        .create = slot < MEMBERS_MAX ? volume->creating : has_bit(wanted_slots(volume), slot),
        .renew = volume->step == STEP_SERVING,
        .spec = volume->spec,
    };
    size_t bytes = seal_write(member_attach_schema(), &attach, 0,
                              slice_data(volume->actor.core, buffer), STATE_BYTES_MAX);
    volume->members[slot].attachment = (struct attachment){
        .node = member_node(volume, slot),
        .token = seam_random(&volume->actor) | 1,
    };
    volume_call(volume, slot,
                (struct member_command){.opcode = MEMBER_ATTACH, .drive = member->drive},
                slice_part(buffer, 0, (uint32_t)bytes), purpose);
}

void members_lost(struct volume *volume, slot_set slots)
{
    EACH_BIT (slot, slots & volume->reachable) {
        struct volume_member *member = &volume->members[slot];
        member->probe_after_ns = volume->actor.core->now_ns + (PROBE_DELAY_NS << member->relapses);
        if (volume->step != STEP_ATTACHING)
            member->relapses = MIN(member->relapses + 1, PROBE_DOUBLINGS_MAX);
    }
    volume->reachable &= ~slots;
}

void members_probe(struct volume *volume)
{
    uint64_t now_ns = volume->actor.core->now_ns;
    slot_set absent = wanted_slots(volume) & ~volume->reachable;
    EACH_BIT (slot, absent == 0 ? 0 : absent & ~members_left_out(volume)) {
        struct volume_member *member = &volume->members[slot];
        bool down = member_liveness(volume, slot) == LIVENESS_DOWN;
        if (member->probe != 0 ||
            now_ns < member->probe_after_ns + (down ? PROBE_DOWN_NODE_DELAY_NS : 0))
            continue;
        member->probe = buffer_try_take(volume->actor.core, RESERVE_RECOVERY, STATE_BYTES_MAX);
        if (member->probe != 0)
            member_send_attach(volume, slot, member->probe, FOR_PROBE);
    }
}

void member_probed(struct volume *volume, uint32_t slot, const struct io_done *done)
{
    struct volume_member *member = &volume->members[slot];
    buffer_release(volume->actor.core, member->probe);
    member->probe = 0;
    member->probe_after_ns = volume->actor.core->now_ns + PROBE_DELAY_NS;
    if ((volume->step != STEP_SERVING && volume->step != STEP_STORING) ||
        !has_bit(all_slots(volume) & ~volume->reachable, slot))
        return;
    member->failed = done->status == STATUS_MEMBER_FAILED;
    if (done->status != STATUS_OK && done->status != STATUS_FENCED)
        return;
    volume->reachable |= bit_of(slot);
    if (volume->step == STEP_STORING)
        recovery_start(volume);
    else
        volume_pause(volume);
}

void members_begin_round(struct volume *volume)
{
    if (volume->polls_pending > 0)
        return;
    volume->next_round_ns = volume->actor.core->now_ns + ROUND_NS;
    volume->oldest_round = ++volume->round;
    volume->poll_term = volume->term;
    volume->polls_pending = volume->actor.core->core_count;
    for (uint32_t core = 0; core < volume->actor.core->core_count; core++)
        SEND(&volume->actor, volume->shards[core], shard_poll, .round = volume->round);
}

/* A shard whose transaction failed has said so before this answer, which ended the term. */
void members_shard_polled(struct volume *volume, uint32_t round)
{
    volume->oldest_round = MIN(volume->oldest_round, round);
    if (--volume->polls_pending > 0 || volume->poll_term != volume->term)
        return;
    struct member_command settle = {
        .opcode = MEMBER_SETTLE,
        .transaction = transaction_number(volume->oldest_round, 0),
    };
    EACH_BIT (slot, volume->reachable & ~volume->pinging)
        volume_call(volume, slot, settle, 0, FOR_PING);
    volume->pinging = volume->reachable;
}

void member_failed_to_answer(struct volume *volume, uint32_t slot, uint16_t status)
{
    if (!status_wants_new_fence(status))
        members_lost(volume, bit_of(slot));
    volume_pause(volume);
}

void member_pinged(struct volume *volume, uint32_t slot, const struct io_done *done)
{
    volume->pinging &= ~bit_of(slot);
    if (done->status == STATUS_OK)
        census_note_version(volume, slot, done->result >> SURVEY_BAD_BLOCKS_SHIFT);
    else
        member_failed_to_answer(volume, slot, done->status);
}

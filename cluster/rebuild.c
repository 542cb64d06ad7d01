#include "cluster/rebuild.h"

#include "cluster/duty.h"
#include "cluster/rebalance.h"
#include "cluster/relocation.h"
#include "proto/codec.h"

#define NEVER UINT64_MAX

/* A volume of this node's, in one round. */
struct patient {
    const struct map_volume *volume;
    const struct volume_report *report;
    int32_t protection;
    uint32_t wanted; /* roles that should get a newcomer */
    bool straying;   /* they are well, but outside its objectives */
};

struct round {
    const struct outlook *outlook;
    uint64_t now_ns;
    struct rebuild_plan plan;
    uint32_t needy_count;
    struct patient *needy;
};

static uint64_t rebuild_after_ns(const struct outlook *outlook)
{
    return outlook->map->settings.rebuild_after_ms * MILLISECOND_NS;
}

/* A role is reported as rebuilding for its newcomer's sake too, whatever its holder does. */
static slot_set attached_slots(const struct map_volume *volume, const struct volume_report *report)
{
    slot_set slots = newcomer_slots(report->newcomers);
    for (uint32_t role = 0; role < volume->spec.layout.members_count; role++)
        if (report->members[role] == MEMBER_ONLINE ||
            (report->members[role] == MEMBER_REBUILDING && !has_bit(report->newcomers, role)))
            slots |= bit_of(role);
    return slots;
}

/* When to give up a member for what is known of its drive: 0 for at once. */
static uint64_t drive_lost_ns(const struct outlook *outlook, const struct map_drive *drive,
                              bool attached, uint64_t now_ns)
{
    enum liveness liveness = outlook->liveness[drive->node];
    if (drive->order != ORDER_USE)
        return 0;
    const struct node_duty *duty = &map_node(outlook->map, drive->node)->duty;
    if (duty->overdue && !attached)
        return 0;
    if (liveness == LIVENESS_UP)
        return outlook_drive_health(outlook, drive) == DRIVE_OK ? NEVER : 0;
    if (attached || duty_excuses(duty)) /* if attached, only the control network is cut */
        return NEVER;
    uint64_t since_ns =
        liveness == LIVENESS_DOWN ? outlook->liveness_since_ns[drive->node] : now_ns + SECOND_NS;
    return since_ns + rebuild_after_ns(outlook);
}

static bool is_due(struct round *round, uint64_t due_ns)
{
    if (due_ns > round->now_ns)
        round->plan.due_ns = MIN(round->plan.due_ns, due_ns);
    return due_ns <= round->now_ns;
}

/* A cut back end, say, or a member whose own records are ruined. */
static slot_set long_silent(struct round *round, const struct map_volume *volume, slot_set silent,
                            struct rebuild_memory *memory)
{
    if (memory->epoch != volume->epoch || (silent & ~memory->silent) != 0)
        memory->silent_since_ns = round->now_ns;
    memory->epoch = volume->epoch;
    memory->silent = silent;
    uint64_t wait_ns = MAX(rebuild_after_ns(round->outlook), SILENCE_MIN_NS);
    return silent != 0 && is_due(round, memory->silent_since_ns + wait_ns) ? silent : 0;
}

static slot_set lost_slots(struct round *round, const struct patient *patient,
                           struct rebuild_memory *memory)
{
    const struct outlook *outlook = round->outlook;
    const struct map_volume *volume = patient->volume;
    slot_set attached = attached_slots(volume, patient->report);
    slot_set lost = 0;
    slot_set silent = 0;
    EACH_BIT (slot, layout_slots(&volume->spec.layout)) {
        const struct map_drive *drive = map_member_drive(outlook->map, volume, slot);
        uint64_t lost_ns = drive_lost_ns(outlook, drive, has_bit(attached, slot), round->now_ns);
        if (is_due(round, lost_ns))
            lost |= bit_of(slot);
        else if (lost_ns == NEVER && !has_bit(attached, slot) &&
                 !duty_excuses(&map_node(outlook->map, drive->node)->duty))
            silent |= bit_of(slot);
    }
    return lost | long_silent(round, volume, silent, memory);
}

/* From its holder, or from the rest of its group. */
static bool can_be_built(const struct map_volume *volume, uint32_t sound, uint32_t role)
{
    struct grouping grouping = layout_grouping(&volume->spec.layout);
    return has_bit(sound, role) || count_bits(sound & group_of(grouping, role)) >= grouping.data;
}

static struct rebuild_step *step_for(struct round *round, const struct map_volume *volume)
{
    struct rebuild_step *step = RECORD_APPEND(&round->plan, steps);
    step->volume = (uint32_t)(volume - round->outlook->map->volumes);
    return step;
}

static bool settle(struct round *round, const struct patient *patient)
{
    const struct map_volume *volume = patient->volume;
    uint32_t promoted =
        patient->report->promoted & newcomers_in(layout_slots(&volume->spec.layout));
    if (patient->report->revision != volume->spec.revision || (promoted | volume->withdrawn) == 0)
        return false;
    struct rebuild_step *step = step_for(round, volume);
    step->promoted = promoted;
    step->dismissed = volume->withdrawn & ~promoted;
    return true;
}

/* Redundancy comes first, and a migration is about to leave these members behind anyway. */
static bool may_move_strays(const struct map_volume *volume, uint32_t sound)
{
    return sound == bits_below(volume->spec.layout.members_count) &&
           uuid_is_zero(&volume->spec.destination);
}

static void examine(struct round *round, struct patient *patient, struct rebuild_memory *memory)
{
    const struct map_volume *volume = patient->volume;
    if (settle(round, patient))
        return;
    if (!report_is_serving(volume, patient->report)) {
        memory->silent = 0;
        return;
    }
    slot_set lost = lost_slots(round, patient, memory);
    uint32_t moving = newcomers_in(layout_slots(&volume->spec.layout));
    slot_set strays = objectives_stray_slots(round->outlook->map, volume);
    if (lost == 0 && moving == 0 && strays == 0)
        return;

    /* A report on an earlier revision may be speaking of a role's earlier holder. */
    uint32_t sound = outlook_sound_roles(round->outlook, volume, patient->report);
    uint32_t back = patient->report->revision == volume->spec.revision ? sound : 0;
    uint32_t homing = holders_in(strays) & ~newcomers_in(strays);
    uint32_t needless = moving & back & ~(holders_in(lost) | homing | volume->rebalancing);
    uint32_t unwanted = newcomers_in(lost) | needless;
    if ((unwanted & ~volume->withdrawn) != 0)
        step_for(round, volume)->withdrawn = unwanted;
    else if (volume->rebalancing != 0 && (holders_in(lost) & ~moving) != 0)
        step_for(round, volume)->gives_way = true;

    EACH_BIT (role, holders_in(lost) & ~moving)
        if (can_be_built(volume, sound, role))
            patient->wanted |= bit_of(role);
    patient->straying = lost == 0 && moving == 0 && may_move_strays(volume, back);
    if (patient->straying)
        patient->wanted = holders_in(strays);
    patient->protection = roles_to_spare(layout_grouping(&volume->spec.layout), sound);
    if (patient->wanted != 0)
        *RECORD_APPEND(round, needy) = *patient;
}

/* The least protected first, and otherwise in the map's order. */
static int compare_patients(const void *first, const void *second)
{
    const struct patient *a = first;
    const struct patient *b = second;
    return a->protection != b->protection ? a->protection - b->protection
                                          : (int)(a->volume - b->volume);
}

/* For a role that no drive has room for: ends the moves to one that would have room without them.
 */
static void claim_room(struct round *round, const struct relocation *relocation,
                       const struct map_volume *needy, uint32_t role)
{
    const struct cluster_map *map = round->outlook->map;
    if (!rebalance_is_under_way(map))
        return;
    struct relocation freed = {round->outlook, rebalance_usage_without(map, relocation->usage)};
    const struct map_drive *drive = relocation_pick(&freed, needy, role);
    relocation_end(&freed);
    for (uint32_t i = 0; drive != NULL && i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        uint32_t slot = volume_is_rebalancing(volume) ? map_slot_on(volume, drive) : SLOTS_MAX;
        if (slot != SLOTS_MAX && has_bit(newcomer_slots(volume->rebalancing), slot))
            step_for(round, volume)->gives_way = true;
    }
}

static void add_newcomers(struct round *round, struct relocation *relocation,
                          const struct patient *patient)
{
    struct map_volume volume = *patient->volume;
    struct rebuild_step *step = NULL;
    EACH_BIT (role, patient->wanted) {
        const struct map_drive *drive = patient->straying
                                            ? relocation_pick_for_stray(relocation, &volume, role)
                                            : relocation_pick(relocation, &volume, role);
        if (drive == NULL)
            continue;
        relocation_take(relocation, &volume, drive);
        if (step == NULL)
            step = step_for(round, patient->volume);
        step->added |= bit_of(role);
        step->newcomers[role] = (struct layout_member){volume.spec.uuid, drive->uuid};
        layout_set_newcomer(&volume.spec.layout, role, &step->newcomers[role]);
    }
    uint32_t roomless = patient->wanted & ~(step != NULL ? step->added : 0);
    if (roomless != 0 && !patient->straying)
        claim_room(round, relocation, &volume, first_bit(roomless));
}

static void treat_needy(struct round *round)
{
    struct relocation relocation = relocation_begin(round->outlook);
    qsort(round->needy, round->needy_count, sizeof(*round->needy), compare_patients);
    for (uint32_t i = 0; i < round->needy_count; i++)
        add_newcomers(round, &relocation, &round->needy[i]);
    relocation_end(&relocation);
}

struct rebuild_plan rebuild_plan(const struct outlook *outlook, uint64_t now_ns,
                                 struct rebuild_memory memories[])
{
    struct round round = {.outlook = outlook, .now_ns = now_ns, .plan.due_ns = NEVER};
    const struct volume_report *reports[VOLUMES_MAX + 1];
    outlook_list_running(outlook, outlook->self, reports);
    for (uint32_t i = 0; i < outlook->map->volumes_count; i++) {
        const struct map_volume *volume = &outlook->map->volumes[i];
        struct patient patient = {.volume = volume, .report = reports[volume->spec.nsid]};
        if (volume->phase == PHASE_ACTIVE && volume->owner == outlook->self &&
            patient.report != NULL && patient.report->epoch == volume->epoch)
            examine(&round, &patient, &memories[volume->spec.nsid]);
    }
    if (round.needy_count > 0)
        treat_needy(&round);
    free(round.needy);
    return round.plan;
}

static void retire(struct cluster_map *draft, const struct map_volume *volume, uint32_t slot)
{
    const struct layout *layout = &volume->spec.layout;
    *RECORD_APPEND(draft, retired) = (struct retired_member){
        .member = *layout_slot(layout, slot),
        .segments = drive_segments_for(map_member_drive(draft, volume, slot), layout),
    };
}

void rebuild_apply(struct cluster_map *draft, const struct rebuild_step *step)
{
    struct map_volume *volume = &draft->volumes[step->volume];
    struct layout *layout = &volume->spec.layout;
    EACH_BIT (role, step->promoted) {
        retire(draft, volume, role);
        layout->members[role] = layout->newcomers[role];
        layout_set_newcomer(layout, role, NULL);
    }
    EACH_BIT (role, step->dismissed) {
        retire(draft, volume, newcomer_slot(role));
        layout_set_newcomer(layout, role, NULL);
    }
    EACH_BIT (role, step->added)
        layout_set_newcomer(layout, role, &step->newcomers[role]);
    if (step->gives_way || (step->withdrawn & volume->rebalancing) != 0)
        rebalance_abandon(volume);
    rebalance_advance(draft, volume, step->promoted);
    volume->withdrawn = (volume->withdrawn | step->withdrawn) & ~(step->promoted | step->dismissed);
    volume->spec.revision++;
}

enum rebuild_obstacle rebuild_obstacle(const struct outlook *outlook, struct drive_usage *usage,
                                       const struct map_volume *volume, uint32_t role,
                                       uint64_t now_ns, uint64_t *left_ns)
{
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    const struct map_drive *drive = map_member_drive(outlook->map, volume, role);
    bool attached = report != NULL && has_bit(attached_slots(volume, report), role);
    uint64_t lost_ns = drive_lost_ns(outlook, drive, attached, now_ns);
    if (lost_ns == NEVER || layout_slot(&volume->spec.layout, newcomer_slot(role)) != NULL)
        return REBUILD_NEEDLESS;
    if (!report_is_serving(volume, report) ||
        !can_be_built(volume, outlook_sound_roles(outlook, volume, report), role))
        return REBUILD_NO_SOURCE;
    if (relocation_pick(&(struct relocation){outlook, usage}, volume, role) == NULL)
        return REBUILD_NO_ROOM;
    *left_ns = lost_ns - MIN(lost_ns, now_ns);
    return lost_ns > now_ns ? REBUILD_WAITING : REBUILD_IMMINENT;
}

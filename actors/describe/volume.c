#include "actors/describe/page.h"
#include "actors/volume_state.h"

static const char *step_name(enum volume_step step)
{
    static const char *const names[] = {
        [STEP_OPENING] = "opening its shards",
        [STEP_RESERVING] = "reserving a buffer",
        [STEP_ATTACHING] = "attaching",
        [STEP_SURVEYING] = "surveying",
        [STEP_ASSESSING] = "assessing a forced start",
        [STEP_DOUBTING] = "casting doubt on parity",
        [STEP_SHARING] = "sharing its reservations",
        [STEP_MARKING] = "marking stale members",
        [STEP_REPLAYING] = "replaying the journal",
        [STEP_REPAIRING] = "repairing",
        [STEP_ENDING_REPAIRS] = "ending its repairs",
        [STEP_RECORDING] = "recording its state",
        [STEP_STORING] = "recording it in the store",
        [STEP_SERVING] = "serving",
        [STEP_PAUSING] = "pausing",
        [STEP_WAITING] = "waiting",
        [STEP_CLOSING] = "closing",
        [STEP_SETTLING] = "settling",
        [STEP_ENDED] = "ended",
    };
    return NAME_OF(names, step);
}

static void describe_member(struct page page, const struct volume *volume, uint32_t role)
{
    const struct volume_member *member = &volume->members[role];
    const struct map_node *node =
        map_node(&view_of(page.actor)->node_view->map, member->attachment.node);
    page_line(page, "role %u: %s on %s, reachable=%s stale_since=%u relapses=%u", role,
              member_health_name(volume->reported.members[role]),
              node != NULL ? node->name : "no node yet",
              yes_or_no(has_bit(volume->reachable, role)), volume->state.stale_since[role],
              member->relapses);
}

static void describe_sweep(struct page page, const struct sweep *sweep)
{
    if (sweep->phase == SWEEP_RUNNING)
        page_line(page, "sweep: %s slots=%s stripes=%" PRIu64 "/%" PRIu64 " in_flight=%u window=%u",
                  activity_name(sweep->list.activity), ROLES_TEXT(sweep->list.targets),
                  sweep->retired, sweep->count.stripes_left, sweep->pacer.in_flight,
                  sweep->pacer.window);
}

static void describe_migration(struct page page, const struct migration *migration)
{
    static const char *const stages[] = {[STAGE_ALONE] = "without its destination",
                                         [STAGE_COPYING] = "copying",
                                         [STAGE_COPIED] = "copied",
                                         [STAGE_BEQUEATHING] = "passing on the reservations",
                                         [STAGE_OFFERED] = "waiting for the switch"};
    page_line(page, "migration: %s, watermark=%" PRIu64 " stamp=%u offer_is_open=%s",
              NAME_OF(stages, migration->stage), migration->copied.stripes, migration->copied.stamp,
              yes_or_no(migration->offer_is_open));
}

static void describe_ledger(struct page page, const struct ledger *ledger)
{
    const struct reservations *reservations = &ledger->reservations;
    if (reservations_are_new(reservations) && ledger->commands.used == 0)
        return;
    page_line(page, "reservation: %s, registrants=%u generation=%u",
              reservation_type_name(reservations->type), reservations->registrants_count,
              reservations->generation);
    page_line(page_indented(page), "commands: waiting=%u executed=%u loans=%u drains=%u",
              ledger->waiting.count, ledger->batch.count, ledger->loans, ledger->drains);
}

void describe_volume(struct page page)
{
    const struct volume *volume = (const struct volume *)page.actor;
    const struct volume_state *state = &volume->state;
    page_line(page, "volume: %s nsid=%u epoch=%" PRIu64, volume->spec.name, volume->spec.nsid,
              volume->epoch);
    page_line(page, "layout: data=%u members=%u chunk_bytes=%u lanes=%u block_bytes=%u",
              volume->geometry.data, volume->geometry.members, volume->geometry.chunk_bytes,
              volume->geometry.lanes, volume->spec.block_bytes);
    page_line(page, "step: %s, answers_owed=%u%s", step_name(volume->step), volume->answers_owed,
              volume->released ? ", released" : "");
    page_line(page, "health: %s, wait=%s accessible=%s",
              volume_health_name(volume->reported.health), volume_wait_name(volume->wait),
              yes_or_no(volume->accessible));
    page_line(page, "state: stamp=%u floor=%u journalled=%s resyncing=%s round=%u", state->stamp,
              state->floor, yes_or_no(state->journalled), yes_or_no(state->resyncing),
              volume->round);
    if (volume->fenced_epoch != 0)
        page_line(page, "fenced: by epoch %" PRIu64, volume->fenced_epoch);
    for (uint32_t role = 0; role < volume->geometry.members; role++)
        describe_member(page, volume, role);
    if (newcomers_in(all_slots(volume)) != 0)
        page_line(page, "newcomers: roles=%s reachable=%s withdrawn=%s exchanged=%s",
                  ROLES_TEXT(newcomers_in(all_slots(volume))),
                  ROLES_TEXT(newcomers_in(volume->reachable)), ROLES_TEXT(volume->withdrawn),
                  ROLES_TEXT(volume->exchanged));
    page_line(page, "bad blocks: losses=%u", volume->reported.losses);
    describe_ledger(page, &volume->ledger);
    if (is_migrating(volume))
        describe_migration(page, &volume->migration);
    describe_sweep(page, &volume->sweep);
}

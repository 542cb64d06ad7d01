/* Fences the members, learns what they know, mends what was torn, and records the new state. */
#include "actors/volume_state.h"
#include "actors/witness.h"
#include "cluster/map.h"
#include "raid/seal.h"
#include "reactor/coverage.h"

static slice workspace_of(const struct volume *volume, uint32_t role)
{
    uint32_t bytes = survey_bytes(&volume->spec.layout);
    return slice_part(volume->workspace.buffer, role * bytes, bytes);
}

static void wait_for_members(struct volume *volume, enum volume_wait wait)
{
    buffer_drop(&volume->workspace);
    volume->step = STEP_WAITING;
    volume->wait = wait;
}

static void attach(struct volume *volume, uint32_t roles)
{
    volume->step = STEP_ATTACHING;
    volume->step_failed = false;
    volume->tried = volume->reachable = roles;
    EACH_BIT (role, roles)
        member_send_attach(volume, role, workspace_of(volume, role), FOR_STEP);
}

/* Members that just failed are left out if the rest could do: a silent one is slow to say no. */
static void attach_likely_members(struct volume *volume)
{
    bool enough = !volume->creating && volume->wait != WAIT_TOO_FEW && volume->wait != WAIT_TORN &&
                  count_bits(volume->reachable) >= volume->geometry.data;
    uint32_t roles = enough ? volume->reachable : all_members(volume);
    EACH_BIT (role, all_members(volume))
        if (member_liveness(volume, role) == LIVENESS_UNKNOWN)
            roles |= bit_of(role);
    attach(volume, roles);
}

void recovery_start(struct volume *volume)
{
    uint32_t bytes = volume->geometry.members * survey_bytes(&volume->spec.layout);
    volume->step = STEP_RESERVING;
    if (buffer_claim(&volume->actor, &volume->workspace, RESERVE_RECOVERY, bytes, FOR_STEP))
        attach_likely_members(volume);
}

static void cannot_serve(struct volume *volume, enum volume_wait wait)
{
    if (volume->tried == all_members(volume))
        wait_for_members(volume, wait);
    else
        attach(volume, all_members(volume));
}

static void survey(struct volume *volume)
{
    if (count_bits(volume->reachable) < volume->geometry.data) {
        cannot_serve(volume, WAIT_TOO_FEW);
        return;
    }
    volume->step = STEP_SURVEYING;
    survey_init(&volume->survey, &volume->spec);
    EACH_BIT (role, volume->reachable)
        volume_call(volume, role, (struct member_command){.opcode = MEMBER_SURVEY},
                    workspace_of(volume, role), FOR_STEP);
}

/* It goes in the part of each workspace that held the member's own state, sparing the lanes. */
static void send_state(struct volume *volume, enum volume_step step)
{
    volume->step = step;
    EACH_BIT (role, volume->reachable) {
        slice workspace = workspace_of(volume, role);
        size_t bytes = seal_write(volume_state_schema(), &volume->state, 0,
                                  slice_data(volume->actor.core, workspace), STATE_BYTES_MAX);
        volume_call(volume, role, (struct member_command){.opcode = MEMBER_RECORD_STATE},
                    slice_part(workspace, 0, (uint32_t)bytes), FOR_STEP);
    }
}

static void next_state(struct volume *volume, const struct volume_state *previous)
{
    uint32_t stamp = MAX(volume->survey.highest_stamp, volume->state.stamp) + 1;
    volume->state = takeover_mark_stale(previous, volume->takeover.current, volume->epoch, stamp);
    volume->state.spec = volume->spec;
    volume->state.resyncing = volume->takeover.resync;
}

/* Nothing is torn now, or only dirty regions are: the members may forget their transactions. */
static void record(struct volume *volume, const struct volume_state *previous)
{
    next_state(volume, previous);
    volume->state.floor = volume->state.stamp;
    volume->state.journalled = volume->spec.journal == JOURNAL_ALWAYS ||
                               volume->takeover.current != all_members(volume) ||
                               owner_holds_member(volume);
    send_state(volume, STEP_RECORDING);
}

static void mend_lanes(struct volume *volume, enum volume_step step)
{
    volume->step = step;
    uint32_t stripes = 0;
    for (uint32_t lane = 0; lane < volume->geometry.lanes; lane++) {
        struct lane_record last;
        uint32_t unfinished =
            takeover_unfinished(&volume->survey, volume->takeover.current, lane, &last);
        if (unfinished == 0)
            continue;
        stripes++;
        if (step == STEP_REPAIRING) {
            uint64_t stripe = lane_offset_bytes(&last) / volume->geometry.chunk_bytes;
            volume_repair(volume, geometry_parity_role(&volume->geometry, stripe),
                          lane_offset_bytes(&last), lane_length_bytes(&last), FOR_STEP);
            continue;
        }
        struct member_command command =
            command_on_blocks(MEMBER_REPLAY, lane_offset_bytes(&last), lane_length_bytes(&last));
        command.transaction = last.transaction;
        EACH_BIT (role, unfinished)
            volume_call(volume, role, command, 0, FOR_STEP);
    }
    assert(stripes > 0);
    VOLUME_LOG(volume, LOG_LEVEL_INFO, "%s %u stripes that were being written",
               step == STEP_REPAIRING ? "recomputing the parity of" : "replaying the journal for",
               stripes);
}

/* Nodes that start together should not mark each other's members stale. */
static bool absentee_may_be_starting(const struct volume *volume)
{
    uint32_t was_current = all_members(volume) & ~state_stale_members(&volume->survey.latest);
    EACH_BIT (role, was_current & ~volume->reachable)
        if (member_liveness(volume, role) == LIVENESS_UNKNOWN)
            return true;
    return false;
}

/* An operator accepts one loss, so the order cannot apply to a greater or a later one. */
static bool is_forced(const struct volume *volume)
{
    const struct map_volume *record =
        map_volume(&view_of(&volume->actor)->node_view->map, &volume->spec.uuid);
    return record != NULL && record->forced_id == volume->census.torn_id;
}

static void assess(struct volume *volume)
{
    COVER("torn stripes wait for their member");
    volume->step = STEP_ASSESSING;
    volume->step_pending = 1;
    volume->census.torn_stamp = 0;
    census_assess(volume);
    buffer_drop(&volume->workspace);
}

static void doubt(struct volume *volume)
{
    const struct ranges *torn = &volume->census.doubt;
    uint32_t bytes = torn->edges_count * sizeof(uint64_t);
    VOLUME_LOG(volume, LOG_LEVEL_WARNING, "forced to start, giving up the parity of %u ranges",
               torn->edges_count / 2);
    COVER("forced start");
    volume->step = STEP_DOUBTING;
    EACH_BIT (role, volume->takeover.current) {
        slice edges = bytes == 0 ? 0 : slice_part(workspace_of(volume, role), 0, bytes);
        if (bytes > 0)
            memcpy(slice_data(volume->actor.core, edges), torn->edges, bytes);
        volume_call(volume, role, (struct member_command){.opcode = MEMBER_DOUBT}, edges, FOR_STEP);
    }
}

static void face_torn_stripes(struct volume *volume)
{
    const struct census *census = &volume->census;
    if (census->torn_stamp != volume->survey.latest.stamp ||
        census->torn_members != volume->takeover.current)
        assess(volume);
    else if (is_forced(volume))
        doubt(volume);
    else
        wait_for_members(volume, WAIT_TORN);
}

static void decide(struct volume *volume)
{
    volume->takeover = takeover_decide(&volume->survey, volume->done);
    volume->step_failed = false;
    if (volume->takeover.wait == WAIT_TORN && volume->tried == all_members(volume)) {
        face_torn_stripes(volume);
    } else if (volume->takeover.wait != WAIT_NONE) {
        cannot_serve(volume, volume->takeover.wait);
    } else if ((volume->creating && volume->reachable != all_members(volume)) ||
               absentee_may_be_starting(volume)) {
        cannot_serve(volume, WAIT_STARTING);
    } else if (volume->takeover.mending == MEND_BY_REPLAY) {
        COVER("journal replayed");
        /* Absent members go stale first: they may lack what is about to be written in place. */
        next_state(volume, &volume->survey.latest);
        send_state(volume, STEP_MARKING);
    } else if (volume->takeover.mending == MEND_BY_PARITY) {
        COVER("torn stripes mended after an owner crash");
        volume_resume_shards(volume, true);
        mend_lanes(volume, STEP_REPAIRING);
    } else {
        record(volume, &volume->survey.latest);
    }
}

void recovery_advance(struct volume *volume)
{
    bool must_succeed = volume->step >= STEP_ASSESSING && volume->step <= STEP_RECORDING;
    if (must_succeed && volume->step_failed && volume->step != STEP_REPAIRING) {
        COVER("recovery interrupted by a further failure");
        wait_for_members(volume, volume->wait);
        return;
    }
    switch (volume->step) {
    case STEP_PAUSING:
        recovery_start(volume);
        break;
    case STEP_RESERVING:
        attach_likely_members(volume);
        break;
    case STEP_ATTACHING:
        survey(volume);
        break;
    case STEP_SURVEYING:
        decide(volume);
        break;
    case STEP_ASSESSING:
        census_assessed(volume);
        wait_for_members(volume, WAIT_TORN);
        break;
    case STEP_DOUBTING:
        volume->done.doubted = volume->takeover.current;
        attach(volume, all_members(volume));
        break;
    case STEP_MARKING:
        mend_lanes(volume, STEP_REPLAYING);
        break;
    case STEP_REPLAYING:
        record(volume, &volume->state);
        break;
    case STEP_REPAIRING:
        volume_pause_shards(volume, STEP_ENDING_REPAIRS);
        break;
    case STEP_ENDING_REPAIRS:
        record(volume, &volume->survey.latest);
        break;
    default:
        assert(volume->step == STEP_RECORDING);
        volume_serve(volume);
    }
}

static bool take_survey(struct volume *volume, uint32_t role, uint64_t result)
{
    char *answer = slice_data(volume->actor.core, workspace_of(volume, role));
    witness_sealed(&volume->actor, answer, STATE_BYTES_MAX);
    seam_witness(&volume->actor, answer + STATE_BYTES_MAX,
                 volume->geometry.lanes * sizeof(struct lane_record));
    census_note_version(volume, role, result >> SURVEY_BAD_BLOCKS_SHIFT);
    return survey_add(&volume->survey, role, answer, result);
}

void recovery_answered(struct volume *volume, uint32_t role, const struct io_done *done)
{
    /* A replayed block that stays on its member's full list of bad ones harms no other. */
    bool good = done->status == STATUS_OK ||
                (volume->step == STEP_REPLAYING && done->status == STATUS_WRITE_FAULT);
    if (volume->step == STEP_ATTACHING) {
        volume->members[role].attachment.handle = (uint32_t)done->result;
        volume->members[role].failed = done->status == STATUS_MEMBER_FAILED;
        if (done->status == STATUS_FENCED)
            volume->fenced_epoch = MAX(done->result, volume->epoch);
    } else if (volume->step == STEP_SURVEYING && good) {
        good = take_survey(volume, role, done->result);
    }
    volume->step_failed |= !good;
    /* A repair that fails may have failed on any member; its shard says which. */
    if (!good && volume->step != STEP_REPAIRING)
        members_lost(volume, bit_of(role));
}

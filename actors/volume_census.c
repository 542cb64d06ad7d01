/*
 * Collects the current members' bad blocks, and tells the node which blocks of the volume are lost.
 * For a volume that waits with torn stripes, those are the blocks that a forced start would lose.
 */
#include "actors/volume_state.h"
#include "actors/witness.h"
#include "proto/adoption.h"
#include "raid/pages.h"
#include "raid/seal.h"

enum {
    MENDS_MAX = 256
};

void census_free(struct census *census)
{
    for (uint32_t role = 0; role < MEMBERS_MAX; role++)
        record_free(bad_blocks_schema(), &census->by_role[role]);
}

static void mend_interval(struct volume *volume, const struct volume_loss *loss)
{
    uint64_t chunk_bytes = volume->geometry.chunk_bytes;
    for (uint64_t start = loss->start_bytes;
         start < loss->end_bytes && volume->census.mending < MENDS_MAX;) {
        uint64_t end = MIN(loss->end_bytes, (start / chunk_bytes + 1) * chunk_bytes);
        uint32_t roles = loss_mendable(&volume->geometry, loss, start / chunk_bytes);
        struct stripe_request job =
            job_on_rows(volume, STRIPE_MEND, roles, start, (uint32_t)(end - start));
        volume->census.mending += volume_send_jobs(volume, job, FOR_MEND, 0);
        start = end;
    }
}

/* A row with few bad blocks has lost only redundancy. Each batch brings the next census. */
static void mend(struct volume *volume)
{
    struct volume_loss loss = {0};
    while (volume->census.mending < MENDS_MAX &&
           loss_next(&volume->geometry, volume->census.by_role, all_roles(volume), LOSS_MENDABLE,
                     &loss))
        mend_interval(volume, &loss);
}

static bool loss_passes(const struct geometry *geometry, const struct volume_loss *loss,
                        uint64_t stripe, uint32_t end_bytes)
{
    uint32_t columns = loss_columns(geometry, loss, stripe);
    uint64_t row_bytes =
        MIN(loss->end_bytes - stripe * geometry->chunk_bytes, geometry->chunk_bytes);
    uint64_t last_column = 31 - (uint32_t)__builtin_clz(columns | 1);
    return columns != 0 && row_bytes + last_column * geometry->chunk_bytes > end_bytes;
}

/* No host can rewrite what lies beyond the volume's end, but it is zeroes, or an adoption's record.
 */
static void mend_tail(struct volume *volume)
{
    const struct geometry *geometry = &volume->geometry;
    uint32_t stripe_bytes = geometry_stripe_bytes(geometry);
    uint64_t size_bytes = volume->spec.size_bytes;
    uint64_t stripes = adoption_stage(&volume->spec) == ADOPT_STAGE_OVER
                           ? volume->spec.layout.stripes
                           : howmany(size_bytes, stripe_bytes);
    for (uint64_t stripe = size_bytes / stripe_bytes; stripe < stripes; stripe++) {
        uint32_t end_bytes = (uint32_t)(size_bytes - MIN(size_bytes, stripe * stripe_bytes));
        struct volume_loss loss = {.end_bytes = stripe * geometry->chunk_bytes};
        while (
            loss_next(geometry, volume->census.by_role, all_roles(volume), LOSS_OF_DATA, &loss) &&
            loss.start_bytes < (stripe + 1) * geometry->chunk_bytes) {
            if (!loss_passes(geometry, &loss, stripe, end_bytes))
                continue;
            volume->census.mending++;
            volume_send_job(volume,
                            (struct stripe_request){.stripe = stripe,
                                                    .operation = STRIPE_WRITE,
                                                    .start_bytes = end_bytes,
                                                    .end_bytes = stripe_bytes},
                            FOR_MEND, 0);
            break;
        }
    }
}

static void publish(struct volume *volume)
{
    struct census *census = &volume->census;
    struct volume_loss loss = {.nsid = volume->spec.nsid};
    if (volume->step == STEP_ASSESSING) {
        /* It goes to the members through the recovery's workspace. */
        ranges_join_until(&census->doubt,
                          survey_bytes(&volume->spec.layout) / (2 * sizeof(uint64_t)));
        EACH_BIT (role, volume->takeover.current)
            ranges_add_all(&census->by_role[role].doubtful, &census->doubt);
    }

    census->losses = 0;
    while (loss_next(&volume->geometry, census->by_role, volume->takeover.current, LOSS_OF_DATA,
                     &loss))
        if (census->losses++ < VOLUME_LOSSES_MAX)
            SEND_BODY(&volume->actor, view_of(&volume->actor)->node, volume_loss, &loss);
    census->number++;
    census->is_first = false;
    if (volume->step == STEP_SERVING && volume->takeover.current == all_roles(volume) &&
        !volume->takeover.resync) {
        mend(volume);
        mend_tail(volume);
    }
    census_free(census);
}

void census_start(struct volume *volume)
{
    struct census *census = &volume->census;
    uint32_t members = 0;
    EACH_BIT (role, volume->takeover.current)
        if (volume->members[role].bad_blocks_version != 0 || volume->step == STEP_ASSESSING)
            members |= bit_of(role);
    census_free(census);
    census->outdated = false;
    if (members != 0)
        inquiry_start(volume, &census->inquiry, members);
    else if (census->losses > 0)
        publish(volume);
}

void census_note_version(struct volume *volume, uint32_t slot, uint64_t version)
{
    volume->census.outdated |= version != volume->members[slot].bad_blocks_version;
    volume->members[slot].bad_blocks_version = version;
    if (volume->step == STEP_SERVING && volume->census.outdated &&
        volume->census.inquiry.members == 0)
        census_start(volume);
}

void census_assess(struct volume *volume)
{
    struct census *census = &volume->census;
    ranges_free(&census->doubt);
    for (uint32_t lane = 0; lane < volume->geometry.lanes; lane++) {
        struct lane_record last;
        if (volume->takeover.mending != MEND_BY_PARITY ||
            takeover_unfinished(&volume->survey, volume->takeover.current, lane, &last) == 0)
            continue;
        /* Every participant writes the same rows. */
        ranges_add(&census->doubt, lane_offset_bytes(&last),
                   lane_offset_bytes(&last) + lane_length_bytes(&last));
    }
    census_start(volume);
}

void census_assessed(struct volume *volume)
{
    struct census *census = &volume->census;
    census->torn_stamp = volume->survey.latest.stamp;
    census->torn_members = volume->takeover.current;
    const uint32_t state[] = {census->torn_stamp, census->torn_members};
    uint32_t id = checksum(UINT32_MAX, state, sizeof(state));
    census->torn_id =
        checksum(id, census->doubt.edges, census->doubt.edges_count * sizeof(uint64_t)) | 1;
}

static bool take_answer(struct volume *volume, uint32_t role, void *answer)
{
    struct member_census found;
    uint64_t sequence = 0;
    witness_sealed(&volume->actor, answer, CENSUS_BYTES);
    if (seal_read(member_census_schema(), &found, &sequence, answer, CENSUS_BYTES) != SEAL_GOOD)
        return false;
    bool good =
        bad_blocks_check(&found.bad, &volume->spec) && ranges_fit(&found.dirty, &volume->spec);
    if (good) {
        record_copy(bad_blocks_schema(), &volume->census.by_role[role], &found.bad);
        if (volume->step == STEP_ASSESSING && volume->takeover.resync)
            ranges_add_all(&volume->census.doubt, &found.dirty);
    }
    record_free(member_census_schema(), &found);
    return good;
}

void census_answered(struct volume *volume, uint32_t slot, uint16_t status, bool in_term)
{
    struct inquiry *inquiry = &volume->census.inquiry;
    void *answer = inquiry_answered(volume, inquiry, in_term);
    if (answer == NULL)
        return;
    bool good = status == STATUS_OK && take_answer(volume, slot, answer);
    if (good && inquiry_continue(volume, inquiry))
        return;

    inquiry_stop(inquiry);
    if (good)
        publish(volume);
    if (volume->step == STEP_ASSESSING) {
        volume->step_failed = !good;
        volume_step_answered(volume);
    } else if (!good) {
        member_failed_to_answer(volume, slot, status);
    } else if (volume->census.outdated) {
        census_start(volume);
    }
}

/* What a job does to its next band, given the members that it has and the read errors it has met.
 */
#include "actors/shard_state.h"
#include "reactor/coverage.h"

/* The scratch buffer has a column for each member that is read, and one for each sum. */
static uint32_t band_height_max_bytes(const struct geometry *geometry)
{
    uint32_t columns = 2 * geometry->grouping.members;
    return BUFFER_BYTES_MAX / columns / BUFFER_PAGE_BYTES * BUFFER_PAGE_BYTES;
}

bool job_find_band(const struct shard *shard, struct job *job)
{
    const struct geometry *geometry = &shard->geometry;
    uint32_t row_bytes = job->band.row_bytes;
    uint32_t height_max_bytes =
        row_bytes < job->narrow_end_bytes ? shard->block_bytes : band_height_max_bytes(geometry);
    if (job_is_correcting(job))
        height_max_bytes = MIN(height_max_bytes, job->correction.end_bytes - row_bytes);
    return band_next(geometry, job->body.start_bytes, job->body.end_bytes, row_bytes,
                     height_max_bytes, &job->band);
}

static bool can_narrow(const struct shard *shard, const struct job *job)
{
    return job->errors_are_partial && job->band.height_bytes > shard->block_bytes;
}

/* What a member could not read is written back to it. */
static bool plan_host_read(const struct shard *shard, struct job *job, struct access access)
{
    bool planned = plan_read(&shard->geometry, job->body.stripe, &job->band, access, &job->plan);
    job->plan.data_writes |= job->unreadable & access.writable & job->plan.wanted;
    return planned;
}

static bool plan_rewrite(const struct shard *shard, struct job *job, slot_set slots,
                         struct access access)
{
    access.readable &= ~holders_in(slots);
    return plan_repair(&shard->geometry, job->body.stripe, roles_in(slots), access, &job->plan);
}

/* It rewrites only the very blocks that are unreadable, as another member may be wrong. */
static bool plan_scrub(const struct shard *shard, struct job *job, struct access access)
{
    if (job_is_correcting(job))
        return plan_rewrite(shard, job, job->correction.roles, access);
    job->plan = (struct plan){.reads = holders_in(job->body.slots) & access.readable};
    return count_bits(job->plan.reads) >= shard->geometry.grouping.data &&
           !(job->unreadable != 0 && can_narrow(shard, job));
}

static bool make_plan(const struct shard *shard, struct job *job)
{
    const struct geometry *geometry = &shard->geometry;
    struct access access = shard->access;
    access.readable &= ~job->unreadable;
    access.writable = roles_in(job_targets(shard, job));
    switch (job->body.operation) {
    case STRIPE_READ:
        return plan_host_read(shard, job, access);
    case STRIPE_WRITE:
        return plan_write(geometry, job->body.stripe, &job->band, access, &job->plan);
    case STRIPE_COPY:
        return plan_read(geometry, job->body.stripe, &job->band, access, &job->plan);
    case STRIPE_REPAIR:
    case STRIPE_MEND:
        return plan_rewrite(shard, job, job->body.slots, access);
    case STRIPE_RESYNC:
        return plan_resync(geometry, job->body.stripe, holders_in(job->body.slots), access,
                           &job->plan);
    default:
        return plan_scrub(shard, job, access);
    }
}

/* What cannot be read is copied as lost, which the tally counts as a mismatch. */
static void plan_copy_with_losses(const struct shard *shard, struct job *job)
{
    COVER("lost block copied as lost");
    job->plan = (struct plan){0};
    job->tally.mismatches = 1;
    for (uint32_t i = 0; i < job->band.columns; i++) {
        uint32_t column = job->band.first_column + i;
        uint32_t role = geometry_role_of(&shard->geometry, job->body.stripe, column);
        if (has_bit(shard->access.readable & ~job->unreadable, role))
            job->plan.reads = job->plan.wanted |= bit_of(role);
        else
            job->lost_columns |= bit_of(column);
    }
}

/* So as to give up no more than it must, the job first tries each block. */
static uint16_t plan_around_errors(const struct shard *shard, struct job *job)
{
    if (can_narrow(shard, job)) {
        COVER("read errors narrowed to blocks");
        job->narrow_end_bytes = job->band.row_bytes + job->band.height_bytes;
        job->unreadable = 0;
        if (job_find_band(shard, job) && make_plan(shard, job))
            return STATUS_OK;
    }
    if (job->body.operation == STRIPE_COPY) {
        plan_copy_with_losses(shard, job);
        return STATUS_OK;
    }
    if (job->body.operation == STRIPE_READ || job->body.operation == STRIPE_MEND || job_scrubs(job))
        return STATUS_READ_ERROR;
    COVER("block given up as bad");
    const struct band *written = job->body.operation == STRIPE_WRITE ? &job->band : NULL;
    return plan_without_sum(written, shard->access.readable,
                            job->unreadable & shard->access.readable, &job->plan)
               ? STATUS_OK
               : STATUS_WRITE_FAULT;
}

uint16_t job_plan(const struct shard *shard, struct job *job)
{
    bool found = job_find_band(shard, job);
    assert(found);
    if (job->body.operation == STRIPE_SPOIL)
        return plan_spoil(&shard->geometry, job->body.stripe, &job->band, shard->access, &job->plan)
                   ? STATUS_OK
                   : STATUS_INACCESSIBLE;
    return make_plan(shard, job) ? STATUS_OK : plan_around_errors(shard, job);
}

slot_set job_targets(const struct shard *shard, const struct job *job)
{
    if (job_writes(job))
        return shard->attached;
    if (job->body.operation == STRIPE_REPAIR || job->body.operation == STRIPE_MEND)
        return job->body.slots;
    return shard->access.readable;
}

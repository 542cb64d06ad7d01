/*
 * A scrub's job reads a band from a whole group. Where it finds rows that it can correct, it goes
 * back to rewrite just those, and then reads on behind them.
 */
#include "actors/shard_state.h"
#include "raid/scrub.h"
#include "reactor/coverage.h"

static uint16_t rows_in(const struct shard *shard, uint32_t bytes)
{
    return (uint16_t)(bytes / shard->block_bytes);
}

static struct scrub_finding judge(struct shard *shard, const struct job *job)
{
    const struct core *core = shard->actor.core;
    struct scrub_sample sample = {
        .stripe = job->body.stripe,
        .roles = job->plan.reads,
        .block_bytes = shard->block_bytes,
        .height_bytes = job->band.height_bytes,
        .content = slice_data(core, job_read_column(job, 0)),
        .scratch = slice_data(core, job->scratch.buffer),
    };
    struct scrub_finding finding = scrub_judge(&shard->geometry, &sample);
    seam_witness(&shard->actor, &finding, sizeof(finding));
    return finding;
}

/* The roles to rewrite, or 0 to leave the rows as they are. */
static uint32_t roles_to_blame(const struct shard *shard, const struct job *job,
                               struct scrub_finding finding)
{
    if (finding.culprit != 0)
        return finding.culprit | job->unreadable;
    if (job->body.operation != STRIPE_SCRUB_REPAIR)
        return 0;
    return holders_in(job->body.slots) & geometry_checks(&shard->geometry, job->body.stripe);
}

static void correct(struct shard *shard, struct job *job, uint32_t roles, uint32_t height_bytes,
                    bool mismatch)
{
    job->correction = (struct correction){roles, job->band.row_bytes + height_bytes, mismatch};
    job_suspend(shard, job);
}

void scrub_band_read(struct shard *shard, struct job *job)
{
    struct scrub_finding finding = judge(shard, job);
    if (finding.height_bytes == 0) {
        if (job->unreadable != 0)
            correct(shard, job, job->unreadable, job->band.height_bytes, false);
        else
            job_finish_band(shard, job);
        return;
    }
    COVER("scrub finds a mismatch");
    job->tally.mismatches += rows_in(shard, finding.height_bytes);
    job->band.row_bytes += finding.row_bytes;
    job->band.height_bytes = finding.height_bytes;
    uint32_t roles = roles_to_blame(shard, job, finding);
    if (roles != 0)
        correct(shard, job, roles, finding.height_bytes, true);
    else
        job_finish_band(shard, job);
}

void scrub_band_corrected(const struct shard *shard, struct job *job)
{
    *(job->correction.mismatch ? &job->tally.repaired : &job->tally.rewritten) +=
        rows_in(shard, job->band.height_bytes);
}

/* Rows that too few members can read count as mismatches, so that the operator hears of them. */
void scrub_band_unreadable(struct shard *shard, struct job *job)
{
    if (!job_is_correcting(job) || !job->correction.mismatch)
        job->tally.mismatches += rows_in(shard, job->band.height_bytes);
    job_finish_band(shard, job);
}

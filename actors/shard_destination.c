/*
 * A migrating volume's dealings with its destination, whose shard on this core it uses as a host
 * would. A band is repeated there while its job holds the lane and its transaction is open. So both
 * take writes in one order, and the members know what the destination may lack after a crash.
 */
#include "actors/send.h"
#include "actors/shard_state.h"
#include "actors/view.h"
#include "raid/parity.h"
#include "reactor/coverage.h"

static actor_id shard_for(const struct shard *shard, uint32_t nsid)
{
    return view_of(&shard->actor)->namespaces[nsid].shard;
}

void destination_bind(struct shard *shard, const struct shard_resume *resume)
{
    shard->destination = (struct destination){.nsid = resume->destination,
                                              .shard = shard_for(shard, resume->destination),
                                              .in_step = resume->in_step};
}

/* A destination that was cancelled may have left its namespace id to another volume. */
static void send_request(struct shard *shard, struct volume_request request)
{
    const struct destination *destination = &shard->destination;
    request.nsid = destination->nsid;
    if (destination->shard != 0 && destination->shard == shard_for(shard, destination->nsid))
        SEND_BODY(&shard->actor, destination->shard, volume_request, &request);
    else
        SEND(&shard->actor, shard->actor.id, io_done, .tag = request.tag,
             .status = STATUS_INACCESSIBLE);
}

/* A copy keeps unwritten space unwritten. */
static bool is_zeroes(struct shard *shard, const struct job *job, slice data)
{
    return data == 0 ||
           (job->body.operation == STRIPE_COPY &&
            seam_witness_decision(
                &shard->actor, all_zero(slice_data(shard->actor.core, data), slice_bytes(data))));
}

/* These columns of the band lie end to end, in the volume and in the job's buffer. */
static void repeat_columns(struct shard *shard, struct job *job, uint32_t column, uint32_t columns)
{
    const struct geometry *geometry = &shard->geometry;
    uint32_t start_bytes = column * geometry->chunk_bytes + job->band.row_bytes;
    uint32_t bytes = columns * job->band.height_bytes;
    slice data = columns == 1 || job->body.data == 0
                     ? job_column_data(shard, job, column)
                     : slice_part(job->body.data, start_bytes - job->body.start_bytes, bytes);
    enum volume_operation operation = has_bit(job->lost_columns, column) ? VOLUME_SPOIL
                                      : is_zeroes(shard, job, data)      ? VOLUME_ZERO
                                                                         : VOLUME_WRITE;
    job->pending++;
    send_request(
        shard, (struct volume_request){
                   .tag = TAG_REPEAT | job->index,
                   .data = operation == VOLUME_WRITE ? data : 0,
                   .operation = operation,
                   .offset_bytes = job->body.stripe * geometry_stripe_bytes(geometry) + start_bytes,
                   .length_bytes = bytes,
               });
}

void destination_repeat_band(struct shard *shard, struct job *job)
{
    const struct band *band = &job->band;
    bool contiguous = band->height_bytes == shard->geometry.chunk_bytes &&
                      job->body.more_data == 0 && job->lost_columns == 0;
    uint32_t together = contiguous ? band->columns : 1;
    buffer_drop(&job->scratch); /* the destination waits for the same reserve */
    job->step = JOB_REPEATING;
    for (uint32_t i = 0; i < band->columns; i += together)
        repeat_columns(shard, job, band->first_column + i, together);
}

/*
 * Either layout may be the volume by now, under another owner, so both must vouch for this one. A
 * read takes its data from the destination, as whatever that has, the volume has too.
 */
void destination_confirm(struct shard *shard, struct shard_request *request)
{
    struct volume_request question = {.operation = VOLUME_FLUSH};
    if (request->body.operation == VOLUME_READ && !request->is_verdict)
        question = request->body;
    question.tag = TAG_CONFIRM | request->index;
    request->clock = shard->clock;
    request->pending++;
    shard->destination.confirmations++;
    send_request(shard, question);
}

static void diverge(struct shard *shard)
{
    COVER("destination fails to follow");
    shard->failures.diverged = true;
    shard_stop_for_trouble(shard, SLOTS_MAX);
}

static void band_repeated(struct shard *shard, struct job *job, const struct io_done *done)
{
    if (done->status != STATUS_OK) {
        job->interrupted = true;
        diverge(shard);
    }
    job->tally.met_hosts |= (done->result & REPAIR_MET_HOSTS) != 0;
    if (--job->pending > 0)
        return;
    if (job->interrupted)
        job_suspend(shard, job);
    else
        job_finish_band(shard, job);
}

static void confirmation_answered(struct shard *shard, struct shard_request *request,
                                  uint16_t status)
{
    shard->destination.confirmations--;
    if (status == STATUS_OK || status == STATUS_READ_ERROR) {
        COVER("request confirmed by the destination");
        request->confirmed = true;
        request_part_done(shard, request, status);
        return;
    }
    diverge(shard);
    request->pending--;
    list_append(&shard->arrived, &request->link);
    actor_defer(&shard->actor);
}

void destination_answered(struct shard *shard, const struct io_done *done)
{
    if ((done->tag & TAG_REPEAT) != 0)
        band_repeated(shard, slab_at(&shard->jobs, (uint32_t)done->tag), done);
    else
        confirmation_answered(shard, slab_at(&shard->requests, (uint32_t)done->tag), done->status);
}

/*
 * One job on one stripe, a band at a time: reserve, read, sum, log, write. Between bands it yields
 * to its lane's scheduler, which runs it again unless the shard has paused.
 */
#include "actors/shard_state.h"
#include "actors/witness.h"
#include "raid/journal.h"
#include "raid/parity.h"
#include "reactor/coverage.h"

static uint32_t band_height_max_bytes(const struct geometry *geometry)
{
    return BUFFER_BYTES_MAX / (geometry->members + 1) / BUFFER_PAGE_BYTES * BUFFER_PAGE_BYTES;
}

/* The band at or after the job's current row. */
static bool find_band(const struct shard *shard, struct job *job)
{
    const struct geometry *geometry = &shard->geometry;
    bool narrow = job->band.row_bytes < job->narrow_end_bytes;
    return band_next(geometry, job->body.start_bytes, job->body.end_bytes, job->band.row_bytes,
                     narrow ? shard->block_bytes : band_height_max_bytes(geometry), &job->band);
}

static uint32_t column_role(const struct shard *shard, const struct job *job, uint32_t column)
{
    return geometry_data_role(&shard->geometry, job->body.stripe, job->band.first_column + column);
}

/* The part of the request's buffer for one of the band's columns; 0 when writing zeroes. */
static slice column_data(const struct shard *shard, const struct job *job, uint32_t column)
{
    if (job->body.data == 0)
        return 0;
    uint32_t start_bytes =
        (job->band.first_column + column) * shard->geometry.chunk_bytes + job->band.row_bytes;
    return slice_part(job->body.data, start_bytes - job->body.start_bytes, job->band.height_bytes);
}

static slice scratch_column(const struct job *job, uint32_t index)
{
    return slice_part(job->scratch.buffer, index * job->band.height_bytes, job->band.height_bytes);
}

static bool make_plan(const struct shard *shard, struct job *job)
{
    const struct geometry *geometry = &shard->geometry;
    struct access access = shard->access;
    access.readable &= ~job->unreadable;
    if (job->body.operation == STRIPE_WRITE)
        return plan_write(geometry, job->body.stripe, &job->band, access, &job->plan);
    if (job->body.operation == STRIPE_READ)
        return plan_read(geometry, column_role(shard, job, 0), access, &job->plan);
    return plan_repair(geometry, job->body.role, access, &job->plan);
}

/* Read errors left no plan. So as to give up no more than it must, the job first tries each block.
 */
static uint16_t plan_around_errors(const struct shard *shard, struct job *job)
{
    if (job->errors_are_partial && job->band.height_bytes > shard->block_bytes) {
        COVER("read errors narrowed to blocks");
        job->narrow_end_bytes = job->band.row_bytes + job->band.height_bytes;
        job->unreadable = 0;
        bool planned = find_band(shard, job) && make_plan(shard, job);
        assert(planned);
        return STATUS_OK;
    }
    if (job->body.operation == STRIPE_READ || job->body.operation == STRIPE_MEND)
        return STATUS_READ_ERROR;
    COVER("block given up as bad");
    const struct band *written = job->body.operation == STRIPE_WRITE ? &job->band : NULL;
    return plan_without_sum(written, shard->access.readable,
                            job->unreadable & shard->access.readable, &job->plan)
               ? STATUS_OK
               : STATUS_WRITE_FAULT;
}

static struct member_command band_command(const struct shard *shard, const struct job *job,
                                          enum member_opcode opcode)
{
    uint64_t offset_bytes = job->body.stripe * shard->geometry.chunk_bytes + job->band.row_bytes;
    return command_on_blocks(opcode, offset_bytes, job->band.height_bytes);
}

static void call_member(struct shard *shard, struct job *job, uint32_t role,
                        struct member_command command, slice data)
{
    job->pending++;
    shard_call(shard,
               (struct call){.purpose = CALL_JOB, .caller = job->index, .role = role, .data = data},
               command);
}

static void write_member(struct shard *shard, struct job *job, uint32_t role, slice data)
{
    /* A member that is catching up is not trusted yet, so it takes no part in transactions. */
    uint32_t participants =
        job_repairs(job) ? 0
                         : (job->plan.data_writes | job->plan.sum_writes) & shard->access.readable;
    struct member_command command =
        band_command(shard, job, data == 0 ? MEMBER_ZERO : MEMBER_WRITE);
    if (job->plan.sum_is_lost && (job->plan.data_writes & bit_of(role)) == 0)
        command.opcode = MEMBER_SPOIL;
    command.transaction = job->transaction;
    command.participants = participants;
    if ((participants & bit_of(role)) == 0)
        command.mode = WRITE_REPAIR;
    else if (job->step == JOB_LOGGING)
        command.mode = WRITE_LOG;
    else
        command.mode = shard->journalled ? WRITE_APPLY : WRITE_DIRECT;
    if (job->step == JOB_WRITING || command.mode == WRITE_LOG)
        call_member(shard, job, role, command, data);
}

static void write_band(struct shard *shard, struct job *job, enum job_step step)
{
    job->step = step;
    for (uint32_t column = 0; column < job->band.columns; column++) {
        uint32_t role = column_role(shard, job, column);
        if ((job->plan.data_writes & bit_of(role)) != 0)
            write_member(shard, job, role, column_data(shard, job, column));
    }
    EACH_BIT (role, job->plan.sum_writes | job->plan.spoils)
        write_member(shard, job, role, job->sum_is_zero ? 0 : scratch_column(job, 0));
    assert(job->pending > 0);
}

static void compute_sum(const struct shard *shard, struct job *job, slice result)
{
    const struct core *core = shard->actor.core;
    void *sources[2 * MEMBERS_MAX];
    uint32_t count = 0;
    for (uint32_t i = 1; i <= count_bits(job->plan.reads); i++)
        sources[count++] = slice_data(core, scratch_column(job, i));
    if (job->body.operation == STRIPE_WRITE && job->body.data != 0)
        for (uint32_t column = 0; column < job->band.columns; column++)
            sources[count++] = slice_data(core, column_data(shard, job, column));
    parity_sum(slice_data(core, result), sources, count, job->band.height_bytes);
}

static void finish_band(struct shard *shard, struct job *job)
{
    job->band.row_bytes += job->band.height_bytes;
    job->unreadable = 0;
    job->errors_are_partial = false;
    if (find_band(shard, job))
        job_suspend(shard, job);
    else
        job_finish(shard, job, job->status);
}

static void start_write(struct shard *shard, struct job *job)
{
    job->sum_is_zero = job->scratch.buffer == 0;
    if (!job->sum_is_zero)
        compute_sum(shard, job, scratch_column(job, 0));
    job->transaction = transaction_number(shard->round, ++shard->round_transactions);
    list_append(&shard->open_transactions, &job->open_link);
    write_band(shard, job, shard->journalled ? JOB_LOGGING : JOB_WRITING);
}

static void start_repair(struct shard *shard, struct job *job)
{
    job->sum_is_zero = job->plan.sum_is_lost;
    if (!job->sum_is_zero) {
        slice sum = scratch_column(job, 0);
        compute_sum(shard, job, sum);
        /* Repairs keep unwritten space unwritten. */
        job->sum_is_zero = seam_witness_decision(
            &shard->actor, all_zero(slice_data(shard->actor.core, sum), slice_bytes(sum)));
    }
    write_band(shard, job, JOB_WRITING);
}

static void reads_done(struct shard *shard, struct job *job)
{
    if (job->body.operation == STRIPE_WRITE) {
        start_write(shard, job);
    } else if (job_repairs(job)) {
        start_repair(shard, job);
    } else {
        compute_sum(shard, job, column_data(shard, job, 0));
        finish_band(shard, job);
    }
}

void job_reserved(struct shard *shard, struct job *job)
{
    uint32_t index = 1;
    job->step = JOB_READING;
    EACH_BIT (role, job->plan.reads)
        call_member(shard, job, role, band_command(shard, job, MEMBER_READ),
                    scratch_column(job, index++));
    if (job->pending == 0)
        reads_done(shard, job);
}

void job_start_band(struct shard *shard, struct job *job)
{
    bool found = find_band(shard, job);
    assert(found);
    job->interrupted = false;
    job->step = JOB_RESERVING;
    uint16_t status = make_plan(shard, job) ? STATUS_OK : plan_around_errors(shard, job);
    if (status != STATUS_OK) {
        job_finish(shard, job, status);
        return;
    }
    bool sums = job->plan.reads != 0 ||
                (job->plan.sum_writes != 0 && job->body.data != 0 && !job->plan.sum_is_lost);
    uint32_t scratch_bytes = (1 + count_bits(job->plan.reads)) * job->band.height_bytes;
    if (!sums ||
        buffer_claim(&shard->actor, &job->scratch, RESERVE_STRIPE, scratch_bytes, job->index))
        job_reserved(shard, job);
}

void job_call_answered(struct shard *shard, const struct call *call, const struct io_done *done)
{
    struct job *job = slab_at(&shard->jobs, call->caller);
    if (done->status == STATUS_READ_ERROR && call->reads) {
        job->unreadable |= bit_of(call->role);
        job->errors_are_partial |= done->result != READ_ALL_BAD;
    }
    /* The member wrote the blocks, but had no room to take them off its list. */
    if (done->status == STATUS_WRITE_FAULT && !call->reads)
        job->status = job->body.operation == STRIPE_WRITE ? done->status : STATUS_OK;
    else
        job->interrupted |= done->status != STATUS_OK;
    if (--job->pending > 0)
        return;

    if (job->interrupted && job->step != JOB_READING)
        job->unreadable = 0; /* its own writes may have mended them */

    /* Once paused, a job finishes a transaction that it has begun but begins none. */
    bool paused = shard->mode == SHARD_PAUSED || shard->mode == SHARD_REFUSING;
    if (job->interrupted || (paused && job->step == JOB_READING))
        job_suspend(shard, job);
    else if (job->step == JOB_READING)
        reads_done(shard, job);
    else if (job->step == JOB_LOGGING)
        write_band(shard, job, JOB_WRITING);
    else
        finish_band(shard, job);
}

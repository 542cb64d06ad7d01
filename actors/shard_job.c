/*
 * One job on one stripe, a band at a time: reserve, read, sum, log, write. Between bands it yields
 * to its lane's scheduler, which runs it again unless the shard has paused.
 */
#include "actors/shard_state.h"
#include "actors/witness.h"
#include "raid/journal.h"
#include "raid/parity.h"
#include "reactor/coverage.h"

/* The part of the request's buffer for one of the stripe's columns; 0 when writing zeroes. */
slice job_column_data(const struct shard *shard, const struct job *job, uint32_t column)
{
    if (job->body.data == 0)
        return 0;
    uint32_t start_bytes = column * shard->geometry.chunk_bytes + job->band.row_bytes;
    uint32_t at_bytes = start_bytes - job->body.start_bytes;
    uint32_t first_bytes = slice_bytes(job->body.data);
    return at_bytes < first_bytes
               ? slice_part(job->body.data, at_bytes, job->band.height_bytes)
               : slice_part(job->body.more_data, at_bytes - first_bytes, job->band.height_bytes);
}

static slice role_data(const struct shard *shard, const struct job *job, uint32_t role)
{
    return job_column_data(shard, job,
                           geometry_column_of(&shard->geometry, job->body.stripe, role));
}

static slice sum_column(const struct shard *shard, const struct job *job, uint32_t role)
{
    if (job_reads(job))
        return role_data(shard, job, role);
    uint32_t index = count_bits(job->plan.sums & bits_below(role));
    return slice_part(job->scratch.buffer, index * job->band.height_bytes, job->band.height_bytes);
}

/* What a host wants as it is goes straight into its buffer. */
static slice read_column(const struct shard *shard, const struct job *job, uint32_t role)
{
    if (has_bit(job->plan.wanted, role))
        return role_data(shard, job, role);
    return job_read_column(job, count_bits(job->plan.reads & ~job->plan.wanted & bits_below(role)));
}

static struct member_command band_command(const struct shard *shard, const struct job *job,
                                          enum member_opcode opcode)
{
    uint64_t offset_bytes = job->body.stripe * shard->geometry.chunk_bytes + job->band.row_bytes;
    struct member_command command = command_on_blocks(opcode, offset_bytes, job->band.height_bytes);
    command.mode = job_repairs(job) ? WRITE_REPAIR : WRITE_DIRECT;
    return command;
}

static void call_member(struct shard *shard, struct job *job, uint32_t slot,
                        struct member_command command, slice data)
{
    job->pending++;
    shard_call(shard,
               (struct call){.purpose = CALL_JOB, .caller = job->index, .slot = slot, .data = data},
               command);
}

/* A member that is catching up is not trusted yet, so it takes no part in transactions. */
static uint32_t participants_of(const struct shard *shard, const struct job *job)
{
    uint32_t written = job->plan.data_writes | job->plan.sums;
    return job_writes(job) ? written & shard->access.readable : 0;
}

static void write_member(struct shard *shard, struct job *job, uint32_t slot,
                         enum member_opcode opcode, slice data)
{
    struct member_command command = band_command(shard, job, opcode);
    command.transaction = job->transaction;
    command.participants = participants_of(shard, job);
    if (!has_bit(command.participants, slot))
        command.mode = WRITE_REPAIR;
    else if (job->step == JOB_LOGGING)
        command.mode = WRITE_LOG;
    else
        command.mode = shard->journalled ? WRITE_APPLY : WRITE_DIRECT;
    if (command.mode == WRITE_APPLY) {
        command.opcode = MEMBER_REPLAY;
        data = 0;
    }
    if (job->step == JOB_WRITING || command.mode == WRITE_LOG)
        call_member(shard, job, slot, command, data);
}

static void write_role(struct shard *shard, struct job *job, uint32_t role, slice data, bool lost)
{
    enum member_opcode opcode = lost ? MEMBER_SPOIL : data == 0 ? MEMBER_ZERO : MEMBER_WRITE;
    EACH_BIT (slot, job_targets(shard, job) & (bit_of(role) | bit_of(newcomer_slot(role))))
        write_member(shard, job, slot, opcode, data);
}

static void write_band(struct shard *shard, struct job *job, enum job_step step)
{
    job->step = step;
    EACH_BIT (role, job->plan.data_writes)
        write_role(shard, job, role, role_data(shard, job, role),
                   job->body.operation == STRIPE_SPOIL);
    EACH_BIT (role, job->body.operation == STRIPE_READ ? 0 : job->plan.sums) {
        slice sum = has_bit(job->zero_sums, role) ? 0 : sum_column(shard, job, role);
        write_role(shard, job, role, sum, job->plan.sum_is_lost);
    }
    EACH_BIT (role, job->plan.spoils)
        write_member(shard, job, role, MEMBER_SPOIL, 0);
    assert(job->pending > 0);
}

static void compute_sums(const struct shard *shard, struct job *job)
{
    const struct core *core = shard->actor.core;
    const struct band *written = job->body.operation == STRIPE_WRITE ? &job->band : NULL;
    struct recipe recipe;
    code_recipe(&shard->geometry, job->body.stripe, &job->plan, written, job->body.data != 0,
                &recipe);
    void *inputs[RECIPE_INPUTS_MAX];
    void *outputs[MEMBERS_MAX];
    uint32_t count = 0;
    EACH_BIT (role, job->plan.reads)
        inputs[count++] = slice_data(core, read_column(shard, job, role));
    for (uint32_t column = job->band.first_column; count < recipe.inputs; column++)
        inputs[count++] = slice_data(core, job_column_data(shard, job, column));
    count = 0;
    EACH_BIT (role, job->plan.sums)
        outputs[count++] = slice_data(core, sum_column(shard, job, role));
    parity_compute(&recipe, inputs, outputs, job->band.height_bytes);
}

void job_finish_band(struct shard *shard, struct job *job)
{
    job->band.row_bytes += job->band.height_bytes;
    job->unreadable = 0;
    job->errors_are_partial = false;
    if (job_find_band(shard, job))
        job_suspend(shard, job);
    else
        job_conclude(shard, job, job->status);
}

static void start_write(struct shard *shard, struct job *job)
{
    job->transaction = transaction_number(shard->round, ++shard->round_transactions);
    list_append(&shard->open_transactions, &job->open_link);
    write_band(shard, job, shard->journalled ? JOB_LOGGING : JOB_WRITING);
}

/* Repairs keep unwritten space unwritten. */
static void start_repair(struct shard *shard, struct job *job)
{
    EACH_BIT (role, job->plan.sums & ~job->zero_sums) {
        void *sum = slice_data(shard->actor.core, sum_column(shard, job, role));
        if (seam_witness_decision(&shard->actor, all_zero(sum, job->band.height_bytes)))
            job->zero_sums |= bit_of(role);
    }
    write_band(shard, job, JOB_WRITING);
}

static void end_read(struct shard *shard, struct job *job)
{
    if (job->plan.data_writes == 0) {
        job_finish_band(shard, job);
        return;
    }
    if (job->unreadable != 0)
        COVER("read error rewritten");
    write_band(shard, job, JOB_WRITING);
}

static void reads_done(struct shard *shard, struct job *job)
{
    if (job_scrubs(job) && !job_is_correcting(job)) {
        scrub_band_read(shard, job);
        return;
    }
    job->zero_sums = job->scratch.buffer == 0 ? job->plan.sums : 0;
    if (job->scratch.buffer != 0)
        compute_sums(shard, job);
    if (job_writes(job))
        start_write(shard, job);
    else if (job->body.operation == STRIPE_COPY)
        destination_repeat_band(shard, job);
    else if (job->body.operation == STRIPE_READ)
        end_read(shard, job);
    else
        start_repair(shard, job);
}

void job_reserved(struct shard *shard, struct job *job)
{
    job->step = JOB_READING;
    EACH_BIT (role, job->plan.reads)
        call_member(shard, job, role, band_command(shard, job, MEMBER_READ),
                    read_column(shard, job, role));
    if (job->pending == 0)
        reads_done(shard, job);
}

static void reserve(struct shard *shard, struct job *job)
{
    uint32_t reads = count_bits(job->plan.reads & ~job->plan.wanted);
    bool sums =
        reads != 0 || (job->plan.sums != 0 && job->body.data != 0 && !job->plan.sum_is_lost);
    if (job_scrubs(job) && !job_is_correcting(job))
        job->sum_columns = reads - shard->geometry.grouping.data;
    else
        job->sum_columns = job_reads(job) ? 0 : count_bits(job->plan.sums);
    uint32_t scratch_bytes = (job->sum_columns + reads) * job->band.height_bytes;
    if (!sums ||
        buffer_claim(&shard->actor, &job->scratch, RESERVE_STRIPE, scratch_bytes, job->index))
        job_reserved(shard, job);
}

void job_start_band(struct shard *shard, struct job *job)
{
    job->interrupted = false;
    job->lost_columns = 0;
    job->step = JOB_RESERVING;
    uint16_t status = job_plan(shard, job);
    if (status != STATUS_OK && job_scrubs(job))
        scrub_band_unreadable(shard, job);
    else if (status != STATUS_OK)
        job_conclude(shard, job, status);
    else if (job->body.operation == STRIPE_RESYNC && job->plan.sums == 0)
        job_finish_band(shard, job);
    else
        reserve(shard, job);
}

static void note_answer(struct job *job, const struct call *call, const struct io_done *done)
{
    if (done->status == STATUS_READ_ERROR && call->reads) {
        job->unreadable |= bit_of(call->slot);
        job->errors_are_partial |= done->result != READ_ALL_BAD;
    }
    job->tally.met_hosts |= (done->result & REPAIR_MET_HOSTS) != 0;
    /* The member wrote the blocks, but had no room to take them off its list. */
    if (done->status == STATUS_WRITE_FAULT && !call->reads)
        job->status = job->body.operation == STRIPE_WRITE ? done->status : STATUS_OK;
    else
        job->interrupted |= done->status != STATUS_OK;
}

/* What the volume itself writes lies beyond its end, which the destination has elsewhere. */
static void writes_done(struct shard *shard, struct job *job)
{
    if (job_scrubs(job))
        scrub_band_corrected(shard, job);
    if (shard->destination.nsid != 0 && job_writes(job) && job->from != shard->volume)
        destination_repeat_band(shard, job);
    else
        job_finish_band(shard, job);
}

void job_call_answered(struct shard *shard, const struct call *call, const struct io_done *done)
{
    struct job *job = slab_at(&shard->jobs, call->caller);
    note_answer(job, call, done);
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
        writes_done(shard, job);
}

/*
 * The shard actor's insides, shared by shard*.c and describe/ alone.
 *
 * A request is a host's command, and stays on its connection's core. It reads healthy members
 * directly; anything that involves parity becomes a job on the shard that has the stripe's lane.
 * A call is one command to one member.
 */
#pragma once

#include "actors/attachment.h"
#include "actors/counters.h"
#include "actors/shard.h"
#include "raid/plan.h"
#include "raid/reservation.h"

/* After this a host is told to try again, well before it would reset the whole controller. */
#define PATIENCE_NS (15 * SECOND_NS)

enum {
    STREAMS_MAX = 32
};

struct shard_request {
    struct list_link link;
    uint32_t index;
    actor_id from;
    struct volume_request body;
    uint64_t arrived_ns;
    uint64_t clock; /* answers to calls made at this clock or later are newer than the request */
    uint32_t pending;
    uint16_t status;
    bool is_verdict;     /* it touches no block, and its answer rests on the reservations */
    bool changes_blocks; /* until it is answered */
    bool fenced;         /* the reservations would no longer let it */

    bool confirmed; /* by the destination, while that is in step */
    bool met_hosts; /* its drives serve hosts too, which paces a request that is no host's */

    /* While writing. */
    uint32_t tail_bytes;               /* that it keeps back */
    struct shard_request *predecessor; /* whose tail went with its head */

    /* While zeroing, or at the gate. */
    uint64_t cursor_bytes;
    uint64_t end_bytes;
    uint32_t next_range;
    bool finding;
    uint64_t found_bytes;
};

enum job_step {
    JOB_WAITING, /* for its lane, or for the shard to resume */
    JOB_RESERVING,
    JOB_READING,
    JOB_LOGGING,
    JOB_WRITING,
    JOB_REPEATING, /* on the destination */
};

struct job {
    struct list_link lane_link; /* the first of a lane holds it, even while paused */
    struct list_link open_link;
    uint32_t index;
    actor_id from;
    struct stripe_request body;
    uint64_t arrived_ns;
    enum job_step step;
    struct band band;
    struct plan plan;
    struct buffer_claim scratch; /* `sum_columns`, then a column for each member that is read */
    uint32_t sum_columns;
    uint32_t zero_sums;    /* roles */
    uint32_t lost_columns; /* of a band that is copied */
    uint64_t transaction;
    uint32_t pending;
    uint32_t unreadable;       /* members with a media error in this band */
    bool errors_are_partial;   /* some of the band may be readable on them */
    uint32_t narrow_end_bytes; /* up to this row, go a block at a time */
    struct correction {        /* a scrub rewrites these roles, up to this row */
        uint32_t roles;
        uint32_t end_bytes;
        bool mismatch; /* rather than a read error */
    } correction;
    union stripe_tally tally;
    uint16_t status;
    bool interrupted;
};

enum call_purpose {
    CALL_READ,
    CALL_FIND,
    CALL_VOUCH,
    CALL_JOB,
};

struct call {
    enum call_purpose purpose;
    uint32_t caller; /* a request's or a job's index */
    uint32_t slot;
    bool reads;
    uint64_t clock;
    uint64_t offset_bytes; /* in the volume, of a direct read */
    slice data;
};

/* Open, unless the volume is being adopted: see shard_gate.c. */
struct grain_gate {
    actor_id adopter;
    uint64_t grain_bytes;
    uint32_t grains;
    uint32_t copied_below;
    uint8_t *copied; /* a bit per grain, of those that this shard has asked about */
    uint32_t questions;
    struct list asking; /* requests */
    struct list queued; /* those that have yet to ask */
};

enum shard_mode {
    SHARD_REFUSING,
    SHARD_PAUSED,
    SHARD_REPAIRING,
    SHARD_SERVING,
};

struct shard {
    struct actor actor;
    actor_id volume;
    uint32_t nsid;
    uint32_t block_bytes;
    struct geometry geometry;
    actor_id siblings[CORES_MAX];
    struct volume_traffic *traffic; /* the view's */

    enum shard_mode mode;
    struct access access;
    bool journalled;
    slot_set attached;
    struct attachment members[SLOTS_MAX];
    struct destination {
        uint32_t nsid;  /* 0 unless it takes every write too */
        actor_id shard; /* its shard on this core, when this one resumed */
        bool in_step;
        uint32_t confirmations; /* that it owes */
    } destination;
    struct shard_idle failures;
    bool owes_idle;
    bool closing;

    struct slab calls;
    uint64_t clock;
    uint64_t asked[MEMBERS_MAX];   /* the clock of each member's latest call */
    uint64_t vouched[MEMBERS_MAX]; /* and of its latest that succeeded */
    uint64_t vouched_clock;        /* reads up to this one began before any takeover */

    struct slab requests;
    struct list arrived;   /* reads, zeroings and verdicts that wait to start */
    struct list unvouched; /* reads that have their data, and verdicts */
    struct list tails;     /* writes that keep theirs back */
    uint64_t stream_ends_bytes[STREAMS_MAX];
    uint32_t streams_begun;
    struct grain_gate gate;

    struct reservations reservations;
    struct drain {
        uint32_t requests; /* that are fenced */
        uint16_t status;
        bool asked;
        uint64_t tag;
    } drain;

    struct slab jobs;
    struct list *lanes; /* this shard's: every core_count-th */
    uint32_t lane_count;
    uint32_t jobs_running;
    bool starting_jobs;
    struct list open_transactions; /* oldest first */
    uint32_t round;
    uint32_t round_transactions;
};

/* Tags of stripe requests and reservation commands, which are a request's index, as opposed to
 * those of calls. */
#define TAG_STRIPE (UINT64_C(1) << 32)
#define TAG_JOINT (UINT64_C(1) << 33) /* it is for the predecessor too */

#define TAG_REPEAT (UINT64_C(1) << 34)  /* this and the next are to the destination, for a job */
#define TAG_CONFIRM (UINT64_C(1) << 35) /* or for a request */

/* Whether its bands are transactions. */
static inline bool job_writes(const struct job *job)
{
    return job->body.operation == STRIPE_WRITE || job->body.operation == STRIPE_SPOIL;
}

/* Whether it fills its buffer with the volume's data. */
static inline bool job_reads(const struct job *job)
{
    return job->body.operation == STRIPE_READ || job->body.operation == STRIPE_COPY;
}

/* Whether it is the volume's own work, and no host's. */
static inline bool job_repairs(const struct job *job)
{
    return job->body.operation != STRIPE_READ && !job_writes(job);
}

static inline bool job_scrubs(const struct job *job)
{
    return job->body.operation == STRIPE_SCRUB || job->body.operation == STRIPE_SCRUB_REPAIR;
}

static inline bool job_is_correcting(const struct job *job)
{
    return job->band.row_bytes < job->correction.end_bytes;
}

static inline slice job_read_column(const struct job *job, uint32_t index)
{
    uint32_t bytes = job->band.height_bytes;
    return slice_part(job->scratch.buffer, (job->sum_columns + index) * bytes, bytes);
}

/* shard.c */
void shard_call(struct shard *shard, struct call call, struct member_command command);
void shard_send_job(struct shard *shard, const struct stripe_request *job);

void shard_stop_for_trouble(struct shard *shard, uint32_t slot); /* SLOTS_MAX if no member's */

/* shard_destination.c */
void destination_bind(struct shard *shard, const struct shard_resume *resume);
void destination_repeat_band(struct shard *shard, struct job *job);
void destination_confirm(struct shard *shard, struct shard_request *request);
void destination_answered(struct shard *shard, const struct io_done *done);

/* shard_request.c */
void request_arrived(struct shard *shard, actor_id from, const struct volume_request *body);
void requests_turn_end(struct shard *shard);
void requests_expire(struct shard *shard, uint64_t arrived_before_ns);
void requests_release_vouched(struct shard *shard);
void request_read_answered(struct shard *shard, const struct call *call,
                           const struct io_done *done);
void request_part_done(struct shard *shard, struct shard_request *request, uint16_t status);
void request_send_stripes(struct shard *shard, struct shard_request *request,
                          enum stripe_operation operation, uint64_t offset_bytes,
                          uint64_t length_bytes, slice data);
void request_answer(struct shard *shard, struct shard_request *request);
/* Sets its cursor and its end. False after the last. */
bool request_next_range(struct shard *shard, struct shard_request *request);

/* shard_write.c */
void write_start(struct shard *shard, struct shard_request *request);
void write_joint_done(struct shard *shard, struct shard_request *request, uint16_t status);
void write_send_tail(struct shard *shard, struct shard_request *request);

/* shard_reservations.c */
void verdict_start(struct shard *shard, struct shard_request *request);
void shard_adopt_reservations(struct shard *shard, const struct shard_reservations *body);
void shard_drain(struct shard *shard, uint64_t tag);
void fenced_request_ended(struct shard *shard, const struct shard_request *request);

/* shard_gate.c */
void grain_gate_close(struct shard *shard, const struct shard_gate *order);
bool grain_gate_holds(struct shard *shard, struct shard_request *request);
void grain_gate_on_answer(struct shard *shard, const struct grains_copied *answer);
void grain_gate_on_tick(struct shard *shard, uint32_t copied_below);
void grain_gate_turn_away(struct shard *shard, uint64_t arrived_before_ns); /* and the fenced */

/* shard_vouch.c */
void vouch_received(struct shard *shard, uint32_t role, uint64_t clock);
void vouches_review(struct shard *shard); /* after a change of members */
void vouches_ask(struct shard *shard, uint64_t clock);

/* shard_zero.c */
void zeroing_continue(struct shard *shard, struct shard_request *request);
void zeroing_found(struct shard *shard, struct shard_request *request, const struct io_done *done);

/* shard_lane.c */
void job_arrived(struct shard *shard, actor_id from, const struct stripe_request *body);
void job_conclude(struct shard *shard, struct job *job, uint16_t status);
void job_suspend(struct shard *shard, struct job *job);
void lanes_review(struct shard *shard);

/* shard_plan.c */
bool job_find_band(const struct shard *shard, struct job *job); /* at or after its current row */
uint16_t job_plan(const struct shard *shard, struct job *job);
slot_set job_targets(const struct shard *shard, const struct job *job); /* that it may write */

/* shard_scrub.c */
void scrub_band_read(struct shard *shard, struct job *job);
void scrub_band_corrected(const struct shard *shard, struct job *job);
void scrub_band_unreadable(struct shard *shard, struct job *job);

/* shard_job.c */
slice job_column_data(const struct shard *shard, const struct job *job, uint32_t column);
void job_finish_band(struct shard *shard, struct job *job);
void job_start_band(struct shard *shard, struct job *job);
void job_reserved(struct shard *shard, struct job *job);
void job_call_answered(struct shard *shard, const struct call *call, const struct io_done *done);

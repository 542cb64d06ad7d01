/*
 * The volume actor's insides, shared by volume*.c and describe/ alone.
 *
 * Whatever changes the members or the spec goes through one recovery, the same as a takeover:
 *
 *   pausing -> attaching -> surveying -+-> marking -> replaying -+-> recording -> storing ->
 * serving ^          ^                    +-> repairing ------------+                             |
 *      |          +---- waiting <------+-------------------------+                             |
 *      +---------------------------------------------------------------------------------------+
 *
 * A volume that must wait for a torn stripe's member assesses what a forced start would lose, and
 * once forced has the members doubt that parity. Each phase sends its requests and ends when all of
 * them are answered.
 */
#pragma once

#include "actors/attachment.h"
#include "actors/volume.h"
#include "raid/geometry.h"
#include "raid/pacer.h"
#include "raid/reservation.h"
#include "raid/takeover.h"
#include "raid/worklist.h"
#include "reactor/slab.h"

#define ROUND_NS (900 * MILLISECOND_NS)

enum volume_step {
    STEP_OPENING,
    STEP_RESERVING,
    STEP_ATTACHING,
    STEP_SURVEYING,
    STEP_ASSESSING, /* what a forced start would lose */
    STEP_DOUBTING,
    STEP_SHARING, /* the reservations, with every member and shard */
    STEP_MARKING,
    STEP_REPLAYING,
    STEP_REPAIRING,
    STEP_ENDING_REPAIRS,
    STEP_RECORDING,
    STEP_STORING,
    STEP_SERVING,
    STEP_PAUSING,
    STEP_WAITING,
    STEP_CLOSING,
    STEP_SETTLING,
    STEP_ENDED,
};

/* Who an answer is for. Only the current step's are waited for; the rest may come at any time. */
enum tag_purpose {
    FOR_STEP,
    FOR_PING,
    FOR_PROBE,
    FOR_MAPS,
    FOR_STAMPS,
    FOR_CHECKPOINT,
    FOR_SWEEP,
    FOR_CENSUS,
    FOR_MEND,
    FOR_RESERVATIONS,
    FOR_DRAIN,
    FOR_COPY,
    FOR_BEQUEST,
};

struct volume_member {
    struct attachment attachment;
    bool failed; /* it last refused as faulty, rather than being absent */
    slice probe; /* lent to an attach that tests whether it is back */
    uint64_t bad_blocks_version;
    uint64_t probe_after_ns;
    uint32_t relapses; /* losses since it was last current */
};

struct inquiry {
    enum member_opcode opcode;
    enum tag_purpose purpose;
    uint32_t bytes;
    const void *question; /* what it tells each member, or NULL if they answer with data */
    slot_set members;     /* still to answer, the lowest first */
    struct buffer_claim claim;
    bool lent;
};

enum {
    SWEEP_WINDOW = 64
};

struct sweep_stripe {
    uint64_t stripe;
    uint64_t started_ns;
    uint32_t jobs; /* unanswered */
    uint32_t mismatches;
    uint32_t repaired;
    uint32_t rewritten;
    bool met_hosts;
};

struct sweep {
    enum sweep_phase {
        SWEEP_IDLE,
        SWEEP_GATHERING,
        SWEEP_STAMPING,
        SWEEP_RUNNING,
        SWEEP_CONFIRMING, /* the targets are storing that they are whole */
    } phase;
    struct inquiry maps;
    struct inquiry stamps;
    struct worklist list;
    struct work_count count; /* when it began to run */
    struct pacer pacer;
    struct timer timer;
    uint64_t next_stripe;
    uint64_t started; /* counts of stripes; those in between are in the window */
    uint64_t retired;
    struct sweep_stripe window[SWEEP_WINDOW];
    uint64_t checkpoint_stripes;
    uint64_t next_checkpoint_ns;
    uint32_t checkpoints_pending;
};

/* A stripe of the sweep's window on its way to the destination, a piece at a time. */
struct copy {
    struct buffer_claim claim;
    bool lent;
    uint32_t done_bytes;
    bool met_hosts;
};

struct migration {
    enum migration_stage {
        STAGE_ALONE,       /* there is no destination, or the members stamp what it misses */
        STAGE_COPYING,     /* from here on it takes every write too */
        STAGE_COPIED,      /* and a recovery that nothing disturbs leads to the next */
        STAGE_BEQUEATHING, /* in step; it is being given the reservations */
        STAGE_OFFERED,     /* in step; the node may switch the map */
    } stage;
    bool offer_is_open; /* a switch may yet land, until the map has a later state of this owner */
    uint64_t offered_ns;
    uint32_t nsid;             /* of the destination */
    bool destination_is_whole; /* at the last review */
    struct watermark copied;
    struct volume_loss *recopied; /* the destination's, as the last sweep began; it owns them */
    uint32_t recopied_count;
    uint64_t losses_listed_ns; /* by then the destination lists all that were copied to it */
    struct buffer_claim bequest;
    bool bequest_lent;
    uint32_t relapses;
    uint64_t retry_ns;
    struct copy copies[SWEEP_WINDOW];
};

struct census {
    struct inquiry inquiry;
    struct bad_blocks by_role[MEMBERS_MAX];
    bool outdated;
    bool is_first; /* since a recovery, and not yet published */
    uint32_t number;
    uint32_t losses;
    uint32_t mending; /* jobs in flight */

    /* The parity that may be torn, as assessed under this state with these members. */
    struct ranges doubt;
    uint32_t torn_stamp;
    uint32_t torn_members;
    uint32_t torn_id; /* a checksum of all three, by which an operator forces just this loss */
};

/* The reservations, and how far their last change has got. */
struct ledger {
    struct reservations reservations;
    bool loaded;
    bool unstored;
    bool untold;
    bool undrained;
    struct buffer_claim claim;
    uint32_t loans; /* of its buffer, to members or shards */
    uint32_t drains;
    struct slab commands;
    struct list waiting;
    struct list batch; /* executed, but not yet answered */
};

struct volume {
    struct actor actor;
    struct volume_spec spec;
    uint32_t withdrawn; /* as in the map, for this spec */
    uint32_t exchanged; /* roles whose holder and newcomer the map has the other way round */
    struct geometry geometry;
    uint64_t epoch;
    bool creating;
    bool released;
    uint64_t fenced_epoch;
    actor_id shards[CORES_MAX];
    struct timer timer;

    enum volume_step step;
    uint32_t step_pending;
    uint32_t answers_owed; /* every io_done still to come */
    uint32_t term;         /* counts the spells of serving, so that late answers are ignored */

    struct volume_member members[SLOTS_MAX];
    slot_set reachable; /* believed to be there; after attaching, those that are attached */
    slot_set tried;     /* by this recovery */
    slot_set unheard;   /* whose nodes had not been heard from when it last attached */
    slot_set barred;    /* cannot take part in a takeover, by what they or the map know */
    bool unverified;    /* as in struct map_volume */
    uint64_t attempts;
    struct buffer_claim workspace; /* a survey per member, while recovering */
    struct survey survey;
    struct takeover takeover;
    struct repairs_done done;
    bool rerouted; /* a member's answer was lost with a link, and the member was not */
    bool step_failed;
    struct volume_state state; /* as last sent to the members */
    uint32_t promotion_stamp;  /* of a state that promotes, until it is served under; else 0 */
    struct volume_state before_promotion;
    enum volume_wait wait;
    uint64_t least_epoch; /* the state that it must find, by the map or as it last served */
    uint32_t least_stamp;
    uint64_t storing_since_ns;

    uint32_t round;
    uint32_t polls_pending;
    uint32_t oldest_round;
    uint32_t poll_term;
    slot_set pinging; /* members that owe an answer */
    uint64_t next_round_ns;
    struct sweep sweep;
    struct volume_pace pace;
    struct scrub_progress scrub;
    bool scrub_repairs;
    struct migration migration;
    struct census census;
    struct ledger ledger;
    actor_id adopter; /* or 0 */
    struct adopter_report adoption;

    bool accessible;
    struct takeover served; /* under which it serves, or last did */
    uint64_t stopped_ns;    /* when it last stopped serving */
    uint32_t served_revision;
    uint32_t served_exchanged;
    struct volume_report reported;
    struct volume_progress progress; /* as last reported */
    uint64_t progress_ns;
};

/* volume.c */
uint64_t volume_new_tag(struct volume *volume, enum tag_purpose purpose, uint32_t index);
void volume_call(struct volume *volume, uint32_t slot, struct member_command command, slice data,
                 enum tag_purpose purpose);
void volume_send_job(struct volume *volume, struct stripe_request job, enum tag_purpose purpose,
                     uint32_t index);
/* As few as will do for its slots. Returns how many. */
uint32_t volume_send_jobs(struct volume *volume, struct stripe_request job,
                          enum tag_purpose purpose, uint32_t index);
void volume_resume_shards(struct volume *volume, bool repairs_only);
void volume_pause_shards(struct volume *volume, enum volume_step step);
void volume_step_answered(struct volume *volume);
void volume_pause(struct volume *volume);
void volume_serve(struct volume *volume);
void volume_close(struct volume *volume);

/* volume_recovery.c */
void recovery_start(struct volume *volume);
void recovery_answered(struct volume *volume, uint32_t slot, const struct io_done *done);
void recovery_advance(struct volume *volume);
slice recovery_workspace(const struct volume *volume, uint32_t slot);

/* volume_verify.c: after a survey. */
enum volume_wait volume_verify(struct volume *volume);

/* volume_record.c */
void record_stale_members(struct volume *volume);
void record_new_floor(struct volume *volume, const struct volume_state *previous);
void record_in_store_if_needed(struct volume *volume); /* and then serves */
void record_check_store(struct volume *volume);

/* volume_spec.c */
const struct map_volume *volume_record(const struct volume *volume); /* NULL unless at its epoch */
bool spec_is_outdated(const struct volume *volume);
void spec_adopt(struct volume *volume);
void spec_exchange(struct volume *volume, uint32_t roles);
bool spec_promote(struct volume *volume); /* whether any newcomer was ready */

/* volume_members.c: watching the members while serving. */
enum liveness member_liveness(const struct volume *volume, uint32_t slot);
bool owner_crash_degrades(const struct volume *volume);
bool members_tear_blocks(const struct volume *volume);
slot_set members_ordered_out(const struct volume *volume);
slot_set members_left_out(const struct volume *volume); /* those, and the ones that are drained */
uint32_t members_local_copies(const struct volume *volume); /* current roles, inside this node */
void members_obey_orders(struct volume *volume);
void member_send_attach(struct volume *volume, uint32_t slot, slice buffer,
                        enum tag_purpose purpose);
void members_lost(struct volume *volume, slot_set slots);
void members_probe(struct volume *volume);
void member_probed(struct volume *volume, uint32_t slot, const struct io_done *done);
void members_begin_round(struct volume *volume);
void members_shard_polled(struct volume *volume, uint32_t round);
void member_pinged(struct volume *volume, uint32_t slot, const struct io_done *done);
void member_failed_to_answer(struct volume *volume, uint32_t slot, uint16_t status);

/* volume_inquiry.c. An answer is NULL if it was to an earlier inquiry. */
void inquiry_start(struct volume *volume, struct inquiry *inquiry, slot_set members);
void inquiry_stop(struct inquiry *inquiry);
void inquiry_ask(struct volume *volume, struct inquiry *inquiry); /* once it has its buffer */
void *inquiry_answered(struct volume *volume, struct inquiry *inquiry, bool in_term);
bool inquiry_continue(struct volume *volume, struct inquiry *inquiry); /* false after the last */

/* volume_census.c */
void census_start(struct volume *volume);
void census_assess(struct volume *volume);
void census_assessed(struct volume *volume);
void census_note_version(struct volume *volume, uint32_t slot, uint64_t version);
void census_answered(struct volume *volume, uint32_t slot, uint16_t status, bool in_term);
void census_free(struct census *census);

/* volume_sweep.c */
void sweep_start(struct volume *volume);
void sweep_stop(struct volume *volume);
void sweep_feed(struct volume *volume);
void sweep_tick(struct volume *volume);
bool sweep_is_held(const struct volume *volume);
void sweep_inquiry_answered(struct volume *volume, struct inquiry *inquiry, uint32_t slot,
                            uint16_t status, bool in_term);
void sweep_checkpoint_answered(struct volume *volume, uint32_t slot, uint16_t status);
void sweep_job_answered(struct volume *volume, uint32_t index, const struct io_done *done);

/* volume_migration.c */
bool migration_destination_serves(const struct volume *volume);

bool migration_is_void(const struct volume *volume);      /* its follower has left the map */
uint32_t migration_follower(const struct volume *volume); /* the nsid for shard_resume */
void migration_forget(struct volume *volume); /* the spec names another destination, or none */
void migration_disturbed(struct volume *volume, bool by_destination);
void migration_choose_stage(struct volume *volume); /* for the state that is about to be recorded */
void migration_raise_watermark(struct volume *volume, uint64_t stripes);
void migration_complete_worklist(struct volume *volume);
void migration_copied(struct volume *volume);
void migration_review(struct volume *volume); /* while serving */
void migration_stop(struct volume *volume);   /* with the serving */
void migration_send_bequest(struct volume *volume);
void migration_bequest_answered(struct volume *volume, uint16_t status, bool in_term);

/* volume_copy.c: `index` is a place in the sweep's window. */
void copy_start(struct volume *volume, uint32_t index);
void copy_send_piece(struct volume *volume, uint32_t index); /* once it has its buffer */
void copy_answered(struct volume *volume, uint32_t index, const struct io_done *done, bool in_term);
void copies_stop(struct volume *volume);

/* volume_recopy.c */
enum recopy_verdict {
    RECOPY_UNDECIDED,
    RECOPY_NEEDED,
    RECOPY_NEEDLESS,
};
void recopy_add_losses(struct volume *volume, const struct layout *destination); /* to the sweep */
void recopy_note_loss(struct volume *volume); /* a block has been copied as lost */
enum recopy_verdict recopy_judge(const struct volume *volume,
                                 const struct volume_report *destination);

/* volume_scrub.c */
bool scrub_take_order(struct volume *volume); /* whether there is scrubbing to do */
void scrub_follow_map(struct volume *volume);
void scrub_tell_node(struct volume *volume);
void scrub_count(struct volume *volume, const struct sweep_stripe *stripe);
void scrub_finish(struct volume *volume);

/* volume_reservations.c */
void ledger_init(struct ledger *ledger);
void ledger_free(struct ledger *ledger);
void ledger_take_command(struct volume *volume, actor_id from, const struct volume_request *body);
bool ledger_share(
    struct volume *volume); /* whether the recovery needs that step, which it begins */
void ledger_loan_returned(struct volume *volume, uint32_t slot, uint16_t status, bool in_term);
void ledger_shard_drained(struct volume *volume, uint16_t status);
slice ledger_seal(const struct volume *volume, slice buffer); /* of RESERVATIONS_BYTES */
void ledger_refuse_waiting(struct volume *volume);
void ledger_advance(struct volume *volume); /* after every message */

/* volume_adoption.c */
void adoption_open(struct volume *volume);       /* once it has its shards */
void adoption_follow_map(struct volume *volume); /* while it serves */
void adoption_pass_pace(struct volume *volume);
void adoption_close(struct volume *volume); /* as part of the step */
void adoption_on_report(struct volume *volume, const struct adopter_report *report);
void adoption_describe(const struct volume *volume, struct volume_report *report);
struct volume_progress adoption_progress(const struct volume *volume);

/* volume_report.c */
void volume_report_reservations(struct volume *volume);
void volume_report_changes(struct volume *volume);

static inline bool is_destination(const struct volume *volume)
{
    return !uuid_is_zero(&volume->spec.destination_of);
}

static inline bool is_migrating(const struct volume *volume)
{
    return !uuid_is_zero(&volume->spec.destination);
}

static inline bool is_in_step(const struct volume *volume)
{
    return volume->migration.stage >= STAGE_BEQUEATHING;
}

static inline uint32_t all_roles(const struct volume *volume)
{
    return bits_below(volume->geometry.members);
}

static inline slot_set all_slots(const struct volume *volume)
{
    return layout_slots(&volume->spec.layout);
}

/* The rest only wait for the map to drop them. */
static inline slot_set wanted_slots(const struct volume *volume)
{
    return all_slots(volume) & ~newcomer_slots(volume->withdrawn | volume->exchanged);
}

/* These rows of every member's share, as a job. */
static inline struct stripe_request job_on_rows(const struct volume *volume,
                                                enum stripe_operation operation, slot_set slots,
                                                uint64_t offset_bytes, uint32_t length_bytes)
{
    uint32_t row_bytes = offset_bytes % volume->geometry.chunk_bytes;
    return (struct stripe_request){.stripe = offset_bytes / volume->geometry.chunk_bytes,
                                   .operation = operation,
                                   .start_bytes = row_bytes,
                                   .end_bytes = row_bytes + length_bytes,
                                   .slots = slots};
}

#define VOLUME_LOG(volume, level, format, ...)                                     \
    seam_log(&(volume)->actor, level, "volume %s%s: " format, (volume)->spec.name, \
             is_destination(volume) ? " (new layout)" : "", __VA_ARGS__)

/*
 * The volume actor's insides, shared by volume*.c and describe/ alone.
 *
 * Whatever changes the set of members goes through one recovery, the same as a takeover:
 *
 *     pausing -> attaching -> surveying -+-> marking -> replaying -+-> recording -> serving
 *        ^          ^                    +-> repairing ------------+                  |
 *        |          +---- waiting <------+-------------------------+                  |
 *        +----------------------------------------------------------------------------+
 *
 * A volume that must wait for a torn stripe's member assesses what a forced start would lose, and
 * once forced has the members doubt that parity. Each phase sends its requests and ends when all of
 * them are answered.
 */
#pragma once

#include "actors/attachment.h"
#include "actors/volume.h"
#include "raid/geometry.h"
#include "raid/takeover.h"

enum volume_step {
    STEP_OPENING,
    STEP_RESERVING,
    STEP_ATTACHING,
    STEP_SURVEYING,
    STEP_ASSESSING, /* what a forced start would lose */
    STEP_DOUBTING,
    STEP_MARKING,
    STEP_REPLAYING,
    STEP_REPAIRING,
    STEP_ENDING_REPAIRS,
    STEP_RECORDING,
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
    FOR_REGIONS,
    FOR_SWEEP,
    FOR_CENSUS,
    FOR_MEND,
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
    uint32_t answer_bytes;
    uint32_t members; /* still to answer, the lowest first */
    struct buffer_claim answer;
    bool lent;
};

/* Brings one member's chunks up to date, or recomputes parity, while hosts are served. */
struct sweep {
    bool running;  /* it knows its regions */
    uint32_t role; /* that catches up, unless the state is resyncing */
    struct inquiry inquiry;
    bool *regions; /* to repair */
    uint64_t next_stripe;
    uint64_t stripes_total;
    uint64_t stripes_done;
    uint32_t in_flight;
};

struct census {
    struct inquiry inquiry;
    struct bad_blocks by_role[MEMBERS_MAX];
    bool outdated;
    uint32_t number;
    uint32_t losses;
    uint32_t mending; /* jobs in flight */

    /* The parity that may be torn, as assessed under this state with these members. */
    struct ranges doubt;
    uint32_t torn_stamp;
    uint32_t torn_members;
    uint32_t torn_id; /* a checksum of all three, by which an operator forces just this loss */
};

struct volume {
    struct actor actor;
    struct volume_spec spec;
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

    struct volume_member members[MEMBERS_MAX];
    uint32_t reachable; /* believed to be there; after attaching, those that are attached */
    uint32_t tried;     /* by this recovery */
    uint64_t attempts;
    struct buffer_claim workspace; /* survey_bytes() per member, while recovering */
    struct survey survey;
    struct takeover takeover;
    struct repairs_done done;
    bool step_failed;
    struct volume_state state; /* as last sent to the members */
    enum volume_wait wait;

    uint32_t round;
    uint32_t polls_pending;
    uint32_t oldest_round;
    uint32_t poll_term;
    uint32_t pinging; /* members that owe an answer */
    uint64_t next_round_ns;
    struct sweep sweep;
    struct census census;

    bool accessible;
    struct takeover served; /* under which it serves, or last did */
    uint64_t stopped_ns;    /* when it last stopped serving */
    struct volume_report reported;
};

/* volume.c */
void volume_call(struct volume *volume, uint32_t role, struct member_command command, slice data,
                 enum tag_purpose purpose);
void volume_send_job(struct volume *volume, struct stripe_request job, enum tag_purpose purpose);
void volume_repair(struct volume *volume, uint32_t role, uint64_t offset_bytes,
                   uint32_t length_bytes, enum tag_purpose purpose);
void volume_resume_shards(struct volume *volume, bool repairs_only);
void volume_pause_shards(struct volume *volume, enum volume_step step);
void volume_step_answered(struct volume *volume);
void volume_pause(struct volume *volume);
void volume_serve(struct volume *volume);
void volume_close(struct volume *volume);

/* volume_recovery.c */
void recovery_start(struct volume *volume);
void recovery_answered(struct volume *volume, uint32_t role, const struct io_done *done);
void recovery_advance(struct volume *volume);

/* volume_members.c: watching the members while serving. */
enum liveness member_liveness(const struct volume *volume, uint32_t role);
bool owner_holds_member(const struct volume *volume);
void member_send_attach(struct volume *volume, uint32_t role, slice buffer,
                        enum tag_purpose purpose);
void members_lost(struct volume *volume, uint32_t roles);
void members_probe(struct volume *volume);
void member_probed(struct volume *volume, uint32_t role, const struct io_done *done);
void members_begin_round(struct volume *volume);
void members_shard_polled(struct volume *volume, uint32_t round);
void member_pinged(struct volume *volume, uint32_t role, const struct io_done *done);
void member_failed_to_answer(struct volume *volume, uint32_t role, uint16_t status);

/* volume_inquiry.c. An answer is NULL if it was to an earlier inquiry. */
void inquiry_start(struct volume *volume, struct inquiry *inquiry, uint32_t members);
void inquiry_stop(struct inquiry *inquiry);
void inquiry_ask(struct volume *volume, struct inquiry *inquiry); /* once it has its buffer */
void *inquiry_answered(struct volume *volume, struct inquiry *inquiry, bool in_term);
bool inquiry_continue(struct volume *volume, struct inquiry *inquiry); /* false after the last */

/* volume_census.c */
void census_start(struct volume *volume);
void census_assess(struct volume *volume);
void census_assessed(struct volume *volume);
void census_note_version(struct volume *volume, uint32_t role, uint64_t version);
void census_answered(struct volume *volume, uint32_t role, uint16_t status, bool in_term);
void census_free(struct census *census);

/* volume_sweep.c */
void sweep_start(struct volume *volume);
void sweep_stop(struct volume *volume);
void sweep_regions_answered(struct volume *volume, uint32_t role, uint16_t status, bool in_term);
void sweep_stripe_answered(struct volume *volume, uint16_t status);

/* volume_report.c */
void volume_report_changes(struct volume *volume);

static inline uint32_t all_members(const struct volume *volume)
{
    return bits_below(volume->geometry.members);
}

#define VOLUME_LOG(volume, level, format, ...) \
    seam_log(&(volume)->actor, level, "volume %s: " format, (volume)->spec.name, __VA_ARGS__)

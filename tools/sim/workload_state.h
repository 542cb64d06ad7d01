/* The workload actor's insides, shared by workload*.c alone. */
#pragma once

#include "reactor/sim/random.h"
#include "tools/sim/workload.h"

enum {
    DEPTH_MAX = 16,
    RANGES_MAX = 2, /* of one deallocate */
};

struct command {
    bool busy;
    bool fenced;
    uint64_t sent_ns;
    uint32_t oldest_standing; /* of the volume's contest, when it was sent */
    struct volume_request request;
    struct block_access ranges[RANGES_MAX];
    uint32_t range_count;
};

struct workload {
    struct actor actor;
    struct world *world;
    struct model *model;
    const struct hazard *hazard;
    actor_id host;
    uint32_t host_index;
    struct generator dice;
    struct timer trickle;
    struct timer soon;

    uint64_t blocks; /* as far as the host knows */
    bool quiet;
    uint32_t credit; /* commands that it may still send */
    struct pressure pressure;
    bool probe_wanted;
    uint32_t probed; /* the model's clock at the last probe */
    bool served;
    enum sweep_kind sweep_kind;
    uint64_t sweep_block; /* the next */
    uint64_t sweep_end;
    uint64_t last_block;    /* where the last command began */
    uint32_t stream_writes; /* that are yet to follow one another */
    uint64_t stream_block;  /* where the next begins */
    uint32_t in_flight;
    struct command commands[DEPTH_MAX];
};

/* workload_plan.c */
void command_plan_random(struct workload *workload, struct command *command);
void command_plan_pressure(struct workload *workload, struct command *command);
void command_plan_sweep(struct workload *workload, struct command *command);
void sweep_skip_sound_stripes(struct workload *workload);
bool blocks_are_excused(const struct workload *workload, uint64_t first_block, uint64_t blocks);

static inline bool is_sweeping(const struct workload *workload)
{
    return workload->sweep_block < workload->sweep_end;
}

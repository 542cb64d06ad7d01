/* What the parts of the replay engine know of each other. Users include tools/replay/replay.h. */
#pragma once

#include "actors/boot.h"
#include "reactor/trace/reader.h"
#include "tools/replay/replay.h"

/* One core's stream, and the core that follows it. */
struct reel {
    struct core core;
    struct seam seam;
    struct tap tap;
    struct life *life;
    struct trace_cursor cursor;
    enum reel_state {
        REEL_PLAYING,
        REEL_FINISHED,
        REEL_CUT,
    } state;
    uint64_t lead_ns;        /* of the shared clock over the core's */
    uint64_t next_ns;        /* of its next step, by the shared clock */
    uint32_t yields;         /* to senders whose steps have the same time */
    struct slab operations;  /* pointers to those that are pending */
    struct mailbox *inbound; /* from each core: sent, and yet to arrive */
    uint64_t made_up;        /* in place of random numbers, for a handler that has left the trace */
};

struct life {
    struct replay_process process;
    struct replay *replay;
    uint64_t start_ns; /* by the shared clock */
    struct trace_boot boot;
    struct node_setup setup;
    struct trace_cursor streams[CORES_MAX]; /* each from its start */

    /* While it runs. */
    void *arena;
    struct reel *reels;
    struct core *cores[CORES_MAX];
    actor_id node;
};

struct source {
    void *mapping; /* NULL if the trace is borrowed */
    size_t size_bytes;
    struct trace_index index;
};

struct replay {
    uint32_t source_count;
    struct source *sources;
    uint32_t life_count;
    struct life **lives;   /* in the order of their starts */
    struct problem damage; /* the first that was found in loading, if any */
    bool lacks_start;      /* a process was cut off before its setup */

    uint32_t lives_started;
    uint32_t playing_count;
    struct reel **playing;
    struct replay_outcome outcome;
    bool cut;

    bool stepped; /* a handler has begun, and `step` is about it */
    struct replay_step step;
    struct replay_output *outputs;
    uint32_t output_capacity;
};

/* load.c: adds the processes of one trace. `name` is for errors. */
bool replay_load(struct replay *replay, struct source *source, const void *trace, const char *name,
                 struct problem *problem);

/* life.c */
void life_start(struct life *life);
void life_end(struct life *life);

/* reel.c */
bool reel_look_ahead(struct reel *reel); /* sets next_ns; false once it has no more steps */
void reel_advance(struct reel *reel);    /* up to one handler */
bool reel_read_time(struct reel *reel);

/* Cuts the reel or ends the replay, unless the read was good. */
bool reel_check(struct reel *reel, enum trace_read read);

/* stage.c: the seam and the tap, which hold a handler to its recording. */
void stage_install(struct reel *reel);
void stage_finish_step(struct reel *reel);
void stage_clear(struct replay *replay);

/* verdict.c. Only the first counts. */
__attribute__((format(printf, 3, 4))) void
verdict_fail(const struct reel *reel, enum replay_end end, const char *format, ...);
void verdict_mismatch(const struct reel *reel, const struct trace_record *expected,
                      const struct trace_record *found, const char *detail);
void verdict_conclude(struct replay *replay);

static inline bool reel_on_course(const struct reel *reel)
{
    return reel->state == REEL_PLAYING && reel->life->replay->outcome.end == REPLAY_RUNNING;
}

/*
 * Reruns traces through the real actors, one delivered message at a time.
 *
 *     struct replay *replay = replay_open(paths, 1, &problem);
 *     for (const struct replay_step *step; (step = replay_step(replay)) != NULL;)
 *         ...
 *     if (replay_outcome(replay)->end == REPLAY_DIVERGED) ...
 *     replay_close(replay);
 *
 * Each core follows its own recording, and the cores of all processes take turns in order of time,
 * so a send comes before its delivery. Buffers hold no host data. Replays are independent of each
 * other, but all belong to one thread.
 */
#pragma once

#include "proto/limits.h"
#include "proto/problem.h"
#include "reactor/core.h"

struct replay;

/* One life of a node, from its start to its crash, its stop or the end of the trace. */
struct replay_process {
    char node[NAME_BYTES];
    uint32_t life; /* from 1, per node */
    uint32_t core_count;
    struct core *const *cores; /* NULL before its first step and once it has ended */
};

struct replay_output {
    enum replay_output_kind {
        REPLAY_SENT,      /* message */
        REPLAY_SUBMITTED, /* operation */
        REPLAY_LOGGED,    /* level, text */
        REPLAY_PAYLOAD,   /* payload: host data that entered in this step */
    } kind;
    struct message message;
    struct replay_operation {
        enum operation_kind kind;
        int32_t handle;
        uint64_t tag;
        uint64_t offset_bytes;
        uint64_t length_bytes; /* of all its vectors, if it has any */
    } operation;
    enum log_level level;
    char *text;
    struct {
        uint32_t crc;
        uint32_t bytes;
    } payload;
};

/* A message, and what its handler did. */
struct replay_step {
    uint64_t number;  /* from 1, across all processes */
    uint64_t time_ns; /* since the first process started */
    const struct replay_process *process;
    uint32_t core;
    actor_id actor; /* it may have exited in this step */
    const struct actor_class *class;
    struct message message;
    struct replay_operation completed; /* if the message is an EVENT_COMPLETION */
    uint32_t output_count;
    const struct replay_output *outputs;
};

struct replay_outcome {
    enum replay_end {
        REPLAY_RUNNING,
        REPLAY_COMPLETE, /* every step matched, to the end of the recording */
        REPLAY_CUT,      /* every step matched, up to where a crash or the size cap cut it short */
        REPLAY_DIVERGED, /* the actors did not do what was recorded, or failed an assertion */
        REPLAY_DAMAGED,  /* the trace makes no sense from here on */
    } end;
    uint64_t steps;
    char text[1024]; /* one line; for a divergence: node, core, step, actor, message, and how */
};

/*
 * One file, or those of several nodes together. NULL if one is unreadable, is no trace or comes
 * from another build.
 */
struct replay *replay_open(const char *const *paths, uint32_t path_count, struct problem *problem);

/* The same for a trace in memory, which is borrowed until replay_close(). */
struct replay *replay_open_memory(const void *trace, size_t size_bytes, struct problem *problem);

void replay_close(struct replay *replay);

/*
 * Runs one handler. The step is good until the next call. NULL at the end, which
 * replay_outcome() explains. A step that diverges is still returned, as the last.
 */
const struct replay_step *replay_step(struct replay *replay);

const struct replay_outcome *replay_outcome(const struct replay *replay);

/* Back to before the first step. */
void replay_rewind(struct replay *replay);

/* All processes of the trace, in the order of their starts. They last until replay_close(). */
uint32_t replay_process_count(const struct replay *replay);
const struct replay_process *replay_process(const struct replay *replay, uint32_t index);

/* NULL unless it lives now. Good until the next step. */
const struct actor *replay_find_actor(const struct replay_process *process, actor_id id);

/* The process's live actors in turn: the first after NULL, and NULL after the last. */
const struct actor *replay_next_actor(const struct replay_process *process,
                                      const struct actor *previous);

/* Records one process into a trace, from between each of its cores and that core's seam. */
#pragma once

#include "reactor/core.h"
#include "reactor/trace/file.h"

struct recorder;

struct recorder_options {
    struct trace_file *file;

    /* What the program needs to start the same actors again. */
    const void *setup;
    size_t setup_bytes;

    uint32_t (*message_hash)(const struct message *message);

    /* The time of the core's turn, by a clock that all processes share. It only orders them. */
    uint64_t (*shared_time_ns)(const void *context, const struct core *core);
    const void *context;
};

/* Call it before the first actor is spawned. If the recording has to stop, the log says why. */
struct recorder *recorder_start(struct core *const *cores, uint32_t core_count,
                                const struct recorder_options *options);

/* Once the cores have been destroyed, and before the file is closed. */
void recorder_finish(struct recorder *recorder);

/*
 * One job of `braid bench`: an actor that keeps `depth` requests going on every volume, through its
 * hosts. Its clock starts with its first answer. It takes bench_stop, to end early; and at the end,
 * having read back all that it wrote if it verifies, it sends bench_finished.
 */
#pragma once

#include "actors/send.h"
#include "proto/status.h"
#include "tools/braid/histogram.h"

/* In the order of --rw's choices. */
enum workload {
    WORKLOAD_READ,
    WORKLOAD_WRITE,
    WORKLOAD_RANDOM_READ,
    WORKLOAD_RANDOM_WRITE,
    WORKLOAD_RANDOM_MIXED,
};

enum {
    BENCH_HOSTS_MAX = 64, /* as many as a node has controllers */
    /* Bounds the memory of what a job knows about a volume. A cell is the span of one request. */
    VERIFIED_CELLS_MAX = 1 << 24,
};

struct bench_plan {
    const struct volume_status
        *volumes; /* each has at least `jobs` cells; to verify, times depth */
    uint32_t volume_count;
    uint32_t jobs;
    uint32_t hosts;  /* of each job */
    uint32_t queues; /* of each host, to each node */
    uint32_t depth;  /* shared out among those */
    uint32_t cell_bytes;
    enum workload workload;
    bool verify;
    uint64_t ramp_ns;
    uint64_t time_ns;
    uint64_t seed; /* differs from run to run */
};

struct bench_result {
    struct histogram latency_ns; /* of what succeeded after the ramp, but for the reading back */
    uint64_t elapsed_ns;
    uint64_t failures;
    uint64_t mismatches; /* requests with any sector wrong */
    uint64_t verified_bytes;
    struct problem problem; /* the first failure or mismatch */
};

/* What one job takes from its core's RESERVE_FRONT. */
uint64_t bench_job_buffer_bytes(const struct bench_plan *plan);

/* It borrows `plan` and `result`, which starts zeroed, until it tells `conductor` that it is done.
 */
actor_id bench_job_spawn(struct core *core, const struct bench_plan *plan, uint32_t index,
                         const actor_id *hosts, actor_id conductor, struct bench_result *result);

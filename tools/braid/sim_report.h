/* What `braid sim` says of its runs, in text or JSON. */
#pragma once

#include "tools/braid/command.h"
#include "tools/sim/batch.h"

struct sim_report {
    const struct invocation *call;
    const struct batch *batch;
    uint64_t runs;
    uint64_t failures;
    uint64_t commands;
    uint64_t least_commands; /* this and the next are of the runs that passed */
    uint64_t least_faults;
    double shrinking_seconds; /* of CPU time */
    struct outcome last;
    struct mark_tally marks;
    struct json_object *failed; /* for --json */
};

/* Both arguments must outlive the report. */
void sim_report_init(struct sim_report *report, const struct invocation *call,
                     const struct batch *batch);
void sim_report_destroy(struct sim_report *report);

/* For struct batch, with the report as `context`. It shrinks the first failure. */
void sim_report_run(void *context, uint64_t seed, const struct outcome *outcome);

enum exit_status sim_report_summary(const struct sim_report *report);

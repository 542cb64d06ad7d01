/* What `braid bench` prints. */
#pragma once

#include "tools/braid/bench_job.h"
#include "tools/braid/command.h"

/* Prints the jobs' results together, and on stderr their first error, if there was one. */
enum exit_status bench_report(const struct invocation *call, const struct bench_plan *plan,
                              const struct bench_result *results);

/* What an unhealthy status means for hosts, and the commands that mend it. */
#pragma once

#include "proto/status.h"

enum {
    ACTIONS_MAX = 8
};

struct advice {
    char impact[PROBLEM_BYTES];
    uint32_t action_count; /* at least one; the most pressing first */
    char actions[ACTIONS_MAX][PROBLEM_BYTES];
};

/* `directory` is that of a local cluster, or NULL. */
void advise(const struct cluster_status *status, const char *directory, struct advice *advice);

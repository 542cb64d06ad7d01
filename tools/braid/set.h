/* The KEY=VALUE operands of `braid volume set` and `braid cluster set`. */
#pragma once

#include "proto/admin.h"

enum setting_scope {
    SCOPE_VOLUME,
    SCOPE_CLUSTER,
};

/* Adds one to `set`, unless it has that key already. */
bool assignment_parse(enum setting_scope scope, const char *text, struct assignments *set,
                      struct problem *problem);

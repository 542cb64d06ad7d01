/* The KEY=VALUE operands of `braid volume set` and `braid cluster set`. */
#pragma once

#include "proto/admin.h"
#include "tools/braid/command.h"

enum setting_scope {
    SCOPE_VOLUME,
    SCOPE_CLUSTER,
};

/* Adds one to `set`, unless it has that key already. */
bool assignment_parse(enum setting_scope scope, const char *text, struct assignments *set,
                      struct problem *problem);

/* The keys of a volume's limits, as the flags of a command that makes one. */
/* clang-format off */
#define LIMIT_OPTIONS \
    {"max-iops", OPTION_TEXT, "N", .help = "the most commands a second, of all hosts together"}, \
    {"max-bandwidth", OPTION_TEXT, "RATE", .help = "the most bytes a second, as in 200M"}, \
    {"share", OPTION_TEXT, "N", .help = "its weight beside busy volumes, where 100 is usual"}
/* clang-format on */

bool limit_flags_take(const struct invocation *call, struct volume_limits *limits,
                      struct problem *problem);

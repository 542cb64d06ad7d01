/* A volume's limits and share as flags, which take the values of `volume set`. See set.c. */
#pragma once

#include "proto/objectives.h"
#include "tools/braid/command.h"

/* clang-format off */
#define LIMIT_OPTIONS \
    {"max-iops", OPTION_TEXT, "N", .help = "the most commands a second, of all hosts together"}, \
    {"max-bandwidth", OPTION_TEXT, "RATE", .help = "the most bytes a second, as in 200M"}, \
    {"share", OPTION_TEXT, "N", .help = "its weight beside busy volumes, where 100 is usual"}
/* clang-format on */

bool limit_flags_take(const struct invocation *call, struct volume_limits *limits,
                      struct problem *problem);

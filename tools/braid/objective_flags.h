/* The flags that say where a volume belongs, and the values that `volume set` takes for the same.
 */
#pragma once

#include "proto/objectives.h"
#include "tools/braid/command.h"

/* clang-format off */
#define OBJECTIVE_OPTIONS \
    {"tier", OPTION_TEXT, "TIER,...", .help = "keep its members in these tiers; or any"}, \
    {"confine-to", OPTION_TEXT, "NODE", .help = "keep its owner and members on that node; or none"}, \
    {"local-copy", OPTION_FLAG, .help = "of a mirror: keep one copy on its home, and read that"}
/* clang-format on */

/* Leaves alone what is not given. */
bool objective_flags_take(const struct invocation *call, struct objectives *objectives,
                          struct problem *problem);

/* For each, "any" or "none" lifts the objective. */
bool objective_parse_tiers(const char *list, struct objectives *objectives,
                           struct problem *problem);
bool objective_parse_confinement(const char *node, struct objectives *objectives,
                                 struct problem *problem);

/* The name of one tier, for a drive. */
bool tier_take(char tier[TIER_BYTES], const char *text, struct problem *problem);

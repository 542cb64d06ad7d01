/* Every command of `braid`, in the order that help lists them. */
#pragma once

#include "tools/braid/command.h"

/* clang-format off */
#define ALL_COMMANDS(COMMAND) \
    /* end of the list */
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command name##_command;
ALL_COMMANDS(DECLARE_COMMAND)

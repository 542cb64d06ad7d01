/* --help, generated from the commands' declarations. It goes to stdout. */
#pragma once

#include "tools/braid/command.h"

/* Lists `commands`, which ends in NULL; or, if `group` is not NULL, those that begin with it. */
void help_overview(const struct command *const *commands, const char *group);

void help_command(const struct command *command);

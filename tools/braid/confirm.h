/* What destroys data asks first on a terminal, and otherwise needs --yes. */
#pragma once

#include "tools/braid/command.h"

/* `action` completes "this would ...". The command must have a `yes` option. */
bool confirm(const struct invocation *call, const char *action, struct problem *problem);

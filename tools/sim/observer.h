/* Watches every message in a world: for the digest, the codec check and the timeline. */
#pragma once

#include "reactor/core.h"

/* For struct sim_options, with the world as `context`. */
void observe_message(void *context, const struct actor *actor, const struct message *message);
void observe_log(void *context, const struct core *core, enum log_level level, const char *text);

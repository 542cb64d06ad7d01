/* The path actor: one connection from a host or a peer, which is one NVMe queue. */
#pragma once

#include "actors/view.h"

/* For the agent, on path_open. The path owns the stream from here on. */
void path_spawn(struct core *core, const struct path_open *open);

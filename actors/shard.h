/*
 * The shard actor: a volume's I/O engine on one core. It takes volume_request from that core's
 * paths and answers each with io_done, if only with STATUS_INACCESSIBLE.
 */
#pragma once

#include "actors/view.h"

/* For the agent, on shard_open from `volume`. */
void shard_spawn(struct core *core, actor_id volume, const struct shard_open *open);

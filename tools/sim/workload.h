/*
 * The workload actor: one host's I/O to one volume, checked against the volume's model. It sends
 * a trickle of commands, and bursts when asked, so that a short run is busy where it matters.
 * The world calls these between runs.
 */
#pragma once

#include "tools/sim/world.h"

struct workload *workload_spawn(struct world *world, const struct world_host *host,
                                uint32_t volume);

/* Sends this many more commands, as fast as its depth allows. */
void workload_burst(struct workload *workload, uint32_t commands);

/* Keeps that load up in place of any other, until it is given another or told to be quiet. */
void workload_press(struct workload *workload, const struct pressure *pressure);

uint32_t workload_backlog(const struct workload *workload); /* those not yet sent */

/* Sends a write soon. Its answer makes workload_served() true, until the next probe. */
void workload_probe(struct workload *workload);
bool workload_served(const struct workload *workload);

/* Whether its host has learnt that the volume is as large as the model. It uses no more. */
bool workload_knows_size(const struct workload *workload);

/* Ends the trickle, and takes no further burst. */
void workload_quiet(struct workload *workload);

enum sweep_kind {
    SWEEP_READ,
    SWEEP_WRITE,
    SWEEP_REWRITE, /* only the stripes that have an excused row */
};

/* Goes through the volume from end to end. */
void workload_sweep(struct workload *workload, enum sweep_kind kind);
bool workload_idle(const struct workload *workload);

/* A reservation has shut its host out: the writes that it has sent may land no more. */
void workload_fence(struct workload *workload);
bool workload_has_fenced_writes(const struct workload *workload);

/* Every workload of that host must be idle. */
void workload_stop_host(struct workload *workload);

/* Just before its host and every node lose their power. */
void workload_abandon(struct workload *workload);

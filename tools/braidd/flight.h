/*
 * The flight recorder: each core's latest control messages, kept in memory and written out as text
 * on SIGUSR1 and when the process crashes. A process has one.
 */
#pragma once

#include "reactor/core.h"

/* Call it before any thread starts, as all must inherit its signal mask. */
void flight_prepare(void);

/* Before the cores run. `path` is borrowed; if it cannot be written, the log takes the text. */
void flight_start(struct core *const *cores, uint32_t core_count, const char *path);

/* Once the cores have stopped. */
void flight_stop(void);

/* The braidd processes of a local cluster. One runs for as long as it locks its pid file. */
#pragma once

#include "tools/braid/local.h"

#include <sys/types.h>

/* A node that this program started. */
struct child {
    pid_t pid;       /* 0 if it was not started */
    off_t log_bytes; /* that its log held before */
};

bool process_running(const char *directory, uint32_t index);

/* In a session of its own, writing to the node's log. */
bool process_start(const char *directory, uint32_t index, bool traced, struct child *child,
                   struct problem *problem);

/* If the child has ended: reaps it, zeroes its pid, and says why it ended. */
bool process_ended(const char *directory, uint32_t index, struct child *child, struct problem *why);

/* Stops the nodes that are `chosen`, all at once, and kills those that take too long. */
bool process_stop(const char *directory, const bool chosen[LOCAL_NODES_MAX],
                  struct problem *problem);

/* As process_stop(), for every node that runs. Gives how many did. */
bool process_stop_all(const char *directory, uint32_t *count, struct problem *problem);

/* Takes SIGTERM and SIGINT on a thread of its own, which can end a process whose cores are stuck.
 */
#pragma once

#include "reactor/real/loop.h"

/* Call it before other threads start, as they must inherit its signal mask. */
struct stop_signal *stop_signal_create(struct loop *loop, const struct message *message,
                                       uint64_t grace_ns);
void stop_signal_destroy(struct stop_signal *stop);

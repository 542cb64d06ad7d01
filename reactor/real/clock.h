/* Real time, and short blocking waits for what another process is about to let go of. */
#pragma once

#include "reactor/base.h"

/* Never 0, and it runs on while the machine is suspended, so that leases expire. */
uint64_t clock_now_ns(void);

/* For poll(): what is left until `deadline_ns`, rounded up. */
int clock_left_ms(uint64_t deadline_ns);

/* When to stop waiting for a lock or a port, if the wait begins now. */
uint64_t patience_deadline_ns(void);

/* Sleeps for a moment and returns true, unless the deadline has passed. */
bool patience_pause(uint64_t deadline_ns);

/* An exclusive flock(), waited for with patience. Gives 0, -EBUSY or another negated errno. */
int patience_lock(int descriptor);

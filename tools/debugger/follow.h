/* One I/O, from its request to its answer. Each of these replays the traces on its own cursor. */
#pragma once

#include "tools/debugger/cursor.h"
#include "tools/debugger/tracker.h"

/* Which I/O: the one that a step works on, or else the first that passes the test. */
struct io_choice {
    uint64_t step;

    /* Shown each step in which an I/O's own request is taken. */
    bool (*wanted)(const void *context, const struct step *step);
    const void *context;
};

/* Sets `io` to 0 if there is no such I/O. */
bool follow_find(struct traces traces, struct io_choice choice, uint64_t *io,
                 struct problem *problem);

/* Reports the I/O's hops in order. `answered` is false if the traces end before its answer. */
bool follow_walk(struct traces traces, uint64_t io,
                 void (*on_hop)(void *context, const struct hop *hop), void *context,
                 bool *answered, struct problem *problem);

bool follow_print(struct traces traces, uint64_t io, FILE *out, struct problem *problem);

/* Files for other tools. Each is written as the traces are replayed, on a cursor of its own. */
#pragma once

#include "tools/debugger/cursor.h"

/* Both ends are included. */
struct step_range {
    uint64_t first;
    uint64_t last;
};

enum {
    SEQUENCE_STEPS_MAX = 2000
};

/* The Trace Event JSON that Perfetto and Chrome read. */
bool perfetto_write(struct traces traces, struct step_range range, FILE *out,
                    struct problem *problem);

/* Mermaid sequence diagrams. */
bool sequence_write_io(struct traces traces, uint64_t io, FILE *out, struct problem *problem);
bool sequence_write_steps(struct traces traces, struct step_range range, FILE *out,
                          struct problem *problem);

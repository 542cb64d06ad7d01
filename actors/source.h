/*
 * A device to adopt: it is claimed for reading, and sampled so that it can be known again. It is
 * embedded in an actor, which hands it the completions that carry its tag.
 */
#pragma once

#include "proto/objectives.h"
#include "reactor/seam.h"

enum source_phase {
    SOURCE_CLOSED,
    SOURCE_OPENING,
    SOURCE_SAMPLING,
    SOURCE_OPEN,
    SOURCE_CLOSING,
};

struct source {
    enum source_phase phase;
    int32_t handle;
    int32_t error_number; /* if it did not get as far as SOURCE_OPEN */

    /* Of the last opening. */
    struct adopted_source found;
    struct device_opening opening;
    uint64_t sound_offset_bytes; /* of a sector that could be read */
    bool sound_has_data;         /* and it is not all zeroes */
    bool has_label;              /* of a braid drive */

    struct operation operation;
    struct iovec vector; /* over pages of its own */
};

/* Leads to SOURCE_OPEN, or back to SOURCE_CLOSED with an error. */
void source_open(struct source *source, struct actor *actor, uint64_t tag, const char *path);
void source_complete(struct source *source, int64_t result);

/* No read may be pending on its handle. */
void source_close(struct source *source);

/* Frees its memory, for an actor's destroy(). */
void source_destroy(struct source *source);

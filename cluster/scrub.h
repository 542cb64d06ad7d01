/* A volume's scrub_record: starting one, keeping its totals, and the schedule. */
#pragma once

#include "cluster/outlook.h"

enum {
    SCHEDULED_SCRUBS_MAX = 2 /* a node starts no scrub while it runs this many */
};

void scrub_start(struct scrub_record *scrub, bool repair);
void scrub_end(struct scrub_record *scrub, uint64_t unix_s);

/* Takes in the volume's new totals, unless they are of another scrub. */
void scrub_note(struct scrub_record *scrub, const struct scrub_progress *progress, uint64_t unix_s);

/*
 * This node's whole volume whose scheduled scrub comes next, and when, which may be in the past.
 * NULL if there is none, or if the node has enough scrubs to do.
 */
const struct map_volume *scrub_next(const struct outlook *outlook, uint64_t *due_unix_ms);

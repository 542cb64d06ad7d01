/* The latency of a volume's reads, or of its writes, while no heavy volume is in its way. */
#pragma once

#include "proto/messages_throttle.h"
#include "reactor/base.h"

enum {
    BASELINE_SAMPLES = 9,
    TAIL_COMMANDS = 64, /* the longest of so many is near the 99th percentile */
};

/* Starts zeroed. */
struct baseline {
    struct samples {
        uint64_t newest_ns[BASELINE_SAMPLES];
        uint32_t count;
    } means, tails;
    struct latency_tally pool; /* for the next tail */
    uint64_t usual_ns;         /* what the samples come to; 0 at first */
    uint64_t tail_ns;
    uint64_t commands; /* of late, */
    uint64_t late;     /* and those of them that were late all the same */
    uint64_t good_until_ns;
    bool busy; /* the volume had a queue of its own, on which its latency depends */
};

/* Takes a round of peace in which some commands ended. */
void baseline_learn(struct baseline *baseline, const struct latency_tally *tally, bool busy,
                    uint64_t now_ns);

bool baseline_is_good(const struct baseline *baseline, bool busy, uint64_t now_ns);

/* From when a command is late, or 0 if that is unknown. */
uint64_t baseline_late_ns(const struct baseline *baseline);

/* How many of these would have been late anyway. */
uint64_t baseline_late_among(const struct baseline *baseline, uint64_t commands);

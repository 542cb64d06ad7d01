/*
 * Fair shares among the volumes of one node, without I/O. Whatever the bottleneck is, a volume
 * waits there behind what the others have in flight, so that is what is bounded.
 *
 * A volume is **heavy** if it wants much in flight, and for its share clearly more than another
 * that is in steady use. The others are **modest**. While their commands are late, the heavy ones'
 * windows narrow, to less than a command if need be, which means rests. Narrowing stops where their
 * speed is down to its floor or, among busy volumes alone, where all have their share in flight.
 * The floor is a part of the speed that they showed in their first rounds, which they run free.
 *
 * Lateness is judged against a volume's latency while no heavy one has anything in flight. If that
 * does not happen by itself, a **probe** closes their windows for a moment.
 */
#pragma once

#include "actors/baseline.h"
#include "proto/limits.h"
#include "proto/messages_throttle.h"
#include "reactor/list.h"

#define FAIRNESS_ROUND_NS (20 * MILLISECOND_NS)
#define WINDOW_OPEN UINT64_MAX

/* What a command counts for in a window: its bytes, and something for being a command. */
static inline uint64_t command_cost(uint32_t bytes)
{
    return bytes + 16 * KIB;
}

/* As if it had been a small command, so that those of all sizes can be compared. */
static inline uint64_t comparable_latency_ns(uint64_t latency_ns, uint32_t bytes)
{
    uint64_t doubling_bytes = 128 * KIB;
    return bytes <= 4 * KIB ? latency_ns : latency_ns * doubling_bytes / (doubling_bytes + bytes);
}

struct party {
    struct list_link link;
    struct load_report sum; /* of this round */
    uint32_t silent_rounds;
    uint32_t steadiness;
    uint64_t flying; /* these two are mean costs */
    uint64_t demand;
    uint64_t command_cost; /* of late, on average */
    uint64_t rate;         /* cost done per round */
    uint64_t long_rate;    /* the same, over more rounds than a rest lasts */
    uint64_t free_rate;    /* the same, while it was busy and its window open */
    uint32_t free_rounds;  /* that have gone into that, until they are enough */
    struct baseline reads;
    struct baseline writes;
    uint64_t grudge; /* in commands that must be on time */
    bool heavy;
    uint64_t window; /* over all cores */
    uint64_t wanted; /* the last round's sum, by which the window is divided */
};

/* Starts zeroed. */
struct fairness {
    struct party *parties[VOLUMES_MAX + 1]; /* by nsid, from a volume's first report */
    struct list active;
    uint32_t steady_count;
    uint64_t ceiling;      /* the window of a heavy volume with the default share; 0 if open */
    uint64_t heavy_flying; /* in the last round */
    uint64_t harmless_ns;  /* as in struct window_set */
    bool probing;
    uint64_t probe_ends_ns; /* at the latest */
    uint64_t next_probe_ns;
};

void fairness_destroy(struct fairness *fairness);

/* For a new volume that has the id of an old one. */
void fairness_forget(struct fairness *fairness, uint32_t nsid);

void fairness_note(struct fairness *fairness, const struct load_report *report);
void fairness_end_round(struct fairness *fairness, uint64_t now_ns);

/* For a report of the round that has just ended. */
struct window_set fairness_answer(const struct fairness *fairness,
                                  const struct load_report *report);

/* Messages among a node's agents, about its volumes' limits and shares. See actors/throttle.h. */
#pragma once

#include "proto/objectives.h"

/* To the core that keeps a volume's limits. Credit is time: what the commands take at the limit. */
#define CREDIT_WANTED_FIELDS(FIELD, ARRAY, LIST)                       \
    FIELD(nsid, U32)                                                   \
    FIELD(limits, RECORD(volume_limits)) /* that it has reckoned by */ \
    FIELD(commands_ns, U64)                                            \
    FIELD(bytes_ns, U64)
SCHEMA_RECORD(credit_wanted, CREDIT_WANTED_FIELDS)

#define CREDIT_GRANTED_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(credit, RECORD(credit_wanted))          \
    FIELD(due_ns, U64) /* it may be spent from then on */
SCHEMA_RECORD(credit_granted, CREDIT_GRANTED_FIELDS)

/* Reads or writes that ended. */
#define LATENCY_TALLY_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(commands, U32)                         \
    FIELD(late, U32)                             \
    FIELD(total_ns, U64)                         \
    FIELD(tail_ns, U64) /* the longest of the first few dozen: near the 99th percentile */
SCHEMA_RECORD(latency_tally, LATENCY_TALLY_FIELDS)

/* To core 0: a volume's use of one core since its last report. The answer is one window_set. */
#define LOAD_REPORT_FIELDS(FIELD, ARRAY, LIST)                                     \
    FIELD(nsid, U32)                                                               \
    FIELD(share, U32)                                                              \
    FIELD(flying, U64) /* the cost of its commands in flight, times nanoseconds */ \
    FIELD(wanted, U64) /* the same, with those that its window kept back */        \
    FIELD(done, U64)   /* the cost of those that ended */                          \
    FIELD(reads, RECORD(latency_tally))                                            \
    FIELD(writes, RECORD(latency_tally))
SCHEMA_RECORD(load_report, LOAD_REPORT_FIELDS)

#define WINDOW_SET_FIELDS(FIELD, ARRAY, LIST)                                             \
    FIELD(nsid, U32)                                                                      \
    FIELD(window, U64)       /* the cost that the core may have in flight */              \
    FIELD(late_read_ns, U64) /* from when a command is late; 0 if none is judged */       \
    FIELD(late_write_ns, U64)                                                             \
    FIELD(harmless_ns, U64)  /* a command that takes less makes no other volume's late */ \
    FIELD(has_company, BOOL) /* another of the node's volumes is in use */
SCHEMA_RECORD(window_set, WINDOW_SET_FIELDS)

#define THROTTLE_MESSAGES(MESSAGE) \
    MESSAGE(credit_wanted)         \
    MESSAGE(credit_granted)        \
    MESSAGE(load_report)           \
    MESSAGE(window_set)

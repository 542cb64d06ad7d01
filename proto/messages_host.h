/* Messages of the initiator side: links, hosts and their clients. */
#pragma once

#include "proto/schema.h"

/* To a host, which answers host_stopped after its last io_done, and exits. */
#define HOST_STOP_FIELDS(FIELD, ARRAY, LIST) FIELD(tag, U64)
SCHEMA_RECORD(host_stop, HOST_STOP_FIELDS)
SCHEMA_RECORD(host_stopped, HOST_STOP_FIELDS)

/* To a job of `braid bench`, to end its load early; and from one, as its last message. */
#define BENCH_FIELDS(FIELD, ARRAY, LIST) FIELD(unused, U8)
SCHEMA_RECORD(bench_stop, BENCH_FIELDS)
SCHEMA_RECORD(bench_finished, BENCH_FIELDS)

#define HOST_MESSAGES(MESSAGE) \
    MESSAGE(host_stop)         \
    MESSAGE(host_stopped)      \
    MESSAGE(bench_stop)        \
    MESSAGE(bench_finished)

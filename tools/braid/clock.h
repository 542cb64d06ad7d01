/* Time for commands that block. Actors have their core's clock instead. */
#pragma once

#include "reactor/real/clock.h"

#include <time.h>

static inline struct timespec clock_span(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND_NS), .tv_nsec = (long)(ns % SECOND_NS)};
}

static inline void clock_sleep(uint64_t ns)
{
    struct timespec span = clock_span(ns);
    nanosleep(&span, NULL);
}

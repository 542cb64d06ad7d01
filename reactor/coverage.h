/*
 * Coverage marks: names for rare branches, so that the simulator can show that it reaches them.
 *
 *     COVER("journal replayed");
 *
 * The linker gathers the marks into one table, so those never reached are known too. No actor reads
 * a mark, so it changes no run. Marks with the same name count as one.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct coverage_mark {
    const char *name;
    atomic_bool reached;
};

#define COVER(text)                                                                         \
    do {                                                                                    \
        static struct coverage_mark coverage_mark __attribute__((                           \
            used, section("coverage_marks"), aligned(sizeof(void *)))) = {.name = "" text}; \
        coverage_reach(&coverage_mark);                                                     \
    } while (0)

/* It writes only the first time, so that cores do not fight over the cache line. */
static inline void coverage_reach(struct coverage_mark *mark)
{
    if (!atomic_load_explicit(&mark->reached, memory_order_relaxed))
        atomic_store_explicit(&mark->reached, true, memory_order_relaxed);
}

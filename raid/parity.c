#include "raid/parity.h"

#include "proto/limits.h"

#include <assert.h>
#include <isa-l/mem_routines.h>
#include <isa-l/raid.h>
#include <string.h>

enum {
    /* A read-modify-write sums the old and the new content of each member. */
    SOURCES_MAX = 2 * MEMBERS_MAX,
};

void parity_sum(void *result, void *const *sources, uint32_t source_count, uint32_t bytes)
{
    assert(source_count <= SOURCES_MAX);
    if (source_count == 0) {
        memset(result, 0, bytes);
    } else if (source_count == 1) {
        memcpy(result, sources[0], bytes);
    } else {
        void *vectors[SOURCES_MAX + 1];
        memcpy(vectors, sources, source_count * sizeof(void *));
        vectors[source_count] = result;
        int failed = xor_gen((int)source_count + 1, (int)bytes, vectors);
        assert(!failed);
    }
}

bool all_zero(void *memory, uint32_t bytes)
{
    return isal_zero_detect(memory, bytes) == 0;
}

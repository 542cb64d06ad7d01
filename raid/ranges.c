#include "raid/ranges.h"

#include "proto/codec.h"

#include <assert.h>

void ranges_free(struct ranges *ranges)
{
    record_free(ranges_schema(), ranges);
}

bool ranges_check(const struct ranges *ranges, uint64_t limit_bytes, uint32_t grain_bytes)
{
    for (uint32_t i = 0; i < ranges->edges_count; i++)
        if (ranges->edges[i] > limit_bytes || ranges->edges[i] % grain_bytes != 0 ||
            (i > 0 && ranges->edges[i] <= ranges->edges[i - 1]))
            return false;
    return ranges->edges_count % 2 == 0 && ranges->edges_count <= 2 * RANGES_MAX;
}

static uint32_t edges_below(const struct ranges *ranges, uint64_t offset_bytes)
{
    uint32_t low = 0;
    for (uint32_t high = ranges->edges_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (ranges->edges[middle] < offset_bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Makes the range all held or all not, unless that needs more than `edges_max`. */
static bool paint(struct ranges *ranges, uint64_t start_bytes, uint64_t end_bytes, bool held,
                  uint32_t edges_max)
{
    assert(start_bytes < end_bytes);
    uint32_t before = edges_below(ranges, start_bytes);
    uint32_t through = edges_below(ranges, end_bytes + 1);
    uint32_t after = ranges->edges_count - through;
    bool needs_start = before % 2 != held;
    bool needs_end = through % 2 != held;
    uint32_t count = before + needs_start + needs_end + after;
    if (count > edges_max)
        return false;

    while (ranges->edges_count < count)
        RECORD_APPEND(ranges, edges);
    if (after > 0)
        memmove(&ranges->edges[count - after], &ranges->edges[through], after * sizeof(uint64_t));
    if (needs_start)
        ranges->edges[before] = start_bytes;
    if (needs_end)
        ranges->edges[before + needs_start] = end_bytes;
    ranges->edges_count = count;
    return true;
}

void ranges_join_until(struct ranges *ranges, uint32_t count_max)
{
    assert(count_max > 0);
    while (ranges->edges_count > 2 * count_max) {
        const uint64_t *edges = ranges->edges;
        uint32_t nearest = 1;
        for (uint32_t i = 3; i + 1 < ranges->edges_count; i += 2)
            if (edges[i + 1] - edges[i] < edges[nearest + 1] - edges[nearest])
                nearest = i;
        paint(ranges, edges[nearest], edges[nearest + 1], true, UINT32_MAX);
    }
}

void ranges_add(struct ranges *ranges, uint64_t start_bytes, uint64_t end_bytes)
{
    paint(ranges, start_bytes, end_bytes, true, UINT32_MAX);
    ranges_join_until(ranges, RANGES_MAX);
}

void ranges_add_all(struct ranges *ranges, const struct ranges *others)
{
    for (uint32_t i = 0; i < others->edges_count; i += 2)
        ranges_add(ranges, others->edges[i], others->edges[i + 1]);
}

bool ranges_remove(struct ranges *ranges, uint64_t start_bytes, uint64_t end_bytes)
{
    return paint(ranges, start_bytes, end_bytes, false, 2 * RANGES_MAX);
}

bool ranges_hold(const struct ranges *ranges, uint64_t offset_bytes)
{
    return edges_below(ranges, offset_bytes + 1) % 2 == 1;
}

uint64_t ranges_next_edge(const struct ranges *ranges, uint64_t offset_bytes)
{
    uint32_t index = edges_below(ranges, offset_bytes + 1);
    return index < ranges->edges_count ? ranges->edges[index] : UINT64_MAX;
}

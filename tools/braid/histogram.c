#include "tools/braid/histogram.h"

#include <sys/param.h>

enum {
    STEPS = 1 << HISTOGRAM_STEP_BITS
};

static uint32_t bucket_of(uint64_t value)
{
    uint32_t shift = 63 - __builtin_clzll(value | STEPS) - HISTOGRAM_STEP_BITS;
    return shift * STEPS + (uint32_t)(value >> shift);
}

static uint64_t largest_in(uint32_t bucket)
{
    uint32_t shift = MAX(bucket / STEPS, 1) - 1;
    return (((uint64_t)bucket - shift * STEPS + 1) << shift) - 1;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->count++;
    histogram->sum += value;
    histogram->max = MAX(histogram->max, value);
    histogram->buckets[bucket_of(value)]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    into->count += from->count;
    into->sum += from->sum;
    into->max = MAX(into->max, from->max);
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        into->buckets[i] += from->buckets[i];
}

double histogram_mean(const struct histogram *histogram)
{
    return (double)histogram->sum / (double)MAX(histogram->count, 1);
}

uint64_t histogram_quantile(const struct histogram *histogram, uint32_t thousandths)
{
    uint64_t rank = MAX(howmany(histogram->count * thousandths, 1000), 1);
    uint64_t seen = 0;
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        seen += histogram->buckets[i];
        if (seen >= rank)
            return MIN(largest_in(i), histogram->max);
    }
    return 0;
}

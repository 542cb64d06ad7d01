/* Counts values of any size, to within 1%, in fixed memory. A zeroed histogram is empty. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 7, /* each power of two has 2^this buckets */
    HISTOGRAM_BUCKETS = (65 - HISTOGRAM_STEP_BITS) << HISTOGRAM_STEP_BITS,
};

struct histogram {
    uint64_t count;
    uint64_t sum;
    uint64_t max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t value);
void histogram_merge(struct histogram *into, const struct histogram *from);

/* Both give 0 if it is empty. A quantile is never less than the true one, nor more than the max. */
double histogram_mean(const struct histogram *histogram);
uint64_t histogram_quantile(const struct histogram *histogram, uint32_t thousandths);

#include "actors/baseline.h"

#include <string.h>

#define LIFE_NS (30 * SECOND_NS)
/* A host's latency includes its network, which no neighbour lengthens and the node cannot see. */
#define LATE_SLACK_NS (30 * MICROSECOND_NS)

enum {
    SAMPLES_MIN = 3,
    TAIL_PER_MEAN_MAX = 4, /* but 1.5 on the word of a single sample */
    COMMANDS_REMEMBERED = 8192,
    COMMANDS_PER_EXCUSE_MIN = 300,
};

static int compare_samples(const void *one, const void *other)
{
    return (*(const uint64_t *)one > *(const uint64_t *)other) -
           (*(const uint64_t *)one < *(const uint64_t *)other);
}

/* Returns their median; or the least, while they are too few for an outlier to be outvoted. */
static uint64_t add_sample(struct samples *samples, uint64_t sample_ns)
{
    uint64_t *newest_ns = samples->newest_ns;
    uint64_t sorted_ns[BASELINE_SAMPLES];
    memmove(newest_ns + 1, newest_ns, (BASELINE_SAMPLES - 1) * sizeof(*newest_ns));
    newest_ns[0] = sample_ns;
    samples->count = MIN(samples->count + 1, BASELINE_SAMPLES);
    memcpy(sorted_ns, newest_ns, sizeof(sorted_ns));
    qsort(sorted_ns, samples->count, sizeof(*sorted_ns), compare_samples);
    return sorted_ns[samples->count > SAMPLES_MIN ? (samples->count - 1) / 2 : 0];
}

static void learn_tail(struct baseline *baseline, const struct latency_tally *tally)
{
    struct latency_tally *pool = &baseline->pool;
    pool->commands += tally->commands;
    pool->tail_ns = MAX(pool->tail_ns, tally->tail_ns);
    if (pool->commands >= TAIL_COMMANDS * 3 / 4) {
        baseline->tail_ns = add_sample(&baseline->tails, pool->tail_ns);
        *pool = (struct latency_tally){0};
    } else if (baseline->tails.count == 0) {
        baseline->tail_ns = pool->tail_ns;
    }
}

static bool holds(const struct baseline *baseline, bool busy, uint64_t now_ns)
{
    return now_ns < baseline->good_until_ns && busy == baseline->busy;
}

void baseline_learn(struct baseline *baseline, const struct latency_tally *tally, bool busy,
                    uint64_t now_ns)
{
    if (holds(baseline, busy, now_ns)) {
        uint32_t halvings = baseline->commands > COMMANDS_REMEMBERED;
        baseline->commands = (baseline->commands >> halvings) + tally->commands;
        baseline->late = (baseline->late >> halvings) + tally->late;
    } else {
        *baseline = (struct baseline){.busy = busy};
    }
    baseline->usual_ns = add_sample(&baseline->means, MAX(tally->total_ns / tally->commands, 1));
    learn_tail(baseline, tally);
    baseline->good_until_ns = now_ns + LIFE_NS;
}

bool baseline_is_good(const struct baseline *baseline, bool busy, uint64_t now_ns)
{
    return holds(baseline, busy, now_ns) && baseline->means.count >= SAMPLES_MIN;
}

uint64_t baseline_late_ns(const struct baseline *baseline)
{
    uint64_t tail_max_ns = baseline->tails.count > 1 ? TAIL_PER_MEAN_MAX * baseline->usual_ns
                                                     : 3 * baseline->usual_ns / 2;
    uint64_t tail_ns = MIN(baseline->tail_ns, tail_max_ns);
    uint64_t late_ns = MAX(7 * baseline->usual_ns / 4, 3 * tail_ns / 2);
    return late_ns == 0 ? 0 : late_ns + LATE_SLACK_NS;
}

/* Until many commands have shown otherwise, it is as many as can be excused. */
uint64_t baseline_late_among(const struct baseline *baseline, uint64_t commands)
{
    return MIN(commands * (baseline->late + 2) / (baseline->commands + COMMANDS_PER_EXCUSE_MIN),
               commands / COMMANDS_PER_EXCUSE_MIN);
}

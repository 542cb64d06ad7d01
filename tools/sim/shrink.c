/* Delta debugging. Every candidate is played from its text, so what is printed is what failed. */
#include "tools/sim/shrink.h"

#include "reactor/base.h"
#include "tools/sim/trial.h"

enum {
    TRIES_MAX = 400,
    MESSAGES_MAX = 200 * 1000 * 1000, /* over all tries, for scenarios that are long */
    TIMING_SEEDS = 4,
};

struct shrinker {
    struct scenario best; /* the shortest that has failed */
    struct trial failure; /* and how */
    struct shrunk *shrunk;
    uint64_t messages;
};

static char *text_of(const struct scenario *scenario)
{
    char *text = NULL;
    size_t text_bytes = 0;
    FILE *stream = open_memstream(&text, &text_bytes);
    assert(stream != NULL);
    scenario_print(scenario, stream);
    (void)fclose(stream);
    assert(text != NULL);
    return text;
}

/* Taking steps away may leave a text that is refused, such as a time that is too long. */
static bool parses(const char *text)
{
    struct scenario scenario;
    struct problem ignored;
    if (!scenario_parse(&scenario, 0, text, strlen(text), &ignored))
        return false;
    scenario_free(&scenario);
    return true;
}

/*
 * Any expectation can be made to fail, by leaving out the restart or the wait that it counts on.
 * So if one is what failed, only faults may go, and what comes before them all or was never played.
 */
static bool may_go(const struct shrinker *shrinker, const struct step *step, bool follows_fault)
{
    const struct outcome *outcome = &shrinker->failure.outcome;
    return !outcome->unmet || step_is_fault(step) || !follows_fault ||
           step >= shrinker->best.steps + outcome->steps;
}

/* The next step takes over the wait of one that goes, so as to stay where it was in time. */
static void hand_on_time(const struct step *gone, struct step *next)
{
    if (next->timing == TIMING_WITH) {
        next->timing = gone->timing;
        next->time_ns = gone->time_ns;
    } else if (next->timing == TIMING_AFTER && gone->timing == TIMING_AFTER) {
        next->time_ns += gone->time_ns;
    }
}

/* The best scenario, less those of its steps from `first` to before `end` that may go. */
static struct scenario without(const struct shrinker *shrinker, uint32_t first, uint32_t end)
{
    const struct scenario *best = &shrinker->best;
    struct scenario rest = {best->shape, 0, allocate(best->steps_count, sizeof(struct step))};
    struct step gone = {.timing = TIMING_WITH};
    bool follows_fault = false;
    for (uint32_t i = 0; i < best->steps_count; i++) {
        struct step step = best->steps[i];
        hand_on_time(&gone, &step);
        if (i >= first && i < end && may_go(shrinker, &best->steps[i], follows_fault)) {
            gone = step;
            continue;
        }
        gone = (struct step){.timing = TIMING_WITH};
        follows_fault |= step_is_fault(&step);
        rest.steps[rest.steps_count++] = step;
    }
    return rest;
}

static bool is_spent(const struct shrinker *shrinker)
{
    return shrinker->shrunk->tries >= TRIES_MAX || shrinker->messages >= MESSAGES_MAX;
}

static bool fails_alike(struct shrinker *shrinker, const char *text, uint64_t seed)
{
    struct trial trial;
    struct problem ignored;
    shrinker->shrunk->tries++;
    if (!trial_play(&trial, text, seed, &ignored))
        return false;
    shrinker->messages += trial.outcome.messages;
    if (!trial.outcome.failed || strcmp(trial.kind, shrinker->failure.kind) != 0)
        return false;
    shrinker->failure = trial;
    shrinker->shrunk->seed = seed;
    return true;
}

static bool remove_steps(struct shrinker *shrinker, uint32_t first, uint32_t end, uint32_t seeds)
{
    struct scenario rest = without(shrinker, first, end);
    char *text = text_of(&rest);
    bool worth_trying = rest.steps_count < shrinker->best.steps_count && parses(text);
    bool fails = false;
    for (uint32_t i = 0; worth_trying && !fails && i < seeds && !is_spent(shrinker); i++)
        fails = fails_alike(shrinker, text, shrinker->shrunk->seed + i);
    free(text);
    scenario_free(fails ? &shrinker->best : &rest);
    if (fails)
        shrinker->best = rest;
    return fails;
}

/* Tries halves, then quarters, down to single steps; each from the end, which matters least. */
static bool sweep(struct shrinker *shrinker, uint32_t seeds)
{
    bool shorter = false;
    for (uint32_t size = shrinker->best.steps_count; size > 0; size /= 2)
        for (uint32_t end = shrinker->best.steps_count; end > 0 && !is_spent(shrinker);
             end -= MIN(end, size))
            shorter |= remove_steps(shrinker, end - MIN(end, size), end, seeds);
    return shorter;
}

static void search(struct shrinker *shrinker)
{
    if (!shrinker->failure.outcome.died)
        remove_steps(shrinker, shrinker->failure.outcome.steps, UINT32_MAX, TIMING_SEEDS);
    sweep(shrinker, 1);
    /* Every removal shifts the timing, so a race that one seed now misses, another may hit. */
    for (bool shorter = true; shorter;)
        shorter = sweep(shrinker, TIMING_SEEDS);
}

bool shrink(const struct scenario *scenario, uint64_t seed, struct shrunk *shrunk,
            struct problem *problem)
{
    *shrunk = (struct shrunk){.seed = seed};
    struct shrinker shrinker = {.shrunk = shrunk};
    char *text = text_of(scenario);
    bool recurs =
        scenario_parse(&shrinker.best, seed, text, strlen(text), problem) &&
        trial_play(&shrinker.failure, text, seed, problem) &&
        (shrinker.failure.outcome.failed || refuse(problem, "it passes when played again"));
    free(text);
    if (recurs) {
        search(&shrinker);
        shrunk->text = text_of(&shrinker.best);
        shrunk->steps_count = shrinker.best.steps_count;
        shrunk->failure = shrinker.failure.outcome.problem;
    }
    scenario_free(&shrinker.best);
    return recurs;
}

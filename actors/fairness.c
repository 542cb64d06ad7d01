#include "actors/fairness.h"

#define PROBE_PATIENCE_NS (140 * MILLISECOND_NS)
#define PROBE_PAUSE_NS (5 * SECOND_NS)
#define BUSY_COST (256 * KIB)
#define CEILING_MIN KIB
#define SMALL_COMMAND_BYTES (8 * KIB)

enum {
    ONE = 1024, /* in a fraction */

    /* A command or a round's wait adds ONE to a volume's steadiness, and time wears that off. */
    STEADY = 8 * ONE,
    STEADINESS_MAX = 16 * ONE,
    STEADINESS_ROUNDS = 32,
    LATE_REPORT_ROUNDS = 2,
    FORGOTTEN_ROUNDS = 64,
    FREE_ROUNDS = 8,

    /* One command in so many may be late, and a few more each second. */
    COMMANDS_PER_LATE = 250,
    FORGIVEN_PER_ROUND = 2,
    GRUDGE_ROUNDS_MAX = 200,

    /* How many times its share a volume may claim, if it asks for little but is always waiting. */
    WAITING_CLAIM = 31,
    SMALL_COMMANDS_MIN = 2, /* in flight, among equal shares */
};

/* What a round says of all the volumes together. */
struct survey {
    uint64_t least_load;   /* of the steady */
    bool has_light;        /* one of those is not busy */
    uint64_t most_load;    /* this and the next nine are of the heavy */
    uint64_t command_load; /* the least that one command is */
    uint64_t command_cost; /* the most */
    uint64_t flying;
    uint64_t rate;
    uint64_t long_rate;
    uint64_t free_rate;
    uint64_t shares;
    bool draining;
    bool gauging;
    uint64_t claims; /* of the modest that suffer */
    uint64_t factor; /* for the ceiling, by the one that suffers most */
    bool in_peace;   /* they had nothing in flight, even as the round began */
    bool wants_probe;
};

void fairness_destroy(struct fairness *fairness)
{
    for (uint32_t nsid = 1; nsid <= VOLUMES_MAX; nsid++)
        free(fairness->parties[nsid]);
}

void fairness_forget(struct fairness *fairness, uint32_t nsid)
{
    struct party *party = fairness->parties[nsid];
    if (party != NULL)
        party->reads = party->writes = (struct baseline){0};
}

static void add_tally(struct latency_tally *sum, const struct latency_tally *tally)
{
    if (tally->commands > sum->commands)
        sum->tail_ns = tally->tail_ns;
    sum->commands += tally->commands;
    sum->late += tally->late;
    sum->total_ns += tally->total_ns;
}

void fairness_note(struct fairness *fairness, const struct load_report *report)
{
    if (fairness->parties[report->nsid] == NULL)
        fairness->parties[report->nsid] = allocate(1, sizeof(struct party));
    struct party *party = fairness->parties[report->nsid];
    if (party->link.list == NULL) {
        *party =
            (struct party){.reads = party->reads, .writes = party->writes, .window = WINDOW_OPEN};
        list_append(&fairness->active, &party->link);
    }
    party->silent_rounds = 0;
    party->sum.share = report->share != 0 ? report->share : SHARE_DEFAULT;
    party->sum.flying += report->flying;
    party->sum.wanted += report->wanted;
    party->sum.done += report->done;
    add_tally(&party->sum.reads, &report->reads);
    add_tally(&party->sum.writes, &report->writes);
}

static uint64_t commands_of(const struct party *party)
{
    return (uint64_t)party->sum.reads.commands + party->sum.writes.commands;
}

static uint64_t load_of(const struct party *party)
{
    return party->demand * SHARE_DEFAULT / party->sum.share;
}

static bool is_steady(const struct party *party)
{
    return party->steadiness >= STEADY;
}

static bool is_busy(const struct party *party)
{
    return party->demand >= BUSY_COST;
}

static bool waited_all_round(const struct party *party)
{
    return party->sum.wanted / FAIRNESS_ROUND_NS >= command_cost(0);
}

/* A busy core's report can miss its round, and must not be taken for a lull. */
static void digest(struct party *party, bool probing)
{
    uint64_t steadiness = party->steadiness - party->steadiness / STEADINESS_ROUNDS;
    uint64_t waits = waited_all_round(party);
    party->steadiness =
        (uint32_t)MIN(steadiness + MAX(commands_of(party), waits) * ONE, STEADINESS_MAX);
    if (party->silent_rounds == 0 || party->silent_rounds > LATE_REPORT_ROUNDS) {
        party->flying = party->sum.flying / FAIRNESS_ROUND_NS;
        party->demand = (party->demand + party->sum.wanted / FAIRNESS_ROUND_NS) / 2;
    }
    if (commands_of(party) > 0)
        party->command_cost = party->sum.done / commands_of(party);
    if (probing)
        return;
    party->rate = (3 * party->rate + party->sum.done) / 4;
    party->long_rate = (31 * party->long_rate + party->sum.done) / 32;
    if (party->window != WINDOW_OPEN) {
        party->free_rate = MAX(party->free_rate, party->rate);
    } else if (is_busy(party)) {
        party->free_rate = (3 * party->free_rate + party->sum.done) / 4;
        party->free_rounds = MIN(party->free_rounds + 1, FREE_ROUNDS);
    }
}

/* Its floor is a part of its own speed, so it is not held before it has shown that. */
static bool is_gauged(const struct party *party)
{
    return party->free_rounds == FREE_ROUNDS;
}

/* What the others feel now is the doing of a wider window than it has. */
static bool is_draining(const struct party *party)
{
    return party->window >= party->command_cost &&
           party->flying / 3 * 2 > MAX(party->window, party->command_cost);
}

static void find_heavy(struct fairness *fairness, struct survey *survey)
{
    fairness->steady_count = 0;
    LIST_EACH (party, &fairness->active, struct party, link) {
        fairness->steady_count += is_steady(party);
        survey->has_light |= is_steady(party) && !is_busy(party);
        if (is_steady(party))
            survey->least_load = MIN(survey->least_load, load_of(party));
    }
    LIST_EACH (party, &fairness->active, struct party, link) {
        party->heavy = is_busy(party) && load_of(party) * 2 / 3 > survey->least_load;
        if (!party->heavy)
            continue;
        survey->most_load = MAX(survey->most_load, load_of(party));
        survey->command_load =
            MIN(survey->command_load, party->command_cost * SHARE_DEFAULT / party->sum.share);
        survey->command_cost = MAX(survey->command_cost, party->command_cost);
        survey->draining |= is_draining(party);
        survey->gauging |= !is_gauged(party);
        survey->flying += party->flying;
        survey->rate += party->rate;
        survey->long_rate += party->long_rate;
        survey->free_rate += party->free_rate;
        survey->shares += party->sum.share;
    }
}

/* Returns whether the baseline will do. */
static bool learn(struct baseline *baseline, const struct latency_tally *tally, bool busy,
                  bool in_peace, uint64_t now_ns)
{
    if (tally->commands > 0 && in_peace)
        baseline_learn(baseline, tally, busy, now_ns);
    return tally->commands == 0 || baseline_is_good(baseline, busy, now_ns);
}

/* A volume that keeps a queue of its own cares for its speed, and so for its mean. */
static uint64_t count_late(const struct latency_tally *tally, const struct baseline *baseline,
                           bool busy)
{
    if (!busy || baseline->usual_ns == 0)
        return tally->late;
    return tally->total_ns > tally->commands * (baseline->usual_ns * 9 / 8) ? tally->commands : 0;
}

static bool is_always_waiting(const struct party *party)
{
    const struct load_report *sum = &party->sum;
    uint64_t waited_ns =
        sum->reads.total_ns + sum->reads.commands * baseline_late_ns(&party->reads) +
        sum->writes.total_ns + sum->writes.commands * baseline_late_ns(&party->writes);
    return waited_ns >= FAIRNESS_ROUND_NS / 8;
}

/* What it waits for will be late, and may take too many rounds to say so itself. */
static bool is_stuck(const struct party *party)
{
    uint64_t late_ns = MAX(baseline_late_ns(&party->reads), baseline_late_ns(&party->writes));
    return party->sum.done == 0 && waited_all_round(party) && late_ns != 0 &&
           late_ns < FAIRNESS_ROUND_NS / 2;
}

/* Lateness beyond what one step answers for must be lived down before any window widens again. */
static void hear(struct party *party, struct survey *survey)
{
    bool busy = is_busy(party);
    uint64_t late = count_late(&party->sum.reads, &party->reads, busy) +
                    count_late(&party->sum.writes, &party->writes, busy);
    uint64_t against = COMMANDS_PER_LATE * (late + is_stuck(party));
    uint64_t for_it = commands_of(party) + FORGIVEN_PER_ROUND +
                      baseline_late_among(&party->reads,
                                          (uint64_t)party->sum.reads.commands * COMMANDS_PER_LATE) +
                      baseline_late_among(&party->writes,
                                          (uint64_t)party->sum.writes.commands * COMMANDS_PER_LATE);
    uint64_t scale = MAX(8 * commands_of(party), ONE);
    uint64_t factor = ONE;
    if (against > for_it) {
        uint64_t step = MIN(against - for_it, scale);
        factor = ONE * scale / (scale + step);
        party->grudge = MIN(party->grudge + against - for_it - step, GRUDGE_ROUNDS_MAX * for_it);
    } else if (party->grudge > 0) {
        party->grudge -= MIN(party->grudge, for_it - against);
    } else {
        factor = ONE + ONE * MIN(for_it - against, scale / 8) / scale;
    }
    survey->factor = MIN(survey->factor, factor);
    uint64_t claim = !busy && is_always_waiting(party) ? WAITING_CLAIM : 1;
    if (factor <= ONE)
        survey->claims += claim * party->sum.share;
}

static void note_harmless(struct fairness *fairness, const struct baseline *baseline)
{
    if (baseline->usual_ns != 0)
        fairness->harmless_ns = MIN(fairness->harmless_ns, baseline_late_ns(baseline));
}

static void hear_modest(struct fairness *fairness, struct survey *survey, uint64_t now_ns)
{
    bool in_peace = survey->in_peace;
    fairness->harmless_ns = UINT64_MAX;
    LIST_EACH (party, &fairness->active, struct party, link) {
        if (party->heavy || !is_steady(party))
            continue;
        if (!survey->draining && !survey->gauging)
            hear(party, survey);
        note_harmless(fairness, &party->reads);
        note_harmless(fairness, &party->writes);
        bool busy = is_busy(party);
        survey->wants_probe |= !learn(&party->reads, &party->sum.reads, busy, in_peace, now_ns);
        survey->wants_probe |= !learn(&party->writes, &party->sum.writes, busy, in_peace, now_ns);
    }
}

/*
 * The least factor that respects the floor. Speed follows the ceiling late, so a round goes only
 * half of the way down to it; and a rest is no shortfall, so only the long run can ask for more.
 */
static uint64_t factor_for_floor(const struct survey *survey)
{
    uint64_t floor = survey->free_rate * survey->shares / (survey->shares + survey->claims);
    if (survey->long_rate < floor)
        return ONE + ONE * (floor - survey->long_rate) / floor / 8;
    return survey->rate > floor ? ONE * (survey->rate + floor) / (2 * survey->rate) : ONE;
}

/*
 * The floor as a part of the time, which needs no measurement to be seen. Small commands get more:
 * a steady pair of them disturbs less than single ones that find the core cold after a rest.
 */
static uint64_t least_ceiling(const struct survey *survey)
{
    if (!survey->has_light)
        return survey->least_load;
    if (survey->claims == 0)
        return 0;
    uint64_t part = survey->command_load * survey->shares / (survey->shares + survey->claims);
    if (survey->command_cost > command_cost(SMALL_COMMAND_BYTES))
        return part;
    return SMALL_COMMANDS_MIN * MIN(part * (WAITING_CLAIM + 1), survey->command_load);
}

static void move_ceiling(struct fairness *fairness, const struct survey *survey)
{
    uint64_t factor = survey->factor;
    if (survey->claims > 0)
        factor = MAX(factor, factor_for_floor(survey));
    uint64_t open = 2 * survey->most_load;
    uint64_t before = fairness->ceiling != 0 ? fairness->ceiling : open;
    uint64_t least = MAX(MIN(least_ceiling(survey), before), CEILING_MIN);
    uint64_t ceiling = MAX(before * factor / ONE, least);
    fairness->ceiling = ceiling < open ? ceiling : 0;
}

/* A probe outwaits a long queue that is draining, but not a volume that has stalled. */
static void review_probe(struct fairness *fairness, const struct survey *survey, uint64_t now_ns)
{
    bool wanted = survey->wants_probe && survey->shares > 0 && !survey->gauging;
    bool starts = wanted && !fairness->probing && now_ns >= fairness->next_probe_ns;
    if (starts || survey->flying < fairness->heavy_flying)
        fairness->probe_ends_ns = now_ns + PROBE_PATIENCE_NS;
    bool done = survey->shares == 0 || (survey->in_peace && !wanted);
    if (fairness->probing && (done || now_ns >= fairness->probe_ends_ns)) {
        fairness->probing = false;
        fairness->next_probe_ns = now_ns + PROBE_PAUSE_NS;
    }
    fairness->probing |= starts;
    fairness->heavy_flying = survey->flying;
}

static uint64_t window_for(const struct fairness *fairness, const struct party *party)
{
    if (!party->heavy || !is_gauged(party))
        return WINDOW_OPEN;
    if (fairness->probing)
        return 0;
    return fairness->ceiling == 0 || fairness->ceiling >= load_of(party) * 3 / 2
               ? WINDOW_OPEN
               : MAX(fairness->ceiling * party->sum.share / SHARE_DEFAULT, 1);
}

void fairness_end_round(struct fairness *fairness, uint64_t now_ns)
{
    bool probing = fairness->probing;
    struct survey survey = {
        .least_load = UINT64_MAX, .command_load = UINT64_MAX, .factor = ONE + ONE / 4};
    LIST_EACH (party, &fairness->active, struct party, link)
        digest(party, probing);
    find_heavy(fairness, &survey);
    survey.in_peace = survey.flying == 0 && fairness->heavy_flying == 0;
    hear_modest(fairness, &survey, now_ns);
    if (survey.shares == 0)
        fairness->ceiling = 0;
    else if (!probing && !survey.draining && !survey.gauging)
        move_ceiling(fairness, &survey);
    review_probe(fairness, &survey, now_ns);
    LIST_EACH (party, &fairness->active, struct party, link) {
        party->window = window_for(fairness, party);
        party->wanted = party->sum.wanted;
        party->sum = (struct load_report){.share = party->sum.share};
        if (++party->silent_rounds > FORGOTTEN_ROUNDS)
            list_remove(&party->link);
    }
}

struct window_set fairness_answer(const struct fairness *fairness, const struct load_report *report)
{
    const struct party *party = fairness->parties[report->nsid];
    struct window_set answer = {.nsid = report->nsid,
                                .window = party->window,
                                .harmless_ns = fairness->harmless_ns,
                                .has_company = fairness->steady_count > is_steady(party),
                                .late_read_ns = baseline_late_ns(&party->reads),
                                .late_write_ns = baseline_late_ns(&party->writes)};
    if (party->window != WINDOW_OPEN && party->window != 0) {
        uint64_t part = report->wanted / MAX(party->wanted / ONE, 1);
        answer.window = MAX(party->window * MIN(MAX(part, 1), ONE) / ONE, 1);
    }
    return answer;
}

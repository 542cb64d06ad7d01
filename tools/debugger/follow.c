#include "tools/debugger/follow.h"

#include "actors/describe/page.h"

bool follow_find(struct traces traces, struct io_choice choice, uint64_t *io,
                 struct problem *problem)
{
    struct cursor *cursor = cursor_open(traces, problem);
    if (cursor == NULL)
        return false;
    struct tracker *tracker = tracker_new(NULL, NULL);
    *io = 0;
    for (const struct step *step; (step = cursor_next(cursor)) != NULL;) {
        tracker_take(tracker, step);
        if (choice.wanted == NULL
                ? step->at.step == choice.step
                : tracker->step_takes_root && choice.wanted(choice.context, step)) {
            *io = tracker->step_io;
            break;
        }
    }
    tracker_free(tracker);
    cursor_close(cursor);
    return true;
}

struct walk {
    uint64_t io;
    void (*on_hop)(void *context, const struct hop *hop);
    void *context;
    bool answered;
    uint32_t spans_open; /* one may outlive the answer, on a member that its owner gave up on */
};

static void walk_hop(void *context, const struct hop *hop)
{
    struct walk *walk = context;
    if (hop->span->io != walk->io)
        return;
    walk->on_hop(walk->context, hop);
    walk->spans_open += hop->kind == HOP_REQUEST;
    walk->spans_open -= hop->kind == HOP_ANSWER;
    walk->answered |= hop->kind == HOP_ANSWER && hop->span->depth == 0;
}

bool follow_walk(struct traces traces, uint64_t io,
                 void (*on_hop)(void *context, const struct hop *hop), void *context,
                 bool *answered, struct problem *problem)
{
    struct cursor *cursor = cursor_open(traces, problem);
    if (cursor == NULL)
        return false;
    struct walk walk = {.io = io, .on_hop = on_hop, .context = context};
    struct tracker *tracker = tracker_new(walk_hop, &walk);
    for (const struct step *step;
         !(walk.answered && walk.spans_open == 0) && (step = cursor_next(cursor)) != NULL;)
        tracker_take(tracker, step);
    *answered = walk.answered;
    tracker_free(tracker);
    cursor_close(cursor);
    return true;
}

struct listing {
    struct page page;
    bool begun;
    uint64_t start_ns;
};

static void print_hop(void *context, const struct hop *hop)
{
    struct listing *listing = context;
    if (!listing->begun) {
        listing->begun = true;
        listing->start_ns = hop->left.time_ns;
        page_line(listing->page, "%8s %10s", "step", "ms");
    }
    page_line(listing->page, "%8" PRIu64 " %10.3f  %*s%s -> %s  %s", hop->arrived.step,
              (double)(int64_t)(hop->arrived.time_ns - listing->start_ns) / (double)MILLISECOND_NS,
              (int)(2 * hop->span->depth), "", PARTY_TEXT(&hop->from), PARTY_TEXT(&hop->to),
              HOP_TEXT(hop));
}

bool follow_print(struct traces traces, uint64_t io, FILE *out, struct problem *problem)
{
    struct listing listing = {.page = {.out = out}};
    bool answered = false;
    if (!follow_walk(traces, io, print_hop, &listing, &answered, problem))
        return false;
    if (!answered)
        fputs("no answer: the node or its trace ended first\n", out);
    return true;
}

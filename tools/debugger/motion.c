/* Moving through a replay. Handlers cannot be undone, so going back is replaying from the start. */
#include "tools/debugger/debugger.h"
#include "tools/units.h"

#include <inttypes.h>

enum {
    LISTED_BY_DEFAULT = 10
};

static uint64_t position(const struct debugger *debugger)
{
    return cursor_step(debugger->cursor)->at.step;
}

/* Never past the last step, where the actors would be gone. */
static bool advance(struct debugger *debugger)
{
    const struct step *step =
        position(debugger) < debugger->overview->steps ? cursor_next(debugger->cursor) : NULL;
    if (step != NULL)
        debugger->recent[step->at.step % RECENT_STEPS] = (struct step){
            .at = step->at, .actor = step->actor, .from = step->from, .message = step->message};
    return step != NULL;
}

static void move_to(struct debugger *debugger, uint64_t step)
{
    if (step < position(debugger))
        cursor_rewind(debugger->cursor);
    while (position(debugger) < step && advance(debugger))
        continue;
}

static const struct breakpoint *breakpoint_hit(const struct debugger *debugger)
{
    for (uint32_t i = 0; i < debugger->breakpoint_count && position(debugger) > 0; i++)
        if (filter_matches(debugger->overview, &debugger->breakpoints[i].filter,
                           cursor_step(debugger->cursor)))
            return &debugger->breakpoints[i];
    return NULL;
}

static void print_breakpoint(const struct breakpoint *breakpoint, const char *verb)
{
    char text[MESSAGE_TEXT_BYTES];
    printf("%sbreakpoint %u: %s\n", verb, breakpoint->number,
           filter_text(&breakpoint->filter, text));
}

static bool show_place(const struct debugger *debugger, const struct breakpoint *hit)
{
    if (hit != NULL)
        print_breakpoint(hit, "hit ");
    if (position(debugger) == 0)
        puts("at the start");
    else
        step_print(cursor_step(debugger->cursor), stdout);
    if (position(debugger) == debugger->overview->steps) {
        fputs("at the end: ", stdout);
        overview_print_end(debugger->overview, stdout);
    }
    return true;
}

/* Leaves `count` as it is if there is no word. */
static bool count_parse(const char *word, uint64_t *count, struct problem *problem)
{
    return word == NULL || (number_parse(word, count, problem) && *count > 0) ||
           refuse(problem, "found '%.64s'; expected a number from 1", word);
}

bool run_step(struct debugger *debugger, char **words, struct problem *problem)
{
    uint64_t count = 1;
    if (!count_parse(words[0], &count, problem))
        return false;
    move_to(debugger, position(debugger) + MIN(count, debugger->overview->steps));
    return show_place(debugger, NULL);
}

bool run_back(struct debugger *debugger, char **words, struct problem *problem)
{
    uint64_t count = 1;
    if (!count_parse(words[0], &count, problem))
        return false;
    move_to(debugger, position(debugger) - MIN(count, position(debugger)));
    return show_place(debugger, NULL);
}

bool run_goto(struct debugger *debugger, char **words, struct problem *problem)
{
    uint64_t step = 0;
    if (!debugger_parse_step(debugger, words[0], 0, &step, problem))
        return false;
    move_to(debugger, step);
    return show_place(debugger, NULL);
}

bool run_continue(struct debugger *debugger, char **words, struct problem *problem)
{
    (void)words, (void)problem;
    const struct breakpoint *hit = NULL;
    while (hit == NULL && advance(debugger))
        hit = breakpoint_hit(debugger);
    return show_place(debugger, hit);
}

bool run_reverse(struct debugger *debugger, char **words, struct problem *problem)
{
    (void)words, (void)problem;
    uint64_t from = position(debugger);
    uint64_t last_hit = 0;
    move_to(debugger, 0);
    while (position(debugger) + 1 < from && advance(debugger))
        if (breakpoint_hit(debugger) != NULL)
            last_hit = position(debugger);
    move_to(debugger, last_hit);
    return show_place(debugger, breakpoint_hit(debugger));
}

bool run_break(struct debugger *debugger, char **words, struct problem *problem)
{
    if (words[0] == NULL) {
        for (uint32_t i = 0; i < debugger->breakpoint_count; i++)
            print_breakpoint(&debugger->breakpoints[i], "");
        return true;
    }
    if (debugger->breakpoint_count == BREAKPOINTS_MAX)
        return refuse(problem, "there are %d breakpoints already; delete one", BREAKPOINTS_MAX);
    struct breakpoint *breakpoint = &debugger->breakpoints[debugger->breakpoint_count];
    if (!filter_parse(debugger->overview, words, &breakpoint->filter, problem))
        return false;
    breakpoint->number = ++debugger->breakpoints_made;
    debugger->breakpoint_count++;
    print_breakpoint(breakpoint, "");
    return true;
}

bool run_delete(struct debugger *debugger, char **words, struct problem *problem)
{
    uint64_t number = 0;
    if (!count_parse(words[0], &number, problem))
        return false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < debugger->breakpoint_count; i++)
        if (number != 0 && debugger->breakpoints[i].number != number)
            debugger->breakpoints[kept++] = debugger->breakpoints[i];
    if (number != 0 && kept == debugger->breakpoint_count)
        return refuse(problem, "found '%.64s'; expected a breakpoint that `break` lists", words[0]);
    debugger->breakpoint_count = kept;
    return true;
}

bool run_list(struct debugger *debugger, char **words, struct problem *problem)
{
    uint64_t count = LISTED_BY_DEFAULT;
    if (!count_parse(words[0], &count, problem) || count > RECENT_STEPS)
        return refuse(problem, "found '%.64s'; expected a number from 1 to %d", words[0],
                      RECENT_STEPS);
    uint64_t last = position(debugger);
    for (uint64_t step = last - MIN(count, last) + 1; step <= last; step++)
        step_print(&debugger->recent[step % RECENT_STEPS], stdout);
    return true;
}

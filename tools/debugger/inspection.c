/* The commands that look at a replay and leave its cursor where it is. */
#include "actors/describe/page.h"
#include "tools/debugger/debugger.h"
#include "tools/debugger/follow.h"

#include <errno.h>
#include <sys/stat.h>

struct roll_call {
    struct actor_pattern pattern;
    bool with_state;
    uint32_t found;
};

static void show_actor(void *context, const struct party *party, const struct actor *state)
{
    struct roll_call *call = context;
    if (!actor_pattern_matches(&call->pattern, party))
        return;
    call->found++;
    page_line((struct page){.out = stdout}, "%s", PARTY_TEXT(party));
    if (call->with_state)
        actor_describe(state, stdout);
}

static bool show_actors(struct debugger *debugger, const char *pattern, bool with_state,
                        struct problem *problem)
{
    struct roll_call call = {.with_state = with_state};
    if (pattern != NULL &&
        !actor_pattern_parse(debugger->overview, pattern, &call.pattern, problem))
        return false;
    cursor_each_actor(debugger->cursor, show_actor, &call);
    if (call.found == 0)
        puts("no such actor is alive at this step");
    return true;
}

bool run_actors(struct debugger *debugger, char **words, struct problem *problem)
{
    return show_actors(debugger, words[0], false, problem);
}

bool run_print(struct debugger *debugger, char **words, struct problem *problem)
{
    const struct step *step = cursor_step(debugger->cursor);
    if (words[0] == NULL && step->at.step == 0)
        return refuse(problem, "no step has run; expected print ACTOR, or a step first");
    return show_actors(debugger, words[0] != NULL ? words[0] : PARTY_TEXT(&step->actor), true,
                       problem);
}

struct block_search {
    const struct overview *overview;
    struct filter filter;
    uint64_t first_step;
    const char *operation; /* NULL for any */
};

static bool is_on_block(const void *context, const struct step *step)
{
    const struct block_search *search = context;
    if (step->at.step < search->first_step ||
        !filter_matches(search->overview, &search->filter, step))
        return false;
    return search->operation == NULL ||
           (step->message.type == MESSAGE_volume_request &&
            strcmp(volume_operation_name(BODY(&step->message, volume_request)->operation),
                   search->operation) == 0);
}

static bool is_operation(const char *word)
{
    for (uint32_t i = 0; i < volume_operation_names()->count; i++)
        if (strcmp(volume_operation_name(i), word) == 0)
            return true;
    return false;
}

static bool find_by_block(struct debugger *debugger, char **words, uint64_t *io,
                          struct problem *problem)
{
    struct block_search search = {.overview = debugger->overview,
                                  .first_step = cursor_step(debugger->cursor)->at.step};
    if (words[1] == NULL || words[2] == NULL)
        return refuse(problem, "expected follow block VOLUME BLOCK");
    search.operation = words[3];
    if (search.operation != NULL && !is_operation(search.operation))
        return refuse(problem, "found '%.64s'; expected read, write, zero or deallocate", words[3]);
    words[3] = NULL;
    return filter_parse(debugger->overview, words, &search.filter, problem) &&
           follow_find(debugger->traces,
                       (struct io_choice){.wanted = is_on_block, .context = &search}, io, problem);
}

static bool find_by_step(struct debugger *debugger, char **words, uint64_t *io,
                         struct problem *problem)
{
    struct io_choice choice = {.step = cursor_step(debugger->cursor)->at.step};
    if (words[0] != NULL && words[1] != NULL)
        return refuse(problem, "expected follow STEP or follow block VOLUME BLOCK");
    if (words[0] != NULL && !debugger_parse_step(debugger, words[0], 1, &choice.step, problem))
        return false;
    return choice.step == 0 || follow_find(debugger->traces, choice, io, problem);
}

bool run_follow(struct debugger *debugger, char **words, struct problem *problem)
{
    uint64_t io = 0;
    bool by_block = words[0] != NULL && strcmp(words[0], "block") == 0;
    if (!(by_block ? find_by_block : find_by_step)(debugger, words, &io, problem))
        return false;
    if (io == 0) {
        puts(by_block ? "no such I/O from this step on" : "that step works on no I/O");
        return true;
    }
    debugger->followed_io = io;
    return follow_print(debugger->traces, io, stdout, problem);
}

static bool refuse_file(struct debugger *debugger, const char *path, struct problem *problem)
{
    debugger->file_failed = true;
    return refuse(problem, "cannot write %.200s: %s; choose another file", path, strerror(errno));
}

static bool is_trace(const struct debugger *debugger, const char *path)
{
    struct stat file;
    struct stat trace;
    for (uint32_t i = 0; i < debugger->traces.count && stat(path, &file) == 0; i++)
        if (stat(debugger->traces.paths[i], &trace) == 0 && trace.st_dev == file.st_dev &&
            trace.st_ino == file.st_ino)
            return true;
    return false;
}

static FILE *open_export(struct debugger *debugger, const char *path, struct problem *problem)
{
    if (is_trace(debugger, path)) {
        refuse(problem, "%.200s is a trace that is being replayed; choose another file", path);
        return NULL;
    }
    FILE *out = fopen(path, "we");
    if (out == NULL)
        refuse_file(debugger, path, problem);
    return out;
}

static bool close_export(struct debugger *debugger, FILE *out, const char *path, bool replayed,
                         struct problem *problem)
{
    bool written = !ferror(out);
    return fclose(out) == 0 && written ? replayed : refuse_file(debugger, path, problem);
}

bool debugger_write_perfetto(struct debugger *debugger, const char *path,
                             const struct step_range *range, struct problem *problem)
{
    struct step_range steps = range != NULL ? *range : (struct step_range){1, UINT64_MAX};
    FILE *out = open_export(debugger, path, problem);
    return out != NULL &&
           close_export(debugger, out, path, perfetto_write(debugger->traces, steps, out, problem),
                        problem);
}

static bool is_from_host(const void *context, const struct step *step)
{
    (void)context;
    return step->message.type == MESSAGE_volume_request;
}

static bool choose_io(const struct debugger *debugger, uint64_t *io, struct problem *problem)
{
    *io = debugger->followed_io;
    if (*io == 0 &&
        !follow_find(debugger->traces, (struct io_choice){.wanted = is_from_host}, io, problem))
        return false;
    return *io != 0 || refuse(problem, "no host's I/O is in the trace; give a range of steps");
}

bool debugger_write_sequence(struct debugger *debugger, const char *path,
                             const struct step_range *range, struct problem *problem)
{
    uint64_t io = 0;
    if (range != NULL && range->last - range->first >= SEQUENCE_STEPS_MAX)
        return refuse(problem, "that is too long for a diagram; give at most %d steps",
                      SEQUENCE_STEPS_MAX);
    if (range == NULL && !choose_io(debugger, &io, problem))
        return false;
    FILE *out = open_export(debugger, path, problem);
    if (out == NULL)
        return false;
    bool replayed = range != NULL ? sequence_write_steps(debugger->traces, *range, out, problem)
                                  : sequence_write_io(debugger->traces, io, out, problem);
    return close_export(debugger, out, path, replayed, problem);
}

bool run_perfetto(struct debugger *debugger, char **words, struct problem *problem)
{
    struct step_range range;
    return (words[1] == NULL || debugger_parse_range(debugger, words[1], &range, problem)) &&
           debugger_write_perfetto(debugger, words[0], words[1] != NULL ? &range : NULL, problem);
}

bool run_sequence(struct debugger *debugger, char **words, struct problem *problem)
{
    struct step_range range;
    return (words[1] == NULL || debugger_parse_range(debugger, words[1], &range, problem)) &&
           debugger_write_sequence(debugger, words[0], words[1] != NULL ? &range : NULL, problem);
}

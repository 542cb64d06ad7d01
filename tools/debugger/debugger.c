#include "tools/debugger/debugger.h"

#include "tools/braid/hint.h"
#include "tools/units.h"

#include <inttypes.h>

enum {
    WORDS_MAX = 8
};

#define BLANKS " \t\r\n"

static debugger_command run_help, run_quit;

static const struct verb {
    const char *name;
    const char *operands;
    uint32_t operands_min;
    uint32_t operands_max;
    debugger_command *run;
    const char *help;
} verbs[] = {
    {"step", "[N]", 0, 1, run_step, "go N steps forward"},
    {"back", "[N]", 0, 1, run_back, "go N steps back"},
    {"goto", "STEP", 1, 1, run_goto, "go to just after that step; 0 is the start"},
    {"continue", "", 0, 0, run_continue, "go forward to the next breakpoint, or to the end"},
    {"reverse", "", 0, 0, run_reverse, "go back to the last breakpoint hit, or to the start"},
    {"break", "[actor ACTOR | message TYPE | block VOLUME BLOCK]", 0, 3, run_break,
     "add a breakpoint, or list them"},
    {"delete", "[N]", 0, 1, run_delete, "remove breakpoint N, or all of them"},
    {"actors", "[ACTOR]", 0, 1, run_actors, "list the live actors"},
    {"print", "[ACTOR]", 0, 1, run_print, "show the state of these actors, or of this step's"},
    {"list", "[N]", 0, 1, run_list, "show the last N steps, 10 by default"},
    {"follow", "[STEP | block VOLUME BLOCK [read|write|zero|deallocate]]", 0, 4, run_follow,
     "show the I/O of this step, of that one, or the next on a block"},
    {"perfetto", "FILE [FIRST-LAST]", 1, 2, run_perfetto, "write a timeline of all or some steps"},
    {"sequence", "FILE [FIRST-LAST]", 1, 2, run_sequence,
     "write a Mermaid diagram of the followed I/O, or of steps"},
    {"help", "", 0, 0, run_help, "show this"},
    {"quit", "", 0, 0, run_quit, "leave"},
};

static bool run_help(struct debugger *debugger, char **words, struct problem *problem)
{
    (void)debugger, (void)words, (void)problem;
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        printf("%s %s\n    %s\n", verbs[i].name, verbs[i].operands, verbs[i].help);
    puts("An ACTOR is [NODE/][CLASS][@ID], such as shard, node2/drive or node1/@0.12.");
    return true;
}

static bool run_quit(struct debugger *debugger, char **words, struct problem *problem)
{
    (void)words, (void)problem;
    debugger->quit = true;
    return true;
}

/* Double quotes keep blanks in a word. A word that begins with # begins a comment. */
static bool split(char *line, char *words[WORDS_MAX + 1], uint32_t *count, struct problem *problem)
{
    for (line += strspn(line, BLANKS); *line != '\0' && *line != '#' && *count < WORDS_MAX;
         line += strspn(line, BLANKS)) {
        bool quoted = *line == '"';
        words[(*count)++] = line += quoted;
        line += strcspn(line, quoted ? "\"" : BLANKS);
        if (quoted && (*line == '\0' || line == words[*count - 1]))
            return refuse(problem, "expected a word and a closing quote");
        if (*line != '\0')
            *line++ = '\0';
    }
    return true;
}

static const struct verb *find_verb(const char *name, struct problem *problem)
{
    struct hint hint = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(verbs[i].name, name) == 0)
            return &verbs[i];
        hint_consider(&hint, verbs[i].name);
    }
    refuse(problem, "found '%.64s'; expected a command, such as %s", name,
           hint.best != NULL ? hint.best : "help");
    return NULL;
}

bool debugger_execute(struct debugger *debugger, char *line, struct problem *problem)
{
    char *words[WORDS_MAX + 1] = {0};
    uint32_t count = 0;
    debugger->file_failed = false;
    if (!split(line, words, &count, problem))
        return false;
    if (count == 0)
        return true;
    const struct verb *verb = find_verb(words[0], problem);
    if (verb == NULL)
        return false;
    if (count - 1 < verb->operands_min || count - 1 > verb->operands_max)
        return refuse(problem, "expected %s %s", verb->name,
                      verb->operands_max > 0 ? verb->operands : "alone");
    return verb->run(debugger, words + 1, problem);
}

bool debugger_parse_step(const struct debugger *debugger, const char *text, uint64_t lowest,
                         uint64_t *step, struct problem *problem)
{
    if (number_parse(text, step, problem) && *step >= lowest && *step <= debugger->overview->steps)
        return true;
    return refuse(problem, "found '%.64s'; expected a step from %" PRIu64 " to %" PRIu64, text,
                  lowest, debugger->overview->steps);
}

bool debugger_parse_range(const struct debugger *debugger, const char *text,
                          struct step_range *range, struct problem *problem)
{
    char first[UNITS_TEXT_BYTES];
    const char *dash = strchr(text, '-');
    if (dash == NULL)
        return refuse(problem, "found '%.64s'; expected steps as FIRST-LAST", text);
    snprintf(first, sizeof(first), "%.*s", (int)(dash - text), text);
    return debugger_parse_step(debugger, first, 1, &range->first, problem) &&
           debugger_parse_step(debugger, dash + 1, range->first, &range->last, problem);
}

/* The debugger: a cursor, its breakpoints, and the commands that work on them. */
#pragma once

#include "tools/debugger/export.h"
#include "tools/debugger/filter.h"

enum {
    BREAKPOINTS_MAX = 64,
    RECENT_STEPS = 100,
    COMMAND_LINE_BYTES = 4096,
};

struct debugger {
    struct traces traces;
    const struct overview *overview;
    struct cursor *cursor;
    struct step recent[RECENT_STEPS]; /* by step number; without their states and outputs */

    uint32_t breakpoints_made;
    uint32_t breakpoint_count;
    struct breakpoint {
        uint32_t number;
        struct filter filter;
    } breakpoints[BREAKPOINTS_MAX];

    uint64_t followed_io; /* 0 until one has been */
    bool quit;
    bool file_failed; /* the last command failed through no fault of its line */
};

/* Runs one line, which it cuts into words, and prints on stdout. */
bool debugger_execute(struct debugger *debugger, char *line, struct problem *problem);

/* A NULL range is all of the steps; for a diagram, the last I/O followed, or else the first. */
bool debugger_write_perfetto(struct debugger *debugger, const char *path,
                             const struct step_range *range, struct problem *problem);
bool debugger_write_sequence(struct debugger *debugger, const char *path,
                             const struct step_range *range, struct problem *problem);

/* `FIRST-LAST` */
bool debugger_parse_range(const struct debugger *debugger, const char *text,
                          struct step_range *range, struct problem *problem);
bool debugger_parse_step(const struct debugger *debugger, const char *text, uint64_t lowest,
                         uint64_t *step, struct problem *problem);

/* The commands. `words` are the operands, as many as the command takes, and then NULL. */
typedef bool debugger_command(struct debugger *debugger, char **words, struct problem *problem);
debugger_command run_step, run_back, run_goto, run_continue, run_reverse; /* motion.c */
debugger_command run_break, run_delete, run_list;
debugger_command run_actors, run_print, run_follow, run_perfetto, run_sequence; /* inspection.c */

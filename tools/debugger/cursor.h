/* A place in a replay, with its actors named. Any number may be open on the same traces. */
#pragma once

#include "proto/problem.h"
#include "tools/debugger/step.h"
#include "tools/replay/replay.h"

struct traces {
    const char *const *paths;
    uint32_t count;
};

struct cursor;

/* Before the first step. NULL if a trace cannot be replayed at all. */
struct cursor *cursor_open(struct traces traces, struct problem *problem);
void cursor_close(struct cursor *cursor);

/* Runs one step. NULL at the end, which may be a divergence. */
const struct step *cursor_next(struct cursor *cursor);

const struct replay_outcome *cursor_outcome(const struct cursor *cursor);

/* Back to before the first step. */
void cursor_rewind(struct cursor *cursor);

/* The last step that ran; its number is 0 before the first. */
const struct step *cursor_step(const struct cursor *cursor);

/* The actors of every node that is running, by node and core. */
void cursor_each_actor(const struct cursor *cursor,
                       void (*visit)(void *context, const struct party *party,
                                     const struct actor *state),
                       void *context);

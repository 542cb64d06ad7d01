/* One step of a replay, as the debugger sees it: one actor's handler takes one message. */
#pragma once

#include "actors/describe/describe.h"
#include "tools/replay/replay.h"

enum {
    PARTY_TEXT_BYTES = NAME_BYTES + 64,
    OPERATION_TEXT_BYTES = 128,
};

/* An actor anywhere in the cluster. Its texts last as long as the cursor that named it. */
struct party {
    uint32_t life; /* one run of one node: ids repeat after a restart */
    const char *node;
    const char *class;
    actor_id id;
};

struct moment {
    uint64_t step; /* from 1 */
    uint64_t time_ns;
};

struct step_output {
    const struct replay_output *what;
    struct party to; /* of a message */
};

/* All that it points to lasts until the cursor moves. */
struct step {
    struct moment at;
    struct party actor;
    struct party from;         /* its id is 0 for an event */
    const struct actor *state; /* after the handler; NULL if it has exited */
    struct message message;
    uint32_t output_count;
    struct step_output *outputs;
};

static inline bool party_equal(const struct party *a, const struct party *b)
{
    return a->life == b->life && a->id == b->id;
}

static inline bool operation_is_on_device(enum operation_kind kind)
{
    return kind == OPERATION_READ || kind == OPERATION_WRITE || kind == OPERATION_ZERO;
}

/* As `node1/shard@0.12`. Both return `text`. */
const char *party_text(const struct party *party, char text[PARTY_TEXT_BYTES]);
const char *operation_text(const struct replay_operation *operation,
                           char text[OPERATION_TEXT_BYTES]);

#define PARTY_TEXT(party) party_text((party), (char[PARTY_TEXT_BYTES]){0})
#define OPERATION_TEXT(operation) operation_text((operation), (char[OPERATION_TEXT_BYTES]){0})

/* One line for the step itself, and one for each of its outputs. */
void step_print(const struct step *step, FILE *out);

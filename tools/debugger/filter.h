/* What a breakpoint stops at, and how users name actors and blocks. */
#pragma once

#include "actors/describe/work.h"
#include "tools/debugger/overview.h"

/* `[NODE/][CLASS][@CORE.NUMBER]`, or a node alone. What is left out matches anything. */
struct actor_pattern {
    char node[NAME_BYTES];
    char class[NAME_BYTES];
    char id[ACTOR_TEXT_BYTES];
};

struct filter {
    enum {
        FILTER_ACTOR,
        FILTER_MESSAGE,
        FILTER_BLOCK,
    } kind;
    struct actor_pattern actor;
    uint32_t type;
    char volume[NAME_BYTES]; /* a name can pass from a deleted volume to a new one */
    uint64_t block;
};

bool actor_pattern_parse(const struct overview *overview, const char *text,
                         struct actor_pattern *pattern, struct problem *problem);
bool actor_pattern_matches(const struct actor_pattern *pattern, const struct party *party);

/* From `actor ACTOR`, `message TYPE` or `block VOLUME BLOCK`, ending in NULL. */
bool filter_parse(const struct overview *overview, char *const *words, struct filter *filter,
                  struct problem *problem);
bool filter_matches(const struct overview *overview, const struct filter *filter,
                    const struct step *step);

/* Returns `text`. */
const char *filter_text(const struct filter *filter, char text[MESSAGE_TEXT_BYTES]);

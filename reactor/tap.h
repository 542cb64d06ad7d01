/*
 * A tap on a core sees what reaches its actors and what leaves them, beside the calls of the seam.
 * A trace's recorder is one, and its replay another.
 */
#pragma once

#include "reactor/seam.h"

struct tap {
    /* core_post() and core_complete(), each before its effect. */
    void (*post)(struct tap *tap, const struct message *message);
    void (*complete)(struct tap *tap, struct operation *operation, int64_t result);

    /* A handler begins, and what it does. */
    void (*begin)(struct tap *tap, const struct actor *actor, const struct message *message);
    void (*send)(struct tap *tap, const struct message *message);
    void (*witness)(struct tap *tap, void *memory, size_t bytes);
    void (*payload)(struct tap *tap, const void *memory, size_t bytes);
    void (*output)(struct tap *tap, const void *memory, size_t bytes);
};

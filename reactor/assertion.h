/* A failed assert() ends the process, unless it happens within this call. */
#pragma once

#include "reactor/base.h"

enum {
    ASSERTION_TEXT_BYTES = 256
};

/*
 * False if an assertion cut `work` short, and then `text` says which. What the work had begun is
 * left as it was. It is for a replay, whose actors may meet what no real seam would give them.
 */
bool assertion_guard(void (*work)(void *context), void *context, char text[ASSERTION_TEXT_BYTES]);

/* Plays a scenario's text once, quietly and in a child process, and says how it failed. */
#pragma once

#include "tools/sim/play.h"

struct trial {
    struct outcome outcome;
    /*
     * What two failures share if they are likely to be one bug: the check or the assertion that
     * failed, without times, places and other numbers. Empty if the run passed.
     */
    char kind[PROBLEM_BYTES];
};

/* `text` must parse. False only if it could not be played. */
bool trial_play(struct trial *trial, const char *text, uint64_t seed, struct problem *problem);

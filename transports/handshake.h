/* The commands by which an association sets up its controller, and the checks on their answers. */
#pragma once

#include "transports/association.h"

/* Fills in association->own for the current step, and says which queue takes it. */
uint32_t handshake_prepare(struct association *association);

/* Given that command's answer, moves to the next step, stays to try again, or refuses. */
bool handshake_advance(struct association *association, struct problem *problem);

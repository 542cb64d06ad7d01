/* Opens a node's drives, and keeps braid off those that belong to something else. */
#pragma once

#include "actors/boot.h"
#include "tools/config.h"

/*
 * A drive that is absent or broken is logged and left to the cluster to do without. One that is
 * configured wrongly, claimed or foreign is a problem. Call drives_release() either way.
 */
bool drives_claim(const struct config *config, struct node_setup *setup, struct problem *problem);
void drives_release(const struct node_setup *setup);

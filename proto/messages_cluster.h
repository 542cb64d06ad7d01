/* Messages among the node, its peers and its admin sessions. */
#pragma once

#include "proto/schema.h"

#define CLUSTER_MESSAGES(MESSAGE)

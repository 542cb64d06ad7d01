/* Messages of the initiator side: links, hosts and their clients. */
#pragma once

#include "proto/schema.h"

#define HOST_MESSAGES(MESSAGE)

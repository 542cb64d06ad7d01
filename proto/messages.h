/*
 * Every message that actors exchange within a process. A message is plain data without lists;
 * anything larger goes by buffer slice.
 */
#pragma once

#include "proto/messages_adoption.h"
#include "proto/messages_cluster.h"
#include "proto/messages_host.h"
#include "proto/messages_io.h"
#include "proto/messages_node.h"
#include "proto/messages_recovery.h"
#include "proto/messages_reservation.h"
#include "proto/messages_target.h"
#include "proto/messages_throttle.h"
#include "proto/messages_volume.h"
#include "proto/traffic.h"

#define ALL_MESSAGES(MESSAGE)     \
    IO_MESSAGES(MESSAGE)          \
    NODE_MESSAGES(MESSAGE)        \
    TARGET_MESSAGES(MESSAGE)      \
    VOLUME_MESSAGES(MESSAGE)      \
    TRAFFIC_MESSAGES(MESSAGE)     \
    RESERVATION_MESSAGES(MESSAGE) \
    RECOVERY_MESSAGES(MESSAGE)    \
    HOST_MESSAGES(MESSAGE)        \
    THROTTLE_MESSAGES(MESSAGE)    \
    CLUSTER_MESSAGES(MESSAGE)     \
    ADOPTION_MESSAGES(MESSAGE)

#define MESSAGE_CONSTANT(name) MESSAGE_##name,

enum message_type {
    MESSAGE_RESERVED = 16, /* types up to here are the reactor's events */
    ALL_MESSAGES(MESSAGE_CONSTANT) MESSAGE_TYPE_LIMIT
};

/* NULL for a type that is not declared here. */
const struct schema *message_schema(uint32_t type);

/* The states that users see. */
#pragma once

#include "proto/schema.h"

#define VOLUME_HEALTHS(VALUE)              \
    VALUE(VOLUME_OFFLINE, "offline")       \
    VALUE(VOLUME_ONLINE, "online")         \
    VALUE(VOLUME_DEGRADED, "degraded")     \
    VALUE(VOLUME_REBUILDING, "rebuilding") \
    VALUE(VOLUME_RESYNCING, "resyncing")
SCHEMA_ENUM(volume_health, VOLUME_HEALTHS)

#define MEMBER_HEALTHS(VALUE)              \
    VALUE(MEMBER_MISSING, "missing")       \
    VALUE(MEMBER_ONLINE, "online")         \
    VALUE(MEMBER_REBUILDING, "rebuilding") \
    VALUE(MEMBER_FAILED, "failed")
SCHEMA_ENUM(member_health, MEMBER_HEALTHS)

#define DRIVE_HEALTHS(VALUE)        \
    VALUE(DRIVE_MISSING, "missing") \
    VALUE(DRIVE_OK, "ok")           \
    VALUE(DRIVE_FAILED, "failed")
SCHEMA_ENUM(drive_health, DRIVE_HEALTHS)

#define DRIVE_FAULTS(VALUE)                                              \
    VALUE(FAULT_NONE, "none")                                            \
    VALUE(FAULT_IO, "io-error") /* with an errno, which may be ENOSPC */ \
    VALUE(FAULT_HUNG, "hung")                                            \
    VALUE(FAULT_UNLABELLED, "unlabelled")                                \
    VALUE(FAULT_DAMAGED, "damaged")                                      \
    VALUE(FAULT_OTHER_CLUSTER, "other-cluster")                          \
    VALUE(FAULT_NEWER_FORMAT, "newer-format")                            \
    VALUE(FAULT_UNKNOWN, "unknown") /* of a later release */             \
    VALUE(FAULT_TOO_SMALL, "too-small")
SCHEMA_ENUM(drive_fault, DRIVE_FAULTS)

/* Why an owner does not serve its volume. */
#define VOLUME_WAITS(VALUE)                                                                    \
    VALUE(WAIT_NONE, "none")                                                                   \
    VALUE(WAIT_STARTING, "starting")                                                           \
    VALUE(WAIT_TOO_FEW, "too-few-members")                                                     \
    VALUE(WAIT_STORE, "store") /* it must record there that its absent members are stale */    \
    VALUE(WAIT_UNVERIFIED, "unverified") /* absent members may have served without the rest */ \
    VALUE(WAIT_OLD_MAP, "old-map")       /* its members know a later layout than the map */    \
    VALUE(WAIT_UNKNOWN, "unknown")       /* of a later release */                              \
    VALUE(WAIT_TORN, "torn-stripes")     /* which only the missing member can make whole */
SCHEMA_ENUM(volume_wait, VOLUME_WAITS)

/* A volume's work in the background, one kind at a time and in this order. */
#define ACTIVITIES(VALUE)                                                         \
    VALUE(ACTIVITY_NONE, "none")                                                  \
    VALUE(ACTIVITY_RESYNC, "resync")                                              \
    VALUE(ACTIVITY_REBUILD, "rebuild") /* of stale members and newcomers alike */ \
    VALUE(ACTIVITY_SCRUB, "scrub")                                                \
    VALUE(ACTIVITY_MIGRATE, "migrate")                                            \
    VALUE(ACTIVITY_ADOPT, "adopt")                                                \
    VALUE(ACTIVITY_UNKNOWN, "unknown") /* of a later release */
SCHEMA_ENUM(activity, ACTIVITIES)

/* How far a volume's owner has got with adopting its source, or what keeps it. */
#define ADOPTION_STATES(VALUE)                                                                     \
    VALUE(ADOPTION_NONE, "none")                                                                   \
    VALUE(ADOPTION_COPYING, "copying")                                                             \
    VALUE(ADOPTION_COPIED, "copied")             /* and the source is released */                  \
    VALUE(ADOPTION_WIPED, "wiped")               /* the record of what was copied, too, is gone */ \
    VALUE(ADOPTION_NO_SOURCE, "no-source")       /* it cannot be opened or read, with an errno */  \
    VALUE(ADOPTION_OTHER_SOURCE, "other-source") /* or it has changed */                           \
    VALUE(ADOPTION_BAD_BLOCKS, "bad-blocks")     /* of the source, which the volume cannot list */ \
    VALUE(ADOPTION_NO_RECORD, "no-record")       /* neither copy of it can be read */              \
    VALUE(ADOPTION_UNKNOWN, "unknown")           /* of a later release */
SCHEMA_ENUM(adoption_state, ADOPTION_STATES)

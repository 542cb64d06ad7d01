/* Messages between the node actor and the rest of its node. */
#pragma once

#include "proto/hardware.h"
#include "proto/layout.h"
#include "proto/limits.h"
#include "proto/loss.h"
#include "proto/objectives.h"
#include "proto/schema.h"
#include "proto/states.h"

/* To volumes and the subsystem: look at the node view again. */
#define VIEW_CHANGED_FIELDS(FIELD, ARRAY, LIST) FIELD(map_revision, U64)
SCHEMA_RECORD(view_changed, VIEW_CHANGED_FIELDS)

/* To the node, from outside: stop cleanly. */
#define NODE_STOP_FIELDS(FIELD, ARRAY, LIST) FIELD(signal, I32)
SCHEMA_RECORD(node_stop, NODE_STOP_FIELDS)

/* To each agent. A size of 0 removes the namespace. */
#define NAMESPACE_CHANGED_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(nsid, U32)                                 \
    FIELD(block_bytes, U32)                          \
    FIELD(size_bytes, U64)                           \
    FIELD(limits, RECORD(volume_limits))             \
    FIELD(forward_to, U16) /* the owner, while this node stands in for it; or 0 */
SCHEMA_RECORD(namespace_changed, NAMESPACE_CHANGED_FIELDS)

/* To each agent: where a peer's back end is. One per address, in order; the last completes it. */
#define ROUTE_CHANGED_FIELDS(FIELD, ARRAY, LIST)                           \
    FIELD(node, U16)                                                       \
    FIELD(own, BOOL)                                                       \
    FIELD(suspected, BOOL)                                                 \
    FIELD(forwarding, BOOL) /* standby paths may pass commands on to it */ \
    FIELD(last_index, U8)                                                  \
    FIELD(index, U8)                                                       \
    FIELD(down, BOOL) /* its sentry does not reach this address */         \
    FIELD(address, TEXT(ADDRESS_BYTES))
SCHEMA_RECORD(route_changed, ROUTE_CHANGED_FIELDS)

/* From a link to the node: its connection failed, or that no longer holds. */
#define LINK_CHANGED_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(node, U16)                            \
    FIELD(cut, BOOL)
SCHEMA_RECORD(link_changed, LINK_CHANGED_FIELDS)

/* The same from a sentry, about its one address. */
#define SENTRY_CHANGED_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(node, U16)                              \
    FIELD(index, U8)                              \
    FIELD(cut, BOOL)
SCHEMA_RECORD(sentry_changed, SENTRY_CHANGED_FIELDS)

/* To a drive, once the map is known. Only a drive that is new to the cluster may be labelled. */
#define DRIVE_START_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(cluster, UUID)                       \
    FIELD(may_label, BOOL)
SCHEMA_RECORD(drive_start, DRIVE_START_FIELDS)

/* To the agent of a drive's core, and on to a drive that has no device: take this one, and start.
 */
#define DRIVE_OPEN_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(size_bytes, U64)                    \
    FIELD(device, I32)                        \
    FIELD(sector_bytes, U32)                  \
    FIELD(index, U32)                         \
    FIELD(cluster, UUID)                      \
    FIELD(may_label, BOOL)                    \
    FIELD(in_memory, BOOL)                    \
    FIELD(name, TEXT(NAME_BYTES))
SCHEMA_RECORD(drive_open, DRIVE_OPEN_FIELDS)

/* By the same way. The drive answers drive_released once it has closed its device. */
#define DRIVE_RELEASE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(index, U32)                            \
    FIELD(clear_label, BOOL)                     \
    FIELD(removed, BOOL) /* from the cluster */
SCHEMA_RECORD(drive_release, DRIVE_RELEASE_FIELDS)

/* To the agent of a slot's core: hand its examination's operation to the slot's remote. */
#define REMOTE_VISIT_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(node_started_ns, U64)                 \
    FIELD(index, U32)
SCHEMA_RECORD(remote_visit, REMOTE_VISIT_FIELDS)

/* From a remote, in place of EVENT_COMPLETION. */
#define DEVICE_DONE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(tag, U64)                            \
    FIELD(result, I32)
SCHEMA_RECORD(device_done, DEVICE_DONE_FIELDS)

#define DRIVE_RELEASED_FIELDS(FIELD, ARRAY, LIST) FIELD(index, U32)
SCHEMA_RECORD(drive_released, DRIVE_RELEASED_FIELDS)

/* From a drive to the node and to each agent: once it has started or failed to, and on change. */
#define DRIVE_REPORT_FIELDS(FIELD, ARRAY, LIST)             \
    FIELD(index, U32)                                       \
    FIELD(uuid, UUID) /* zero if it has no label of ours */ \
    FIELD(fault, ENUM(drive_fault))                         \
    FIELD(error_number, I32)                                \
    FIELD(segment_bytes, U64)                               \
    FIELD(segments, U32)                                    \
    FIELD(in_memory, BOOL)
SCHEMA_RECORD(drive_report, DRIVE_REPORT_FIELDS)

/* From a drive to the node, which passes it on in its report. */
#define VITALS_CHANGED_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(index, U32)                             \
    FIELD(vitals, RECORD(drive_vitals))
SCHEMA_RECORD(vitals_changed, VITALS_CHANGED_FIELDS)

/* To a drive. It answers member_erased once the member is gone; a faulty drive does not answer. */
#define MEMBER_ERASE_FIELDS(FIELD, ARRAY, LIST) FIELD(member, UUID)
SCHEMA_RECORD(member_erase, MEMBER_ERASE_FIELDS)
SCHEMA_RECORD(member_erased, MEMBER_ERASE_FIELDS)

/* From a volume to the node, on every change. */
#define VOLUME_REPORT_FIELDS(FIELD, ARRAY, LIST)                                                   \
    FIELD(nsid, U32)                                                                               \
    FIELD(health, ENUM(volume_health))                                                             \
    FIELD(wait, ENUM(volume_wait))                                                                 \
    FIELD(accessible, BOOL) /* hosts may be told that this node's paths are optimized */           \
    FIELD(created, BOOL)    /* all members exist: the map may leave PHASE_CREATING */              \
    FIELD(journalled, BOOL)                                                                        \
    FIELD(epoch, U64)                                                                              \
    FIELD(census, U32) /* counts the lists of volume_loss messages, each sent before its report */ \
    FIELD(losses, U32) /* in the last list, which holds at most VOLUME_LOSSES_MAX of them */       \
    FIELD(torn_id, U32)        /* under WAIT_TORN: names the loss that a forced start accepts */   \
    FIELD(revision, U32)       /* of the spec under which it serves, or last did */                \
    FIELD(promoted, U32)       /* the roles that the newcomers of that revision hold for good */   \
    FIELD(newcomers, U32)      /* the roles whose newcomers are attached */                        \
    FIELD(stamp_to_store, U32) /* it waits until the map has this as least_stamp, at its epoch */  \
    FIELD(in_step, BOOL)       /* its destination has all that it has, and may take its place */   \
    FIELD(adoption, ENUM(adoption_state))                                                          \
    FIELD(source_error_number, I32)                                                                \
    FIELD(members, BYTES(MEMBERS_MAX)) /* an enum member_health per role */
SCHEMA_RECORD(volume_report, VOLUME_REPORT_FIELDS)

/* From a volume to the node, when its work changes and about once a second. Bytes of one member. */
#define VOLUME_PROGRESS_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(nsid, U32)                               \
    FIELD(activity, ENUM(activity))                \
    FIELD(held, BOOL)                              \
    FIELD(done_bytes, U64)                         \
    FIELD(total_bytes, U64)                        \
    FIELD(bytes_per_second, U64) /* of late */
SCHEMA_RECORD(volume_progress, VOLUME_PROGRESS_FIELDS)

/* To a volume, which starts out without floor or cap: see struct cluster_settings. */
#define VOLUME_PACE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(floor_bytes_per_second, U64)         \
    FIELD(cap_bytes_per_second, U64)           \
    FIELD(held, BOOL) /* no rebuild goes on: it is paused, or other volumes come first */
SCHEMA_RECORD(volume_pace, VOLUME_PACE_FIELDS)

/* From a volume that scrubs, which goes on from the map's scrub_record: its new totals. */
#define SCRUB_PROGRESS_FIELDS(FIELD, ARRAY, LIST)                                             \
    FIELD(nsid, U32)                                                                          \
    FIELD(serial, U32)                                                                        \
    FIELD(finished, BOOL)                                                                     \
    FIELD(next_stripe, U64)                                                                   \
    FIELD(mismatches, U64)                                                                    \
    FIELD(repaired, U64)                                                                      \
    FIELD(rewritten, U64)                                                                     \
    FIELD(offset_bytes, U64) /* a stripe just left with a mismatch, if the length is not 0 */ \
    FIELD(length_bytes, U64)
SCHEMA_RECORD(scrub_progress, SCRUB_PROGRESS_FIELDS)

/* From a volume that migrates, about once a second. */
#define WATERMARK_RISEN_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(nsid, U32)                               \
    FIELD(destination, UUID)                       \
    FIELD(copied, RECORD(watermark))
SCHEMA_RECORD(watermark_risen, WATERMARK_RISEN_FIELDS)

/* To a volume: finish the writes in flight, leave the members clean, and end. */
#define VOLUME_RELEASE_FIELDS(FIELD, ARRAY, LIST) FIELD(nsid, U32)
SCHEMA_RECORD(volume_release, VOLUME_RELEASE_FIELDS)

/* A volume's last message: it was released, or a member had been fenced by a later owner. */
#define VOLUME_ENDED_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(nsid, U32)                            \
    FIELD(fenced_epoch, U64) /* that owner's epoch, or 0 */
SCHEMA_RECORD(volume_ended, VOLUME_ENDED_FIELDS)

/* To the subsystem, which answers controllers_dropped once none of them can execute anything. */
#define DROP_CONTROLLERS_FIELDS(FIELD, ARRAY, LIST) FIELD(tag, U64)
SCHEMA_RECORD(drop_controllers, DROP_CONTROLLERS_FIELDS)
SCHEMA_RECORD(controllers_dropped, DROP_CONTROLLERS_FIELDS)

/* From the subsystem: a host got its first usable controller here, or lost its last. */
#define HOST_CHANGED_FIELDS(FIELD, ARRAY, LIST)                                             \
    FIELD(host, U64)     /* a hash of its NQN, the same on every node */                    \
    FIELD(doubt_ms, U32) /* if it has died, for how much longer other nodes may not know */ \
    FIELD(connected, BOOL)                                                                  \
    FIELD(name, TEXT(HOST_NAME_BYTES))
SCHEMA_RECORD(host_changed, HOST_CHANGED_FIELDS)

/* To an agent, from the simulator: exhaust this reserve of your core for a while. */
#define HOG_BUFFERS_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(duration_ns, U64)                    \
    FIELD(reserve, U32)
SCHEMA_RECORD(hog_buffers, HOG_BUFFERS_FIELDS)

#define NODE_MESSAGES(MESSAGE)   \
    MESSAGE(hog_buffers)         \
    MESSAGE(view_changed)        \
    MESSAGE(node_stop)           \
    MESSAGE(namespace_changed)   \
    MESSAGE(route_changed)       \
    MESSAGE(link_changed)        \
    MESSAGE(sentry_changed)      \
    MESSAGE(drive_start)         \
    MESSAGE(drive_open)          \
    MESSAGE(drive_release)       \
    MESSAGE(remote_visit)        \
    MESSAGE(device_done)         \
    MESSAGE(drive_released)      \
    MESSAGE(drive_report)        \
    MESSAGE(vitals_changed)      \
    MESSAGE(member_erase)        \
    MESSAGE(member_erased)       \
    MESSAGE(volume_report)       \
    MESSAGE(volume_progress)     \
    MESSAGE(volume_pace)         \
    MESSAGE(scrub_progress)      \
    MESSAGE(watermark_risen)     \
    MESSAGE(volume_loss)         \
    MESSAGE(volume_release)      \
    MESSAGE(volume_ended)        \
    MESSAGE(drop_controllers)    \
    MESSAGE(controllers_dropped) \
    MESSAGE(host_changed)

/*
 * The node actor's dealings with its devices. Each has a slot, whose index is also that of its
 * drive actor and of its last report. braid.conf fills the first slots. The others follow the map,
 * which has a path for each drive that `braid drive add` brought in.
 */
#pragma once

#include "actors/boot.h"
#include "actors/examination.h"
#include "proto/peer.h"

enum slot_state {
    SLOT_FREE,
    SLOT_EXAMINING, /* a device that is to be added */
    SLOT_JUDGING,   /* it awaits a map that is newer than the label that it found */
    SLOT_LABELLING,
    SLOT_SHUT, /* its drive was not at its path, which will be tried again */
    SLOT_OPEN, /* the drive actor has the device */
};

struct drive_slot {
    enum slot_state state;
    struct drive_setup setup;
    bool configured;
    struct uuid uuid;               /* of the drive that it is for, unless it is configured */
    struct examination examination; /* may outlast any state */
    bool closing;                   /* so may this: the drive actor is giving up a device */
    struct drive_vitals vitals;
    uint64_t retry_ns;
    uint64_t retry_delay_ns;

    bool joining; /* it is being added, and is not in the map yet */
    bool spare;
    char tier[TIER_BYTES]; /* or empty */
    bool wipe;
    uint64_t request_awaited; /* of the store, under SLOT_JUDGING */
};

/* A `drive add` that this node has taken from an admin session, for itself or another node. */
struct pending_addition {
    actor_id session;
    slice data;
    uint64_t deadline_ns;
    uint16_t node;
    struct uuid uuid;
};

struct node_drives {
    uint64_t started_ns;
    struct drive_slot slots[NODE_DRIVES_MAX];
    uint32_t addition_count;
    struct pending_addition additions[NODE_ADDITIONS_MAX];
    uint32_t refusals_made;
    struct drive_refusal refusals[NODE_REFUSALS_MAX]; /* the latest, in a ring */
};

static inline bool slot_in_service(const struct drive_slot *slot)
{
    return slot->state == SLOT_SHUT || slot->state == SLOT_OPEN;
}

struct node;

/* node_drives.c */
void node_drives_start(struct node *node);
void node_drives_review(struct node *node);
bool node_drives_have_reported(const struct node *node);
void node_drives_report(const struct node *node, struct peer_report *report);
void node_on_drive_report(struct node *node, const struct drive_report *report);
void node_on_vitals_changed(struct node *node, const struct vitals_changed *change);
void node_on_drive_released(struct node *node, uint32_t index);
void node_on_examined(struct node *node, const struct event *event);
void node_drives_destroy(struct node *node);
struct drive_slot *slot_take(struct node *node); /* NULL if there is none */
bool slot_may_label(const struct node *node, const struct drive_slot *slot);
void slot_examine(struct node *node, struct drive_slot *slot);
void slot_open(struct node *node, struct drive_slot *slot, struct examination *examination);
void slot_release(struct node *node, struct drive_slot *slot, bool clear_label);

/* node_reopen.c */
void slot_fail(struct node *node, struct drive_slot *slot, enum drive_fault fault,
               int32_t error_number);
bool slot_may_keep(const struct node *node, const struct drive_slot *slot, const struct uuid *uuid);
void slot_on_reopened(struct node *node, struct drive_slot *slot);

/* node_add_ask.c: the node that was given the command. */
void node_on_add_request(struct node *node, actor_id session, slice data);
void node_additions_review(struct node *node);
void node_additions_report(const struct node *node, struct peer_report *report);

/* node_add.c: the node that has the device. */
void node_add_review(struct node *node);
void node_refusals_report(const struct node *node, struct peer_report *report);

/* node_remove.c */
void node_remove_review(struct node *node);

/*
 * The node actor's state, shared by its files. A message only records what has happened. Once per
 * turn a review compares the map with the facts, does what it can locally, and gathers what the map
 * should say instead into one draft. So a swap that fails needs no undoing: the next review, on the
 * map as it then is, drafts whatever is still wanted.
 */
#pragma once

#include "actors/acceptor.h"
#include "actors/node.h"
#include "actors/node_drives.h"
#include "actors/node_queries.h"
#include "actors/node_recovery.h"
#include "cluster/failover.h"
#include "cluster/rebuild.h"
#include "cluster/witness.h"

enum node_phase {
    NODE_NEW,
    NODE_SEEKING, /* the map */
    NODE_PROBING, /* its drives, and then entering the map */
    NODE_RUNNING,
    NODE_RELEASING, /* its volumes, in order to stop */
    NODE_LINGERING, /* for peers that are releasing theirs */
    NODE_STOPPED,
};

enum node_tag {
    NODE_TAG_STORE,
    NODE_TAG_WATCH,
    NODE_TAG_REVIEW,
    NODE_TAG_HEARTBEAT,
    NODE_TAG_QUERY,
    NODE_TAG_SLOTS, /* and up, by the index of a drive's slot */
};

struct store_client {
    struct operation request; /* a get or a swap */
    struct operation watch;
    struct iovec vector;
    uint8_t *value;
    uint64_t seen_revision; /* whether or not that value was adopted */
    uint32_t seen_checksum; /* a store that began anew may have another value at that revision */
    enum store_finding finding;
    uint64_t asked_ns;
    uint64_t confirmed_ns;
    uint64_t peers_revision;   /* the latest map that a peer had before the last get began */
    uint64_t highest_revision; /* of any map that this node has read or heard of */
    bool read_wanted;
    uint64_t retry_ns;
    uint64_t requests_started;
    uint64_t requests_ended;
    uint64_t request_confirmed; /* the last one that left the view's map current */
    int32_t write_error_number; /* of the last swap, unless it only lost a race */
    bool drafted;
    struct cluster_map draft;
};

enum term_state {
    TERM_IDLE,
    TERM_RUNNING,
    TERM_RELEASING,
};

/* This node's dealings with one namespace id. */
struct term {
    struct uuid volume;
    enum term_state state;
    actor_id actor;
    struct volume_report report;
    struct volume_progress progress;
    struct reservation_status reservation;
    struct volume_pace pace; /* as the volume has it */
    struct scrub_record scrub;
    uint64_t scrub_saved_ns;
    struct watermark_risen risen;
    uint64_t watermark_saved_ns;
    struct volume_loss *losses; /* VOLUME_LOSSES_MAX of them, once there is one */
    uint32_t losses_received;   /* since the last report */
    uint64_t spent_epoch;       /* a volume actor here needs a later one */
    bool lost;                  /* unplanned, during the current or last actor's life */
    uint64_t drop_awaited;      /* the tag of the drop_controllers that must finish first */
    uint64_t offered_epoch;
    uint64_t offered_ns;
    uint64_t announced_epoch;
    struct move_memory moves;
    struct namespace_changed published;
};

struct neighbour {
    struct control_line {
        actor_id peer;          /* that listens at the neighbour's address of this index */
        enum liveness liveness; /* as that peer judges it */
        actor_id feed;          /* to the neighbour, from this node's address of this index */
    } lines[NODE_ADDRESSES_MAX];
    bool backend_down[NODE_ADDRESSES_MAX];
    struct route_changed published[NODE_ADDRESSES_MAX];
    uint32_t links_cut; /* of this node's, one per core */
};

struct erasure {
    struct uuid member;
    uint64_t repeat_ns;
    bool done;
    bool wanted;
};

struct pending_change {
    actor_id session;
    slice data;
    uint64_t deadline_ns;
    uint64_t request_awaited; /* judge it only by a map at least this fresh */
    bool proposed;
};

struct node {
    struct actor actor;
    struct node_setup setup;
    enum node_phase phase;
    uint64_t phase_deadline_ns;
    struct timer review;
    struct timer heartbeat;

    struct node_view view;
    bool view_is_new; /* its map or liveness */
    bool access_is_new;
    bool progress_is_new;
    uint64_t reported_ns; /* when its report last changed */
    struct store_client store;

    bool enrolment_wanted;
    bool drive_reported[NODE_DRIVES_MAX];
    struct drive_report drives[NODE_DRIVES_MAX]; /* by slot; zero where there is no drive */
    struct node_drives devices;
    struct node_queries queries;
    struct node_recovery recovery;
    bool accepts_peers;

    struct neighbour neighbours[NODES_MAX + 1];

    struct term terms[VOLUMES_MAX + 1];
    struct rebuild_memory rebuilds[VOLUMES_MAX + 1];
    uint32_t highest_nsid; /* in any map so far; the terms beyond it have never been used */
    uint64_t drops_wanted;
    uint64_t drops_sent;
    uint64_t drops_done;

    uint32_t erasures_count;
    struct erasure *erasures;

    struct witness witness;
    struct event_queue events;

    uint32_t change_count;
    struct pending_change changes[SESSIONS_MAX];
};

/* node.c */
bool node_due(struct node *node, uint64_t due_ns); /* if not yet, there will be a review then */
void node_fail(struct node *node, const struct problem *problem);
void node_adopt(struct node *node, struct cluster_map *map); /* takes `map` */

/* node_store.c */
void node_store_complete(struct node *node, const struct event *event);
void node_store_review(struct node *node);
struct cluster_map *node_draft(struct node *node); /* NULL while no swap can be made */
struct map_volume *node_draft_volume(struct node *node, const struct map_volume *volume);
void node_discard_draft(struct node *node);
void node_store_replace(struct node *node,
                        struct cluster_map *map); /* whatever it was seen to hold */

/* node_join.c */
void node_first_map(struct node *node);
void node_check_identity(struct node *node);
void node_join_review(struct node *node);
void node_describe_drive(const struct node *node, uint32_t index, struct map_drive *drive);

/* node_publish.c */
void node_publish_map(struct node *node);
void node_publish_route(struct node *node, const struct map_node *entry);
void node_publish_namespaces(struct node *node);
void node_publish_view(struct node *node);

/* node_standby.c */
void node_standby_review(struct node *node);

/* node_peers.c */
void node_on_heartbeat(struct node *node);
void node_on_peer_called(struct node *node, actor_id feed, const struct peer_called *call);
void node_on_peer_changed(struct node *node, const struct peer_changed *change);
void node_on_link_changed(struct node *node, const struct link_changed *change);
void node_on_host_changed(struct node *node, const struct host_changed *change);
void node_report_review(struct node *node);

/* node_links.c */
enum liveness node_note_line(struct node *node, const struct peer_changed *change); /* the sum */
void node_on_sentry_changed(struct node *node, const struct sentry_changed *change);
void node_links_report(struct node *node, struct peer_report *report);

/* node_terms.c */
void node_on_volume_report(struct node *node, const struct volume_report *report);
void node_on_reservation_changed(struct node *node, const struct reservation_changed *change);
void node_on_registrant_listed(struct node *node, const struct registrant_listed *listed);
void node_on_volume_progress(struct node *node, const struct volume_progress *progress);
void node_on_volume_loss(struct node *node, const struct volume_loss *loss);
void node_on_volume_ended(struct node *node, const struct volume_ended *ended);
void node_terms_review(struct node *node);

/* node_moves.c */
void node_log_changes(struct node *node, const struct cluster_map *next);
void node_moves_review(struct node *node);

/* node_upkeep.c */
void node_upkeep_review(struct node *node);

/* node_source.c. The first returns whether the examination is over, and has set the answer. */
bool node_source_examined(struct node *node, int64_t result, struct drive_answer *answer);
void node_source_follow(struct node *node, const struct volume_report *report,
                        const struct map_volume *volume);

/* node_scrub.c */
void node_on_scrub_progress(struct node *node, const struct scrub_progress *progress);
void node_scrub_keep(struct node *node, struct term *term, const struct map_volume *volume);
void node_scrub_schedule(struct node *node);

/* node_migration.c */
void node_on_watermark_risen(struct node *node, const struct watermark_risen *risen);
void node_migration_review(struct node *node);

/* node_erase.c */
void node_on_member_erased(struct node *node, const struct uuid *member);
void node_erase_review(struct node *node);

/* node_events.c */
void node_events_adopt(struct node *node, const struct cluster_map *next);
void node_events_enter(struct node *node, struct cluster_map *draft); /* just before its swap */
void node_events_review(struct node *node);

/* node_duty.c */
void node_duty_review(struct node *node);
void node_forget_departed(struct node *node, const struct cluster_map *next);
bool node_was_removed(const struct node *node, const struct cluster_map *next);
bool node_is_shut_down(const struct node *node);
bool node_peers_are_releasing(const struct node *node); /* in a shutdown */

/* node_changes.c */
void node_on_change_request(struct node *node, actor_id session, slice data);
void node_changes_review(struct node *node);

static inline uint64_t node_now_ns(const struct node *node)
{
    return node->actor.core->now_ns;
}

static inline uint16_t node_self(const struct node *node)
{
    return view_of(&node->actor)->node_id;
}

static inline const char *node_name_of(const struct node *node, uint16_t id)
{
    return map_node_name(&node->view.map, id);
}

static inline struct uuid node_random_uuid(struct node *node)
{
    uint64_t high = seam_random(&node->actor);
    return uuid_from_random(high, seam_random(&node->actor));
}

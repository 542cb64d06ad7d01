/*
 * Inside the subsystem actor. A controller is one host's association with this node: an admin
 * queue and its I/O queues, each a path on some core. Controllers are state of the subsystem and
 * not actors, so a log page, its notice and the view that both describe can never cross in flight.
 */
#pragma once

#include "actors/boot.h"
#include "actors/ledger.h"
#include "actors/lobby.h"
#include "actors/view.h"
#include "cluster/text.h"
#include "proto/target.h"

enum {
    CONTROLLERS_MAX = 8192, /* of all kinds */
    FRONTEND_CONTROLLERS_MAX = 2048,
};

enum controller_state {
    CONTROLLER_WAITING, /* its Connect waits for the host's last controller to go */
    CONTROLLER_LIVE,
    CONTROLLER_ENDING, /* it goes with its last path */
};

enum notice {
    NOTICE_ANA,
    NOTICE_NAMESPACES,
    NOTICE_DISCOVERY,
    NOTICE_KINDS,
};

struct controller_queue {
    actor_id path; /* 0 before it joins and once it has closed */
    bool running;  /* it has not reported path_stopped */
};

struct controller {
    struct list_link link;
    struct subsystem *subsystem;
    uint32_t slot;
    enum controller_state state;
    enum controller_kind kind;
    uint16_t id;
    uint32_t port;
    bool rdma;
    uint32_t depth_max;
    char host_nqn[NVME_NQN_LENGTH];
    struct uuid host_id;
    struct uuid host_entry; /* in the map; zero for the cluster's own hosts, or if it is open */
    struct grants grants;
    bool usable;  /* it counts towards host_changed */
    bool dropped; /* drop_controllers waits for it to go */

    actor_id connecting_path; /* while waiting */
    uint64_t connect_tag;
    struct controller_queue queues[IO_QUEUES_MAX + 1];
    uint32_t io_queues_granted;

    uint32_t configuration; /* the CC property */
    uint32_t keep_alive_ms;
    uint64_t deadline_ns;
    struct timer timer; /* its tag is the slot */

    uint32_t notices_enabled; /* OAES bits */
    bool notice_due[NOTICE_KINDS];
    bool notice_masked[NOTICE_KINDS]; /* sent, and the host has yet to read its log page */
    uint32_t event_request_count;
    uint64_t event_request_tags[EVENT_REQUESTS_MAX];
    bool changed_namespaces[VOLUMES_MAX + 1];
};

/* What hosts were last told of a namespace. */
struct announced_namespace {
    struct uuid uuid;
    uint64_t size_bytes;
    struct uuid layout; /* which gives the sizes that it prefers */
    bool accessible;
    bool forwarded;
};

struct forwarded_writes {
    struct ledger ledger;
    struct slab slots;
    struct list running;
    bool awaited; /* by a controller that has yet to start */
};

struct subsystem {
    struct actor actor;
    struct network_setup frontend;
    struct network_setup backend;
    bool listening;

    struct slab slots;
    struct list controllers;
    uint32_t next_id[CONTROLLER_KINDS];

    struct lobby lobby; /* the paths, of all ports, whose hosts have not authenticated */
    struct slab dialogue_slots;
    struct list dialogues;    /* with hosts that are authenticating */
    uint64_t grants_revision; /* of the map that the controllers' grants follow */
    uint64_t complaints_since_ns;
    uint32_t complaint_count;

    uint32_t drop_count; /* drop_controllers not yet answered */
    uint64_t *drop_tags;

    struct forwarded_writes forwarded;

    struct announced_namespace namespaces[VOLUMES_MAX + 1];
    uint64_t ana_changes;
    uint64_t ports_hash;
    uint64_t discovery_changes;
};

/* A Connect that has passed its checks. Its message's tag is that of the command to answer. */
struct connect_attempt {
    struct subsystem *subsystem;
    actor_id path;
    struct path_connect message;
    struct nvmf_connect_data data;
    enum controller_kind kind;
    uint16_t id; /* of the controller that it makes or joins */
    struct uuid host_entry;
};

struct admin_answer {
    uint16_t status;
    uint64_t result;
};

static inline bool controller_enabled(const struct controller *controller)
{
    return NVME_CC_EN(controller->configuration);
}

/* controller.c: a controller's life. */
void controller_join(struct controller *controller, uint16_t queue, actor_id path, uint64_t tag);
void controller_keep_alive(struct controller *controller);
uint32_t controller_io_queues_running(const struct controller *controller);
/* Stops the I/O queues, and leaves the admin queue a moment for the host's orderly shutdown. */
void controller_wind_down(struct controller *controller, const char *reason);
/* Stops every queue. */
void controller_end(struct controller *controller, const char *reason);
void controller_on_timer(struct controller *controller);
void controller_on_path_stopped(struct controller *controller, uint16_t queue);
/* Frees the controller with its last path. */
void controller_on_path_closed(struct controller *controller, uint16_t queue);
void controller_free(struct controller *controller);

/* controller_connect.c */
void subsystem_connect(struct subsystem *subsystem, actor_id path,
                       const struct path_connect *connect);
void subsystem_start_waiting_controllers(struct subsystem *subsystem);
/* Carries a Connect out, and answers it. */
void subsystem_admit(const struct connect_attempt *attempt);
/* For one that is waiting: answers its Connect, and frees it. */
void controller_turn_away(struct controller *controller);
uint64_t connect_result(enum controller_kind kind, uint16_t id);
/* Whether to log one more refusal. Strangers must not be able to fill the log. */
bool subsystem_may_complain(struct subsystem *subsystem);

/* controller_ids.c */
/* The controller with that id which has the attempt's host, or else any with that id, or NULL. */
struct controller *subsystem_find_controller(const struct connect_attempt *attempt);
bool controller_has_host(const struct controller *controller, const char *host_nqn,
                         const void *host_id);
/* 0 if the attempt's host can have no further controller. */
uint16_t subsystem_choose_id(const struct connect_attempt *attempt);
bool subsystem_has_room(const struct subsystem *subsystem, enum controller_kind kind);
uint32_t subsystem_grant_io_queues(const struct subsystem *subsystem, enum controller_kind kind);

/* controller_auth.c */
struct page;
void subsystem_seat_stranger(struct subsystem *subsystem, actor_id path, uint64_t source);
void subsystem_challenge(const struct connect_attempt *attempt);
void subsystem_authenticate(struct subsystem *subsystem, actor_id path,
                            const struct auth_command *auth);
void subsystem_on_computed(struct subsystem *subsystem, const struct event *event);
void subsystem_abandon_dialogue(struct subsystem *subsystem, actor_id path);
void subsystem_init_dialogues(struct subsystem *subsystem);
void subsystem_destroy_dialogues(struct subsystem *subsystem);
void describe_dialogues(struct page page, const struct subsystem *subsystem);

/* controller_grants.c */
/* False if the host may not connect at all. */
bool subsystem_find_grants(const struct subsystem *subsystem, enum controller_kind kind,
                           const char *host_nqn, const struct uuid *host_entry,
                           struct grants *grants);
void controller_send_grants(const struct controller *controller, actor_id path);
void subsystem_review_grants(struct subsystem *subsystem);

/* controller_admin.c, and the command families that it calls. */
void controller_execute(struct controller *controller, const struct admin_command *admin);
struct admin_answer controller_property(struct controller *controller,
                                        const struct nvme_command *command);
struct admin_answer controller_get_feature(const struct controller *controller,
                                           const struct nvme_command *command, void *data);
struct admin_answer controller_set_feature(struct controller *controller,
                                           const struct nvme_command *command);

/* subsystem_forwarded.c */
void subsystem_init_forwarded(struct subsystem *subsystem);
void subsystem_take_forwarded(struct subsystem *subsystem, actor_id path,
                              const struct forwarded_write *write);
void subsystem_on_forwarded_done(struct subsystem *subsystem, const struct io_done *done);
/* Whether writes that were forwarded for its host are still running. */
bool controller_awaits_forwarded(const struct controller *controller);
/* Its host may have written anywhere, so what was forwarded for it before is too late. */
void controller_void_tickets(const struct controller *controller);

/* controller_notices.c */
void subsystem_announce_changes(struct subsystem *subsystem);
void controller_take_event_request(struct controller *controller, uint64_t tag);
void controller_abort_event_requests(struct controller *controller);
void controller_note_log_read(struct controller *controller, const struct nvme_command *command);
void controller_send_notices(struct controller *controller);

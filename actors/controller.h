/*
 * Inside the subsystem actor. A controller is one host's association with this node: an admin
 * queue and its I/O queues, each a path on some core. Controllers are state of the subsystem and
 * not actors, so a log page, its notice and the view that both describe can never cross in flight.
 */
#pragma once

#include "actors/boot.h"
#include "actors/view.h"
#include "proto/target.h"

enum {
    CONTROLLERS_MAX = 8192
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
    char host_nqn[NVME_NQN_LENGTH];
    struct uuid host_id;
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
    bool accessible;
};

struct subsystem {
    struct actor actor;
    struct network_setup frontend;
    struct network_setup backend;
    bool listening;

    struct slab slots;
    struct list controllers;
    uint32_t next_id[CONTROLLER_KINDS];

    uint32_t drop_count; /* drop_controllers not yet answered */
    uint64_t *drop_tags;

    struct announced_namespace namespaces[VOLUMES_MAX + 1];
    uint64_t ana_changes;
    uint64_t ports_hash;
    uint64_t discovery_changes;
};

struct admin_answer {
    uint16_t status;
    uint64_t result;
};

static inline bool controller_enabled(const struct controller *controller)
{
    return NVME_CC_EN(controller->configuration);
}

/* FNV-1a, continued from `hash`. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t hash_text(uint64_t hash, const char *text);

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

/* controller_admin.c, and the command families that it calls. */
void controller_execute(struct controller *controller, const struct admin_command *admin);
struct admin_answer controller_property(struct controller *controller,
                                        const struct nvme_command *command);
struct admin_answer controller_get_feature(const struct controller *controller,
                                           const struct nvme_command *command, void *data);
struct admin_answer controller_set_feature(struct controller *controller,
                                           const struct nvme_command *command);

/* controller_notices.c */
void subsystem_announce_changes(struct subsystem *subsystem);
void controller_take_event_request(struct controller *controller, uint64_t tag);
void controller_abort_event_requests(struct controller *controller);
void controller_note_log_read(struct controller *controller, const struct nvme_command *command);
void controller_send_notices(struct controller *controller);

/*
 * A core whose network is a target that the test plays. The target answers handshakes and admin
 * commands by itself, and keeps each I/O command for the test to answer, rightly or wrongly.
 * Time moves only when the test says so.
 */
#pragma once

#include "actors/view.h"
#include "proto/nvme_tcp.h"

enum {
    SCRIPT_PORTS = 3, /* numbered from 1 */
    SCRIPT_STREAMS_MAX = 512,
    SCRIPT_COMMANDS_MAX = 1024,
    SCRIPT_CAPSULE_BYTES = 8192,
    SCRIPT_H2C_BYTES_MAX = 4096,
};

struct script_bytes {
    uint8_t *data;
    size_t count;
};

struct script_stream {
    uint16_t port;
    bool admin;
    bool shut; /* by either end */
    bool closed;
    uint8_t digests;
    struct nvme_command last_command;
    struct operation *connect;
    struct operation *send;
    struct operation *receive;
    struct script_bytes to_target;
    struct script_bytes to_host;
};

struct script_command {
    struct script_stream *stream;
    struct nvme_command entry;
    struct script_bytes data; /* from its capsule, or from H2CData */
};

struct script_port {
    bool refusing;
    bool mute;                /* answers nothing by itself */
    uint8_t ana_state;        /* of namespace 1 */
    uint32_t ana_extra_nsids; /* that its log claims to list, and does not */
    uint32_t queues_granted;  /* its answer to Number of Queues */
    uint32_t connects;
    struct script_command notice;
};

struct script {
    struct seam seam;
    struct core core;
    struct core_view view;
    void *arena;
    actor_id client;

    /* The test's to set. */
    struct script_port ports[SCRIPT_PORTS + 1];
    uint32_t backend_version;
    uint32_t pdus_to_serve; /* later ones are neither checked nor answered */
    uint32_t step_bytes;    /* the most that one send or receive moves */
    bool holding_sends;     /* their bytes arrive, but they do not complete */
    bool holding_receives;  /* not even on a stream that is shut */

    struct script_stream streams[SCRIPT_STREAMS_MAX];
    uint32_t stream_count;
    struct script_command commands[SCRIPT_COMMANDS_MAX];
    uint32_t command_count;
    struct io_done answers[SCRIPT_COMMANDS_MAX]; /* that the client got */
    uint32_t answer_count;
    bool link_cut; /* as the client, which stands in for the node, was last told */
    bool host_stopped;
    char last_log[512];
};

struct script *script_create(void);
void script_destroy(struct script *script);

/* Runs until nothing more can happen without the test or the clock. */
void script_run(struct script *script);
void script_wait(struct script *script, uint64_t duration_ns);

/* From the client; it does not run the core. */
void script_post(struct script *script, actor_id to, uint32_t type, const void *body, size_t bytes);

/* Queues a PDU, filling in its lengths and digests. Returns where it lies, for a test to damage. */
uint8_t *script_send(struct script_stream *stream, union pdu_header header, const void *data,
                     uint32_t data_bytes);

uint8_t *script_respond(const struct script_command *command, uint16_t status, uint64_t result);

/* C2HData with `data`, or an R2T if that is NULL. */
uint8_t *script_transfer(const struct script_command *command, uint8_t flags, uint32_t offset_bytes,
                         uint32_t bytes, const void *data);

/* What the port answers to an Identify or a Get Log Page, in a zeroed page. */
void script_fill_page(const struct script_port *port, const struct nvme_command *entry, void *page);

/* Changes namespace 1's state on a port, and sends the notice. */
void script_announce(struct script *script, uint16_t port, uint8_t ana_state);

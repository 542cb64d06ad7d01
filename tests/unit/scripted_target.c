#include "tests/unit/scripted_target.h"

#include "proto/backend.h"
#include "transports/tcp_wire.h"

#include <check.h>
#include <errno.h>
#include <stdio.h>

enum {
    CONTROLLER_ID = 7,
    SCRIPT_NAMESPACES = 4,
};

static void append(struct script_bytes *bytes, const void *data, size_t count)
{
    if (count == 0)
        return;
    bytes->data = reallocate(bytes->data, bytes->count + count, 1);
    memcpy(bytes->data + bytes->count, data, count);
    bytes->count += count;
}

static void consume(struct script_bytes *bytes, size_t count)
{
    bytes->count -= count;
    memmove(bytes->data, bytes->data + count, bytes->count);
}

static void append_digested(struct script_bytes *bytes, const void *data, uint32_t count, bool with)
{
    append(bytes, data, count);
    if (with)
        append(bytes, &(uint32_t){wire_digest(data, count)}, PDU_DIGEST_BYTES);
}

uint8_t *script_send(struct script_stream *stream, union pdu_header header, const void *data,
                     uint32_t data_bytes)
{
    struct pdu_common *common = &header.common;
    uint8_t digests = pdu_digests(common->type, stream->digests, data_bytes);
    common->flags |= digests;
    common->header_bytes = pdu_header_bytes(common->type);
    uint8_t end = common->header_bytes + (digests & PDU_HEADER_DIGEST ? PDU_DIGEST_BYTES : 0);
    common->data_offset_bytes = data_bytes > 0 ? end : 0;
    common->total_bytes = end + data_bytes + (digests & PDU_DATA_DIGEST ? PDU_DIGEST_BYTES : 0);
    append_digested(&stream->to_host, &header, common->header_bytes, digests & PDU_HEADER_DIGEST);
    append_digested(&stream->to_host, data, data_bytes, digests & PDU_DATA_DIGEST);
    return stream->to_host.data + stream->to_host.count - common->total_bytes;
}

uint8_t *script_respond(const struct script_command *command, uint16_t status, uint64_t result)
{
    struct pdu_response response = {
        .common.type = PDU_RESPONSE,
        .completion = {result, .command_id = command->entry.id, .status_and_phase = status << 1}};
    return script_send(command->stream, (union pdu_header){.response = response}, NULL, 0);
}

uint8_t *script_transfer(const struct script_command *command, uint8_t flags, uint32_t offset_bytes,
                         uint32_t bytes, const void *data)
{
    struct pdu_transfer transfer = {.common.type = data != NULL ? PDU_C2H_DATA : PDU_R2T,
                                    .common.flags = flags,
                                    .command_id = command->entry.id,
                                    .transfer_tag = (uint16_t)~command->entry.id,
                                    .offset_bytes = offset_bytes,
                                    .length_bytes = bytes};
    return script_send(command->stream, (union pdu_header){.transfer = transfer}, data,
                       data != NULL ? bytes : 0);
}

void script_announce(struct script *script, uint16_t port, uint8_t ana_state)
{
    script->ports[port].ana_state = ana_state;
    script_respond(&script->ports[port].notice, STATUS_OK,
                   NVME_LOG_LID_ANA << 16 | NVME_AER_NOTICE_ANA << 8 | NVME_AER_NOTICE);
}

void script_fill_page(const struct script_port *port, const struct nvme_command *entry, void *page)
{
    if (entry->opcode == nvme_admin_get_log_page) {
        struct nvme_ana_log *log = page;
        log->ngrps = 1;
        log->descs[0].nnsids = 1 + port->ana_extra_nsids;
        log->descs[0].state = port->ana_state;
        log->descs[0].nsids[0] = 1;
    } else if (entry->cdw10 == NVME_IDENTIFY_CNS_NS) {
        *(struct nvme_id_ns *)page = (struct nvme_id_ns){.nsze = GIB, .flbas = 1, .lbaf[1].ds = 12};
    } else {
        *(struct nvme_id_ctrl *)page = (struct nvme_id_ctrl){
            .cntlid = CONTROLLER_ID,
            .cmic = NVME_CTRL_CMIC_MULTI_ANA_REPORTING,
            .oaes = NVME_CTRL_OAES_ANA,
            .nanagrpid = SCRIPT_NAMESPACES,
            .mnan = SCRIPT_NAMESPACES,
            .ioccsz = (sizeof(*entry) + SCRIPT_CAPSULE_BYTES) / 16,
        };
    }
}

static void serve_admin(struct script *script, const struct script_command *command)
{
    const struct nvme_command *entry = &command->entry;
    struct script_port *port = &script->ports[command->stream->port];
    uint64_t result = 0;
    if (entry->opcode == nvme_admin_async_event) {
        port->notice = *command;
        return;
    }
    if (entry->opcode == nvme_admin_fabrics && entry->nsid == nvme_fabrics_type_connect) {
        command->stream->admin = entry->cdw10 >> 16 == 0;
        result = (uint64_t)script->backend_version << 32 | CONTROLLER_ID;
    } else if (entry->opcode == nvme_admin_fabrics) {
        result = entry->cdw11 == NVME_REG_CAP ? 127 : 1; /* its queue size, or that it is ready */
    } else if (entry->opcode == nvme_admin_set_features &&
               entry->cdw10 == NVME_FEAT_FID_NUM_QUEUES) {
        result = port->queues_granted;
    } else if (entry->sgl.length_bytes > 0) {
        void *page = allocate(1, NVME_IDENTIFY_DATA_SIZE);
        script_fill_page(port, entry, page);
        script_transfer(command, PDU_LAST, 0, entry->sgl.length_bytes, page);
        free(page);
    }
    script_respond(command, STATUS_OK, result);
}

static void take_h2c_data(struct script *script, const struct pdu_transfer *header,
                          const uint8_t *data, uint32_t data_bytes)
{
    struct script_command *command = &script->commands[script->command_count - 1];
    ck_assert_uint_eq(header->command_id, command->entry.id);
    ck_assert_uint_eq(header->transfer_tag, (uint16_t)~command->entry.id);
    ck_assert_uint_eq(header->offset_bytes, command->data.count);
    ck_assert_uint_eq(header->length_bytes, data_bytes);
    ck_assert_uint_le(data_bytes, SCRIPT_H2C_BYTES_MAX);
    append(&command->data, data, data_bytes);
}

static void serve(struct script *script, struct script_stream *stream, const uint8_t *pdu)
{
    const union pdu_header *header = (const union pdu_header *)pdu;
    const struct pdu_common *common = &header->common;
    if (common->type == PDU_COMMAND)
        stream->last_command = header->command.command;
    if (script->pdus_to_serve == 0)
        return;
    script->pdus_to_serve--;

    const uint8_t *data = pdu + common->data_offset_bytes;
    uint32_t data_bytes = data == pdu ? 0 : common->total_bytes - common->data_offset_bytes;
    ck_assert_uint_eq(common->flags & (PDU_HEADER_DIGEST | PDU_DATA_DIGEST),
                      pdu_digests(common->type, stream->digests, data_bytes));
    data_bytes -= common->flags & PDU_DATA_DIGEST ? PDU_DIGEST_BYTES : 0;

    struct script_command command = {.stream = stream, .entry = header->command.command};
    if (common->type == PDU_H2C_DATA) {
        take_h2c_data(script, &header->transfer, data, data_bytes);
    } else if (common->type == PDU_COMMAND && !stream->admin &&
               command.entry.opcode != nvme_admin_fabrics) {
        ck_assert_uint_lt(script->command_count, SCRIPT_COMMANDS_MAX);
        append(&command.data, data, data_bytes);
        script->commands[script->command_count++] = command;
    } else if (script->ports[stream->port].mute) {
        return;
    } else if (common->type == PDU_COMMAND) {
        serve_admin(script, &command);
    } else {
        struct pdu_initialize response = {.common.type = PDU_IC_RESPONSE,
                                          .digests = header->initialize.digests,
                                          .h2c_data_bytes_max = SCRIPT_H2C_BYTES_MAX};
        script_send(stream, (union pdu_header){.initialize = response}, NULL, 0);
        stream->digests = response.digests;
    }
}

static void serve_whole_pdus(struct script *script, struct script_stream *stream)
{
    struct script_bytes *bytes = &stream->to_target;
    while (bytes->count >= sizeof(struct pdu_common)) {
        uint32_t total_bytes = ((const struct pdu_common *)bytes->data)->total_bytes;
        if (bytes->count < total_bytes)
            return;
        uint8_t *pdu = allocate(1, MAX(total_bytes, sizeof(union pdu_header)));
        serve(script, stream, memcpy(pdu, bytes->data, total_bytes));
        free(pdu);
        consume(bytes, total_bytes);
    }
}

/* Returns how many bytes moved. */
static size_t move(struct script *script, struct script_stream *stream, struct operation *operation)
{
    bool sending = operation->kind == OPERATION_SEND;
    size_t limit = sending ? script->step_bytes : MIN(script->step_bytes, stream->to_host.count);
    size_t moved = 0;
    for (uint32_t i = 0; i < operation->vector_count; i++) {
        size_t count = MIN(operation->vectors[i].iov_len, limit - moved);
        if (sending)
            append(&stream->to_target, operation->vectors[i].iov_base, count);
        else
            memcpy(operation->vectors[i].iov_base, stream->to_host.data + moved, count);
        moved += count;
    }
    if (sending)
        serve_whole_pdus(script, stream);
    else
        consume(&stream->to_host, moved);
    return moved;
}

static bool complete(struct script *script, struct operation **pending, int64_t result)
{
    struct operation *operation = *pending;
    *pending = NULL;
    core_complete(&script->core, operation, result);
    return true;
}

static bool step_stream(struct script *script, struct script_stream *stream)
{
    if (stream->connect != NULL) {
        script->ports[stream->port].connects++;
        bool refused = stream->shut || script->ports[stream->port].refusing;
        return complete(script, &stream->connect, refused ? -ECONNREFUSED : 0);
    }
    if (stream->send != NULL && !script->holding_sends)
        return complete(script, &stream->send, (int64_t)stream->send->seam_state[0]);
    if (stream->receive == NULL || script->holding_receives)
        return false;
    if (stream->shut)
        return complete(script, &stream->receive, 0);
    return stream->to_host.count > 0 &&
           complete(script, &stream->receive, (int64_t)move(script, stream, stream->receive));
}

void script_run(struct script *script)
{
    for (bool busy = true; busy;) {
        busy = core_run(&script->core);
        for (uint32_t i = 0; i < script->stream_count; i++)
            busy |= step_stream(script, &script->streams[i]);
    }
}

void script_wait(struct script *script, uint64_t duration_ns)
{
    uint64_t end_ns = script->core.now_ns + duration_ns;
    script_run(script);
    while (script->core.now_ns < end_ns) {
        script->core.now_ns = MIN(core_deadline_ns(&script->core), end_ns);
        script_run(script);
    }
}

static struct script *script_of(struct seam *seam)
{
    return CONTAINER_OF(seam, struct script, seam);
}

static void submit(struct seam *seam, struct operation *operation)
{
    struct script_stream *stream = &script_of(seam)->streams[operation->handle];
    ck_assert(!stream->closed);
    if (operation->kind == OPERATION_CONNECT) {
        stream->connect = operation;
    } else if (operation->kind == OPERATION_RECEIVE) {
        stream->receive = operation;
    } else {
        stream->send = operation;
        operation->seam_state[0] =
            stream->shut ? (uint64_t)-EPIPE : move(script_of(seam), stream, operation);
    }
}

static int32_t open_stream(struct seam *seam, const struct endpoint *endpoint)
{
    struct script *script = script_of(seam);
    ck_assert(script->stream_count < SCRIPT_STREAMS_MAX && endpoint->port <= SCRIPT_PORTS);
    script->streams[script->stream_count].port = endpoint->port;
    return (int32_t)script->stream_count++;
}

static void shut_stream(struct seam *seam, int32_t handle)
{
    script_of(seam)->streams[handle].shut = true;
}

static void close_stream(struct seam *seam, int32_t handle)
{
    struct script_stream *stream = &script_of(seam)->streams[handle];
    ck_assert(!stream->closed && !stream->connect && !stream->send && !stream->receive);
    stream->closed = true;
}

static void keep_log(struct seam *seam, enum log_level level, const char *text)
{
    (void)level;
    (void)snprintf(script_of(seam)->last_log, sizeof(script_of(seam)->last_log), "%s", text);
}

static void handle_as_client(struct actor *actor, const struct message *message)
{
    struct script *script = script_of(actor->core->seam);
    if (message->type == MESSAGE_host_stopped)
        script->host_stopped = true;
    else if (message->type == MESSAGE_link_changed)
        script->link_cut = BODY(message, link_changed)->cut;
    else
        script->answers[script->answer_count++] = *BODY(message, io_done);
}

void script_post(struct script *script, actor_id to, uint32_t type, const void *body, size_t bytes)
{
    actor_send(core_find_actor(&script->core, script->client), to, type, body, bytes);
}

struct script *script_create(void)
{
    static const struct actor_class client = {"client", sizeof(struct actor), handle_as_client,
                                              NULL};
    struct buffer_reserves reserves = {.bytes[RESERVE_FRONT] = BUFFER_BYTES_MAX};
    struct script *script = allocate(1, sizeof(*script));
    script->seam = (struct seam){.submit = submit,
                                 .open_stream = open_stream,
                                 .shut_stream = shut_stream,
                                 .close_stream = close_stream,
                                 .log = keep_log,
                                 .log_level = LOG_LEVEL_INFO};
    script->arena = allocate(1, buffer_arena_bytes(&reserves));
    core_init(&script->core, &script->seam, 0, 1, script->arena, &reserves);
    script->core.context = &script->view;
    script->client = ((struct actor *)actor_spawn(&script->core, &client))->id;
    script->backend_version = BACKEND_VERSION;
    script->pdus_to_serve = script->step_bytes = UINT32_MAX;
    for (int port = 1; port <= SCRIPT_PORTS; port++)
        script->ports[port].ana_state = NVME_ANA_STATE_INACCESSIBLE;
    return script;
}

void script_destroy(struct script *script)
{
    core_destroy(&script->core);
    for (uint32_t i = 0; i < script->stream_count; i++) {
        free(script->streams[i].to_target.data);
        free(script->streams[i].to_host.data);
    }
    for (uint32_t i = 0; i < script->command_count; i++)
        free(script->commands[i].data.data);
    free(script->arena);
    free(script);
}

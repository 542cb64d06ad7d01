/*
 * PDUs into the host actor's initiator. The target is sound for a number of PDUs, and the input
 * speaks for it from then on. Every request gets exactly one answer, and the host can be stopped.
 */
#include "actors/host.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/scripted_target.h"

enum {
    BLOCK_BYTES = 4096,
    REQUEST_BYTES_MAX = 4 * BLOCK_BYTES,
    GREETING_PDUS_MAX = 20,
};

static actor_id spawn_host(struct script *script, bool digests)
{
    struct address address = {.host = "127.0.0.1", .port = 1};
    script->ports[1].ana_state = NVME_ANA_STATE_OPTIMIZED;
    return host_spawn(&script->core, &(struct host_setup){
                                         .addresses = &address,
                                         .address_count = 1,
                                         .subsystem_nqn = FRONTEND_NQN_PREFIX "test",
                                         .host_nqn = "nqn.2026-12.io.braid.client:test",
                                         .digests = digests,
                                         .keep_alive_ns = 2 * SECOND_NS,
                                         .reconnect_delay_ns = SECOND_NS,
                                         .patience_ns = 10 * SECOND_NS,
                                     });
}

static void request(struct input *input, struct script *script, actor_id host, uint64_t tag)
{
    struct volume_request body = {.tag = tag, .nsid = 1};
    body.operation = input_choice(input, VOLUME_ZERO + 1);
    body.length_bytes = BLOCK_BYTES << input_choice(input, 3);
    if (body.operation != VOLUME_ZERO)
        body.data = buffer_try_take(&script->core, RESERVE_FRONT, (uint32_t)body.length_bytes);
    script_post(script, host, MESSAGE_volume_request, &body, sizeof(body));
}

/* About the stream's last command, unless the damage says otherwise. */
static union pdu_header answer_to(const struct script_stream *stream, uint8_t type)
{
    union pdu_header header = {.common.type = type};
    if (type == PDU_IC_RESPONSE) {
        header.initialize.h2c_data_bytes_max = SCRIPT_H2C_BYTES_MAX;
    } else if (type == PDU_RESPONSE) {
        header.response.completion.command_id = stream->last_command.id;
        header.response.completion.result = 1;
    } else {
        header.common.flags = type == PDU_C2H_DATA ? PDU_LAST : 0;
        header.transfer.command_id = stream->last_command.id;
        header.transfer.length_bytes = stream->last_command.sgl.length_bytes;
    }
    return header;
}

static void send_pdu(struct input *input, struct script_stream *stream)
{
    static const uint8_t types[] = {PDU_RESPONSE, PDU_C2H_DATA, PDU_R2T, PDU_IC_RESPONSE,
                                    PDU_C2H_TERMINATE};
    uint8_t data[REQUEST_BYTES_MAX] = {0};
    uint8_t type = INPUT_PICK(input, types);
    union pdu_header header = answer_to(stream, type);
    input_damage(input, &header, sizeof(header.transfer));
    header.common.type = type;
    uint32_t bytes = 0;
    if (header.common.type == PDU_C2H_DATA) {
        bytes = MIN(header.transfer.length_bytes, sizeof(data));
        if (stream->admin)
            script_fill_page(&(struct script_port){.ana_state = NVME_ANA_STATE_OPTIMIZED},
                             &stream->last_command, data);
        input_damage(input, data, MIN(bytes, 256));
        input_damage(input, data, bytes);
    }
    size_t start_bytes = stream->to_host.count;
    script_send(stream, header, data, bytes);
    if (input_choice(input, 8) == 7)
        input_damage(input, stream->to_host.data + start_bytes,
                     stream->to_host.count - start_bytes);
}

void fuzz_initiator(struct input *input)
{
    struct script *script = script_create();
    uint32_t requests = 1;
    script->pdus_to_serve = GREETING_PDUS_MAX - input_choice(input, GREETING_PDUS_MAX + 1);
    script->step_bytes = input_choice(input, 8) == 7 ? 61 : UINT32_MAX;
    actor_id host = spawn_host(script, input_choice(input, 2));
    request(input, script, host, 0);
    script_wait(script, MILLISECOND_NS);
    script->pdus_to_serve = 0;
    EACH_STEP (input) {
        uint32_t age = input_choice(input, MIN(script->stream_count, 2));
        struct script_stream *stream = &script->streams[script->stream_count - 1 - age];
        uint32_t action = input_choice(input, 12);
        if (action == 11)
            stream->shut = true;
        else if (action == 10)
            script_wait(script, input_choice(input, 16) * 100 * MILLISECOND_NS);
        else if (action == 9)
            script->holding_sends ^= true;
        else if (action >= 7)
            request(input, script, host, requests++);
        else
            send_pdu(input, stream);
        script_run(script);
    }
    script->holding_sends = false;
    script_post(script, host, MESSAGE_host_stop, &(struct host_stop){0}, sizeof(struct host_stop));
    script_run(script);
    assert(script->host_stopped && script->answer_count == requests);
    script_destroy(script);
}

#include "tools/braid/transfer.h"

#include "tools/braid/client.h"
#include "tools/units.h"

#include <errno.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <poll.h>
#include <stdio.h>

enum exit_status transfer_plan(struct transfer *transfer, const struct invocation *call,
                               const struct cluster_status *status)
{
    struct problem problem;
    const struct volume_status *volume = find_volume(status, call->operands[0], &problem);
    if (volume == NULL || !frontend_check_volume(volume, &problem))
        return fail(EXIT_REFUSED, "%s", problem.text);
    *transfer = (struct transfer){.volume = volume,
                                  .file_name = call->operands[1],
                                  .start_bytes = option_number(call, "offset"),
                                  .end_bytes = volume->size_bytes};
    if (transfer->start_bytes > transfer->end_bytes)
        return fail(EXIT_REFUSED,
                    "offset %" PRIu64 " is past the end of %s, which has %" PRIu64
                    " bytes; use a smaller --offset",
                    transfer->start_bytes, volume->name, volume->size_bytes);
    return EXIT_DONE;
}

enum exit_status transfer_run(struct transfer *transfer, const struct invocation *call,
                              const struct cluster_status *status, const struct actor_class *class)
{
    uint64_t buffer_bytes = TRANSFER_PIECES * (TRANSFER_BYTES_MAX + BUFFER_PAGE_BYTES);
    struct runtime *runtime = frontend_runtime(2, buffer_bytes, &transfer->problem);
    if (runtime == NULL)
        return fail(EXIT_REFUSED, "%s", transfer->problem.text);
    struct core *const *cores = runtime_cores(runtime);
    transfer->host = frontend_spawn_host(cores[1], call, status, 1, &transfer->problem);

    struct copier *copier = actor_spawn(cores[0], class);
    copier->transfer = transfer;
    copier->next_bytes = transfer->start_bytes;
    timer_start(&copier->actor, &copier->timer, 0, 0);
    bool copied = transfer->host != 0 && runtime_run(runtime) == EXIT_DONE;
    runtime_destroy(runtime);
    if (copied)
        return EXIT_DONE;
    return transfer->problem.text[0] == '\0' ? EXIT_REFUSED
                                             : fail(EXIT_REFUSED, "%s", transfer->problem.text);
}

void transfer_report(const struct transfer *transfer, const struct invocation *call,
                     const char *verb)
{
    if (!call->json) {
        printf("%s %s of %s at offset %" PRIu64 "\n", verb, SIZE_TEXT(transfer->copied_bytes),
               transfer->volume->name, transfer->start_bytes);
        return;
    }
    struct json_object *json = json_object_new_object();
    json_object_object_add(json, "volume", json_object_new_string(transfer->volume->name));
    json_object_object_add(json, "offset_bytes", json_object_new_uint64(transfer->start_bytes));
    json_object_object_add(json, "length_bytes", json_object_new_uint64(transfer->copied_bytes));
    print_json(json);
}

uint64_t copier_piece_end_bytes(const struct copier *copier)
{
    const struct volume_status *volume = copier->transfer->volume;
    uint64_t stripe_bytes = (uint64_t)volume->data * volume->chunk_bytes;
    uint64_t piece_bytes = TRANSFER_BYTES_MAX;
    if (stripe_bytes > 0 && stripe_bytes < piece_bytes && stripe_bytes % volume->block_bytes == 0)
        piece_bytes -= piece_bytes % stripe_bytes;
    return MIN((copier->next_bytes / piece_bytes + 1) * piece_bytes, copier->transfer->end_bytes);
}

void copier_request(struct copier *copier, enum volume_operation operation, uint64_t tag,
                    uint64_t offset_bytes, slice data)
{
    SEND(&copier->actor, copier->transfer->host, volume_request, .tag = tag, .data = data,
         .operation = operation, .nsid = copier->transfer->volume->nsid,
         .offset_bytes = offset_bytes, .length_bytes = slice_bytes(data));
}

bool file_retry(int file, short poll_events)
{
    if (errno == EAGAIN)
        return poll(&(struct pollfd){.fd = file, .events = poll_events}, 1, -1) > 0 ||
               errno == EINTR;
    return errno == EINTR;
}

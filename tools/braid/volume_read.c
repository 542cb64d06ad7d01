/* braid volume read */
#include "proto/codec.h"
#include "proto/nvme.h"
#include "tools/braid/client.h"
#include "tools/braid/commands.h"
#include "tools/braid/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

struct piece {
    slice buffer;
    uint64_t start_bytes;
    uint32_t bytes;
    bool answered;
    uint16_t status;
};

/* Pieces are answered in any order, and go to the file in the order that they were asked for. */
struct reader {
    struct copier copier;
    struct piece pieces[TRANSFER_PIECES];
    uint64_t requested;
    uint64_t delivered;
    bool failed;
};

static bool refuse_output(struct transfer *transfer)
{
    bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return refuse(&transfer->problem, "cannot write %s after %" PRIu64 " bytes: %s; %s",
                  transfer->file_name, transfer->copied_bytes, strerror(errno),
                  full ? "make room there, or read less with --length" : "read to somewhere else");
}

static bool deliver(struct reader *reader, const struct piece *piece)
{
    struct transfer *transfer = reader->copier.transfer;
    if (piece->status != STATUS_OK)
        return frontend_refuse_io(&transfer->problem, transfer->volume, false, piece->start_bytes,
                                  piece->bytes, piece->status);
    const char *data = slice_data(reader->copier.actor.core, piece->buffer);
    data += piece->start_bytes % transfer->volume->block_bytes;
    for (size_t done_bytes = 0; done_bytes < piece->bytes;) {
        ssize_t bytes = write(transfer->file, data + done_bytes, piece->bytes - done_bytes);
        if (bytes < 0 && !file_retry(transfer->file, POLLOUT))
            return refuse_output(transfer);
        done_bytes += MAX(bytes, 0);
        transfer->copied_bytes += MAX(bytes, 0);
    }
    return true;
}

static void request_piece(struct reader *reader)
{
    struct copier *copier = &reader->copier;
    uint32_t index = reader->requested++ % TRANSFER_PIECES;
    struct piece *piece = &reader->pieces[index];
    if (piece->buffer == 0)
        piece->buffer = buffer_try_take(copier->actor.core, RESERVE_FRONT, TRANSFER_BYTES_MAX);
    piece->start_bytes = copier->next_bytes;
    copier->next_bytes = copier_piece_end_bytes(copier);
    piece->bytes = copier->next_bytes - piece->start_bytes;
    piece->answered = false;

    uint32_t block_bytes = copier->transfer->volume->block_bytes;
    uint32_t head_bytes = piece->start_bytes % block_bytes;
    copier_request(copier, VOLUME_READ, index, piece->start_bytes - head_bytes,
                   slice_part(piece->buffer, 0, roundup(head_bytes + piece->bytes, block_bytes)));
}

static void handle(struct actor *actor, const struct message *message)
{
    struct reader *reader = CONTAINER_OF(actor, struct reader, copier.actor);
    if (message->type == MESSAGE_io_done) {
        const struct io_done *done = BODY(message, io_done);
        reader->pieces[done->tag].answered = true;
        reader->pieces[done->tag].status = done->status;
    }
    while (!reader->failed && reader->delivered < reader->requested &&
           reader->pieces[reader->delivered % TRANSFER_PIECES].answered)
        reader->failed = !deliver(reader, &reader->pieces[reader->delivered++ % TRANSFER_PIECES]);
    while (!reader->failed && reader->requested - reader->delivered < TRANSFER_PIECES &&
           reader->copier.next_bytes < reader->copier.transfer->end_bytes)
        request_piece(reader);
    if (reader->failed || reader->delivered == reader->requested)
        seam_stop(actor, reader->failed ? EXIT_REFUSED : EXIT_DONE);
}

static enum exit_status limit_length(struct transfer *transfer, uint64_t length_bytes)
{
    uint64_t left_bytes = transfer->end_bytes - transfer->start_bytes;
    if (length_bytes > left_bytes)
        return fail(EXIT_REFUSED,
                    "%" PRIu64 " bytes from offset %" PRIu64 " would pass the end of %s; use a "
                    "--length of at most %" PRIu64,
                    length_bytes, transfer->start_bytes, transfer->volume->name, left_bytes);
    transfer->end_bytes = transfer->start_bytes + length_bytes;
    return EXIT_DONE;
}

static enum exit_status read_volume(const struct invocation *call,
                                    const struct cluster_status *status)
{
    static const struct actor_class class = {"reader", sizeof(struct reader), handle, NULL};
    struct transfer transfer;
    enum exit_status result = transfer_plan(&transfer, call, status);
    if (result == EXIT_DONE && option_given(call, "length"))
        result = limit_length(&transfer, option_number(call, "length"));
    if (result != EXIT_DONE)
        return result;
    bool piped = strcmp(transfer.file_name, "-") == 0;
    transfer.file = piped
                        ? dup(STDOUT_FILENO)
                        : open(transfer.file_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (piped)
        transfer.file_name = "standard output";
    if (transfer.file < 0)
        return fail(EXIT_REFUSED, "cannot open %s: %s; check the path and its permissions",
                    transfer.file_name, strerror(errno));
    result = transfer_run(&transfer, call, status, &class);
    /* A report must not land in the data, even if FILE is /dev/stdout. */
    bool quiet = piped || (!call->json && !isatty(STDOUT_FILENO));
    if (close(transfer.file) != 0 && result == EXIT_DONE && !refuse_output(&transfer))
        return fail(EXIT_REFUSED, "%s", transfer.problem.text);
    if (result == EXIT_DONE && !quiet)
        transfer_report(&transfer, call, "read");
    return result;
}

static enum exit_status run(const struct invocation *call)
{
    if (call->json && strcmp(call->operands[1], "-") == 0)
        return fail(EXIT_USAGE, "--json and the data cannot share standard output; name a file");
    struct cluster_status status;
    enum exit_status result = fetch_status(call, &status);
    if (result == EXIT_DONE)
        result = read_volume(call, &status);
    record_free(cluster_status_schema(), &status);
    return result;
}

const struct command volume_read_command = {
    .name = "volume read",
    .operands = "NAME FILE",
    .operands_min = 2,
    .operands_max = 2,
    .summary = "Copy from a volume to a file, through the front end",
    .details = "FILE may be - for standard output. Offset and length are any number of bytes.\n",
    .example = "braid volume read vol1 copy.img --offset 1M --length 64M",
    .options = {{"offset", OPTION_SIZE, "SIZE", "0", .help = "where in the volume to start"},
                {"length", OPTION_SIZE, "SIZE", .help = "how much to read, if not all the rest"},
                FRONTEND_OPTIONS},
    .run = run,
};

/* braid volume write */
#include "proto/codec.h"
#include "proto/nvme.h"
#include "tools/braid/client.h"
#include "tools/braid/commands.h"
#include "tools/braid/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A piece that covers only part of its first or last block reads the rest of that block first. */
enum piece_state {
    PIECE_FREE,
    PIECE_READING_HEAD,
    PIECE_READING_TAIL,
    PIECE_WRITING,
};

struct piece {
    enum piece_state state;
    slice buffer;
    slice edge;           /* one block */
    uint64_t start_bytes; /* of its first block */
    uint32_t bytes;       /* of its blocks */
    uint32_t head_bytes;  /* to keep, before the input */
    uint32_t tail_bytes;  /* to keep, after it */
};

enum input_state {
    INPUT_FLOWING,
    INPUT_ENDED,
    INPUT_REFUSED, /* what was read before is still written */
};

struct writer {
    struct copier copier;
    struct piece pieces[TRANSFER_PIECES];
    uint32_t busy_pieces;
    enum input_state input;
};

/* Falls short only when the input stops flowing. */
static uint32_t read_input(struct writer *writer, char *data, uint32_t wanted_bytes)
{
    struct transfer *transfer = writer->copier.transfer;
    uint32_t done_bytes = 0;
    while (done_bytes < wanted_bytes && writer->input == INPUT_FLOWING) {
        ssize_t bytes = read(transfer->file, data + done_bytes, wanted_bytes - done_bytes);
        done_bytes += MAX(bytes, 0);
        if (bytes == 0) {
            writer->input = INPUT_ENDED;
        } else if (bytes < 0 && !file_retry(transfer->file, POLLIN)) {
            writer->input = INPUT_REFUSED;
            refuse(&transfer->problem, "cannot read %s after %" PRIu64 " bytes: %s; check the file",
                   transfer->file_name, transfer->copied_bytes + done_bytes, strerror(errno));
        }
    }
    return done_bytes;
}

static void expect_end_of_input(struct writer *writer)
{
    struct transfer *transfer = writer->copier.transfer;
    char extra = 0;
    if (read_input(writer, &extra, 1) == 0)
        return;
    writer->input = INPUT_REFUSED;
    refuse(&transfer->problem,
           "%s runs past the end of %s, and only its first %" PRIu64
           " bytes were written; use a larger volume",
           transfer->file_name, transfer->volume->name, transfer->copied_bytes);
}

static void advance(struct writer *writer, struct piece *piece)
{
    uint64_t tag = piece - writer->pieces;
    if (piece->state < PIECE_READING_HEAD && piece->head_bytes > 0) {
        piece->state = PIECE_READING_HEAD;
        copier_request(&writer->copier, VOLUME_READ, tag, piece->start_bytes, piece->edge);
    } else if (piece->state < PIECE_READING_TAIL && piece->tail_bytes > 0) {
        piece->state = PIECE_READING_TAIL;
        copier_request(&writer->copier, VOLUME_READ, tag,
                       piece->start_bytes + piece->bytes - slice_bytes(piece->edge), piece->edge);
    } else if (piece->state < PIECE_WRITING) {
        piece->state = PIECE_WRITING;
        copier_request(&writer->copier, VOLUME_WRITE, tag, piece->start_bytes,
                       slice_part(piece->buffer, 0, piece->bytes));
    } else {
        piece->state = PIECE_FREE;
        writer->busy_pieces--;
    }
}

static void start_piece(struct writer *writer, struct piece *piece)
{
    struct copier *copier = &writer->copier;
    struct core *core = copier->actor.core;
    uint32_t block_bytes = copier->transfer->volume->block_bytes;
    if (piece->buffer == 0) {
        piece->buffer = buffer_try_take(core, RESERVE_FRONT, TRANSFER_BYTES_MAX);
        piece->edge = buffer_try_take(core, RESERVE_FRONT, block_bytes);
    }
    piece->head_bytes = copier->next_bytes % block_bytes;
    piece->start_bytes = copier->next_bytes - piece->head_bytes;
    uint32_t bytes = read_input(writer, (char *)slice_data(core, piece->buffer) + piece->head_bytes,
                                copier_piece_end_bytes(copier) - copier->next_bytes);
    if (bytes == 0)
        return;
    piece->bytes = roundup(piece->head_bytes + bytes, block_bytes);
    piece->tail_bytes = piece->bytes - piece->head_bytes - bytes;
    copier->next_bytes += bytes;
    copier->transfer->copied_bytes += bytes;
    writer->busy_pieces++;
    advance(writer, piece);
}

static void take_input(struct writer *writer)
{
    struct piece *piece = writer->pieces;
    while (piece->state != PIECE_FREE)
        piece++;
    if (writer->copier.next_bytes == writer->copier.transfer->end_bytes)
        expect_end_of_input(writer);
    else
        start_piece(writer, piece);
}

static void take_answer(struct writer *writer, const struct io_done *done)
{
    struct actor *actor = &writer->copier.actor;
    struct transfer *transfer = writer->copier.transfer;
    struct piece *piece = &writer->pieces[done->tag];
    if (done->status != STATUS_OK) {
        writer->input = INPUT_REFUSED;
        frontend_refuse_io(&transfer->problem, transfer->volume, true, piece->start_bytes,
                           piece->bytes, done->status);
        seam_stop(actor, EXIT_REFUSED);
        return;
    }
    char *data = slice_data(actor->core, piece->buffer);
    const char *edge = slice_data(actor->core, piece->edge);
    if (piece->state == PIECE_READING_HEAD)
        memcpy(data, edge, piece->head_bytes);
    else if (piece->state == PIECE_READING_TAIL)
        memcpy(data + piece->bytes - piece->tail_bytes,
               edge + slice_bytes(piece->edge) - piece->tail_bytes, piece->tail_bytes);
    advance(writer, piece);
}

/* It reads one piece a turn, so that each is on its way before it blocks for the next. */
static void handle(struct actor *actor, const struct message *message)
{
    struct writer *writer = CONTAINER_OF(actor, struct writer, copier.actor);
    if (message->type == MESSAGE_io_done)
        take_answer(writer, BODY(message, io_done));
    else
        take_input(writer);

    if (writer->input == INPUT_FLOWING && writer->busy_pieces < TRANSFER_PIECES)
        timer_start(actor, &writer->copier.timer, 0, 0);
    else if (writer->busy_pieces == 0)
        seam_stop(actor, writer->input == INPUT_ENDED ? EXIT_DONE : EXIT_REFUSED);
}

/* What is left of a file or a block device; 0 if only reading will tell. */
static uint64_t known_input_bytes(int file)
{
    struct stat about;
    off_t position = lseek(file, 0, SEEK_CUR);
    if (position < 0 || fstat(file, &about) != 0)
        return 0;
    uint64_t size_bytes = S_ISREG(about.st_mode) ? about.st_size : 0;
    if (S_ISBLK(about.st_mode) && ioctl(file, BLKGETSIZE64, &size_bytes) != 0)
        return 0;
    return size_bytes - MIN(size_bytes, (uint64_t)position);
}

static enum exit_status copy_if_it_fits(struct transfer *transfer, const struct invocation *call,
                                        const struct cluster_status *status)
{
    static const struct actor_class class = {"writer", sizeof(struct writer), handle, NULL};
    uint64_t input_bytes = known_input_bytes(transfer->file);
    uint64_t room_bytes = transfer->end_bytes - transfer->start_bytes;
    if (input_bytes > room_bytes)
        return fail(EXIT_REFUSED,
                    "%s has %" PRIu64 " bytes, but only %" PRIu64 " fit before the end of %s; "
                    "use a smaller --offset or a larger volume",
                    transfer->file_name, input_bytes, room_bytes, transfer->volume->name);
    return transfer_run(transfer, call, status, &class);
}

static enum exit_status write_volume(const struct invocation *call,
                                     const struct cluster_status *status)
{
    struct transfer transfer;
    enum exit_status result = transfer_plan(&transfer, call, status);
    if (result != EXIT_DONE)
        return result;
    if (!frontend_may_write(transfer.volume, &transfer.problem))
        return fail(EXIT_REFUSED, "%s", transfer.problem.text);
    bool piped = strcmp(transfer.file_name, "-") == 0;
    transfer.file = piped ? dup(STDIN_FILENO) : open(transfer.file_name, O_RDONLY | O_CLOEXEC);
    if (piped)
        transfer.file_name = "standard input";
    if (transfer.file < 0)
        return fail(EXIT_REFUSED, "cannot open %s: %s; check the path and its permissions",
                    transfer.file_name, strerror(errno));
    result = copy_if_it_fits(&transfer, call, status);
    close(transfer.file);
    if (result == EXIT_DONE)
        transfer_report(&transfer, call, "wrote");
    return result;
}

static enum exit_status run(const struct invocation *call)
{
    struct cluster_status status;
    enum exit_status result = fetch_status(call, &status);
    if (result == EXIT_DONE)
        result = write_volume(call, &status);
    record_free(cluster_status_schema(), &status);
    return result;
}

const struct command volume_write_command = {
    .name = "volume write",
    .operands = "NAME FILE",
    .operands_min = 2,
    .operands_max = 2,
    .summary = "Copy a file onto a volume, through the front end",
    .details =
        "It overwrites without asking. FILE may be - for standard input. The offset and the\n"
        "file's length are any number of bytes. When it succeeds, the data is durable.\n",
    .example = "braid volume write vol1 disk.img --offset 1M",
    .options = {{"offset", OPTION_SIZE, "SIZE", "0", .help = "where in the volume to start"},
                FRONTEND_OPTIONS,
                {"yes", OPTION_FLAG, .help = "accepted, but not needed"}},
    .run = run,
};

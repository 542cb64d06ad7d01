/*
 * What `volume read` and `volume write` share. The actor that copies blocks on its file, so it has
 * a core to itself, and the host keeps its connections alive from another.
 */
#pragma once

#include "actors/send.h"
#include "tools/braid/frontend.h"

enum {
    TRANSFER_PIECES = 8 /* in flight */
};

struct transfer {
    const struct volume_status *volume;
    const char *file_name; /* for messages */
    int file;
    uint64_t start_bytes; /* the range of the volume that may be copied */
    uint64_t end_bytes;
    uint64_t copied_bytes;
    actor_id host;
    struct problem problem; /* if the actor stops with EXIT_REFUSED */
};

/* The start of the state of an actor that copies. It first hears EVENT_TIMER. */
struct copier {
    struct actor actor;
    struct transfer *transfer;
    struct timer timer;
    uint64_t next_bytes; /* where the next piece starts */
};

/* Fills in the volume and the range from --offset to its end, or prints why not. */
enum exit_status transfer_plan(struct transfer *transfer, const struct invocation *call,
                               const struct cluster_status *status);

/* Runs an actor of `class` until it calls seam_stop(), and prints the problem if there is one. */
enum exit_status transfer_run(struct transfer *transfer, const struct invocation *call,
                              const struct cluster_status *status, const struct actor_class *class);

/* Prints what was copied, as JSON or as a line that begins with `verb`. */
void transfer_report(const struct transfer *transfer, const struct invocation *call,
                     const char *verb);

/* Where the next piece ends: pieces are whole stripes where they can be. */
uint64_t copier_piece_end_bytes(const struct copier *copier);

/* Sends the host a request for whole blocks. */
void copier_request(struct copier *copier, enum volume_operation operation, uint64_t tag,
                    uint64_t offset_bytes, slice data);

/* After a read() or write() that failed: waits if that helps, and says whether to try again. */
bool file_retry(int file, short poll_events);

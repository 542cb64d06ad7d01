/*
 * The seam: the only way from an actor to sockets, drives, the store, randomness and the log.
 * Its real side is reactor/real/, its simulated side reactor/sim/.
 *
 * An actor embeds a struct operation, fills it in and submits it. Exactly one EVENT_COMPLETION
 * follows, never from within the call, whose result is as listed below or a negated errno. Until
 * then the seam owns the operation, its vectors and the memory that they point to.
 *
 * Listeners are opened by the program before its actors start, as devices may be. A handle is good
 * on any core of the process, but is used by one at a time.
 */
#pragma once

#include "reactor/actor.h"
#include "reactor/device_facts.h"

#include <sys/uio.h>

enum {
    OPERATION_VECTORS_MAX = 256,
    ENDPOINT_HOST_BYTES = 108,
    HEALTH_LOG_BYTES = 512,
    SIGHTING_START_BYTES = 40,
    STORE_VALUE_BYTES_MAX = 1535 * 1024, /* with its key, within etcd's limit on a request */
};

/* Stands for the revision of a store whose gets give -EBADMSG. A swap from it replaces the value.
 */
#define STORE_REVISION_DAMAGED UINT64_MAX

/* A numeric IPv4 or IPv6 address and a port; or, with port 0, the path of a Unix socket. */
struct endpoint {
    char host[ENDPOINT_HOST_BYTES];
    uint16_t port;
    bool rdma; /* see reactor/rdma.h */
};

/* A drive that is attached to this machine. It comes from outside: see seam_witness(). */
struct device_sighting {
    uint64_t size_bytes;
    struct nameplate nameplate;
    char name[DEVICE_LASTING_NAME_BYTES]; /* by which to open it */
    char use[2 * SIGNATURE_BYTES];        /* what stands in the way of that; or empty */
    uint8_t start[SIGHTING_START_BYTES];  /* its first bytes, if they could be read */
};

/* The light on a drive's slot. The refusal comes from outside: see seam_witness(). */
struct device_light {
    char pci_address[NAMEPLATE_WORD_BYTES];
    bool on;
    char refusal[DEVICE_REFUSAL_BYTES];
};

struct device_opening {
    const char *path;
    bool seize;     /* takes it from Linux, if it is seizable */
    bool read_only; /* a file or a block device, whose last sector is padded with zeroes */
    struct device_facts facts;
};

/* Who is at the far end of an accepted stream. It comes from outside: see seam_witness(). */
struct stream_source {
    uint64_t address;  /* a hash of it, without the port */
    uint32_t user;     /* on a Unix socket */
    uint32_t stranger; /* not 0 if that is neither root nor this process's own */
};

/* Work that would hold up a core. A replay skips it, so what follows from it must be witnessed. */
struct computation {
    void (*run)(struct computation *computation);
};

enum operation_kind {
    /* Byte streams. One of each kind may be pending on a handle. */
    OPERATION_ACCEPT,  /* handle, optionally from; gives the new stream's handle */
    OPERATION_CONNECT, /* handle from seam_open_stream(), endpoint; gives 0 */
    OPERATION_RECEIVE, /* handle, vectors; gives the bytes received, 0 at the end */
    OPERATION_SEND,    /* handle, vectors; gives the bytes sent, perhaps not all */

    /*
     * Devices. Memory, offsets and lengths are aligned to the device's sector. Each gives 0, and
     * only when all of it is done and durable. Operations in flight together land in any order.
     */
    OPERATION_READ,  /* handle, offset_bytes, vectors */
    OPERATION_WRITE, /* handle, offset_bytes, vectors */
    OPERATION_ZERO,  /* handle, offset_bytes, length_bytes; gives the space back where it can */

    /*
     * Each of these needs the device to itself. To open is to claim, and writes nothing. It gives
     * -EBUSY for a device that is mounted or otherwise in use, -ENOTBLK for what is neither file
     * nor block device, -EDEADLK for one that is, or lies on, a braid volume, and -EMEDIUMTYPE for
     * a drive in memory that is not on tmpfs. With any error the facts may have a refusal.
     */
    OPERATION_OPEN,  /* opening; gives the handle and sets the facts */
    OPERATION_WIPE,  /* handle; erases every signature, and gives 0 */
    OPERATION_CLOSE, /* handle, removed; gives 0. A PCI drive returns to the driver that it had. */

    /* opening; gives 0. An actor has opened that path by itself, and the program may note it. */
    OPERATION_NOTE_PATH,

    /*
     * Handle, one vector; gives 0 and an NVMe drive's SMART log page, or -ENOTSUP for others. From
     * this or any operation, -ENODEV means that the device has gone, and the handle will not work
     * again.
     */
    OPERATION_HEALTH,
    OPERATION_SCAN,   /* sightings, item_count; gives how many it has filled in. */
    OPERATION_LOCATE, /* light; gives 0, or an error and the refusal */

    /*
     * RDMA connections: see reactor/rdma.h. A connection begins with the first, or else with the
     * next two. Chains complete in order, and any number may be pending beside one receive.
     */
    OPERATION_RDMA_CONNECT, /* handle, meeting; gives 0. A rejection, too, sets what was heard. */
    OPERATION_RDMA_EXAMINE, /* an accepted handle, meeting; gives 0 and sets what was found */
    OPERATION_RDMA_ANSWER,  /* handle, meeting; gives 0 once it is established, or was refused */
    OPERATION_RDMA_RECEIVE, /* handle, arrivals, item_count; gives how many it has filled in */
    OPERATION_RDMA_POST,    /* handle, chain, item_count; one doorbell and one signal; gives 0 */

    OPERATION_COMPUTE, /* computation; runs it on another thread, and gives 0 */

    /*
     * The store holds one value with a rising revision; an empty store is at revision 0. A get or
     * a swap may be pending beside one watch. Each ends in bounded time, if only with an error.
     */
    OPERATION_STORE_GET,   /* one vector; gives the value's length and sets revision */
    OPERATION_STORE_SWAP,  /* one vector, revision; gives 0 and sets revision, or -ESTALE if the
                              store was at another. After any other error it may have happened. */
    OPERATION_STORE_WATCH, /* revision; gives 0 once the store is at another, or -ETIMEDOUT */
};

struct operation {
    enum operation_kind kind;
    int32_t handle;
    uint64_t tag;
    const struct iovec *vectors;
    uint32_t vector_count;
    uint32_t item_count;
    uint64_t offset_bytes;
    uint64_t length_bytes;
    uint64_t revision;
    union {
        const struct endpoint *endpoint;
        struct device_opening *opening;
        struct device_sighting *sightings;
        struct device_light *light;
        struct stream_source *from;
        struct computation *computation;
        struct rdma_meeting *meeting;
        struct rdma_arrival *arrivals;
        const struct rdma_work *chain;
    };
    bool removed; /* a PCI drive that is closed goes to Linux, whichever driver it had */
    bool unseen;  /* a read whose data will be used only through a later slice_data(), or sent */

    bool pending;
    uint32_t tap_slot; /* its name in a trace, while pending */
    struct actor *actor;
    uint64_t seam_state[16]; /* the seam's own, while pending */
};

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
};

/* What a driver provides, once per core. Actors use the functions below instead. */
struct seam {
    void (*submit)(struct seam *seam, struct operation *operation);
    int32_t (*open_stream)(struct seam *seam, const struct endpoint *endpoint);
    void (*shut_stream)(struct seam *seam, int32_t handle);
    void (*close_stream)(struct seam *seam, int32_t handle);
    bool (*stream_hung_up)(struct seam *seam, int32_t handle);
    void (*forward)(struct seam *seam, const struct message *message); /* to another core */
    uint64_t (*random)(struct seam *seam);
    uint64_t (*unix_ns)(struct seam *seam); /* optional */
    void (*log)(struct seam *seam, enum log_level level, const char *text);
    void (*stop)(struct seam *seam, int exit_status);
    enum log_level log_level;      /* the most detailed that log() wants */
    const struct rdma_calls *rdma; /* NULL in a replay, which needs only what is witnessed */
};

void seam_submit(struct actor *actor, struct operation *operation);

/* An unconnected stream fit for `endpoint`, or a negated errno. */
int32_t seam_open_stream(struct actor *actor, const struct endpoint *endpoint);

/* Makes what is pending on a stream or listener complete soon, and later operations fail. */
void seam_shut_stream(struct actor *actor, int32_t handle);

/* Nothing may be pending on it. Bytes already sent are still delivered. */
void seam_close_stream(struct actor *actor, int32_t handle);

/* Whether the peer has closed, even if bytes remain unread. It costs a system call. */
bool seam_stream_hung_up(struct actor *actor, int32_t handle);

uint64_t seam_random(struct actor *actor);

/* The wall clock, for dates. It may jump either way, and is 0 under a driver that has none. */
uint64_t seam_unix_ns(struct actor *actor);

/*
 * A trace holds no byte that was received or read, so in a replay such memory has any content.
 * Call this before acting on bytes from outside that are not host data or keys (a header, a record
 * on a drive), or on a decision that was computed from host data. A recording copies them and a
 * replay overwrites them; otherwise it does nothing. They must hold no pointer, and `bytes` must
 * not depend on memory that has not been witnessed.
 */
void seam_witness(struct actor *actor, void *memory, size_t bytes);

static inline bool seam_witness_decision(struct actor *actor, bool decision)
{
    uint8_t byte = decision;
    seam_witness(actor, &byte, sizeof(byte));
    return byte != 0;
}

/* Host data has entered here. A trace keeps the CRC32C of its start, by which to follow it. */
void seam_note_payload(struct actor *actor, const void *memory, size_t bytes);

/* These bytes will be sent, and owe nothing to host data. A replay must arrive at the same. */
void seam_note_output(struct actor *actor, const void *memory, size_t bytes);

/* One line, without its newline. Control characters in it are replaced. */
__attribute__((format(printf, 3, 4))) void seam_log(struct actor *actor, enum log_level level,
                                                    const char *format, ...);

/* Ends the process: every core stops after its current turn. */
void seam_stop(struct actor *actor, int exit_status);

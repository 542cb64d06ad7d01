/* The drive actor's insides, shared by drive*.c, member*.c and describe/ alone. */
#pragma once

#include "actors/drive.h"
#include "actors/drive_conduct.h"
#include "actors/view.h"
#include "raid/label.h"
#include "raid/marks.h"
#include "raid/seal.h"

#include <errno.h>

/* Who waits for a device operation: the upper half of its tag. The lower is an index. */
enum io_purpose {
    IO_LABEL,
    IO_PROBE,
    IO_TEST,
    IO_MAP,
    IO_VITALS,
    IO_MEMBER,
    IO_REGIONS,
    IO_EXTENTS,
    IO_REQUEST,
};

struct device_io {
    struct operation operation;
    struct iovec vectors[2];
    struct list_link link; /* in the drive's in_flight, oldest first */
    uint32_t start_tick;
};

/* A sealed record in two copies, of which at most one is ever being written. */
struct twin {
    struct device_io io;
    const struct schema *schema;
    uint64_t offset_bytes; /* of the first copy; the second follows it */
    uint32_t copy_bytes;
    uint64_t sequence;
    uint32_t best_copy;
    uint32_t copies_done;
    uint32_t copies_unreadable;
    uint32_t copies_good;
    enum seal_status status; /* of the load */
    void *pages;
    size_t pages_bytes;
};

enum member_phase {
    MEMBER_LOADING_SUPERBLOCK,
    MEMBER_LOADING_REGIONS,
    MEMBER_LOADING_EXTENTS,
    MEMBER_LOADING_JOURNAL_HEADER,
    MEMBER_LOADING_JOURNAL_DATA,
    MEMBER_DAMAGED,
    MEMBER_CREATING_MARKS,
    MEMBER_CREATING_SUPERBLOCK,
    MEMBER_CREATING_LABEL,
    MEMBER_RENEWING_SUPERBLOCK,
    MEMBER_RENEWING_JOURNAL,
    MEMBER_RENEWING_MARKS,
    MEMBER_READY,
    MEMBER_NOTING, /* bad blocks, a checkpoint or reservations, while I/O goes on */
    MEMBER_FENCING,
    MEMBER_GROWING_LABEL,
    MEMBER_GROWING_MARKS,
    MEMBER_STAMPING,
    MEMBER_RECORDING,
    MEMBER_UNLISTING,
};

struct member {
    uint32_t slot;
    uint32_t role;
    enum member_phase phase;
    struct label_member place;
    bool erasing;
    uint64_t label_change; /* the change of the label that it waits for */

    struct member_superblock superblock;
    struct twin twin;
    struct marks marks;
    struct device_io regions_io;
    struct device_io extents_io;
    uint64_t data_offset_bytes;

    /* The latest attach to arrive, which may not be durable yet. */
    uint64_t fence_epoch;
    uint16_t fence_owner;
    uint64_t fence_attempt;
    uint64_t fence_token;
    uint64_t token; /* 0 while nobody is attached */

    uint32_t requests_active;
    struct list blocked;  /* writes that wait for their marks */
    struct list clearing; /* writes that are zeroing an unwritten extent */
    struct list unnoted;  /* requests that changed the superblock */
    struct list noting;   /* and those whose change is being stored */
    struct list stamping; /* requests that wait for the regions' table */
    struct list controls; /* attaches and states; the first runs once no request is active */
    struct volume_state next_state;
    bool floor_rises;

    uint32_t load_tick;
    uint32_t scan_lane;
    void *scan_pages;
};

enum request_step {
    REQUEST_QUEUED,
    REQUEST_READING,
    REQUEST_TESTING, /* the device, after a read error */
    REQUEST_REREADING,
    REQUEST_LOGGING,
    REQUEST_FETCHING, /* a journal record, to replay it */
    REQUEST_CLEARING,
    REQUEST_WRITING,
};

struct drive_request {
    struct device_io io;
    struct list_link link;
    uint32_t index;
    enum request_step step;
    actor_id from;
    uint64_t tag;
    uint64_t arrived_ns;
    struct member_command command;
    struct member *member; /* set if it counts among the member's active requests */
    uint64_t offset_bytes;
    uint32_t length_bytes;
    enum write_content content;
    uint16_t status;
    void *data;
    uint32_t data_bytes;
    uint32_t admitted_bytes;
    uint64_t table_writes_needed;
    uint64_t finished_before; /* of a read: its lane's transaction as it began */
    void *header_page;        /* from the drive's spare pages */
    void *replay_pages;       /* its own */
    slice kept_copy;          /* its own too */
};

/* The data of a transaction that has been logged, while it waits for its replay. */
struct kept_record {
    struct list_link link;
    uint32_t index;
    uint32_t tick;
    struct member_command command;
    slice buffer;
};

enum drive_phase {
    DRIVE_IDLE,
    DRIVE_LOADING_LABEL,
    DRIVE_LABELLING,
    DRIVE_LOADING_MEMBERS,
    DRIVE_SERVING,
    DRIVE_FAULTY,
};

/* What is left to do for a drive that gives up its device. Meanwhile it counts as faulty. */
enum drive_parting {
    PARTING_NONE,
    PARTING_TO_CHECK,
    PARTING_TO_CLEAR,
    PARTING_TO_CLOSE,
    PARTING_CLOSING,
};

enum {
    ERASED_REMEMBERED = 64
};

struct vitals_watch {
    struct device_io io;
    void *page;
    bool asked;
    bool has_no_log;
    struct drive_vitals told;
    uint32_t told_tick;
};

struct drive {
    struct actor actor;
    uint32_t index;
    struct drive_setup setup;
    struct drive_start start;
    enum drive_phase phase;
    enum drive_parting parting;
    struct drive_report reported;

    struct drive_label label; /* without its members, which are below */
    struct twin twin;
    struct drive_label found; /* while loading */
    struct segment_set taken;
    uint64_t label_changes;
    uint64_t label_changes_writing;
    uint64_t label_changes_durable;
    struct member *members[DRIVE_MEMBERS_MAX];
    uint32_t members_loading;
    struct uuid erased[ERASED_REMEMBERED]; /* so that a late attach cannot create one again */
    uint32_t erased_count;

    struct slab requests;
    struct list unadmitted; /* reads and writes that wait for room on the device */
    uint64_t admitted_bytes;
    uint64_t host_io_ns; /* when a read or a write last came that was no repair */
    void *spare_pages;   /* chained through their first word */
    struct slab kept_records;
    struct list kept; /* oldest first */

    struct timer timer;
    uint32_t tick;
    uint32_t progress_tick;
    uint32_t retry_tick;
    uint32_t retry_delay_ticks;
    struct list in_flight;
    struct device_io probe;
    uint64_t probe_offset_bytes; /* of a copy of the label that could be read */
    void *probe_page;
    struct drive_conduct conduct;
    struct device_io test; /* for its conduct, and for parting */
    void *test_page;
    struct vitals_watch vitals;
    struct device_io map_io;
    void *map_pages; /* a sealed map_copy, while it is received and written */
    uint32_t map_bytes;
};

/* drive.c */
void drive_fail(struct drive *drive, enum drive_fault fault, int error_number);
bool drive_page_has_label(struct drive *drive, const void *page); /* the start of one */
void drive_member_loaded(struct drive *drive);
void drive_begin(struct drive *drive, const struct drive_start *start);
void drive_send_report(struct drive *drive, enum drive_fault fault, int error_number);

/* drive_device.c */
void drive_take_device(struct drive *drive, const struct drive_open *open);
void drive_begin_parting(struct drive *drive, const struct drive_release *release);
void drive_continue_parting(struct drive *drive);

/* drive_vitals.c */
void vitals_ask_if_due(struct drive *drive);
void vitals_completed(struct drive *drive, int64_t result);
void vitals_forget(struct drive *drive); /* with its device */

/* drive_salvage.c */
void drive_take_map_piece(struct drive *drive, actor_id from, const struct map_piece *piece);
void drive_map_written(struct drive *drive, int64_t result);
void drive_list_members(struct drive *drive, actor_id from, const struct members_wanted *wanted);

/* drive_io.c: offsets are on the device. */
void device_io_init(struct device_io *io, enum io_purpose purpose, uint32_t index);
void device_submit(struct drive *drive, struct device_io *io, enum operation_kind kind,
                   uint64_t offset_bytes, uint32_t vector_count);
void device_transfer(struct drive *drive, struct device_io *io, enum operation_kind kind,
                     uint64_t offset_bytes, void *memory, size_t bytes);
void device_zero(struct drive *drive, struct device_io *io, uint64_t offset_bytes, uint64_t bytes);

/* After each completion, the matching twin_continue_*() says whether both copies are done. */
void twin_load(struct drive *drive, struct twin *twin);
bool twin_continue_load(struct drive *drive, struct twin *twin, void *record, bool unreadable);
void twin_store(struct drive *drive, struct twin *twin, const void *record);
bool twin_continue_store(struct drive *drive, struct twin *twin);

/* drive_members.c: which members the drive has. */
struct member *drive_find_member(const struct drive *drive, const struct uuid *uuid);
void drive_load_members(struct drive *drive, struct drive_label *label);
struct member *drive_create_member(struct drive *drive, const struct member_attach *attach);
void member_start_afresh(struct member *member, const struct volume_spec *spec);
void drive_erase_member(struct drive *drive, const struct uuid *uuid);
void drive_unlist_member(struct drive *drive, struct member *member);
void drive_rewrite_label(struct drive *drive);
void drive_change_label(struct drive *drive, struct member *member);
void drive_label_stored(struct drive *drive);
void drive_free_members(struct drive *drive);

/* drive_request.c */
void request_start(struct drive *drive, actor_id from, const struct nvme_request *body);
void request_finish(struct drive *drive, struct drive_request *request, uint16_t status,
                    uint64_t result);
void requests_admit(struct drive *drive);
void requests_fail_queued(struct drive *drive);
void requests_destroy(struct drive *drive);

/* member_load.c */
void member_load(struct drive *drive, struct member *member);
void member_continue_load(struct drive *drive, struct member *member, bool unreadable);

/* member_control.c: creating, fencing and recording, one at a time. */
void member_attach(struct drive *drive, struct drive_request *request);
void member_queue_state(struct drive *drive, struct member *member, struct drive_request *request);
void member_advance(struct drive *drive, struct member *member);
void member_renew_journal(struct drive *drive, struct member *member);
void member_superblock_stored(struct drive *drive, struct member *member);

/* member_rebuild.c */
void member_read_maps(struct drive *drive, struct drive_request *request);
void member_take_stamps(struct drive *drive, struct drive_request *request);
void member_stamps_written(struct drive *drive, struct member *member);
void member_checkpoint(struct drive *drive, struct drive_request *request);
uint64_t member_repair_result(const struct drive *drive, const struct drive_request *request);

/* member_reservations.c */
void member_read_reservations(struct drive *drive, struct drive_request *request);
void member_record_reservations(struct drive *drive, struct drive_request *request);

/* member_bad_blocks.c */
void member_await_superblock(struct drive_request *request);
enum badness member_badness(const struct drive_request *request);
uint64_t member_find_written(const struct member *member, uint64_t offset_bytes);
bool member_update_bad_blocks(struct drive_request *request); /* true if it must now wait */
void member_doubt(struct drive *drive, struct drive_request *request);
void member_census(struct drive *drive, struct member *member, struct drive_request *request);

/* member_io.c */
void member_write_done(struct drive *drive, struct drive_request *request);
void member_read(struct drive *drive, struct drive_request *request);
void member_write(struct drive *drive, struct drive_request *request);
void member_start_in_place(struct drive *drive, struct drive_request *request);
void member_request_completed(struct drive *drive, struct drive_request *request, int64_t result);
void member_write_marks(struct drive *drive, struct member *member);
void member_marks_written(struct drive *drive, struct member *member, struct table *table);

/* member_journal.c */
void member_log(struct drive *drive, struct drive_request *request);
void member_logged(struct drive *drive, struct drive_request *request);
void member_replay(struct drive *drive, struct drive_request *request);
void member_fetched(struct drive *drive, struct drive_request *request);
void drive_drop_copies(struct drive *drive, uint32_t age_ticks); /* of that age or more */

static inline struct lane_record *request_lane(const struct drive_request *request)
{
    return marks_lane(&request->member->marks, request->offset_bytes);
}

/* A read that failed on the medium, as opposed to the whole device. */
static inline bool is_media_error(int64_t result)
{
    return result == -EIO || result == -ENODATA || result == -EILSEQ;
}

static inline const struct layout *member_layout(const struct member *member)
{
    return &member->superblock.state.spec.layout;
}

/* Hosts' writes to a destination are noticed on the volume's own drives. */
static inline bool is_background(const struct member *member, const struct member_command *command)
{
    return command->mode == WRITE_REPAIR ||
           !uuid_is_zero(&member->superblock.state.spec.destination_of);
}

static inline struct journal_key member_journal_key(const struct member *member)
{
    return (struct journal_key){member->place.uuid, member->superblock.state.floor};
}

static inline uint64_t member_locate(const struct drive *drive, const struct member *member,
                                     uint64_t offset_bytes, uint64_t length_bytes)
{
    return label_locate(&drive->label, &member->place, offset_bytes, length_bytes);
}

static inline uint64_t member_room_bytes(const struct drive *drive, const struct member *member)
{
    return member->place.segments_count * drive->label.segment_bytes;
}

static inline bool member_has_room(const struct drive *drive, const struct member *member,
                                   const struct layout *layout)
{
    return layout_member_bytes(layout) <= member_room_bytes(drive, member);
}

/* Whether a member of this layout would keep each of its I/Os within a segment of the drive. */
static inline bool drive_suits(const struct drive *drive, const struct volume_spec *spec)
{
    return spec->layout.extent_bytes <= drive->label.segment_bytes &&
           spec->block_bytes >= drive->setup.sector_bytes;
}

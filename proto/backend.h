/*
 * The back end's command set: NVMe I/O commands by which a volume's owner works on its members.
 * Every node serves it as an NVMe-oF subsystem of its own. The low two bits of an opcode give the
 * direction of its data, as always in NVMe, and data for a member always travels in the capsule.
 */
#pragma once

#include "proto/nvme.h"
#include "proto/uuid.h"

enum {
    BACKEND_VERSION = 1,
    BACKEND_BLOCK_BYTES = 512,
};

enum member_opcode {
    MEMBER_VOUCH = nvme_cmd_flush, /* succeeds if the handle is still good */
    MEMBER_WRITE = nvme_cmd_write,
    MEMBER_READ = nvme_cmd_read,
    MEMBER_SPOIL = nvme_cmd_write_uncor, /* makes them bad blocks */
    MEMBER_ZERO = nvme_cmd_write_zeroes,
    MEMBER_SETTLE = 0x80,       /* every transaction below this one is complete on all members */
    MEMBER_ATTACH = 0x81,       /* fences; takes a member_attach, gives a handle */
    MEMBER_SURVEY = 0x82,       /* the superblock, and each lane's last transaction */
    MEMBER_REPLAY = 0x84,       /* writes a journalled transaction in place */
    MEMBER_RECORD_STATE = 0x85, /* takes a volume_state */
    MEMBER_READ_MAPS = 0x86,    /* its checkpoint, and the dirty, missed and unwritten records */
    MEMBER_FIND_WRITTEN = 0x88, /* gives the first written offset from here, or UINT64_MAX */
    MEMBER_DOUBT = 0x89,        /* takes the edges of ranges whose parity is not to be trusted */
    MEMBER_CENSUS = 0x8a,       /* the bad blocks, and the dirty ranges */
    MEMBER_CHECKPOINT = 0x8c,   /* it has been rebuilt up to the stripe in `transaction` */
    MEMBER_TAKE_STAMPS = 0x8d,  /* takes a word per region: what others have missed */
    MEMBER_READ_RESERVATIONS = 0x8e,   /* sealed, in RESERVATIONS_BYTES */
    MEMBER_RECORD_RESERVATIONS = 0x91, /* takes them sealed */
};

/* In the result of a MEMBER_READ. */
enum {
    READ_ALL_BAD = 1,   /* it failed, and every block is on the list: reading fewer is no use */
    READ_UNSETTLED = 2, /* it may have seen a write that a crash could yet undo, or part of one */
};

/* In the result of a read or a write in mode WRITE_REPAIR. */
enum {
    REPAIR_MET_HOSTS = 4, /* the drive is serving hosts too */
};

/* In the result of MEMBER_SURVEY and MEMBER_SETTLE. */
enum {
    SURVEY_FORGETFUL = 1, /* it restarted with dirty regions, and forgot which stripes */
    SURVEY_BLANK = 2,     /* it is new, or its records were damaged: it needs everything written */
    SURVEY_RESERVATIONS = 4, /* it has some, or has had */
    /* Above the flags: 0 if it has no bad blocks, else a number that changes when they do. */
    SURVEY_BAD_BLOCKS_SHIFT = 8,
};

enum write_mode {
    WRITE_DIRECT, /* in place, under a dirty mark */
    WRITE_LOG,    /* to the journal only */
    WRITE_APPLY,  /* in place, by MEMBER_REPLAY, once every participant has logged */
    WRITE_REPAIR, /* in place, outside any transaction; also marks the reads of a repair */
};

struct member_command {
    uint8_t opcode;
    uint8_t flags;
    uint16_t id;
    uint32_t handle; /* the namespace id; 0 when attaching */
    uint64_t transaction;
    uint64_t token; /* chosen by the owner when it attached */
    struct nvme_sgl sgl;
    union {
        struct {
            uint64_t first_block; /* within the member's share of the stripes */
            uint32_t blocks_less_one;
            uint32_t mode;         /* enum write_mode */
            uint32_t participants; /* a bit per role that the transaction writes */
        };
        struct uuid drive; /* when attaching */
    };
};
static_assert(sizeof(struct member_command) == sizeof(struct nvme_command), "an NVMe command");

enum {
    /* A later owner has fenced the member. The result is its epoch. */
    STATUS_FENCED = NVME_STATUS(NVME_SCT_VS, 0xc0),
    /* The handle is no longer good, or never was: attach again. */
    STATUS_DETACHED = NVME_STATUS(NVME_SCT_VS, 0xc1),
    /* The drive is absent, starting, or has no such member. */
    STATUS_MEMBER_MISSING = NVME_STATUS(NVME_SCT_VS, 0xc2),
    /* The drive or the member's records are faulty. */
    STATUS_MEMBER_FAILED = NVME_STATUS(NVME_SCT_VS, 0xc3),
};

enum {
    /* From a link: the command may yet be executed, but the peer answers at another address. */
    STATUS_REROUTED = NVME_STATUS(NVME_SCT_PATH, NVME_SC_ANA_INTERNAL_PATH_ERROR),
};

/* The member is still there, and a new fence will tell what became of the command. */
static inline bool status_wants_new_fence(uint16_t status)
{
    return status == STATUS_DETACHED || status == STATUS_REROUTED;
}

/* A handle names the drive by its position on its node, and the member by its slot there. */
static inline uint32_t member_handle(uint32_t drive_index, uint32_t slot)
{
    return (drive_index + 1) << 16 | slot;
}

static inline uint32_t handle_drive_index(uint32_t handle)
{
    return (handle >> 16) - 1;
}

static inline uint32_t handle_slot(uint32_t handle)
{
    return handle & 0xffff;
}

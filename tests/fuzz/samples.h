/* Sound commands, for a harness to change. */
#pragma once

#include "proto/backend.h"
#include "raid/superblock.h"
#include "tests/fuzz/fuzz.h"

enum {
    PAYLOAD_BYTES_MAX = 256 * 1024
};

/* Each takes PAYLOAD_BYTES_MAX of room. The SGL's length says how much of it counts. */
struct nvme_command sample_admin_command(struct input *input, void *payload);
struct nvme_command sample_io_command(struct input *input, void *payload);

/* What an owner knows of its member, and so what makes its commands sound. */
struct owner_memory {
    struct member_attach attach;
    uint32_t handle;
    uint64_t token;
    uint64_t transaction;
    uint32_t stamp;
};

/* For role 0 of a small volume, with all sizes as layout_plan() gives them. */
struct owner_memory sample_owner(void);
struct owner_memory sample_owner_of(enum raid_level level, uint32_t data, uint32_t parity);

/* Grows it, gives a role a newcomer, or promotes one. */
void sample_spec_change(struct input *input, struct volume_spec *spec);
struct volume_state sample_state(const struct owner_memory *owner, bool journalled);
struct member_command sample_attach(struct input *input, struct owner_memory *owner, void *payload);
struct member_command sample_member_command(struct input *input, struct owner_memory *owner,
                                            void *payload);

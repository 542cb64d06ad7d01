/* NVMe commands and statuses as people read them. Any bytes may be given. */
#pragma once

#include "proto/backend.h"

enum {
    NVME_TEXT_BYTES = 160
};

/* The same opcode means another thing on each kind of queue. */
enum command_set {
    COMMANDS_ADMIN,
    COMMANDS_VOLUME,
    COMMANDS_MEMBER,
};

/* Both return `text`. */
const char *nvme_command_text(enum command_set set, const void *entry, char text[NVME_TEXT_BYTES]);
const char *nvme_status_text(uint16_t status, char text[NVME_TEXT_BYTES]);

/* The same, into memory that lasts until the end of the enclosing block. */
#define COMMAND_TEXT(set, entry) nvme_command_text((set), (entry), (char[NVME_TEXT_BYTES]){0})
#define STATUS_TEXT(status) nvme_status_text((status), (char[NVME_TEXT_BYTES]){0})

/* NULL if the back end has no such command. */
const char *member_opcode_name(uint8_t opcode);

/* Whether the command's first_block and blocks_less_one name blocks that it reads or writes. */
bool member_command_touches_blocks(const struct member_command *command);

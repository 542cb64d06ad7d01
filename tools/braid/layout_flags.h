/* The flags that give a volume's layout and drives, for every command that lays one out. */
#pragma once

#include "proto/admin.h"
#include "tools/braid/command.h"

/* The arguments are the defaults, or NULL. */
/* clang-format off */
#define LAYOUT_OPTIONS(raid, chunk, journal, failure_domain)                                \
    {"raid", OPTION_CHOICE, "0|1|10|5|6|ec", (raid), .help = "the RAID level"},             \
    {"data", OPTION_NUMBER, "N", .min = 1, .max = UINT32_MAX,                               \
     .help = "data members; of RAID 10, the columns"},                                      \
    {"parity", OPTION_NUMBER, "N", .max = UINT32_MAX,                                       \
     .help = "parity members, up to 4 for ec; of a mirror, the further copies"},            \
    {"copies", OPTION_NUMBER, "2|3", .min = 2, .max = 3,                                    \
     .help = "of a mirror: all the copies of each block"},                                  \
    {"chunk", OPTION_SIZE, "SIZE", (chunk), .min = CHUNK_BYTES_MIN, .max = CHUNK_BYTES_MAX, \
     .help = "a member's part of a stripe"},                                                \
    {"owner", OPTION_TEXT, "NODE", .help = "its home, instead of the one that braid picks"}, \
    {"drives", OPTION_TEXT, "DRIVE,...", .help = "a NODE:NAME for each member"},            \
    {"journal", OPTION_CHOICE, "auto|always", (journal), .help = "when to journal writes"}, \
    {"failure-domain", OPTION_CHOICE, "drive|node|rack", (failure_domain),                  \
     .help = "what may fail as one"}
/* clang-format on */

#define NEW_LAYOUT_OPTIONS LAYOUT_OPTIONS("5", "128K", "auto", "node")

/* A choice that is not given and has no default keeps the value that `create` has. */
bool layout_flags_take(const struct invocation *call, struct volume_create *create,
                       struct problem *problem);

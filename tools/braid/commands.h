/* Every command of `braid`, in the order that help lists them. */
#pragma once

#include "tools/braid/command.h"

/* clang-format off */
#define ALL_COMMANDS(COMMAND) \
    COMMAND(up) \
    COMMAND(down) \
    COMMAND(status) \
    COMMAND(events) \
    COMMAND(top) \
    COMMAND(doctor) \
    COMMAND(volume_create) \
    COMMAND(volume_list) \
    COMMAND(volume_show) \
    COMMAND(volume_delete) \
    COMMAND(volume_resize) \
    COMMAND(volume_set) \
    COMMAND(volume_scrub) \
    COMMAND(volume_move) \
    COMMAND(volume_migrate) \
    COMMAND(volume_adopt) \
    COMMAND(volume_write) \
    COMMAND(volume_read) \
    COMMAND(volume_bad_blocks) \
    COMMAND(volume_start) \
    COMMAND(volume_unreserve) \
    COMMAND(volume_wait) \
    COMMAND(drive_list) \
    COMMAND(drive_show) \
    COMMAND(drive_scan) \
    COMMAND(drive_locate) \
    COMMAND(drive_add) \
    COMMAND(drive_set) \
    COMMAND(drive_fail) \
    COMMAND(drive_restore) \
    COMMAND(drive_replace) \
    COMMAND(drive_remove) \
    COMMAND(drive_release) \
    COMMAND(node_list) \
    COMMAND(node_drain) \
    COMMAND(node_resume) \
    COMMAND(node_remove) \
    COMMAND(cluster_init) \
    COMMAND(cluster_join) \
    COMMAND(cluster_set) \
    COMMAND(cluster_rebalance) \
    COMMAND(cluster_backup) \
    COMMAND(cluster_recover) \
    COMMAND(cluster_shutdown) \
    COMMAND(cluster_upgrade) \
    COMMAND(host_connect) \
    COMMAND(host_disconnect) \
    COMMAND(host_name) \
    COMMAND(host_allow) \
    COMMAND(host_deny) \
    COMMAND(host_list) \
    COMMAND(fs_create) \
    COMMAND(fs_mount) \
    COMMAND(fs_unmount) \
    COMMAND(fs_status) \
    COMMAND(fs_check) \
    COMMAND(fs_delete) \
    COMMAND(fs_keep) \
    COMMAND(bench) \
    COMMAND(sim) \
    COMMAND(replay) \
    /* end of the list */
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command name##_command;
ALL_COMMANDS(DECLARE_COMMAND)

#include "tools/sim/setting.h"

#include "reactor/sim/sim.h"

static const struct schema_names *switch_position_names(void)
{
    static const char *const words[] = {"off", "on"};
    static const struct schema_names names = {.names = words, .count = 2};
    return &names;
}

const struct schema_names *key_choices(enum setting_key key)
{
    return key == KEY_JOURNAL                                        ? journal_mode_names()
           : key == KEY_STANDBY_PATHS                                ? standby_mode_names()
           : key == KEY_REBUILD_PAUSED || key == KEY_WAIT_FOR_SOURCE ? switch_position_names()
                                                                     : NULL;
}

#define FIELD(name) .offset_bytes = offsetof(struct shape, name)

const struct setting SETTINGS[] = {
    {"nodes", FIELD(nodes), .min = 3, .max = SIM_NODES_MAX},
    {"storage-nodes", FIELD(storage_nodes), .max = SIM_NODES_MAX},
    {"empty-nodes", FIELD(empty_nodes), .max = SIM_NODES_MAX},
    {"cores", FIELD(cores), .max = 8},
    {"spare-links", FIELD(spare_links), .max = SIM_LINKS_MAX - 1},
    {"frontend", FIELD(frontend), .names = fabric_names},
    {"backend", FIELD(backend), .names = fabric_names},
    {"drives", FIELD(drives), .min = 1, .max = SIM_DRIVES_MAX / 2},
    {"unused-drives", FIELD(unused_drives), .max = SIM_DRIVES_MAX / 2},
    {"ram-drives", FIELD(ram_drives), .max = SIM_DRIVES_MAX},
    {"network-drives", FIELD(network_drives), .max = SIM_DRIVES_MAX},
    {"plain-targets", FIELD(plain_targets), .names = switch_position_names},
    {"atomic", FIELD(atomic_bytes), .min = 512, .max = 4096},
    {"hosts", FIELD(hosts), .min = 1, .max = SIM_HOSTS_MAX},
    {"extra-queues", FIELD(extra_queues), .max = 15},
    {"volumes", FIELD(volumes), .min = 1, .max = SIM_VOLUMES_MAX},
    {"idle-volumes", FIELD(idle_volumes), .max = VOLUMES_MAX - 1},
    {"spread", FIELD(spread), .names = switch_position_names},
    {"raid", FIELD(level), .names = raid_level_names},
    {"data", FIELD(data), .min = 1, .max = MEMBERS_MAX},
    {"parity", FIELD(parity), .max = PARITY_MAX},
    {"failure-domain", FIELD(failure_domain), .names = failure_domain_names},
    {"objective", FIELD(aim), .names = aim_names},
    {"size", FIELD(volume_bytes), .min = 64 * KIB, .max = SIM_VOLUME_BYTES_MAX},
    {"chunk", FIELD(chunk_bytes), .min = CHUNK_BYTES_MIN, .max = CHUNK_BYTES_MAX},
    {"block-size", FIELD(block_bytes), .min = 512, .max = 4096},
    {"journal", FIELD(journal), .names = journal_mode_names},
    {"source-node", FIELD(source_node), .max = SIM_NODES_MAX},
    {"source-flaws", FIELD(source_flaws), .max = 100},
    {"commands", FIELD(commands), .max = 100000},
    {"depth", FIELD(depth), .min = 1, .max = 16},
    {"bulk", FIELD(bulk_percent), .max = 100},
    {"choppy", FIELD(choppy_percent), .max = 90},
    {"drift", FIELD(drift_ppm), .max = 100000},
    {"numa", FIELD(numa), .names = switch_position_names},
    {"digests", FIELD(digests), .names = switch_position_names},
    {"secured", FIELD(secured), .names = switch_position_names},
    {"codec", FIELD(through_codec), .names = switch_position_names},
    {0},
};

/* A scenario: the shape of a cluster, and a list of what happens to it. It owns its steps. */
#pragma once

#include "proto/admin.h"
#include "tools/sim/shape.h"

#include <stdio.h>

enum {
    SCENARIO_STEPS_MAX = 10000,
    STEP_TEXT_BYTES = 160,
};

/*
 * Each action, its word, and a letter per operand: N a node or all, n a node, m any machine,
 * d a drive, D perhaps another, v a volume, V a volume or all, l a link, w perhaps a network, p a
 * part of a drive, r a reserve and a time, k a key and its value, K a limit and its value, P a
 * pressure, s a size, L a layout, o an objective, e what is expected. Those from ACTION_MOVE on are
 * the operator's.
 */
#define ALL_ACTIONS(ACTION)                                 \
    ACTION(ACTION_CRASH, "crash", "N")                      \
    ACTION(ACTION_POWER_OFF, "power-off", "N")              \
    ACTION(ACTION_BLACKOUT, "blackout", "")                 \
    ACTION(ACTION_CRASH_WITH_HOSTS, "crash-with-hosts", "") \
    ACTION(ACTION_STOP, "stop", "N")                        \
    ACTION(ACTION_RESTART, "restart", "N")                  \
    ACTION(ACTION_PAUSE, "pause", "N")                      \
    ACTION(ACTION_RESUME, "resume", "N")                    \
    ACTION(ACTION_RESET, "reset", "mw")                     \
    ACTION(ACTION_ISOLATE, "isolate", "mw")                 \
    ACTION(ACTION_PARTITION, "partition", "mmw")            \
    ACTION(ACTION_BLOCK, "block", "mmw")                    \
    ACTION(ACTION_UNPLUG, "unplug", "nlw")                  \
    ACTION(ACTION_REJECT, "reject", "nlw")                  \
    ACTION(ACTION_STRAND, "strand", "mm")                   \
    ACTION(ACTION_HANG_UP, "hang-up", "mm")                 \
    ACTION(ACTION_HEAL, "heal", "w")                        \
    ACTION(ACTION_FAIL_QUEUES, "fail-queues", "m")          \
    ACTION(ACTION_PULL_ADAPTER, "pull-adapter", "m")        \
    ACTION(ACTION_FILL_ADAPTER, "fill-adapter", "m")        \
    ACTION(ACTION_MEND_ADAPTER, "mend-adapter", "m")        \
    ACTION(ACTION_REBOOT_TARGET, "reboot-target", "n")      \
    ACTION(ACTION_HIDE_TARGET, "hide-target", "n")          \
    ACTION(ACTION_HANG, "hang", "d")                        \
    ACTION(ACTION_SLOW, "slow", "d")                        \
    ACTION(ACTION_NARROW, "narrow", "d")                    \
    ACTION(ACTION_BREAK, "break", "d")                      \
    ACTION(ACTION_PULL, "pull", "d")                        \
    ACTION(ACTION_WARN, "warn", "d")                        \
    ACTION(ACTION_FILL, "fill", "d")                        \
    ACTION(ACTION_DESTROY, "destroy", "d")                  \
    ACTION(ACTION_MEND, "mend", "d")                        \
    ACTION(ACTION_SPOIL, "spoil", "dp")                     \
    ACTION(ACTION_CORRUPT, "corrupt", "dp")                 \
    ACTION(ACTION_ROT, "rot", "dp")                         \
    ACTION(ACTION_HANG_SOURCE, "hang-source", "")           \
    ACTION(ACTION_BREAK_SOURCE, "break-source", "")         \
    ACTION(ACTION_SWAP_SOURCE, "swap-source", "")           \
    ACTION(ACTION_MEND_SOURCE, "mend-source", "")           \
    ACTION(ACTION_HOG, "hog", "Nr")                         \
    ACTION(ACTION_BURST, "burst", "")                       \
    ACTION(ACTION_PRESS, "press", "vP")                     \
    ACTION(ACTION_EASE, "ease", "V")                        \
    ACTION(ACTION_SCRAPE, "scrape", "N")                    \
    ACTION(ACTION_TRESPASS, "trespass", "v")                \
    ACTION(ACTION_STORE_DOWN, "store-down", "N")            \
    ACTION(ACTION_STORE_UP, "store-up", "N")                \
    ACTION(ACTION_STORE_WIPE, "store-wipe", "")             \
    ACTION(ACTION_STORE_GARBLE, "store-garble", "")         \
    ACTION(ACTION_STORE_SNAPSHOT, "store-snapshot", "")     \
    ACTION(ACTION_STORE_ROLL_BACK, "store-roll-back", "")   \
    ACTION(ACTION_RECOVER, "recover", "")                   \
    ACTION(ACTION_CONTEND, "contend", "V")                  \
    ACTION(ACTION_USURP, "usurp", "V")                      \
    ACTION(ACTION_CONCEDE, "concede", "V")                  \
    ACTION(ACTION_SHARE, "share", "v")                      \
    ACTION(ACTION_UNSHARE, "unshare", "")                   \
    ACTION(ACTION_DRAIN, "drain", "n")                      \
    ACTION(ACTION_DRAIN_TO_REBOOT, "drain-to-reboot", "n")  \
    ACTION(ACTION_UNDRAIN, "undrain", "n")                  \
    ACTION(ACTION_REMOVE_NODE, "remove-node", "n")          \
    ACTION(ACTION_SHUTDOWN, "shutdown", "")                 \
    ACTION(ACTION_INSTALL, "install", "N")                  \
    ACTION(ACTION_ROLL_BACK, "roll-back", "N")              \
    ACTION(ACTION_UPGRADE, "upgrade", "")                   \
    ACTION(ACTION_REBALANCE, "rebalance", "")               \
    ACTION(ACTION_STOP_REBALANCE, "stop-rebalance", "")     \
    ACTION(ACTION_MOVE, "move", "vn")                       \
    ACTION(ACTION_CREATE, "create-extra", "")               \
    ACTION(ACTION_DELETE, "delete-extra", "")               \
    ACTION(ACTION_FORCE_START, "force-start", "V")          \
    ACTION(ACTION_ADD, "add", "d")                          \
    ACTION(ACTION_ADD_SPARE, "add-spare", "d")              \
    ACTION(ACTION_FAIL, "fail", "d")                        \
    ACTION(ACTION_RESTORE, "restore", "d")                  \
    ACTION(ACTION_REPLACE, "replace", "dD")                 \
    ACTION(ACTION_REMOVE, "remove", "d")                    \
    ACTION(ACTION_SET, "set", "k")                          \
    ACTION(ACTION_PROTECT, "protect", "V")                  \
    ACTION(ACTION_LIMIT, "limit", "VK")                     \
    ACTION(ACTION_RESIZE, "resize", "Vs")                   \
    ACTION(ACTION_MIGRATE, "migrate", "VL")                 \
    ACTION(ACTION_CANCEL, "cancel", "V")                    \
    ACTION(ACTION_WANT, "want", "Vo")                       \
    ACTION(ACTION_DEMOTE, "demote", "d")                    \
    ACTION(ACTION_SCRUB, "scrub", "V")                      \
    ACTION(ACTION_REPAIR, "repair", "V")                    \
    ACTION(ACTION_EXPECT, "expect", "e")

#define ACTION_CONSTANT(constant, word, operands) constant,
enum action {
    ALL_ACTIONS(ACTION_CONSTANT) ACTION_COUNT
};

const char *action_word(enum action action);
const char *action_operands(enum action action);

#define NETWORKS(VALUE)                 \
    VALUE(NETWORK_ALL, "all")           \
    VALUE(NETWORK_FRONTEND, "frontend") \
    VALUE(NETWORK_BACKEND, "backend")   \
    VALUE(NETWORK_CONTROL, "control")
SCHEMA_ENUM(network, NETWORKS)

#define PARTS(VALUE)                                                                        \
    VALUE(PART_DATA, "data")                                                                \
    VALUE(PART_PARITY, "parity")                                                            \
    VALUE(PART_TORN, "torn")             /* data, in rows whose parity is wrong just now */ \
    VALUE(PART_LABEL, "label")           /* one copy */                                     \
    VALUE(PART_SUPERBLOCK, "superblock") /* one copy */                                     \
    VALUE(PART_SUPERBLOCKS, "superblocks")                                                  \
    VALUE(PART_MAPS, "maps")                                                                \
    VALUE(PART_JOURNAL, "journal")
SCHEMA_ENUM(part, PARTS)

/* By enum reserve. */
const struct schema_names *reserve_words(void);

#define CONDITIONS(VALUE)                                                                         \
    VALUE(CONDITION_ONLINE, "online")                                                             \
    VALUE(CONDITION_DEGRADED, "degraded")                                                         \
    VALUE(CONDITION_OFFLINE, "offline")                                                           \
    VALUE(CONDITION_HOME, "home")           /* online, and on its home node */                    \
    VALUE(CONDITION_SERVING, "serving")     /* each host has had a new write done */              \
    VALUE(CONDITION_ON, "on")               /* accessible on the step's machine */                \
    VALUE(CONDITION_OPTIMIZED, "optimized") /* ANA says so on its owner, and on no other node */  \
    VALUE(CONDITION_CONNECTED, "connected") /* no host has had to connect to its owner anew */    \
    VALUE(CONDITION_UNHARMED,                                                                     \
          "unharmed")               /* online, at the epoch that it had when the step began */    \
    VALUE(CONDITION_CLEAN, "clean") /* with its home node, and online unless it is offline */     \
    VALUE(CONDITION_REBUILDING, "rebuilding")                                                     \
    VALUE(CONDITION_MOVING, "moving")         /* the map gives it a newcomer */                   \
    VALUE(CONDITION_PLACED, "placed")         /* within its objectives, with no newcomer */       \
    VALUE(CONDITION_PROMOTED, "promoted")     /* its owner says that a newcomer holds its role */ \
    VALUE(CONDITION_RECOVERING, "recovering") /* a recovery has begun since the step did */       \
    VALUE(CONDITION_MIGRATING, "migrating")   /* the map gives it a destination */                \
    VALUE(CONDITION_COPYING, "copying")       /* which is online */                               \
    VALUE(CONDITION_RESUMABLE, "resumable")   /* and has a watermark */                           \
    VALUE(CONDITION_IN_STEP, "in-step")       /* its owner says so */                             \
    VALUE(CONDITION_MIGRATED, "migrated")     /* to the layout that was asked for */              \
    VALUE(CONDITION_STEADY, "steady")         /* no migration is under way or asked for */        \
    VALUE(CONDITION_RELEASED, "released")     /* the map says that its source is copied */        \
    VALUE(CONDITION_ADOPTED, "adopted")       /* and nothing is left of the adoption */           \
    VALUE(CONDITION_RECOVERED, "recovered")   /* the store has a map again */                     \
    VALUE(CONDITION_SCRUBBED, "scrubbed")     /* no scrub is under way or asked for */            \
    VALUE(CONDITION_READABLE, "readable")     /* every page that was spoilt has been rewritten */ \
    VALUE(CONDITION_GROWN, "grown")       /* each host has learnt the size that was asked for */  \
    VALUE(CONDITION_LIMITED, "limited")   /* its owner has the limits that were asked for */      \
    VALUE(CONDITION_AT_LIMIT, "at-limit") /* these four are over the whole time: see gauge.h */   \
    VALUE(CONDITION_TIMED, "timed")                                                               \
    VALUE(CONDITION_PROMPT, "prompt")                                                             \
    VALUE(CONDITION_FED, "fed")                                                                   \
    VALUE(CONDITION_VERIFIED, "verified")         /* a host has read all of it */                 \
    VALUE(CONDITION_READ_LOCALLY, "read-locally") /* and no node has read from another */         \
    VALUE(CONDITION_WRITTEN, "written")           /* or has written all of it */                  \
    VALUE(CONDITION_OK, "ok") /* four are about the cluster: two by `braid status`, */            \
    VALUE(CONDITION_WARNING, "warning")                                                           \
    VALUE(CONDITION_REBALANCING, "rebalancing") /* and two by the map */                          \
    VALUE(CONDITION_BALANCED, "balanced")                                                         \
    VALUE(CONDITION_WORKING, "working") /* four are about a drive: two by the status, */          \
    VALUE(CONDITION_FAILED, "failed")                                                             \
    VALUE(CONDITION_EMPTY, "empty") /* and two by the map */                                      \
    VALUE(CONDITION_GONE, "gone")                                                                 \
    VALUE(CONDITION_DRAINED, "drained") /* and these are about a node */                          \
    VALUE(CONDITION_IN_SERVICE, "in-service")                                                     \
    VALUE(CONDITION_REMOVED, "removed")                                                           \
    VALUE(CONDITION_UPGRADED, "upgraded")                                                         \
    VALUE(CONDITION_STOPPED, "stopped")
SCHEMA_ENUM(condition, CONDITIONS)

enum timing {
    TIMING_WITH,  /* together with the step before */
    TIMING_AT,    /* `time_ns` from the start of the load */
    TIMING_AFTER, /* `time_ns` from when every earlier step is done and every expectation met */
};

#define EVERY UINT32_MAX

/* What a migration changes. Whatever is 0 stays, so enums and nodes count from 1. */
struct relayout {
    uint32_t level;
    uint32_t failure_domain;
    uint64_t data;
    uint64_t parity;
    uint64_t chunk_bytes;
    uint32_t home;
    uint32_t first_node;  /* members lie on it and those that follow, or else where braid likes */
    uint32_t first_drive; /* from 0 */
};

/* A load that hosts keep up. */
struct pressure {
    bool writes;
    uint64_t bytes;
    uint64_t depth; /* 0 for none */
    uint32_t host;  /* from 1, or 0 for every one */
};

/* Everything counts from 0. Machines are numbered as in tools/sim/shape.h. */
struct step {
    enum timing timing;
    uint64_t time_ns;
    enum action action;
    uint32_t machine;       /* or EVERY node */
    uint32_t other_machine; /* or EVERY, for a replacement by any drive */
    uint32_t drive;
    uint32_t other_drive;
    uint32_t volume; /* or EVERY */
    uint32_t link;
    enum network network;
    enum part part;
    uint32_t reserve;
    enum setting_key key;
    uint64_t value; /* of the key, a size, or an enum aim */
    struct relayout relayout;
    struct pressure pressure;
    enum condition condition;
    uint64_t within_ns; /* or for how long */
    bool throughout;    /* the condition must hold all that time, not just once */
    bool optional;      /* the step only waits for it, and at most that long */
};

struct scenario {
    struct shape shape;
    uint32_t steps_count;
    struct step *steps;
};

/* An owner's failover, then other faults, in a cluster that the seed picks. */
void scenario_generate(struct scenario *scenario, uint64_t seed);

/* The seed picks what the text leaves open. On failure there is nothing to free. */
bool scenario_parse(struct scenario *scenario, uint64_t seed, const char *text, size_t text_bytes,
                    struct problem *problem);

/* Writes a file that parses, with any seed, to the same scenario. */
void scenario_print(const struct scenario *scenario, FILE *file);

void scenario_free(struct scenario *scenario);

/* Whether it makes trouble, rather than ends it or expects something. */
bool step_is_fault(const struct step *step);

static inline bool key_is_time(enum setting_key key)
{
    return key == KEY_REBUILD_AFTER || key == KEY_SCRUB_EVERY;
}

/* These write what a scenario file would say, less any time, and return `text`. */
const char *machine_format(const struct shape *shape, uint32_t machine, char text[NAME_BYTES]);
const char *drive_format(uint32_t node, uint32_t drive, char text[DRIVE_NAME_BYTES]);
const char *step_format(const struct shape *shape, const struct step *step,
                        char text[STEP_TEXT_BYTES]);

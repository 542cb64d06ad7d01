/*
 * The simulated side of the seam: machines, networks, devices and a store, on one thread and in
 * virtual time. All that happens follows from the seed.
 *
 *     struct sim *sim = sim_create(&(struct sim_options){.seed = 1});
 *     struct sim_machine *machine = sim_add_machine(sim, "node1", "192.0.2.1");
 *     struct core *const *cores = sim_start(machine, 2);
 *     int32_t listener = sim_listen(machine, 4420);
 *     ... spawn actors on the cores, and send them messages ...
 *     sim_run(sim, SECOND_NS);
 *     sim_destroy(sim);
 *
 * Call these between runs. Only those that read, sim_random() and sim_interrupt() suit a handler.
 * The sim owns its machines and devices.
 */
#pragma once

#include "reactor/core.h"

/* What every wall clock shows when a simulation begins: 2030-01-01, 00:00 UTC. */
#define SIM_START_UNIX_NS (1893456000 * SECOND_NS)

enum {
    SIM_LINKS_MAX = 3
};

struct sim;
struct sim_machine;
struct sim_device;

struct sim_options {
    uint64_t seed;
    uint64_t core_buffer_bytes; /* for buffer_reserves_for(); 0 gives the least */
    uint32_t choppy_percent;    /* of sends and receives that are cut short for no reason */
    uint32_t drift_ppm;         /* the most that a machine's clock gains or loses */

    /* All optional. `observe` sees every message just before its handler does. */
    void *context;
    enum log_level log_level;
    void (*log)(void *context, const struct core *core, enum log_level level, const char *text);
    void (*observe)(void *context, const struct actor *actor, const struct message *message);
};

struct sim *sim_create(const struct sim_options *options);
void sim_destroy(struct sim *sim);

/* Lets time pass, until `duration_ns` is over or a handler calls sim_interrupt(). */
void sim_run(struct sim *sim, uint64_t duration_ns);
void sim_interrupt(struct sim *sim);

/* True time, from 0. Each machine's cores see a clock of their own. */
uint64_t sim_now_ns(const struct sim *sim);

/* From 0 to `limit` - 1. */
uint64_t sim_random(struct sim *sim, uint64_t limit);

/* Machines. Each starts with one link, at `host`, and runs at most one process. */
struct sim_machine *sim_add_machine(struct sim *sim, const char *name, const char *host);
const char *sim_machine_name(const struct sim_machine *machine);
struct sim_machine *sim_machine_of(const struct core *core);
uint64_t sim_source_of(const struct sim_machine *machine); /* as those that accept it see it */

/* A connection to the address of a machine's Nth link uses the Nth link at both ends. */
void sim_add_link(struct sim_machine *machine, const char *host);

/* In place of the options' core_buffer_bytes, from its next start. */
void sim_set_buffer_bytes(struct sim_machine *machine, uint64_t core_bytes);

/* Powers the machine if need be, and starts a process with no actors and no handles. */
struct core *const *sim_start(struct sim_machine *machine, uint32_t core_count);

/* False once the process has crashed, lost its power or called seam_stop(). */
bool sim_running(const struct sim_machine *machine);

/* What the last process gave to seam_stop(), or -1. */
int sim_exit_status(const struct sim_machine *machine);

/* Destroys the process. Its streams are reset; its writes in flight are lost, whole or torn. */
void sim_crash(struct sim_machine *machine);

/* As a crash, but nothing is heard from the machine until sim_start(). */
void sim_cut_power(struct sim_machine *machine);

/* A paused process runs no handler. Its clock, sockets and devices carry on. */
void sim_pause(struct sim_machine *machine, bool paused);

/* Listeners of the running process, or -EADDRINUSE. Any machine can reach a Unix socket. */
int32_t sim_listen(struct sim_machine *machine, uint16_t port);
int32_t sim_listen_on(struct sim_machine *machine, uint32_t link, uint16_t port);
int32_t sim_listen_unix(struct sim_machine *machine, const char *path);

/*
 * Stalls, or lets through again, what travels one way between two machines on the connections to
 * `port` (0 for all). Nothing is lost and nothing is reset.
 */
void sim_block(struct sim_machine *from, struct sim_machine *to, uint16_t port, bool blocked);
void sim_unblock_all(struct sim *sim);

/*
 * Stalls all that uses one link of a machine on the connections to `port` (0 for all). With
 * `rejecting`, those are reset and new ones refused. It lasts until sim_unblock_all() or this.
 */
void sim_cut_link(struct sim_machine *machine, uint32_t link, uint16_t port, bool rejecting);
void sim_mend_links(struct sim *sim, uint16_t port);

/* Resets the machine's connections to `port` (0 for all), whichever end it has. */
void sim_reset_streams(struct sim_machine *machine, uint16_t port);

/*
 * `from` sees a reset of the connections that it made to `to`, which sees none. What was on its
 * way there arrives after sim_unblock_all().
 */
void sim_strand_streams(struct sim_machine *from, struct sim_machine *to);

/* The same, but what `from` has sent arrives, and its close behind that. */
void sim_give_up_streams(struct sim_machine *from, struct sim_machine *to);

/* How many streams on connections to `port` (0 for all) the machine has not closed. */
uint32_t sim_open_streams(const struct sim_machine *machine, uint16_t port);

/* Devices keep their content through crashes, and take memory only where they are written. */
struct sim_device_options {
    uint64_t size_bytes;   /* a multiple of 4096 */
    uint32_t sector_bytes; /* 512 or 4096 */
    uint32_t atomic_bytes; /* writes that are cut off tear at these bounds; 0 for the sector */
    bool garbage;          /* what was never written reads as noise, not as zeroes */
    uint64_t blank_bytes;  /* but for this much at each end */
    bool in_memory;        /* where another device would hang, it is slow */
};

enum sim_device_fault {
    SIM_DEVICE_HEALTHY,
    SIM_DEVICE_DEAD, /* everything fails with -EIO */
    SIM_DEVICE_HUNG, /* nothing completes until the fault changes */
    SIM_DEVICE_SLOW,
    SIM_DEVICE_NARROW, /* its data passes in order, at 25 MB a second */
    SIM_DEVICE_FULL,   /* writes that need new space fail with -ENOSPC */
    SIM_DEVICE_PULLED, /* it cannot be opened, and a handle stays dead even once it is back */
};

struct sim_device *sim_add_device(struct sim *sim, const struct sim_device_options *options);
const struct sim_device_options *sim_device_options(const struct sim_device *device);

/* A handle for the running process, or -EBUSY if a process has it open. */
int32_t sim_open_device(struct sim_machine *machine, struct sim_device *device);
void sim_device_set_fault(struct sim_device *device, enum sim_device_fault fault);

/* Reading the 4096 bytes around this offset fails with -EIO until they are written again. */
void sim_device_spoil(struct sim_device *device, uint64_t offset_bytes);
bool sim_device_is_spoiled(const struct sim_device *device, uint64_t offset_bytes);

/* Reads from this offset on fail with -EIO, however often it is written. 0 ends that. */
void sim_device_wear_out(struct sim_device *device, uint64_t offset_bytes);

/*
 * Lets OPERATION_OPEN find the device at `path` on this machine, in place of what was there and of
 * where it was. With a NULL machine it is nowhere. A process that has it open is not disturbed.
 */
void sim_attach_device(struct sim_machine *machine, struct sim_device *device, const char *path);

/* What OPERATION_OPEN finds out beside the content, which these neither follow nor change. */
struct sim_device_traits {
    bool mounted;
    bool braid_volume;
    bool precious;                   /* to open it other than read-only fails the run */
    char signature[SIGNATURE_BYTES]; /* such as "xfs"; OPERATION_WIPE empties it */
    /* For a path that is a PCI address. Opening and closing change both. */
    bool bound_to_vfio;
    uint32_t seizures;
    /* With a serial number it is an NVMe drive, and has the rest. With a slot it has a light. */
    struct nameplate nameplate;
    uint8_t critical_warning;
    uint8_t wear_percent;
    bool light_on;
};

/* To read or to change. */
struct sim_device_traits *sim_device_traits(struct sim_device *device);
bool sim_device_is_open(const struct sim_device *device);

/* Behind the back of whoever has it open; at any alignment. */
void sim_device_peek(const struct sim_device *device, uint64_t offset_bytes, void *data,
                     size_t bytes);
void sim_device_poke(struct sim_device *device, uint64_t offset_bytes, const void *data,
                     size_t bytes);

/*
 * While a machine cannot reach the store, its operations fail after a while, and a swap that
 * fails may have happened all the same.
 */
void sim_block_store(struct sim_machine *machine, bool blocked);

/* The store's value, which is good until the next run. */
const void *sim_store_value(const struct sim *sim, size_t *size_bytes, uint64_t *revision);

/* As a swap from outside would. */
void sim_store_put(struct sim *sim, const void *value, size_t size_bytes);

/* As if the store had been made anew, or restored. Watches learn of it only by timing out. */
void sim_store_replace(struct sim *sim, const void *value, size_t size_bytes, uint64_t revision);

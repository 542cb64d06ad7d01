#include "tools/braid/frontend.h"
#include "tools/braid/client.h"

#include "actors/host.h"
#include "proto/nvme.h"
#include "tools/key_file.h"
#include "transports/rdma_failure.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>

#define RECONNECT_DELAY_NS (250 * MILLISECOND_NS)

uint64_t frontend_random(void)
{
    uint64_t number = 0;
    ssize_t bytes = getrandom(&number, sizeof(number), 0);
    assert(bytes == sizeof(number));
    return number;
}

/* Every host has two sockets or more to every node. */
static void allow_many_sockets(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

struct runtime *frontend_runtime(uint32_t core_count, uint64_t buffer_bytes,
                                 struct problem *problem)
{
    struct runtime_options options = {
        .core_count = core_count,
        .reserves.bytes[RESERVE_FRONT] = roundup(buffer_bytes, (uint64_t)BUFFER_BYTES_MAX),
        .log_level = LOG_LEVEL_ERROR,
    };
    allow_many_sockets();
    struct runtime *runtime = runtime_create(&options);
    if (runtime == NULL)
        refuse(problem,
               "cannot start %u I/O threads: %s; check this user's limits with `ulimit -a`",
               core_count, strerror(errno));
    return runtime;
}

/* An address that does not parse may be of a transport that only a newer braid has. */
static uint32_t list_addresses(const struct cluster_status *status, struct address *addresses)
{
    struct problem ignored;
    uint32_t count = 0;
    for (uint32_t node = 0; node < status->nodes_count; node++)
        for (uint32_t i = 0; i < status->nodes[node].listen_count; i++)
            count += address_parse(status->nodes[node].listen[i], &addresses[count], &ignored);
    return count;
}

/* Whoever may use the admin socket can read the node's key file, too. */
static bool give_key(struct core *core, const struct cluster_status *status,
                     struct problem *problem)
{
    static struct cluster_key key;
    core->key = &key;
    return key_file_read(status->key_file, &key, problem) &&
           key_file_matches(status->key_file, &key, status->key_fingerprint, problem);
}

static actor_id spawn_host(struct core *core, const struct invocation *call,
                           const struct cluster_status *status, uint32_t io_queues,
                           struct uuid host_id, struct problem *problem)
{
    if (status->secured && !give_key(core, status, problem))
        return 0;
    char nqn[NQN_TEXT_BYTES];
    (void)snprintf(nqn, sizeof(nqn), CLIENT_NQN_PREFIX "%016" PRIx64, frontend_random());
    struct address *addresses =
        allocate(status->nodes_count, NODE_ADDRESSES_MAX * sizeof(*addresses));
    struct host_setup setup = {
        .addresses = addresses,
        .address_count = list_addresses(status, addresses),
        .subsystem_nqn = status->subsystem,
        .host_nqn = nqn,
        .host_id = host_id,
        .credential.kind = status->secured ? CREDENTIAL_DERIVED : CREDENTIAL_NONE,
        .digests = option_given(call, "digests"),
        .needs_adapter = true,
        .extra_io_queues = io_queues - 1,
        .keep_alive_ns = option_number(call, "keep-alive"),
        .reconnect_delay_ns = RECONNECT_DELAY_NS,
        .patience_ns = option_number(call, "timeout"),
    };
    actor_id host = setup.address_count > 0 ? host_spawn(core, &setup) : 0;
    if (host == 0)
        refuse(problem, "no node has a front end that this braid can use; see `braid node list`");
    free(addresses);
    return host;
}

actor_id frontend_spawn_host(struct core *core, const struct invocation *call,
                             const struct cluster_status *status, uint32_t io_queues,
                             struct problem *problem)
{
    return spawn_host(core, call, status, io_queues, (struct uuid){{0}}, problem);
}

actor_id frontend_spawn_host_as(struct core *core, const struct invocation *call,
                                const struct cluster_status *status, const struct uuid *host_id,
                                struct problem *problem)
{
    return spawn_host(core, call, status, 1, *host_id, problem);
}

bool frontend_check_volume(const struct volume_status *volume, struct problem *problem)
{
    uint32_t block_bytes = volume->block_bytes;
    if (volume->nsid == 0 || volume->nsid > VOLUMES_MAX || block_bytes < 512 ||
        block_bytes > BUFFER_PAGE_BYTES || !powerof2(block_bytes) ||
        volume->size_bytes % block_bytes != 0)
        return refuse(problem,
                      "volume %s has a form that this braid cannot use; run the braid that came "
                      "with the nodes' braidd",
                      volume->name);
    return true;
}

bool frontend_may_write(const struct volume_status *volume, struct problem *problem)
{
    if (!check_no_filesystem(volume, problem))
        return false;
    return !volume->protected ||
           refuse(problem,
                  "%s is protected; to write to it, run braid volume set %s protected=false",
                  volume->name, volume->name);
}

bool frontend_refuse_io(struct problem *problem, const struct volume_status *volume, bool writing,
                        uint64_t offset_bytes, uint64_t bytes, uint16_t status)
{
    const char *verb = writing ? "write" : "read";
    if (status == STATUS_INACCESSIBLE)
        return refuse(problem,
                      "cannot %s %s at offset %" PRIu64 ": no node served it in time; see why "
                      "with `braid status`, or wait longer with --timeout",
                      verb, volume->name, offset_bytes);
    if (status == STATUS_NO_ADAPTER || status == STATUS_NO_LOCKED_MEMORY)
        return refuse(problem, "cannot %s %s, which is served over RDMA alone: %s", verb,
                      volume->name,
                      rdma_failure_text(status == STATUS_NO_ADAPTER ? ENODEV : ENOMEM));
    if (status == STATUS_RESERVATION_CONFLICT)
        return refuse(problem, "cannot %s %s: a host has reserved it; see `braid volume show %s`",
                      verb, volume->name, volume->name);
    uint16_t media_error = writing ? STATUS_WRITE_FAULT : STATUS_READ_ERROR;
    if (volume->source.given_up && (status | NVME_SC_DNR) == media_error)
        return refuse(problem,
                      "cannot %s %s: some of the %" PRIu64 " bytes at offset %" PRIu64
                      " are lost, or were never copied from its source; see `braid status`",
                      verb, volume->name, bytes, offset_bytes);
    if ((status | NVME_SC_DNR) == STATUS_READ_ERROR)
        return refuse(problem,
                      "cannot %s %s: some of the %" PRIu64 " bytes at offset %" PRIu64
                      " cannot be reconstructed; write those blocks afresh",
                      verb, volume->name, bytes, offset_bytes);
    return refuse(problem,
                  "cannot %s %s at offset %" PRIu64 ": NVMe status %#x; check `braid status` "
                  "and the owner's log",
                  verb, volume->name, offset_bytes, status);
}

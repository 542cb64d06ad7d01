#include "tools/braidd/claims.h"

#include "reactor/real/clock.h"
#include "reactor/real/rdma/verbs.h"
#include "reactor/real/socket.h"
#include "reactor/real/topology.h"
#include "tools/braidd/drives.h"
#include "tools/braidd/known_paths.h"
#include "tools/braidd/security.h"
#include "tools/store.h"
#include "transports/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* If this fails, creating the file fails too and says why. */
static void make_directory_for(const char *path)
{
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof(copy), "%s", path);
    (void)mkdir(dirname(copy), 0755);
}

/* A descriptor or a negated errno. A node that stops meanwhile unlinks the file we waited for. */
static int open_locked(const char *path)
{
    uint64_t deadline_ns = patience_deadline_ns();
    do {
        int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
        if (file < 0)
            return -errno;
        struct stat status;
        int result = patience_lock(file);
        if (result == 0 && fstat(file, &status) == 0 && status.st_nlink > 0)
            return file;
        close(file);
        if (result < 0)
            return result;
    } while (patience_pause(deadline_ns));
    return -EBUSY;
}

static bool take_pid_file(struct claims *claims, struct problem *problem)
{
    const char *path = claims->config->pid_file;
    if (path[0] == '\0')
        return true;
    make_directory_for(path);
    int file = open_locked(path);
    if (file == -EBUSY)
        return refuse(problem, "%s is already running, as %s is locked; stop that process first",
                      claims->config->name, path);
    if (file < 0)
        return refuse(problem, "cannot create the pid file %s (%s); correct 'pid-file'", path,
                      strerror(-file));
    claims->pid_file = file;
    /* Overwriting needs no free space, so a node can restart on a full disk. */
    int bytes = dprintf(file, "%d\n", getpid());
    if (bytes < 0 || ftruncate(file, bytes) != 0)
        return refuse(problem, "cannot write the pid file %s (%s); make room or change 'pid-file'",
                      path, strerror(errno));
    return true;
}

static bool take_store(struct claims *claims, struct problem *problem)
{
    claims->store = store_open(claims->config, NULL, problem);
    return claims->store != NULL;
}

static bool refuse_port(struct problem *problem, const char *key, const char *address, int error)
{
    if (error == EADDRINUSE)
        return refuse(problem, "%s %s: port in use; stop what listens there or choose another", key,
                      address);
    if (error == EADDRNOTAVAIL)
        return refuse(problem, "%s %s: not an address of this machine; give one that is", key,
                      address);
    return refuse(problem, "%s %s: cannot listen (%s); choose another address or port", key,
                  address, strerror(error));
}

static bool take_ports(const char *key, const struct config_network *network,
                       struct network_setup *setup, struct problem *problem)
{
    for (; setup->count < network->count; setup->count++) {
        const struct address *address = &network->addresses[setup->count];
        struct port_setup *port = &setup->ports[setup->count];
        struct endpoint endpoint = endpoint_of(address);
        address_format(address, port->address);
        if (endpoint.rdma)
            continue;
        port->listener = socket_listen(&endpoint);
        if (port->listener < 0)
            return refuse_port(problem, key, port->address, -port->listener);
    }
    return true;
}

static bool take_rdma_ports(struct runtime *runtime, const char *key,
                            const struct config_network *network, struct network_setup *setup,
                            struct problem *problem)
{
    for (uint32_t i = 0; i < network->count; i++) {
        struct port_setup *port = &setup->ports[i];
        struct endpoint endpoint = endpoint_of(&network->addresses[i]);
        if (!endpoint.rdma)
            continue;
        struct verbs_port found;
        (void)verbs_find_port(&endpoint, &found);
        port->adapter_place = numa_place_of(found.numa_node);
        port->listener = verbs_listen(runtime, &endpoint);
        if (port->listener >= 0)
            continue;
        const char *advice = verbs_advice(-port->listener);
        return advice != NULL ? refuse(problem, "%s %s: %s", key, port->address, advice)
                              : refuse_port(problem, key, port->address, -port->listener);
    }
    return true;
}

bool claims_take_rdma(struct claims *claims, struct runtime *runtime, struct problem *problem)
{
    const struct config *config = claims->config;
    struct node_setup *setup = &claims->setup;
    return take_rdma_ports(runtime, "frontend", &config->frontend, &setup->frontend, problem) &&
           take_rdma_ports(runtime, "backend", &config->backend, &setup->backend, problem);
}

static bool take_admin_socket(struct claims *claims, struct problem *problem)
{
    const char *path = claims->config->socket;
    make_directory_for(path);
    int32_t listener = socket_listen_unix(path);
    claims->setup.admin_listener = listener;
    if (listener == -EADDRINUSE)
        return refuse(problem, "another process listens on %s; stop it or change 'socket'", path);
    if (listener == -ENOTSOCK)
        return refuse(problem, "%s exists and is not a socket; move it or change 'socket'", path);
    if (listener < 0)
        return refuse(problem, "cannot create the admin socket %s (%s); change 'socket'", path,
                      strerror(-listener));
    return true;
}

bool claims_take(struct claims *claims, const struct config *config, struct problem *problem)
{
    *claims = (struct claims){.config = config, .pid_file = -1, .setup.admin_listener = -1};
    struct node_setup *setup = &claims->setup;
    memcpy(setup->cluster_name, config->cluster, NAME_BYTES);
    memcpy(setup->name, config->name, NAME_BYTES);
    memcpy(setup->rack, config->rack, NAME_BYTES);
    memcpy(setup->tier, config->tier, TIER_BYTES);
    setup->may_found = !config_uses_etcd(config);
    for (uint32_t i = 0; i < config->cpu_count; i++)
        setup->core_places[i] = numa_place_of(topology_node_of_cpu(config->cpus[i]));
    known_paths_load(config, setup);
    return take_pid_file(claims, problem) && take_store(claims, problem) &&
           drives_claim(config, claims->store, setup, problem) &&
           take_ports("frontend", &config->frontend, &setup->frontend, problem) &&
           take_ports("backend", &config->backend, &setup->backend, problem) &&
           take_ports("control", &config->control, &setup->control, problem) &&
           take_ports("metrics", &config->metrics, &setup->metrics, problem) &&
           security_take(config, &claims->key, setup, problem) &&
           take_admin_socket(claims, problem);
}

static void release_ports(const struct network_setup *network)
{
    for (uint32_t i = 0; i < network->count; i++)
        if (address_text_transport(network->ports[i].address) == TRANSPORT_TCP)
            close(network->ports[i].listener);
}

/* The pid file goes last: once it is free, so is everything else. */
void claims_release(struct claims *claims)
{
    const struct node_setup *setup = &claims->setup;
    if (setup->admin_listener >= 0) {
        (void)unlink(claims->config->socket);
        close(setup->admin_listener);
    }
    release_ports(&setup->metrics);
    release_ports(&setup->control);
    release_ports(&setup->backend);
    release_ports(&setup->frontend);
    if (claims->store != NULL)
        claims->store->destroy(claims->store);
    drives_release(setup);
    if (claims->pid_file >= 0) {
        (void)unlink(claims->config->pid_file);
        close(claims->pid_file);
    }
}

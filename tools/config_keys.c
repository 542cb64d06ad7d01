#include "tools/config_parts.h"

#include "cluster/objectives.h"
#include "reactor/pci_address.h"
#include "reactor/real/log.h"
#include "tools/units.h"

#include <string.h>
#include <strings.h>

#define MEMORY_MAX_BYTES (64 * GIB)
#define TRACE_MIN_BYTES MIB
#define POLL_MAX_NS (10 * MILLISECOND_NS)

static bool set_cluster(struct config_parser *parser, const char *value)
{
    return config_take_name(parser, "cluster", value, parser->config->cluster);
}

static bool set_name(struct config_parser *parser, const char *value)
{
    return config_take_name(parser, "node", value, parser->config->name);
}

static bool set_rack(struct config_parser *parser, const char *value)
{
    return config_take_name(parser, "rack", value, parser->config->rack);
}

static bool set_tier(struct config_parser *parser, const char *value)
{
    (void)snprintf(parser->config->tier, TIER_BYTES, "%.*s", TIER_BYTES - 1, value);
    return tier_check(value, parser->problem);
}

static bool set_store(struct config_parser *parser, const char *value)
{
    if (strncasecmp(value, ETCD_SCHEME, strlen(ETCD_SCHEME)) == 0)
        return etcd_address_parse(value, &parser->config->etcd, parser->problem);
    if (strncasecmp(value, "dir://", strlen("dir://")) != 0)
        return refuse(parser->problem,
                      "'%s' is not a supported store; write etcd://HOST:PORT,... or dir://PATH",
                      value);
    return config_take_path(parser, value + strlen("dir://"), parser->config->store_directory);
}

static bool set_store_ca(struct config_parser *parser, const char *value)
{
    return config_take_path(parser, value, parser->config->store_ca);
}

static bool set_store_cert(struct config_parser *parser, const char *value)
{
    return config_take_path(parser, value, parser->config->store_cert);
}

static bool set_store_key(struct config_parser *parser, const char *value)
{
    return config_take_path(parser, value, parser->config->store_key);
}

static bool add_frontend(struct config_parser *parser, const char *value)
{
    return config_take_address(parser, value, &parser->config->frontend);
}

static bool add_backend(struct config_parser *parser, const char *value)
{
    return config_take_address(parser, value, &parser->config->backend);
}

static bool check_tcp(struct config_parser *parser, const char *value)
{
    return address_text_transport(value) == TRANSPORT_TCP ||
           refuse(parser->problem,
                  "'%s': only frontend and backend can use RDMA; write this one without rdma://",
                  value);
}

static bool add_control(struct config_parser *parser, const char *value)
{
    return check_tcp(parser, value) && config_take_address(parser, value, &parser->config->control);
}

/* Nobody is told this address, so it may be a wildcard. */
static bool set_metrics(struct config_parser *parser, const char *value)
{
    struct config_network *metrics = &parser->config->metrics;
    metrics->count = 1;
    return check_tcp(parser, value) &&
           address_parse(value, &metrics->addresses[0], parser->problem);
}

static bool add_drive(struct config_parser *parser, const char *value)
{
    struct config *config = parser->config;
    size_t name_length = strcspn(value, CONFIG_BLANKS ":");
    const char *colon = value + name_length + strspn(value + name_length, CONFIG_BLANKS);
    if (is_pci_address(value))
        return refuse(parser->problem, "'%s' has no name; write drive1:%s", value, value);
    if (*colon != ':' || value[0] == '/')
        return refuse(parser->problem, "'%s' is not NAME:PATH; write one like drive1:/dev/nvme1n1",
                      value);
    if (config->drive_count == NODE_DRIVES_MAX)
        return refuse(parser->problem, "a node has at most %d drives; remove this one",
                      NODE_DRIVES_MAX);
    struct config_drive *drive = &config->drives[config->drive_count];
    char name[2 * NAME_BYTES];
    (void)snprintf(name, sizeof(name), "%.*s", (int)name_length, value);
    if (!config_take_name(parser, "drive", name, drive->name) ||
        !config_take_device(parser, colon + 1 + strspn(colon + 1, CONFIG_BLANKS), drive->path))
        return false;
    for (uint32_t i = 0; i < config->drive_count; i++)
        if (strcmp(config->drives[i].name, drive->name) == 0)
            return refuse(parser->problem, "two drives are named '%s'; rename one", drive->name);
    config->drive_count++;
    return true;
}

static bool set_atomic_write(struct config_parser *parser, const char *value)
{
    uint64_t bytes = 0;
    if (!size_parse(value, &bytes, parser->problem))
        return false;
    if (bytes < 512 || bytes > MIB || !powerof2(bytes))
        return refuse(parser->problem,
                      "'%s' is not a power of two from 512 to 1M; write one like 4K", value);
    parser->config->atomic_bytes = (uint32_t)bytes;
    return true;
}

static bool set_socket(struct config_parser *parser, const char *value)
{
    return config_take_path(parser, value, parser->config->socket);
}

static bool set_pid_file(struct config_parser *parser, const char *value)
{
    return config_take_path(parser, value, parser->config->pid_file);
}

static bool set_memory_max(struct config_parser *parser, const char *value)
{
    uint64_t *bytes = &parser->config->memory_max_bytes;
    if (!size_parse(value, bytes, parser->problem))
        return false;
    if (*bytes < PROGRAM_BYTES + CORE_MEMORY_MIN_BYTES || *bytes > MEMORY_MAX_BYTES)
        return refuse(parser->problem, "'%s' is out of range; give from %s to %s", value,
                      SIZE_TEXT(PROGRAM_BYTES + CORE_MEMORY_MIN_BYTES),
                      SIZE_TEXT(MEMORY_MAX_BYTES));
    return true;
}

static bool set_key_file(struct config_parser *parser, const char *value)
{
    return config_take_path(parser, value, parser->config->key_file);
}

static bool set_open_to_all(struct config_parser *parser, const char *value)
{
    return config_take_switch(parser, value, &parser->config->open_to_all);
}

static bool set_converged(struct config_parser *parser, const char *value)
{
    return config_take_switch(parser, value, &parser->config->converged);
}

static bool set_io_uring(struct config_parser *parser, const char *value)
{
    return config_take_switch(parser, value, &parser->config->io_uring);
}

static bool set_poll(struct config_parser *parser, const char *value)
{
    uint64_t *ns = &parser->config->poll_ns;
    return time_parse(value, ns, parser->problem) &&
           (*ns <= POLL_MAX_NS ||
            refuse(parser->problem, "'%s' is too long to poll; give from 0 to 10ms", value));
}

static bool set_log_level(struct config_parser *parser, const char *value)
{
    for (enum log_level level = LOG_LEVEL_ERROR; level <= LOG_LEVEL_DEBUG; level++)
        if (strcasecmp(value, log_level_name(level)) == 0) {
            parser->config->log_level = level;
            return true;
        }
    return refuse(parser->problem, "'%s' is not a log level; write error, warning, info or debug",
                  value);
}

static bool set_trace(struct config_parser *parser, const char *value)
{
    return config_take_path(parser, value, parser->config->trace);
}

static bool set_trace_max(struct config_parser *parser, const char *value)
{
    uint64_t *bytes = &parser->config->trace_max_bytes;
    return size_parse(value, bytes, parser->problem) &&
           (*bytes >= TRACE_MIN_BYTES ||
            refuse(parser->problem, "'%s' is too small for a trace; give at least %s", value,
                   SIZE_TEXT(TRACE_MIN_BYTES)));
}

const struct config_key config_keys[] = {
    {"cluster", set_cluster, "lab", .meaning = "The cluster's name, the same on every node.",
     .required = true},
    {"name", set_name, "node1", .meaning = "This node's name, unique in the cluster.",
     .required = true},
    {"rack", set_rack, "rack1", .meaning = "The rack that this node is in, for failure domains."},
    {"tier", set_tier, "1",
     .meaning = "The tier of this node's drives, but for those that a command has given one. "
                "Default: 0, and 1 for network drives."},
    {"store", set_store, "etcd://192.0.2.1:2379",
     .meaning = "Where the cluster's map is kept: etcd://HOST:PORT,... with an optional /PREFIX "
                "for its key, or dir://PATH for a cluster on one machine.",
     .required = true},
    {"store-ca", set_store_ca, "/etc/etcd/ca.crt",
     .meaning = "The authority that signed etcd's certificates. With it, etcd is reached by TLS."},
    {"store-cert", set_store_cert, "/etc/braid/store.crt",
     .meaning = "The certificate that this node shows to etcd."},
    {"store-key", set_store_key, "/etc/braid/store.key",
     .meaning = "The private key of store-cert."},
    {"key-file", set_key_file, "/etc/braid/cluster.key",
     .meaning = "The cluster key, which only its owner may be able to read. With it, peers and "
                "hosts must authenticate. Default: none, and the node is open."},
    {"open-to-all", set_open_to_all, "yes",
     .meaning = "Lets a node without a key listen beyond loopback. Default: no."},
    {"frontend", add_frontend, "tcp://192.0.2.1:4420",
     .meaning = "Where hosts connect, by tcp:// or rdma://.", .required = true, .repeatable = true},
    {"backend", add_backend, "tcp://192.0.2.1:4430",
     .meaning = "Where other nodes reach this node's drives, by tcp:// or rdma://.",
     .required = true, .repeatable = true},
    {"control", add_control, "192.0.2.1:4440",
     .meaning = "Where other nodes send heartbeats, by TCP.", .required = true, .repeatable = true},
    {"metrics", set_metrics, "192.0.2.1:9442",
     .meaning = "Where Prometheus finds /metrics. It may be a wildcard, and asks for no key."},
    {"drive", add_drive, "drive1:/dev/nvme1n1",
     .meaning = "A drive of this node: its name, then its block device, file or PCI address.",
     .repeatable = true},
    {"atomic-write", set_atomic_write, "4K",
     .meaning = "What every drive writes whole or not at all. Default: what each reports."},
    {"socket", set_socket, CONFIG_SOCKET_DEFAULT,
     .meaning = "The admin socket, which braid talks to. The example is the default."},
    {"pid-file", set_pid_file, "/run/braid/braidd.pid",
     .meaning = "A file that holds the process id, locked while the node runs."},
    {"cpus", config_take_cpus, "0-3",
     .meaning = "The CPUs to keep to, with a core on each. Default: one core, on any CPU."},
    {"memory-max", set_memory_max, "2G",
     .meaning = "The node's memory. The I/O buffers get seven eighths of what exceeds 32M. "
                "Default: 80M of buffers a core."},
    {"converged", set_converged, "off",
     .meaning = "Lets this machine write to its own volumes without deadlock: locks the node's "
                "memory, and shields it from writeback and the OOM killer. Default: on."},
    {"io-uring", set_io_uring, "off",
     .meaning = "Whether drives are driven by io_uring, or else by threads. Default: on."},
    {"poll", set_poll, "50us",
     .meaning = "How long an idle core looks for work before it sleeps. Default: 100us."},
    {"log-level", set_log_level, "debug",
     .meaning = "error, warning, info or debug. Default: info."},
    {"trace", set_trace, "/var/tmp/braid.trace",
     .meaning = "A file in which to record the node, for braid replay."},
    {"trace-max", set_trace_max, "4G", .meaning = "The size at which the trace ends."},
};

const size_t config_key_count = COUNT_OF(config_keys);
_Static_assert(COUNT_OF(config_keys) <= CONFIG_KEYS_MAX, "the parser marks each key");

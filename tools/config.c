#include "tools/config.h"

#include "cluster/map.h"
#include "reactor/real/device.h"
#include "reactor/real/log.h"
#include "tools/braid/hint.h"
#include "tools/ini_file.h"
#include "tools/replay/recording.h"
#include "tools/units.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define CORE_MEMORY_DEFAULT_BYTES (80 * MIB)
#define CORE_MEMORY_MIN_BYTES (32 * MIB)
#define MEMORY_MAX_BYTES (64 * GIB)
#define TRACE_MIN_BYTES MIB
#define POLL_DEFAULT_NS (100 * MICROSECOND_NS)
#define POLL_MAX_NS (10 * MILLISECOND_NS)
#define BLANKS " \t"

struct parser {
    struct config *config;
    uint32_t keys_seen; /* a bit per entry of keys[] */
    struct problem *problem;
};

static bool take_name(struct parser *parser, const char *kind, const char *text, char *name)
{
    (void)snprintf(name, NAME_BYTES, "%.*s", NAME_BYTES - 1, text);
    return name_check(kind, text, parser->problem);
}

static bool take_path(struct parser *parser, const char *text, char *path)
{
    if (text[0] == '\0')
        return refuse(parser->problem, "the path is missing; add one");
    if (snprintf(path, PATH_MAX, "%s%s", text[0] == '/' ? "" : parser->config->directory, text) >=
        PATH_MAX)
        return refuse(parser->problem, "the path is over %d bytes; shorten it", PATH_MAX - 1);
    return true;
}

static bool take_device(struct parser *parser, const char *text, char *path)
{
    const char *file = device_file(text);
    char resolved[PATH_MAX];
    return take_path(parser, file, resolved) &&
           (snprintf(path, PATH_MAX, "%.*s%s", (int)(file - text), text, resolved) < PATH_MAX ||
            refuse(parser->problem, "the path is over %d bytes; shorten it", PATH_MAX - 1));
}

static bool network_has(const struct config_network *network, const struct address *address)
{
    for (uint32_t i = 0; i < network->count; i++)
        if (network->addresses[i].port == address->port &&
            strcmp(network->addresses[i].host, address->host) == 0)
            return true;
    return false;
}

static bool take_address(struct parser *parser, const char *text, struct config_network *network)
{
    const struct config *config = parser->config;
    struct address address;
    if (!address_parse(text, &address, parser->problem))
        return false;
    if (strcmp(address.host, "0.0.0.0") == 0 || strcmp(address.host, "::") == 0 ||
        strcmp(address.host, "::ffff:0.0.0.0") == 0)
        return refuse(parser->problem,
                      "'%s' is a wildcard, which hosts and peers cannot connect to; "
                      "give one of this machine's addresses",
                      text);
    if (network_has(&config->frontend, &address) || network_has(&config->backend, &address) ||
        network_has(&config->control, &address))
        return refuse(parser->problem, "'%s' is listed twice; give each listener its own port",
                      text);
    if (network->count == NODE_ADDRESSES_MAX)
        return refuse(parser->problem, "a network has at most %d addresses; remove this one",
                      NODE_ADDRESSES_MAX);
    network->addresses[network->count++] = address;
    return true;
}

static bool set_cluster(struct parser *parser, const char *value)
{
    return take_name(parser, "cluster", value, parser->config->cluster);
}

static bool set_name(struct parser *parser, const char *value)
{
    return take_name(parser, "node", value, parser->config->name);
}

static bool set_rack(struct parser *parser, const char *value)
{
    return take_name(parser, "rack", value, parser->config->rack);
}

static bool set_store(struct parser *parser, const char *value)
{
    if (strncasecmp(value, "dir://", strlen("dir://")) != 0)
        return refuse(parser->problem, "'%s' is not a supported store; write dir://PATH", value);
    return take_path(parser, value + strlen("dir://"), parser->config->store_directory);
}

static bool add_frontend(struct parser *parser, const char *value)
{
    return take_address(parser, value, &parser->config->frontend);
}

static bool add_backend(struct parser *parser, const char *value)
{
    return take_address(parser, value, &parser->config->backend);
}

static bool add_control(struct parser *parser, const char *value)
{
    return take_address(parser, value, &parser->config->control);
}

static bool add_drive(struct parser *parser, const char *value)
{
    struct config *config = parser->config;
    size_t name_length = strcspn(value, BLANKS ":");
    const char *colon = value + name_length + strspn(value + name_length, BLANKS);
    if (*colon != ':' || value[0] == '/')
        return refuse(parser->problem, "'%s' is not NAME:PATH; write one like drive1:/dev/nvme1n1",
                      value);
    if (config->drive_count == NODE_DRIVES_MAX)
        return refuse(parser->problem, "a node has at most %d drives; remove this one",
                      NODE_DRIVES_MAX);
    struct config_drive *drive = &config->drives[config->drive_count];
    char name[2 * NAME_BYTES];
    (void)snprintf(name, sizeof(name), "%.*s", (int)name_length, value);
    if (!take_name(parser, "drive", name, drive->name) ||
        !take_device(parser, colon + 1 + strspn(colon + 1, BLANKS), drive->path))
        return false;
    for (uint32_t i = 0; i < config->drive_count; i++)
        if (strcmp(config->drives[i].name, drive->name) == 0)
            return refuse(parser->problem, "two drives are named '%s'; rename one", drive->name);
    config->drive_count++;
    return true;
}

static bool set_atomic_write(struct parser *parser, const char *value)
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

static bool set_socket(struct parser *parser, const char *value)
{
    return take_path(parser, value, parser->config->socket);
}

static bool set_pid_file(struct parser *parser, const char *value)
{
    return take_path(parser, value, parser->config->pid_file);
}

/* Moves `text` past the number and the blanks around it. */
static bool scan_cpu(const char **text, unsigned long *cpu)
{
    *text += strspn(*text, BLANKS);
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    *cpu = strtoul(*text, &end, 10);
    *text = end + strspn(end, BLANKS);
    return *cpu < CPU_SETSIZE;
}

static bool scan_cpu_range(const char **text, unsigned long *first, unsigned long *last)
{
    if (!scan_cpu(text, first))
        return false;
    *last = *first;
    if (**text != '-')
        return true;
    ++*text;
    return scan_cpu(text, last) && *last >= *first;
}

static bool set_cpus(struct parser *parser, const char *value)
{
    struct config *config = parser->config;
    for (const char *text = value; *text != '\0'; text += *text == ',') {
        unsigned long first = 0;
        unsigned long last = 0;
        if (!scan_cpu_range(&text, &first, &last))
            return refuse(parser->problem, "'%s' is not a list of CPUs; write one like 0-3,6",
                          value);
        if (config->cpu_count + last - first >= CORES_MAX)
            return refuse(parser->problem, "a node has at most %d cores; list fewer", CORES_MAX);
        for (unsigned long cpu = first; cpu <= last; cpu++)
            config->cpus[config->cpu_count++] = (uint16_t)cpu;
    }
    return true;
}

static bool set_memory_max(struct parser *parser, const char *value)
{
    uint64_t *bytes = &parser->config->memory_max_bytes;
    if (!size_parse(value, bytes, parser->problem))
        return false;
    if (*bytes < CORE_MEMORY_MIN_BYTES || *bytes > MEMORY_MAX_BYTES)
        return refuse(parser->problem, "'%s' is out of range; give from %s to %s", value,
                      SIZE_TEXT(CORE_MEMORY_MIN_BYTES), SIZE_TEXT(MEMORY_MAX_BYTES));
    return true;
}

static bool set_io_uring(struct parser *parser, const char *value)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0) {
            parser->config->io_uring = i % 2 == 1;
            return true;
        }
    return refuse(parser->problem, "'%s' is not a switch; write on or off", value);
}

static bool set_poll(struct parser *parser, const char *value)
{
    uint64_t *ns = &parser->config->poll_ns;
    return time_parse(value, ns, parser->problem) &&
           (*ns <= POLL_MAX_NS ||
            refuse(parser->problem, "'%s' is too long to poll; give from 0 to 10ms", value));
}

static bool set_log_level(struct parser *parser, const char *value)
{
    for (enum log_level level = LOG_LEVEL_ERROR; level <= LOG_LEVEL_DEBUG; level++)
        if (strcasecmp(value, log_level_name(level)) == 0) {
            parser->config->log_level = level;
            return true;
        }
    return refuse(parser->problem, "'%s' is not a log level; write error, warning, info or debug",
                  value);
}

static bool set_trace(struct parser *parser, const char *value)
{
    return take_path(parser, value, parser->config->trace);
}

static bool set_trace_max(struct parser *parser, const char *value)
{
    uint64_t *bytes = &parser->config->trace_max_bytes;
    return size_parse(value, bytes, parser->problem) &&
           (*bytes >= TRACE_MIN_BYTES ||
            refuse(parser->problem, "'%s' is too small for a trace; give at least %s", value,
                   SIZE_TEXT(TRACE_MIN_BYTES)));
}

static const struct key {
    const char *name;
    bool (*take)(struct parser *parser, const char *value);
    const char *example;
    bool required;
    bool repeatable;
} keys[] = {
    {"cluster", set_cluster, "lab", .required = true},
    {"name", set_name, "node1", .required = true},
    {"rack", set_rack, .example = "rack1"},
    {"store", set_store, "dir:///var/lib/braid", .required = true},
    {"frontend", add_frontend, "tcp://192.0.2.1:4420", .required = true, .repeatable = true},
    {"backend", add_backend, "tcp://192.0.2.1:4430", .required = true, .repeatable = true},
    {"control", add_control, "192.0.2.1:4440", .required = true, .repeatable = true},
    {"drive", add_drive, "drive1:/dev/nvme1n1", .repeatable = true},
    {"atomic-write", set_atomic_write, .example = "4K"},
    {"socket", set_socket, .example = CONFIG_SOCKET_DEFAULT},
    {"pid-file", set_pid_file, .example = "/run/braid/braidd.pid"},
    {"cpus", set_cpus, .example = "0-3"},
    {"memory-max", set_memory_max, .example = "2G"},
    {"io-uring", set_io_uring, .example = "off"},
    {"poll", set_poll, .example = "50us"},
    {"log-level", set_log_level, .example = "debug"},
    {"trace", set_trace, .example = "/var/tmp/braid.trace"},
    {"trace-max", set_trace_max, .example = "4G"},
};

static bool take_key(struct parser *parser, size_t index, const char *value)
{
    const struct key *key = &keys[index];
    if (value[0] == '\0')
        return refuse(parser->problem, "'%s' has no value; write one like '%s = %s'", key->name,
                      key->name, key->example);
    if ((parser->keys_seen & 1U << index) && !key->repeatable)
        return refuse(parser->problem, "'%s' is set twice; keep one of the lines", key->name);
    parser->keys_seen |= 1U << index;
    return key->take(parser, value);
}

static bool on_setting(void *context, const char *name, const char *value, struct problem *problem)
{
    struct parser *parser = context;
    parser->problem = problem;
    struct hint hint = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(name, keys[i].name) == 0)
            return take_key(parser, i, value);
        hint_consider(&hint, keys[i].name);
    }
    if (hint.best != NULL)
        return refuse(problem, "unknown key '%s'; did you mean '%s'?", name, hint.best);
    return refuse(problem, "unknown key '%s'; 'braidd --help' lists the keys", name);
}

static bool find_directory(const char *path, char directory[PATH_MAX], struct problem *problem)
{
    char current[PATH_MAX] = "";
    if (path[0] != '/' && getcwd(current, sizeof(current)) == NULL)
        return refuse(problem, "%s: the current directory is lost (%s); give the full path", path,
                      strerror(errno));
    if (snprintf(directory, PATH_MAX, "%s%s%s", current, path[0] == '/' ? "" : "/", path) >=
        PATH_MAX)
        return refuse(problem, "the config file's path is too long; move the file");
    strrchr(directory, '/')[1] = '\0';
    return true;
}

static bool complete(const char *path, const struct parser *parser, struct problem *problem)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].required && !(parser->keys_seen & 1U << i))
            return refuse(problem, "%s: '%s' is missing; add a line like '%s = %s'", path,
                          keys[i].name, keys[i].name, keys[i].example);

    struct config *config = parser->config;
    uint32_t cores = config_core_count(config);
    if (config->memory_max_bytes == 0)
        config->memory_max_bytes = cores * CORE_MEMORY_DEFAULT_BYTES;
    if (config->memory_max_bytes < cores * CORE_MEMORY_MIN_BYTES)
        return refuse(problem, "%s: memory-max is too small for %u cores; give at least %s", path,
                      cores, SIZE_TEXT(cores * CORE_MEMORY_MIN_BYTES));
    return true;
}

bool config_read(const char *path, struct config *config, struct problem *problem)
{
    memset(config, 0, sizeof(*config));
    (void)snprintf(config->socket, sizeof(config->socket), CONFIG_SOCKET_DEFAULT);
    config->io_uring = true;
    config->poll_ns = POLL_DEFAULT_NS;
    config->trace_max_bytes = TRACE_MAX_DEFAULT_BYTES;
    config->log_level = LOG_LEVEL_INFO;

    struct parser parser = {.config = config};
    return find_directory(path, config->directory, problem) &&
           ini_file_read(path, on_setting, &parser, problem) && complete(path, &parser, problem);
}

void config_print_keys(FILE *stream)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        (void)fprintf(stream, "  %-12s = %-24s # %s%s\n", keys[i].name, keys[i].example,
                      keys[i].required ? "required" : "optional",
                      keys[i].repeatable ? ", repeatable" : "");
}

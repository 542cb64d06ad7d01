/* braidd: one node of a cluster. */
#include "actors/send.h"
#include "reactor/real/log.h"
#include "reactor/real/runtime.h"
#include "tools/braidd/claims.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CONFIG_DEFAULT "/etc/braid/braid.conf"
#define STOP_GRACE_NS (10 * SECOND_NS)

enum {
    EXIT_USAGE = 2
};

static void print_help(void)
{
    printf("Usage: braidd [--config FILE]\n"
           "Runs one node of a braid cluster until SIGTERM, and logs to standard error.\n\n"
           "  -c, --config FILE  the node's INI file (default " CONFIG_DEFAULT ")\n"
           "  -h, --help         this text\n"
           "  -V, --version      the version\n\n"
           "Example: braidd --config cluster-data/node1/braid.conf\n\n"
           "The file's keys:\n");
    config_print_keys(stdout);
}

static int refuse_usage(const char *argument, const char *fault)
{
    (void)fprintf(stderr, "braidd: '%s' %s; run 'braidd --config FILE' or 'braidd --help'\n",
                  argument, fault);
    return EXIT_USAGE;
}

static void prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    /* A log reader that has gone and a file size limit are errors of one write, not of the node. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

static struct runtime *create_runtime(const struct claims *claims, struct problem *problem)
{
    const struct config *config = claims->config;
    uint32_t core_count = config_core_count(config);
    struct runtime *runtime = runtime_create(&(struct runtime_options){
        .core_count = core_count,
        .cpus = config->cpu_count > 0 ? config->cpus : NULL,
        .reserves = buffer_reserves_for(config->memory_max_bytes / core_count),
        .without_io_uring = !config->io_uring,
        .log_level = config->log_level,
        .store = claims->store,
    });
    if (runtime == NULL && errno == EINVAL)
        refuse(problem, "'cpus' lists a CPU that this process cannot use; see lscpu for the list");
    else if (runtime == NULL)
        refuse(problem, "cannot start the cores (%s); lower 'memory-max' or list fewer 'cpus'",
               strerror(errno));
    return runtime;
}

static int serve(struct runtime *runtime, const struct claims *claims)
{
    const struct config *config = claims->config;
    if (config->log_level >= LOG_LEVEL_INFO)
        log_line(LOG_LEVEL_INFO, "braidd " BRAID_VERSION " starts %s of cluster %s, as process %d",
                 config->name, config->cluster, getpid());
    struct message stop = {
        .to = node_boot(runtime_cores(runtime), config_core_count(config), &claims->setup),
        .type = MESSAGE_node_stop,
        .size_bytes = sizeof(struct node_stop),
    };
    *(struct node_stop *)stop.body = (struct node_stop){.signal = SIGTERM};
    runtime_stop_on_signal(runtime, &stop, STOP_GRACE_NS);

    int exit_status = runtime_run(runtime);
    runtime_destroy(runtime);
    if (config->log_level >= LOG_LEVEL_INFO && exit_status == EXIT_SUCCESS)
        log_line(LOG_LEVEL_INFO, "stopped");
    return exit_status;
}

static int run_node(const struct config *config)
{
    struct problem problem;
    struct claims claims;
    prepare_process();
    struct runtime *runtime =
        claims_take(&claims, config, &problem) ? create_runtime(&claims, &problem) : NULL;
    if (runtime == NULL)
        log_line(LOG_LEVEL_ERROR, "%s", problem.text);
    int exit_status = runtime == NULL ? EXIT_FAILURE : serve(runtime, &claims);
    claims_release(&claims);
    return exit_status;
}

static int run_config(const char *path)
{
    static struct config config;
    struct problem problem;
    if (config_read(path, &config, &problem))
        return run_node(&config);
    log_line(LOG_LEVEL_ERROR, "%s", problem.text);
    return EXIT_FAILURE;
}

int main(int count, char **arguments)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    const char *path = CONFIG_DEFAULT;
    for (;;) {
        const char *argument = arguments[optind];
        switch (getopt_long(count, arguments, "+:c:hV", options, NULL)) {
        case 'c':
            path = optarg;
            break;
        case 'h':
            print_help();
            return EXIT_SUCCESS;
        case 'V':
            puts("braidd " BRAID_VERSION);
            return EXIT_SUCCESS;
        case ':':
            return refuse_usage(argument, "needs a file");
        case -1:
            return optind < count ? refuse_usage(arguments[optind], "is not an option")
                                  : run_config(path);
        default:
            return refuse_usage(argument, "is not an option");
        }
    }
}

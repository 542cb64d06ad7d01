/* braid bench: checks the plan, and runs a job and its hosts on each core. */
#include "actors/host.h"
#include "proto/codec.h"
#include "tools/braid/bench_report.h"
#include "tools/braid/client.h"
#include "tools/braid/commands.h"
#include "tools/braid/frontend.h"
#include "tools/units.h"

#include <inttypes.h>
#include <unistd.h>

#define STOP_GRACE_NS (5 * SECOND_NS)

enum {
    JOBS_MAX = 32 /* half of the controllers that a node has, so that other hosts can connect */
};

/* Passes bench_stop on to the jobs, and stops the runtime once all have finished. */
struct conductor {
    struct actor actor;
    actor_id jobs[JOBS_MAX];
    uint32_t job_count;
    uint32_t finished;
};

static void conduct(struct actor *actor, const struct message *message)
{
    struct conductor *conductor = CONTAINER_OF(actor, struct conductor, actor);
    if (message->type == MESSAGE_bench_stop) {
        for (uint32_t i = 0; i < conductor->job_count; i++)
            SEND(actor, conductor->jobs[i], bench_stop, 0);
    } else if (++conductor->finished == conductor->job_count) {
        seam_stop(actor, EXIT_DONE);
    }
}

static bool check_volume(const struct bench_plan *plan, const struct volume_status *volume,
                         struct problem *problem)
{
    uint64_t cells = (uint64_t)plan->jobs * (plan->verify ? plan->depth : 1);
    bool writes = plan->workload != WORKLOAD_READ && plan->workload != WORKLOAD_RANDOM_READ;
    if (!frontend_check_volume(volume, problem) || (writes && !frontend_may_write(volume, problem)))
        return false;
    if (plan->cell_bytes % volume->block_bytes != 0)
        return refuse(problem, "--bs %u is not whole blocks of %s; use a multiple of %u",
                      plan->cell_bytes, volume->name, volume->block_bytes);
    if (volume->size_bytes / plan->cell_bytes < cells)
        return refuse(problem, "%s has %s, and this bench needs %s; lower --bs, --jobs or --depth",
                      volume->name, SIZE_TEXT(volume->size_bytes),
                      SIZE_TEXT(cells * plan->cell_bytes));
    return true;
}

static bool choose_volumes(const struct invocation *call, const struct cluster_status *status,
                           const struct bench_plan *plan, struct volume_status *volumes,
                           struct problem *problem)
{
    for (uint32_t i = 0; i < plan->volume_count; i++) {
        const struct volume_status *volume = find_volume(status, call->operands[i], problem);
        if (volume == NULL || !check_volume(plan, volume, problem))
            return false;
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (volumes[earlier].nsid == volume->nsid)
                return refuse(problem, "%s is named twice; for more load raise --depth or --jobs",
                              volume->name);
        volumes[i] = *volume;
    }
    return true;
}

static bool check_load(const struct bench_plan *plan, struct problem *problem)
{
    uint64_t buffer_bytes = plan->jobs * bench_job_buffer_bytes(plan);
    uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    if ((uint64_t)plan->volume_count * plan->depth > HOST_REQUESTS_MAX)
        return refuse(problem, "a job keeps at most %u requests going; use a --depth of at most %u",
                      HOST_REQUESTS_MAX, HOST_REQUESTS_MAX / plan->volume_count);
    if (plan->jobs * plan->hosts > BENCH_HOSTS_MAX)
        return refuse(problem, "a node serves at most %u hosts; lower --jobs or --hosts",
                      BENCH_HOSTS_MAX);
    if (plan->depth < plan->hosts * plan->queues)
        return refuse(problem, "some queues would stay empty; use a --depth of at least %u",
                      plan->hosts * plan->queues);
    if (buffer_bytes > memory_bytes / 2)
        return refuse(problem,
                      "its buffers would take %s, over half of this machine's memory; lower --bs, "
                      "--depth or --jobs",
                      SIZE_TEXT(buffer_bytes));
    return true;
}

static bool spawn_jobs(struct runtime *runtime, const struct invocation *call,
                       const struct cluster_status *status, const struct bench_plan *plan,
                       struct bench_result *results, struct problem *problem)
{
    static const struct actor_class class = {"conductor", sizeof(struct conductor), conduct, NULL};
    struct core *const *cores = runtime_cores(runtime);
    struct conductor *conductor = actor_spawn(cores[0], &class);
    conductor->job_count = plan->jobs;
    for (uint32_t i = 0; i < plan->jobs; i++) {
        actor_id hosts[BENCH_HOSTS_MAX];
        for (uint32_t host = 0; host < plan->hosts; host++) {
            hosts[host] = frontend_spawn_host(cores[i], call, status, plan->queues, problem);
            if (hosts[host] == 0)
                return false;
        }
        conductor->jobs[i] =
            bench_job_spawn(cores[i], plan, i, hosts, conductor->actor.id, &results[i]);
    }
    struct message stop = {.to = conductor->actor.id,
                           .type = MESSAGE_bench_stop,
                           .size_bytes = sizeof(struct bench_stop)};
    uint64_t read_back_ns = plan->verify ? option_number(call, "timeout") : 0;
    runtime_stop_on_signal(runtime, &stop, STOP_GRACE_NS + read_back_ns);
    return true;
}

static enum exit_status run_plan(const struct invocation *call, const struct cluster_status *status,
                                 const struct bench_plan *plan)
{
    struct problem problem;
    struct runtime *runtime = frontend_runtime(plan->jobs, bench_job_buffer_bytes(plan), &problem);
    if (runtime == NULL)
        return fail(EXIT_REFUSED, "%s", problem.text);
    struct bench_result *results = allocate(plan->jobs, sizeof(*results));
    enum exit_status result = spawn_jobs(runtime, call, status, plan, results, &problem)
                                  ? (enum exit_status)runtime_run(runtime)
                                  : fail(EXIT_REFUSED, "%s", problem.text);
    runtime_destroy(runtime);
    if (result == EXIT_DONE)
        result = bench_report(call, plan, results);
    free(results);
    return result;
}

static enum exit_status run(const struct invocation *call)
{
    struct cluster_status status;
    enum exit_status result = fetch_status(call, &status);
    if (result != EXIT_DONE)
        return result;
    struct volume_status *volumes = allocate(call->operand_count, sizeof(*volumes));
    struct bench_plan plan = {
        .volumes = volumes,
        .volume_count = call->operand_count,
        .jobs = option_number(call, "jobs"),
        .hosts = option_number(call, "hosts"),
        .queues = option_number(call, "queues"),
        .depth = option_number(call, "depth"),
        .cell_bytes = option_number(call, "bs"),
        .workload = option_number(call, "rw"),
        .verify = option_given(call, "verify"),
        .ramp_ns = option_number(call, "ramp"),
        .time_ns = option_number(call, "time"),
        .seed = frontend_random(),
    };
    struct problem problem;
    if (choose_volumes(call, &status, &plan, volumes, &problem) && check_load(&plan, &problem))
        result = run_plan(call, &status, &plan);
    else
        result = fail(EXIT_REFUSED, "%s", problem.text);
    free(volumes);
    record_free(cluster_status_schema(), &status);
    return result;
}

const struct command bench_command = {
    .name = "bench",
    .operands = "VOLUME...",
    .operands_min = 1,
    .operands_max = OPERANDS_UNLIMITED,
    .summary = "Measure volumes through the front end",
    .details =
        "write, randwrite and randrw OVERWRITE the volumes, without asking.\n"
        "With --verify, every sector that it writes says where and when it was written. It\n"
        "checks each read, and ends by reading back all that it wrote, so a run that spans\n"
        "a crash shows whether any acknowledged write was lost. Ctrl-C ends the load early.\n",
    .example = "braid bench vol1 vol2 --rw randread --bs 4K --depth 32 --time 10s",
    .options =
        {
            {"rw", OPTION_CHOICE, "read|write|randread|randwrite|randrw", "randread",
             .help = "the workload; randrw is half reads"},
            {"bs", OPTION_SIZE, "SIZE", "4K", .min = 512, .max = TRANSFER_BYTES_MAX,
             .help = "the size of each request"},
            {"depth", OPTION_NUMBER, "N", "32", .min = 1, .max = HOST_REQUESTS_MAX,
             .help = "requests in flight, per job and volume"},
            {"time", OPTION_TIME, "TIME", "10s", .min = MILLISECOND_NS, .max = DURATION_NS_MAX,
             .help = "how long to measure"},
            {"jobs", OPTION_NUMBER, "N", "1", .min = 1, .max = JOBS_MAX,
             .help = "threads, each with hosts of its own"},
            {"hosts", OPTION_NUMBER, "N", "1", .min = 1, .max = BENCH_HOSTS_MAX,
             .help = "hosts per job, which share its depth"},
            {"queues", OPTION_NUMBER, "N", "1", .min = 1, .max = HOST_IO_QUEUES_MAX,
             .help = "I/O queues per host and node, as far as the node grants them"},
            {"ramp", OPTION_TIME, "TIME", "1s", .max = DURATION_NS_MAX,
             .help = "how long to run before measuring"},
            {"verify", OPTION_FLAG, .help = "catch damaged, stale and misplaced data"},
            FRONTEND_OPTIONS,
            {"yes", OPTION_FLAG, .help = "accepted, but not needed"},
        },
    .run = run,
};

#include "tools/sim/batch.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static_assert(sizeof(struct outcome) <= PIPE_BUF, "an outcome is written and read in one piece");

/* Plays every `jobs`th run, as far ahead of the reports as its pipe allows. */
struct worker {
    pid_t pid; /* 0 while there is no process */
    int outcomes;
};

void batch_scenario(const struct batch *batch, uint64_t seed, struct scenario *scenario)
{
    struct problem problem;
    if (batch->text == NULL)
        scenario_generate(scenario, seed);
    else if (!scenario_parse(scenario, seed, batch->text, batch->text_bytes, &problem))
        abort();
}

static void play_seed(const struct batch *batch, uint64_t run, struct outcome *outcome)
{
    struct play_options options = batch->options;
    struct scenario scenario;
    options.seed += run;
    batch_scenario(batch, options.seed, &scenario);
    play(&scenario, &options, outcome);
    scenario_free(&scenario);
}

static bool is_workers_last(const struct batch *batch, uint64_t run)
{
    return batch->runs - run <= batch->jobs;
}

static _Noreturn void work(const struct batch *batch, uint64_t run, int pipe_out)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (batch->errors != NULL) {
        dup2(fileno(batch->errors), STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    }
    /* Each run wants the memory that the last one freed. */
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    for (;; run += batch->jobs) {
        struct outcome outcome;
        play_seed(batch, run, &outcome);
        if (write(pipe_out, &outcome, sizeof(outcome)) != sizeof(outcome) ||
            is_workers_last(batch, run))
            exit(EXIT_SUCCESS); /* rather than _exit(), so that a leak checker gets its turn */
    }
}

static bool start(const struct batch *batch, struct worker *worker, uint64_t first_run,
                  struct problem *problem)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return refuse(problem, "cannot make a pipe: %s; use fewer --jobs", strerror(errno));
    (void)fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        work(batch, first_run, ends[1]);
    if (pid < 0) {
        refuse(problem, "cannot start a process: %s; use fewer --jobs", strerror(errno));
        close(ends[0]);
    } else {
        *worker = (struct worker){pid, ends[0]};
    }
    close(ends[1]);
    return pid > 0;
}

/* Waits for its end, and returns its status. */
static int reap(struct worker *worker)
{
    int status = 0;
    waitpid(worker->pid, &status, 0);
    close(worker->outcomes);
    worker->pid = 0;
    return status;
}

static struct outcome outcome_of_death(int status)
{
    struct outcome outcome = {.failed = true, .died = true};
    if (WIFSIGNALED(status))
        refuse(&outcome.problem, "the run was ended by a signal: %s", strsignal(WTERMSIG(status)));
    else
        refuse(&outcome.problem, "the run exited with status %d", WEXITSTATUS(status));
    return outcome;
}

/* A worker's last run answers for how the worker ends. */
static struct outcome await_outcome(const struct batch *batch, struct worker *worker, uint64_t run)
{
    struct outcome outcome;
    if (read(worker->outcomes, &outcome, sizeof(outcome)) != sizeof(outcome))
        return outcome_of_death(reap(worker));
    int status = is_workers_last(batch, run) ? reap(worker) : 0;
    return status != 0 && !outcome.failed ? outcome_of_death(status) : outcome;
}

bool batch_play(const struct batch *batch, struct problem *problem)
{
    assert(batch->jobs >= 1 && batch->jobs <= BATCH_JOBS_MAX);
    struct worker workers[BATCH_JOBS_MAX] = {0};
    bool good = true;
    for (uint32_t i = 0; good && i < batch->jobs && i < batch->runs; i++)
        good = start(batch, &workers[i], i, problem);
    for (uint64_t run = 0; good && run < batch->runs; run++) {
        struct worker *worker = &workers[run % batch->jobs];
        struct outcome outcome = await_outcome(batch, worker, run);
        batch->report(batch->context, batch->options.seed + run, &outcome);
        if (worker->pid == 0 && !is_workers_last(batch, run))
            good = start(batch, worker, run + batch->jobs, problem);
    }
    for (uint32_t i = 0; i < batch->jobs; i++) {
        if (workers[i].pid != 0) {
            kill(workers[i].pid, SIGKILL);
            reap(&workers[i]);
        }
    }
    return good;
}

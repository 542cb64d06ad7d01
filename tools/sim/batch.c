#include "tools/sim/batch.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static_assert(sizeof(struct outcome) <= PIPE_BUF, "an outcome is written and read in one piece");

static void play_seed(const struct batch *batch, uint64_t run, struct outcome *outcome)
{
    struct play_options options = batch->options;
    struct scenario scenario;
    options.seed += run;
    if (batch->text == NULL)
        scenario_generate(&scenario, options.seed);
    else if (!scenario_parse(&scenario, options.seed, batch->text, batch->text_bytes,
                             &outcome->problem))
        abort();
    play(&scenario, &options, outcome);
    scenario_free(&scenario);
}

static _Noreturn void work(const struct batch *batch, uint64_t first_run, int pipe_out)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Each run wants the memory that the last one freed. */
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    for (uint64_t run = first_run; run < batch->runs; run++) {
        struct outcome outcome;
        play_seed(batch, run, &outcome);
        if (write(pipe_out, &outcome, sizeof(outcome)) != sizeof(outcome))
            break;
    }
    exit(EXIT_SUCCESS); /* rather than _exit(), so that a leak checker gets its turn */
}

static struct outcome outcome_of_death(int status)
{
    struct outcome outcome = {.failed = true};
    if (WIFSIGNALED(status))
        refuse(&outcome.problem, "the run was ended by a signal: %s", strsignal(WTERMSIG(status)));
    else
        refuse(&outcome.problem, "the run exited with status %d", WEXITSTATUS(status));
    return outcome;
}

/* Reports runs from `*run` on, until they are all done or one has ended the worker. */
static void follow(const struct batch *batch, uint64_t *run, pid_t worker, int pipe_in)
{
    struct outcome outcome;
    bool finished = false;
    while (!finished && read(pipe_in, &outcome, sizeof(outcome)) == sizeof(outcome)) {
        finished = *run + 1 == batch->runs;
        if (!finished)
            batch->report(batch->context, batch->options.seed + (*run)++, &outcome);
    }
    /* The last run answers for how the worker ends. */
    int status = 0;
    waitpid(worker, &status, 0);
    if (!finished || (status != 0 && !outcome.failed))
        outcome = outcome_of_death(status);
    batch->report(batch->context, batch->options.seed + (*run)++, &outcome);
}

bool batch_play(const struct batch *batch, struct problem *problem)
{
    for (uint64_t run = 0; run < batch->runs;) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return refuse(problem, "cannot make a pipe: %s", strerror(errno));
        (void)fflush(NULL);
        pid_t worker = fork();
        if (worker == 0)
            work(batch, run, ends[1]);
        if (worker < 0)
            refuse(problem, "cannot start a process: %s", strerror(errno));
        close(ends[1]);
        if (worker > 0)
            follow(batch, &run, worker, ends[0]);
        close(ends[0]);
        if (worker < 0)
            return false;
    }
    return true;
}

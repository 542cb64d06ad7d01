/* `braid sim`. */
#include "reactor/base.h"
#include "tools/braid/commands.h"
#include "tools/braid/sim_report.h"
#include "tools/replay/recording.h"
#include "tools/sim/world.h"

#include <errno.h>

enum {
    SCENARIO_BYTES_MAX = 1024 * 1024
};

static bool read_scenario(const char *path, char *text, size_t *text_bytes, struct problem *problem)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return refuse(problem, "%s; give the path of a scenario file", strerror(errno));
    *text_bytes = fread(text, 1, SCENARIO_BYTES_MAX + 1, file);
    int error = ferror(file) ? errno : 0;
    (void)fclose(file);
    if (error != 0)
        return refuse(problem, "%s; give the path of a scenario file", strerror(error));
    if (*text_bytes > SCENARIO_BYTES_MAX)
        return refuse(problem, "the file is over 1M; give a scenario, which is a short text");
    struct scenario scenario;
    if (!scenario_parse(&scenario, 0, text, *text_bytes, problem))
        return false;
    scenario_free(&scenario);
    return true;
}

static bool can_record(const char *path, struct problem *problem)
{
    struct recording *recording = world_open_trace(path, problem);
    if (recording != NULL)
        recording_close(recording);
    return recording != NULL;
}

static enum exit_status play_runs(const struct invocation *call, const char *text,
                                  size_t text_bytes)
{
    struct sim_report report;
    struct batch batch = {
        .text = text,
        .text_bytes = text_bytes,
        .options = {.seed = option_number(call, "seed"),
                    .logs = option_given(call, "verbose") || option_given(call, "messages"),
                    .messages = option_given(call, "messages"),
                    .trace = option_given(call, "trace") ? option_text(call, "trace") : NULL},
        .runs = option_number(call, "runs"),
        .jobs = (uint32_t)option_number(call, "jobs"),
        .report = sim_report_run,
        .context = &report,
    };
    /* By lines, so that an abort loses none of the timeline that leads up to it. */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    if (batch.options.logs || (batch.runs == 1 && !call->json))
        batch.options.timeline = call->json ? stderr : stdout;
    if (batch.options.timeline != NULL && batch.runs > 1 && batch.jobs > 1)
        return fail(EXIT_USAGE, "several jobs would mix their timelines; leave out --jobs");
    if (batch.options.trace != NULL && batch.runs > 1)
        return fail(EXIT_USAGE, "a trace holds one run; leave out --runs, and pick it with --seed");
    struct problem problem;
    if (batch.options.trace != NULL && !can_record(batch.options.trace, &problem))
        return fail(EXIT_REFUSED, "%s", problem.text);
    sim_report_init(&report, call, &batch);
    enum exit_status status = batch_play(&batch, &problem) ? sim_report_summary(&report)
                                                           : fail(EXIT_REFUSED, "%s", problem.text);
    sim_report_destroy(&report);
    return status;
}

static enum exit_status run(const struct invocation *call)
{
    if (call->operand_count == 0)
        return play_runs(call, NULL, 0);
    char *text = allocate(SCENARIO_BYTES_MAX + 1, 1);
    size_t text_bytes = 0;
    struct problem problem;
    enum exit_status status = read_scenario(call->operands[0], text, &text_bytes, &problem)
                                  ? play_runs(call, text, text_bytes)
                                  : fail(EXIT_USAGE, "%s: %s", call->operands[0], problem.text);
    free(text);
    return status;
}

const struct command sim_command = {
    .name = "sim",
    .operands = "[SCENARIO_FILE]",
    .operands_max = 1,
    .summary = "Run a simulated cluster through faults, and check every block",
    .details = "Without a file, the seed picks the faults. A scenario has lines such as:\n"
               "  at 2s crash node2\n"
               "  expect vol2 online within 1s\n"
               "  at 5s restart node2\n",
    .example = "braid sim --seed 7",
    .options =
        {
            {"seed", OPTION_NUMBER, "N", "1", .help = "the first seed; a seed repeats exactly"},
            {"runs", OPTION_NUMBER, "N", "1", .min = 1, .help = "how many seeds to run, in order"},
            {"jobs", OPTION_NUMBER, "N", "1", .min = 1, .max = BATCH_JOBS_MAX,
             .help = "how many processes share the runs"},
            {"no-shrink", OPTION_FLAG,
             .help = "do not shrink the first failure to a short scenario"},
            {"coverage", OPTION_FLAG, .help = "say how many runs reached each rare branch"},
            {"require-coverage", OPTION_FLAG,
             .help = "the same, and fail if one was never reached"},
            {"trace", OPTION_TEXT, "FILE", .help = "record every node, for braid replay"},
            {"verbose", OPTION_FLAG, .help = "add the nodes' logs to the timeline"},
            {"messages", OPTION_FLAG, .help = "add the logs, and every message and host command"},
        },
    .run = run,
};

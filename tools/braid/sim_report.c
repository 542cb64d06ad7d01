#include "tools/braid/sim_report.h"

#include "reactor/base.h"
#include "tools/sim/shrink.h"
#include "tools/units.h"

#include <inttypes.h>
#include <json.h>
#include <sys/resource.h>

enum {
    FAILURES_LISTED_MAX = 1000,
    DIGEST_TEXT_BYTES = 17,
};

void sim_report_init(struct sim_report *report, const struct invocation *call,
                     const struct batch *batch)
{
    *report = (struct sim_report){.call = call,
                                  .batch = batch,
                                  .least_commands = UINT64_MAX,
                                  .least_faults = UINT64_MAX,
                                  .failed = json_object_new_array()};
    mark_tally_init(&report->marks);
}

void sim_report_destroy(struct sim_report *report)
{
    json_object_put(report->failed);
}

static FILE *text_stream(const struct sim_report *report)
{
    return report->call->json ? stderr : stdout;
}

static void add_number(struct json_object *json, const char *key, uint64_t number)
{
    json_object_object_add(json, key, json_object_new_uint64(number));
}

static void add_text(struct json_object *json, const char *key, const char *text)
{
    json_object_object_add(json, key, json_object_new_string(text));
}

/* Of the child processes that have ended. */
static double cpu_seconds(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* Quoted for a shell, if it has to be. */
static void print_word(FILE *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
    bool quoted = word[strspn(word, plain)] != '\0';
    (void)fputs(quoted ? " '" : " ", out);
    for (; *word != '\0'; word++)
        (void)(*word == '\'' ? fputs("'\\''", out) : fputc(*word, out));
    (void)fputs(quoted ? "'" : "", out);
}

static void print_failure(const struct sim_report *report, uint64_t seed, const char *problem)
{
    FILE *out = text_stream(report);
    (void)fprintf(out, "seed %" PRIu64 " failed: %s\n  repeat it with: braid sim", seed, problem);
    if (report->call->operand_count > 0)
        print_word(out, report->call->operands[0]);
    (void)fprintf(out, " --seed %" PRIu64 "\n", seed);
}

/* Indented, and fit to be saved as it is. */
static void print_shrunk(FILE *out, const struct shrunk *shrunk, uint32_t steps_before)
{
    (void)fprintf(out,
                  "  shrunk from %u steps to %u in %u tries; save this as FILE, and run: "
                  "braid sim FILE --seed %" PRIu64 "\n    # %s\n",
                  steps_before, shrunk->steps_count, shrunk->tries, shrunk->seed,
                  shrunk->failure.text);
    for (const char *line = shrunk->text; *line != '\0';) {
        size_t bytes = strcspn(line, "\n");
        (void)fprintf(out, "    %.*s\n", (int)bytes, line);
        line += bytes + (line[bytes] == '\n');
    }
}

static void shrink_failure(struct sim_report *report, uint64_t seed, struct json_object *failure)
{
    struct scenario scenario;
    struct shrunk shrunk;
    struct problem problem;
    double before_seconds = cpu_seconds();
    batch_scenario(report->batch, seed, &scenario);
    if (shrink(&scenario, seed, &shrunk, &problem)) {
        print_shrunk(text_stream(report), &shrunk, scenario.steps_count);
        add_text(failure, "shrunk_scenario", shrunk.text);
        add_number(failure, "shrunk_seed", shrunk.seed);
        free(shrunk.text);
    } else {
        (void)fprintf(text_stream(report), "  not shrunk: %s\n", problem.text);
    }
    scenario_free(&scenario);
    report->shrinking_seconds = cpu_seconds() - before_seconds;
}

static void note_failure(struct sim_report *report, uint64_t seed, const char *problem)
{
    print_failure(report, seed, problem);
    if (++report->failures > FAILURES_LISTED_MAX)
        return;
    struct json_object *failure = json_object_new_object();
    add_number(failure, "seed", seed);
    add_text(failure, "reason", problem);
    if (report->failures == 1 && !option_given(report->call, "no-shrink"))
        shrink_failure(report, seed, failure);
    json_object_array_add(report->failed, failure);
}

void sim_report_run(void *context, uint64_t seed, const struct outcome *outcome)
{
    struct sim_report *report = context;
    report->runs++;
    report->commands += outcome->commands;
    report->last = *outcome;
    mark_tally_add(&report->marks, &outcome->marks);
    if (outcome->failed) {
        note_failure(report, seed, outcome->problem.text);
        return;
    }
    report->least_commands = MIN(report->least_commands, outcome->commands);
    report->least_faults = MIN(report->least_faults, outcome->faults);
}

static double runs_per_cpu_second(const struct sim_report *report)
{
    return (double)report->runs / MAX(cpu_seconds() - report->shrinking_seconds, 1e-6);
}

static struct json_object *json_of_marks(const struct mark_tally *marks)
{
    struct json_object *json = json_object_new_object();
    for (uint32_t i = 0; i < marks->count; i++)
        add_number(json, marks->rows[i].name, marks->rows[i].runs);
    return json;
}

static void print_json_summary(const struct sim_report *report, const char *digest, bool coverage)
{
    struct json_object *json = json_object_new_object();
    add_number(json, "runs", report->runs);
    add_number(json, "failures", report->failures);
    add_number(json, "commands", report->commands);
    if (report->failures < report->runs) {
        add_number(json, "least_commands", report->least_commands);
        add_number(json, "least_faults", report->least_faults);
    }
    if (report->runs == 1) {
        add_number(json, "seed", report->batch->options.seed);
        add_text(json, "digest", digest);
    } else {
        json_object_object_add(json, "runs_per_cpu_second",
                               json_object_new_double(runs_per_cpu_second(report)));
    }
    json_object_object_add(json, "failed", json_object_get(report->failed));
    if (coverage)
        json_object_object_add(json, "coverage", json_of_marks(&report->marks));
    print_json(json);
}

static void print_text_summary(const struct sim_report *report, const char *digest, bool coverage)
{
    if (coverage)
        printf("%8s  MARK\n", "RUNS");
    for (uint32_t i = 0; coverage && i < report->marks.count; i++)
        printf("%8" PRIu64 "  %s\n", report->marks.rows[i].runs, report->marks.rows[i].name);
    if (report->runs > 1)
        printf("%" PRIu64 " runs, %" PRIu64 " failed, %" PRIu64
               " host commands, %.1f runs per CPU-second\n",
               report->runs, report->failures, report->commands, runs_per_cpu_second(report));
    if (report->runs > 1 && report->failures < report->runs)
        printf("each run that passed had at least %" PRIu64 " host commands and %" PRIu64
               " faults\n",
               report->least_commands, report->least_faults);
    if (report->runs == 1 && report->failures == 0)
        printf("seed %" PRIu64 " passed: %" PRIu64 " host commands and %" PRIu64
               " messages in %s, digest %s\n",
               report->batch->options.seed, report->commands, report->last.messages,
               TIME_TEXT(report->last.duration_ns), digest);
}

static enum exit_status require_coverage(const struct mark_tally *marks)
{
    enum exit_status status = EXIT_DONE;
    for (uint32_t i = 0; i < marks->count; i++)
        if (marks->rows[i].runs == 0)
            status = fail(EXIT_REFUSED, "no run reached \"%s\"; play more seeds, or other faults",
                          marks->rows[i].name);
    return status;
}

enum exit_status sim_report_summary(const struct sim_report *report)
{
    char digest[DIGEST_TEXT_BYTES];
    (void)snprintf(digest, sizeof(digest), "%016" PRIx64, report->last.digest);
    bool required = option_given(report->call, "require-coverage");
    bool coverage = required || option_given(report->call, "coverage");
    if (report->call->json)
        print_json_summary(report, digest, coverage);
    else
        print_text_summary(report, digest, coverage);
    enum exit_status status = required ? require_coverage(&report->marks) : EXIT_DONE;
    return report->failures == 0 ? status : EXIT_REFUSED;
}

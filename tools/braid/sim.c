/* `braid sim`. */
#include "reactor/base.h"
#include "tools/braid/commands.h"
#include "tools/sim/batch.h"
#include "tools/units.h"

#include <errno.h>
#include <inttypes.h>
#include <json.h>

enum {
    SCENARIO_BYTES_MAX = 1024 * 1024,
    FAILURES_LISTED_MAX = 1000,
    DIGEST_TEXT_BYTES = 17,
};

struct tally {
    const struct invocation *call;
    uint64_t runs;
    uint64_t failures;
    uint64_t commands;
    struct outcome last;
    struct json_object *failed; /* for --json */
};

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

static void print_failure(const struct invocation *call, uint64_t seed, const char *problem)
{
    FILE *out = call->json ? stderr : stdout;
    (void)fprintf(out, "seed %" PRIu64 " failed: %s\n  repeat it with: braid sim", seed, problem);
    if (call->operand_count > 0)
        print_word(out, call->operands[0]);
    (void)fprintf(out, " --seed %" PRIu64 "\n", seed);
}

static void report(void *context, uint64_t seed, const struct outcome *outcome)
{
    struct tally *tally = context;
    tally->runs++;
    tally->commands += outcome->commands;
    tally->last = *outcome;
    if (!outcome->failed)
        return;
    print_failure(tally->call, seed, outcome->problem.text);
    if (++tally->failures > FAILURES_LISTED_MAX || tally->failed == NULL)
        return;
    struct json_object *failure = json_object_new_object();
    json_object_object_add(failure, "seed", json_object_new_uint64(seed));
    json_object_object_add(failure, "reason", json_object_new_string(outcome->problem.text));
    json_object_array_add(tally->failed, failure);
}

static void print_summary(const struct tally *tally, uint64_t seed)
{
    char digest[DIGEST_TEXT_BYTES];
    (void)snprintf(digest, sizeof(digest), "%016" PRIx64, tally->last.digest);
    if (tally->call->json) {
        struct json_object *json = json_object_new_object();
        json_object_object_add(json, "runs", json_object_new_uint64(tally->runs));
        json_object_object_add(json, "failures", json_object_new_uint64(tally->failures));
        json_object_object_add(json, "commands", json_object_new_uint64(tally->commands));
        if (tally->runs == 1) {
            json_object_object_add(json, "seed", json_object_new_uint64(seed));
            json_object_object_add(json, "digest", json_object_new_string(digest));
        }
        json_object_object_add(json, "failed", tally->failed);
        print_json(json);
    } else if (tally->runs > 1) {
        printf("%" PRIu64 " runs, %" PRIu64 " failed, %" PRIu64 " host commands\n", tally->runs,
               tally->failures, tally->commands);
    } else if (tally->failures == 0) {
        printf("seed %" PRIu64 " passed: %" PRIu64 " host commands and %" PRIu64
               " messages in %s, digest %s\n",
               seed, tally->commands, tally->last.messages, TIME_TEXT(tally->last.duration_ns),
               digest);
    }
}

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

static enum exit_status play_runs(const struct invocation *call, const char *text,
                                  size_t text_bytes)
{
    struct tally tally = {.call = call, .failed = call->json ? json_object_new_array() : NULL};
    struct batch batch = {
        .text = text,
        .text_bytes = text_bytes,
        .options = {.seed = option_number(call, "seed"),
                    .logs = option_given(call, "verbose") || option_given(call, "messages"),
                    .messages = option_given(call, "messages")},
        .runs = option_number(call, "runs"),
        .report = report,
        .context = &tally,
    };
    /* By lines, so that an abort loses none of the timeline that leads up to it. */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    if (batch.options.logs || (batch.runs == 1 && !call->json))
        batch.options.timeline = call->json ? stderr : stdout;
    struct problem problem;
    if (!batch_play(&batch, &problem)) {
        json_object_put(tally.failed);
        return fail(EXIT_REFUSED, "%s", problem.text);
    }
    print_summary(&tally, batch.options.seed);
    return tally.failures == 0 ? EXIT_DONE : EXIT_REFUSED;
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
            {"verbose", OPTION_FLAG, .help = "add the nodes' logs to the timeline"},
            {"messages", OPTION_FLAG, .help = "add the logs, and every message and host command"},
        },
    .run = run,
};

#include "tools/braid/bench_report.h"

#include "tools/units.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>

struct totals {
    struct bench_result sum; /* its elapsed time is the longest */
    double iops;
    double bytes_per_second;
};

static void add_up(struct totals *totals, const struct bench_plan *plan,
                   const struct bench_result *results)
{
    struct bench_result *sum = &totals->sum;
    for (const struct bench_result *job = results; job < results + plan->jobs; job++) {
        histogram_merge(&sum->latency_ns, &job->latency_ns);
        sum->elapsed_ns = MAX(sum->elapsed_ns, job->elapsed_ns);
        sum->failures += job->failures;
        sum->mismatches += job->mismatches;
        sum->verified_bytes += job->verified_bytes;
        if (sum->problem.text[0] == '\0')
            sum->problem = job->problem;
    }
    totals->iops = (double)sum->latency_ns.count * SECOND_NS / (double)MAX(sum->elapsed_ns, 1);
    totals->bytes_per_second = totals->iops * plan->cell_bytes;
}

static void add_decimal(struct json_object *json, const char *key, double value, int places)
{
    char text[64];
    (void)snprintf(text, sizeof(text), "%.*f", places, value);
    json_object_object_add(json, key, json_object_new_double_s(value, text));
}

static void add_count(struct json_object *json, const char *key, uint64_t count)
{
    json_object_object_add(json, key, json_object_new_uint64(count));
}

static struct json_object *latency_json(const struct histogram *latency_ns)
{
    struct json_object *json = json_object_new_object();
    add_decimal(json, "mean", histogram_mean(latency_ns) / MICROSECOND_NS, 1);
    add_decimal(json, "p50", (double)histogram_quantile(latency_ns, 500) / MICROSECOND_NS, 1);
    add_decimal(json, "p99", (double)histogram_quantile(latency_ns, 990) / MICROSECOND_NS, 1);
    add_decimal(json, "p99.5", (double)histogram_quantile(latency_ns, 995) / MICROSECOND_NS, 1);
    add_decimal(json, "p99.9", (double)histogram_quantile(latency_ns, 999) / MICROSECOND_NS, 1);
    add_decimal(json, "max", (double)latency_ns->max / MICROSECOND_NS, 1);
    return json;
}

static void print_as_json(const struct totals *totals)
{
    const struct bench_result *sum = &totals->sum;
    struct json_object *json = json_object_new_object();
    add_decimal(json, "iops", totals->iops, 1);
    add_decimal(json, "bytes_per_second", totals->bytes_per_second, 0);
    json_object_object_add(json, "latency_us", latency_json(&sum->latency_ns));
    add_count(json, "errors", sum->failures + sum->mismatches);
    add_count(json, "mismatches", sum->mismatches);
    add_count(json, "verified_bytes", sum->verified_bytes);
    add_count(json, "ios", sum->latency_ns.count);
    add_decimal(json, "seconds", (double)sum->elapsed_ns / SECOND_NS, 3);
    print_json(json);
}

static void print_as_text(const struct totals *totals, const struct bench_plan *plan)
{
    const struct bench_result *sum = &totals->sum;
    const struct histogram *latency_ns = &sum->latency_ns;
    printf("IOPS       %.0f over %s\n", totals->iops, TIME_TEXT(sum->elapsed_ns));
    printf("bandwidth  %.1f MiB/s\n", totals->bytes_per_second / MIB);
    printf("latency    mean %s, p50 %s, p99 %s, p99.5 %s, max %s\n",
           TIME_TEXT((uint64_t)histogram_mean(latency_ns)),
           TIME_TEXT(histogram_quantile(latency_ns, 500)),
           TIME_TEXT(histogram_quantile(latency_ns, 990)),
           TIME_TEXT(histogram_quantile(latency_ns, 995)), TIME_TEXT(latency_ns->max));
    if (plan->verify && sum->verified_bytes + sum->mismatches == 0)
        printf("verified   nothing: it read no data that a bench with --verify wrote\n");
    else if (plan->verify)
        printf("verified   %s, %" PRIu64 " mismatches\n", SIZE_TEXT(sum->verified_bytes),
               sum->mismatches);
    printf("errors     %" PRIu64 "\n", sum->failures + sum->mismatches);
}

enum exit_status bench_report(const struct invocation *call, const struct bench_plan *plan,
                              const struct bench_result *results)
{
    struct totals totals = {0};
    add_up(&totals, plan, results);
    if (call->json)
        print_as_json(&totals);
    else
        print_as_text(&totals, plan);
    if (totals.sum.failures + totals.sum.mismatches == 0)
        return EXIT_DONE;
    (void)fflush(stdout);
    return fail(EXIT_REFUSED, "%s", totals.sum.problem.text);
}

/* braid status: what is wrong, what that means, and what to do. */
#include "proto/print.h"
#include "tools/braid/client.h"
#include "tools/braid/clock.h"
#include "tools/braid/commands.h"
#include "tools/braid/report.h"
#include "tools/units.h"

#include <json.h>
#include <stdio.h>
#include <unistd.h>

#define WATCH_NS SECOND_NS
#define CLEAR_SCREEN "\033[H\033[2J"

struct tally {
    uint32_t nodes_down;
    uint32_t drives_ok;
    uint32_t offline;
    uint32_t exposed; /* volumes that serve, but would not after one more failure */
    uint32_t repairing;
    uint64_t size_bytes;
    uint64_t free_bytes;
};

static struct tally tally_of(const struct cluster_status *status)
{
    struct tally tally = {0};
    for (uint32_t i = 0; i < status->nodes_count; i++)
        tally.nodes_down += status->nodes[i].state == NODE_DOWN;
    for (uint32_t i = 0; i < status->drives_count; i++) {
        tally.drives_ok += status->drives[i].state == DRIVE_OK;
        tally.size_bytes += status->drives[i].size_bytes;
        tally.free_bytes += status->drives[i].free_bytes;
    }
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        enum volume_health state = status->volumes[i].state;
        tally.offline += state == VOLUME_OFFLINE;
        tally.exposed += state != VOLUME_OFFLINE && status->volumes[i].failures_tolerated == 0;
        tally.repairing += state == VOLUME_REBUILDING || state == VOLUME_RESYNCING;
    }
    return tally;
}

static const char *impact_of(const struct tally *tally)
{
    if (tally->offline > 0)
        return "Hosts' I/O to the offline volumes waits until they serve again.";
    if (tally->exposed > 0)
        return "Every volume serves, but one more failure would stop some of them.";
    return "Every volume serves.";
}

static void print_action(const struct client *client, const struct cluster_status *status,
                         const struct tally *tally)
{
    if (tally->nodes_down > 0 && client->directory != NULL)
        report_line("action", "Run braid up %s. Volumes then heal and go home by themselves.",
                    client->directory);
    else if (tally->nodes_down > 0)
        report_line("action", "Start braidd on the nodes that are down. Volumes then heal and go "
                              "home by themselves.");
    else if (tally->drives_ok < status->drives_count)
        report_line("action", "See braid drive list, and the log of each drive's node.");
    else if (tally->repairing > 0)
        report_line("action", "None: repair is under way. braid volume wait --all awaits its end.");
    else
        report_line("action", "If this lasts, see braid volume show NAME and the nodes' logs.");
}

static void print_summary(const struct client *client, const struct cluster_status *status)
{
    struct tally tally = tally_of(status);
    report_line("cluster", "%s (%s)", status->cluster, status->subsystem);
    report_line("health", "%s", cluster_health_name(status->health));
    for (uint32_t i = 0; i < status->reasons_count; i++)
        report_line(i == 0 ? "status" : "", "%s", status->reasons[i]);
    if (status->health != HEALTH_OK) {
        report_line("impact", "%s", impact_of(&tally));
        print_action(client, status, &tally);
    }
    report_line("drives", "%u of %u ok, %s of %s free", tally.drives_ok, status->drives_count,
                SIZE_TEXT(tally.free_bytes), SIZE_TEXT(tally.size_bytes));
}

static void print_notes(const struct cluster_status *status)
{
    bool first = true;
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        if (status->volumes[i].note[0] == '\0')
            continue;
        if (first)
            putchar('\n');
        report_line(first ? "note" : "", "%s: %s", status->volumes[i].name,
                    status->volumes[i].note);
        first = false;
    }
}

static void print_status(const struct client *client, const struct cluster_status *status)
{
    print_summary(client, status);
    putchar('\n');
    report_nodes(status);
    putchar('\n');
    report_volumes(status);
    print_notes(status);
}

static void print_frame(const struct invocation *call, const struct client *client,
                        const struct cluster_status *status)
{
    if (call->json) {
        struct json_object *json = record_to_json(cluster_status_schema(), status);
        puts(json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
        json_object_put(json);
    } else {
        print_status(client, status);
        putchar('\n');
    }
}

/* Goes on through outages, until it is interrupted or nobody reads its output. */
static enum exit_status watch(const struct invocation *call, struct client *client)
{
    for (bool first = true; fflush(stdout) == 0; first = false) {
        if (!first)
            clock_sleep(WATCH_NS);
        struct cluster_status status;
        struct problem problem;
        enum exit_status result = client_status(client, &status, &problem);
        if (result != EXIT_DONE && first)
            return fail(result, "%s", problem.text);
        if (!call->json && isatty(STDOUT_FILENO))
            fputs(CLEAR_SCREEN, stdout);
        if (result == EXIT_DONE)
            print_frame(call, client, &status);
        else
            fail(result, "%s", problem.text);
        record_free(cluster_status_schema(), &status);
    }
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *call)
{
    struct client client = client_for(call);
    if (option_given(call, "watch") && option_given(call, "check"))
        return fail(EXIT_USAGE,
                    "--watch never ends, so --check could not report; give one of them");
    if (option_given(call, "watch"))
        return watch(call, &client);

    struct cluster_status status;
    enum exit_status result = fetch_status(call, &status);
    if (result != EXIT_DONE)
        return result;
    if (call->json)
        print_json(record_to_json(cluster_status_schema(), &status));
    else
        print_status(&client, &status);
    bool healthy = status.health == HEALTH_OK;
    record_free(cluster_status_schema(), &status);
    return healthy || !option_given(call, "check") ? EXIT_DONE : EXIT_REFUSED;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show the cluster's health, nodes and volumes",
    .example = "braid -C lab status --watch",
    .options =
        {
            {"watch", OPTION_FLAG, .help = "repeat every second; with --json, one line each time"},
            {"check", OPTION_FLAG, .help = "exit with 1 unless health is ok"},
        },
    .run = run,
};

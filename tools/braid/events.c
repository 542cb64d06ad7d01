/* braid events */
#include "proto/codec.h"
#include "proto/print.h"
#include "reactor/base.h"
#include "tools/braid/client.h"
#include "tools/braid/commands.h"
#include "tools/braid/report.h"
#include "tools/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <json.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define FOLLOW_MS 250

/* Nodes batch their events, so the record is not quite in the order in which they happened. */
static int by_time(const void *a, const void *b)
{
    const struct cluster_event *first = a;
    const struct cluster_event *second = b;
    if (first->unix_ms != second->unix_ms)
        return first->unix_ms < second->unix_ms ? -1 : 1;
    return first->serial < second->serial ? -1 : 1;
}

static void print_printable(const char *text)
{
    for (; *text != '\0'; text++)
        putchar(iscntrl((unsigned char)*text) ? '?' : *text);
}

static void print_line(const struct cluster_event *event)
{
    printf("%s.%03" PRIu64 "  %-17s  ", DATE_TEXT(event->unix_ms / 1000), event->unix_ms % 1000,
           event_kind_name(event->kind));
    print_printable(event->subject);
    putchar(' ');
    print_printable(event->text);
    if (event->more > 0)
        printf("; and %u more like it", event->more);
    if (event->duration_ms > 0)
        printf(", %s %s%s", event->kind == KIND_VOLUME_ONLINE ? "after" : "in",
               event->more > 0 ? "at most " : "", TIME_TEXT(event->duration_ms * MILLISECOND_NS));
    putchar('\n');
}

static void print_events(const struct invocation *call, struct admin_reply *reply)
{
    if (!call->json) {
        if (reply->events_count > 0)
            qsort(reply->events, reply->events_count, sizeof(*reply->events), by_time);
        for (uint32_t i = 0; i < reply->events_count; i++)
            print_line(&reply->events[i]);
        return;
    }
    struct json_object *all = json_object_new_array();
    for (uint32_t i = 0; i < reply->events_count; i++) {
        struct json_object *json = record_to_json(cluster_event_schema(), &reply->events[i]);
        json_object_array_add(all, json);
        if (option_given(call, "follow"))
            puts(json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
    }
    if (option_given(call, "follow"))
        json_object_put(all);
    else
        print_json(all);
}

/* Prints what came after `serial`, and moves that on. */
static enum exit_status catch_up(const struct invocation *call, struct client *client,
                                 uint64_t *serial, struct problem *problem)
{
    struct admin_request question = {.command = ADMIN_EVENTS, .events_after = *serial};
    struct admin_reply reply;
    enum exit_status result = client_ask(client, &question, &reply, problem);
    if (result != EXIT_DONE)
        return result;
    if (reply.events_count > 0 && *serial != 0 && reply.events[0].serial > *serial + 1)
        fail(EXIT_DONE, "warning: %" PRIu64 " events left the record before they were read",
             reply.events[0].serial - *serial - 1);
    if (reply.events_count > 0)
        *serial = reply.events[reply.events_count - 1].serial;
    print_events(call, &reply);
    record_free(admin_reply_schema(), &reply);
    return EXIT_DONE;
}

/* False at once if nobody reads the output any more, as after `| grep -m1`. */
static bool rest(void)
{
    return fflush(stdout) == 0 && poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, FOLLOW_MS) <= 0;
}

static enum exit_status run(const struct invocation *call)
{
    struct client client = client_for(call);
    struct problem problem;
    uint64_t serial = option_number(call, "after");
    enum exit_status result = catch_up(call, &client, &serial, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    while (option_given(call, "follow") && rest()) {
        bool was_in_touch = result == EXIT_DONE;
        result = catch_up(call, &client, &serial, &problem);
        if (result != EXIT_DONE && was_in_touch)
            fail(result, "%s", problem.text);
    }
    return EXIT_DONE;
}

const struct command events_command = {
    .name = "events",
    .summary = "Show what has happened in the cluster",
    .details =
        "The record holds the last 1,000 events, and every node has the same. Times are local.\n",
    .example = "braid -C lab events --follow",
    .options =
        {
            {"follow", OPTION_FLAG, .letter = 'f',
             .help = "go on, through outages; with --json, one line each"},
            {"after", OPTION_NUMBER, "SERIAL", .help = "only those with a higher serial"},
        },
    .run = run,
};

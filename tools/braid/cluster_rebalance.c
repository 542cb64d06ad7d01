/* braid cluster rebalance */
#include "cluster/quantity.h"
#include "proto/codec.h"
#include "proto/print.h"
#include "tools/braid/commands.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"
#include "tools/braid/table.h"

static void add_moves(struct table *table, const struct rebalance_move *moves, uint32_t count,
                      const char *what)
{
    for (uint32_t i = 0; i < count; i++) {
        table_cell(table, "%s", moves[i].volume);
        table_cell(table, "%s", what);
        table_cell(table, "%s", moves[i].from);
        table_cell(table, "%s", moves[i].to);
        table_cell(table, "%s", moves[i].bytes > 0 ? SIZE_TEXT(moves[i].bytes) : "-");
    }
}

static bool is_empty(const struct rebalance_report *report)
{
    return report->members_count + report->owners_count == 0;
}

static void print_moves(const struct rebalance_report *report, bool dry_run)
{
    if (is_empty(report)) {
        puts("There is nothing to move.");
        return;
    }
    static const char *const headings[] = {"VOLUME", "WHAT", "FROM", "TO", ">SIZE", NULL};
    struct table table = table_start(headings);
    add_moves(&table, report->members, report->members_count, "member");
    add_moves(&table, report->owners, report->owners_count, "owner");
    table_print(&table);
    const char *verb = dry_run ? "It would move" : "Moving";
    printf("%s %u member%s, of at most %s, and %u owner%s.\n",
           report->under_way ? "A rebalance is under way, and has yet to move" : verb,
           report->members_count, report->members_count == 1 ? "" : "s", SIZE_TEXT(report->bytes),
           report->owners_count, report->owners_count == 1 ? "" : "s");
    fflush(stdout);
}

static bool members_have_settled(const struct cluster_status *status, struct problem *lack)
{
    const struct volume_status *shown = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        const struct volume_status *volume = &status->volumes[i];
        count += volume->rebalancing;
        if (volume->rebalancing && (shown == NULL || shown->activity == ACTIVITY_NONE))
            shown = volume;
    }
    return shown == NULL ||
           refuse(lack, "%u volume%s moving; %s: %s", count, count == 1 ? " is" : "s are",
                  shown->name,
                  shown->activity != ACTIVITY_NONE ? PROGRESS_TEXT(shown)
                                                   : volume_health_name(shown->state));
}

/* The move of a volume that has been deleted counts as made. */
static enum prospect judge_member(const struct rebalance_move *move,
                                  const struct cluster_status *status, struct problem *lack)
{
    const struct volume_status *volume = find_volume(status, move->volume, lack);
    const struct member_status *member = volume != NULL ? member_on(volume, move->to) : NULL;
    if (volume == NULL || (member != NULL && strcmp(member->drive, move->to) == 0))
        return PROSPECT_MET;
    refuse(lack,
           "%s has not moved to %s, as that was stopped or gave way to a repair; see braid "
           "events, and run this again",
           move->volume, move->to);
    return PROSPECT_HOPELESS;
}

static enum prospect judge_owner(const struct rebalance_move *move,
                                 const struct cluster_status *status, struct problem *lack)
{
    const struct volume_status *volume = find_volume(status, move->volume, lack);
    if (volume == NULL || (strcmp(volume->owner, move->to) == 0 && volume->state != VOLUME_OFFLINE))
        return PROSPECT_MET;
    if (strcmp(volume->home, move->to) != 0) {
        refuse(lack, "%s has %s as its home now, and not %s; see braid events, and run this again",
               move->volume, volume->home, move->to);
        return PROSPECT_HOPELESS;
    }
    refuse(lack, "%s is going to %s, which every host must have a path to", move->volume, move->to);
    return PROSPECT_PENDING;
}

static enum prospect judge_moves(const void *subject, const struct cluster_status *status,
                                 struct problem *lack)
{
    const struct rebalance_report *report = subject;
    enum prospect prospect = members_have_settled(status, lack) ? PROSPECT_MET : PROSPECT_PENDING;
    for (uint32_t i = 0; prospect == PROSPECT_MET && i < report->members_count; i++)
        prospect = judge_member(&report->members[i], status, lack);
    for (uint32_t i = 0; prospect == PROSPECT_MET && i < report->owners_count; i++)
        prospect = judge_owner(&report->owners[i], status, lack);
    return prospect;
}

static enum exit_status await_moves(const struct invocation *call, struct client *client,
                                    const struct admin_reply *reply)
{
    struct vigil vigil = vigil_of_work(call);
    vigil.judge = judge_moves;
    vigil.subject = &reply->rebalance;
    vigil.map_revision = reply->status.map_revision;
    struct cluster_status status;
    struct problem problem;
    enum exit_status result = await_status(client, &vigil, &status, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    record_free(cluster_status_schema(), &status);
    if (!call->json)
        puts("All have moved.");
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_CLUSTER_REBALANCE,
                                    .rebalance = {.dry_run = option_given(call, "dry-run"),
                                                  .stop = option_given(call, "stop")}};
    bool dry_run = request.rebalance.dry_run;
    bool wait = option_given(call, "wait");
    if (dry_run + request.rebalance.stop + wait > 1)
        return fail(EXIT_USAGE, "--dry-run, --stop and --wait exclude each other; give only one");

    struct client client = client_for(call);
    struct admin_reply reply;
    struct problem problem;
    enum exit_status result = dry_run ? client_ask(&client, &request, &reply, &problem)
                                      : client_change(&client, &request, &reply, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    if (reply.warning[0] != '\0')
        fail(EXIT_DONE, "warning: %s", reply.warning);
    if (!call->json && request.rebalance.stop)
        puts("The rebalance is stopped. What has moved stays where it is now.");
    else if (!call->json)
        print_moves(&reply.rebalance, dry_run);
    if (wait && !is_empty(&reply.rebalance))
        result = await_moves(call, &client, &reply);
    if (call->json && result == EXIT_DONE)
        print_json(record_to_json(rebalance_report_schema(), &reply.rebalance));
    record_free(admin_reply_schema(), &reply);
    return result;
}

const struct command cluster_rebalance_command = {
    .name = "cluster rebalance",
    .summary = "Spread members and owners over added nodes and drives",
    .details = "It moves little, while hosts keep working, and no volume loses any redundancy.\n"
               "Rebuilds go first. While it is under way, this lists the moves that are left.\n",
    .example = "braid -C lab cluster rebalance --dry-run",
    .options =
        {
            {"dry-run", OPTION_FLAG, .help = "list the moves, and make none"},
            {"stop", OPTION_FLAG, .help = "give up the moves that have not ended"},
            WAIT_OPTIONS,
        },
    .run = run,
};

/* braid volume migrate */
#include "proto/codec.h"
#include "proto/print.h"
#include "tools/braid/commands.h"
#include "tools/braid/layout_flags.h"
#include "tools/braid/objective_flags.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"

/* Whether any flag says what the volume is to become: all that stand before --dry-run do. */
static bool has_goal(const struct invocation *call)
{
    for (uint32_t i = 0; strcmp(call->command->options[i].name, "dry-run") != 0; i++)
        if (call->values[i].given)
            return true;
    return false;
}

/* `level` is the volume's, by which --copies and --parity are judged unless --raid is given. */
static bool take_request(const struct invocation *call, enum raid_level level,
                         struct volume_migrate *request, struct problem *problem)
{
    *request = (struct volume_migrate){
        .to = {.level = level, .dry_run = option_given(call, "dry-run")},
        .sets_level = option_given(call, "raid"),
        .sets_journal = option_given(call, "journal"),
        .sets_failure_domain = option_given(call, "failure-domain"),
        .sets_tiers = option_given(call, "tier"),
        .sets_confinement = option_given(call, "confine-to"),
        .sets_local_copy = option_given(call, "local-copy"),
        .cancel = option_given(call, "cancel"),
    };
    return TAKE_NAME(request->to.name, call->operands[0], problem) &&
           layout_flags_take(call, &request->to, problem) &&
           objective_flags_take(call, &request->to.objectives, problem);
}

static enum exit_status look_up(struct client *client, const char *name, struct receipt *receipt)
{
    struct cluster_status status;
    struct problem problem;
    enum exit_status result = client_status(client, &status, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    const struct volume_status *volume = find_volume(&status, name, &problem);
    if (volume != NULL)
        *receipt = (struct receipt){*volume, status.map_revision};
    else
        result = fail(EXIT_REFUSED, "%s", problem.text);
    record_free(cluster_status_schema(), &status);
    return result;
}

static void print_outcome(const struct volume_migrate *request, const struct volume_status *before,
                          const struct volume_status *volume)
{
    const char *name = volume->name;
    if (request->cancel) {
        printf("The migration of %s is cancelled, and its new members are being erased.\n", name);
    } else if (is_migrating(volume)) {
        report_line("volume", "%s", name);
        report_migration(&volume->migration);
        if (!request->to.dry_run)
            printf("\nHosts can go on using it. To follow it: braid volume migrate %s --wait\n",
                   name);
    } else if (uuid_equal(&before->layout_uuid, &volume->layout_uuid)) {
        printf("The members of %s are as they should be, so there is nothing to move.\n", name);
    } else {
        report_volume(volume, false);
    }
    if (request->to.dry_run)
        puts("\nThis is a dry run: nothing was changed.");
}

static enum exit_status run(const struct invocation *call)
{
    bool wait = option_given(call, "wait");
    bool dry_run = option_given(call, "dry-run");
    if (option_given(call, "cancel") && (has_goal(call) || dry_run))
        return fail(EXIT_USAGE, "--cancel keeps the present layout; leave out the other flags");
    if (dry_run && wait)
        return fail(EXIT_USAGE, "a dry run starts nothing to wait for; leave out --wait");

    struct client client = client_for(call);
    struct receipt before = {0};
    enum exit_status result = look_up(&client, call->operands[0], &before);
    if (result != EXIT_DONE)
        return result;
    struct admin_request request = {.command = ADMIN_VOLUME_MIGRATE};
    struct problem problem;
    if (!take_request(call, before.volume.raid, &request.migrate, &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct receipt receipt = before;
    if (!is_migrating(&before.volume) || has_goal(call) || dry_run || request.migrate.cancel)
        result = submit(&client, &request, &receipt);
    if (result == EXIT_DONE && wait)
        result = await_migration(call, &client, &receipt);
    if (result == EXIT_DONE && call->json)
        print_json(record_to_json(volume_status_schema(), &receipt.volume));
    else if (result == EXIT_DONE)
        print_outcome(&request.migrate, &before.volume, &receipt.volume);
    return result;
}

const struct command volume_migrate_command = {
    .name = "volume migrate",
    .operands = "NAME",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Change a volume's level, width, chunk or place, while hosts use it",
    .details = "The data is copied to new members, so both layouts need room until it is done.\n"
               "What is not given stays as it is, but for objectives that the flags contradict.\n"
               "With only --wait, it follows the migration that is under way.\n",
    .example = "braid -C lab volume migrate vol1 --raid 6 --wait",
    .options =
        {
            LAYOUT_OPTIONS(NULL, NULL, NULL, NULL),
            OBJECTIVE_OPTIONS,
            {"dry-run", OPTION_FLAG, .help = "show the space and the bytes to move; do nothing"},
            {"cancel", OPTION_FLAG, .help = "end the migration, and keep the old layout"},
            WAIT_OPTIONS,
            {"yes", OPTION_FLAG, .help = "accepted, but not needed"},
        },
    .run = run,
};

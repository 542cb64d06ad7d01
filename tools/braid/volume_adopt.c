/* braid volume adopt */
#include "proto/print.h"
#include "tools/braid/commands.h"
#include "tools/braid/layout_flags.h"
#include "tools/braid/limit_flags.h"
#include "tools/braid/objective_flags.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"

static bool take_source(const char *operand, struct drive_query *query, struct problem *problem)
{
    size_t node_length = strcspn(operand, ":/");
    const char *colon = operand + node_length;
    if (node_length == 0 || colon[0] != ':' || colon[1] != '/')
        return refuse(problem,
                      "'%.64s' is not NODE:DEVICE; write an absolute path after the node, as in "
                      "node2:/dev/sdb",
                      operand);
    if (strlen(colon + 1) >= sizeof(query->source))
        return refuse(problem, "the path is too long; link to it from one of at most %zu bytes",
                      sizeof(query->source) - 1);
    return copy_name(query->node, sizeof(query->node), operand, node_length, problem) &&
           TAKE_NAME(query->source, colon + 1, problem);
}

/* `subject` is the volume as the adoption began. */
static enum prospect judge_adoption(const void *subject, const struct cluster_status *status,
                                    struct problem *lack)
{
    const struct volume_status *begun = subject;
    const struct volume_status *volume = find_volume(status, begun->name, lack);
    if (volume == NULL || !uuid_equal(&volume->uuid, &begun->uuid)) {
        refuse(lack, "%s was deleted meanwhile; its source is as it was", begun->name);
        return PROSPECT_HOPELESS;
    }
    if (volume->adoption == ADOPTION_NONE && volume->state != VOLUME_OFFLINE)
        return PROSPECT_MET;
    if (volume->reason[0] != '\0')
        refuse(lack, "%s: %s", volume->name, volume->reason);
    else if (volume->activity != ACTIVITY_NONE)
        refuse(lack, "%s: %s", volume->name, PROGRESS_TEXT(volume));
    else
        refuse(lack, "%s: its adoption is starting or ending", volume->name);
    return PROSPECT_PENDING;
}

static enum exit_status run(const struct invocation *call)
{
    struct admin_request request = {
        .command = ADMIN_VOLUME_ADOPT,
        .create = {.block_bytes = (uint32_t)option_number(call, "block-size"),
                   .dry_run = option_given(call, "dry-run")}};
    bool planned = request.create.dry_run;
    struct problem problem;
    if (!TAKE_NAME(request.create.name, call->operands[0], &problem) ||
        !take_source(call->operands[1], &request.query, &problem) ||
        !layout_flags_take(call, &request.create, &problem) ||
        !limit_flags_take(call, &request.create.limits, &problem) ||
        !objective_flags_take(call, &request.create.objectives, &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct receipt receipt;
    enum exit_status result = submit(&client, &request, &receipt);
    if (result == EXIT_DONE && !planned)
        result = option_given(call, "wait")
                     ? await_work(call, &client, judge_adoption, &receipt)
                     : await_effect(call, &client, (struct goal){0}, &receipt);
    if (result != EXIT_DONE)
        return result;

    if (call->json) {
        print_json(record_to_json(volume_status_schema(), &receipt.volume));
        return EXIT_DONE;
    }
    report_volume(&receipt.volume, planned);
    if (planned)
        puts("\nThis is a dry run: nothing was created.");
    else if (receipt.volume.adoption == ADOPTION_NONE)
        printf("\n%s has been copied, and is released.\n", call->operands[1]);
    return EXIT_DONE;
}

const struct command volume_adopt_command = {
    .name = "volume adopt",
    .operands = "NAME NODE:DEVICE",
    .operands_min = 2,
    .operands_max = 2,
    .summary = "Serve a device or an image at once, and copy it into a new volume",
    .details = "The source is only read, and must not be mounted or changed until it is released.\n"
               "Until then the volume stays on the source's node, and needs both of them.\n",
    .example = "braid -C lab volume adopt archive node2:/srv/archive.img --raid 6 --wait",
    .options =
        {
            NEW_LAYOUT_OPTIONS,
            OBJECTIVE_OPTIONS,
            LIMIT_OPTIONS,
            {"block-size", OPTION_SIZE, "4096|512", .min = 512, .max = 4096,
             .help = "that hosts see (default: the device's, or 512 for an image)"},
            {"dry-run", OPTION_FLAG, .help = "show the placement, and create nothing"},
            WAIT_OPTIONS,
        },
    .run = run,
};

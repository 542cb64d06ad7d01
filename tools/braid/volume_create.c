/* braid volume create */
#include "proto/print.h"
#include "tools/braid/commands.h"
#include "tools/braid/layout_flags.h"
#include "tools/braid/limit_flags.h"
#include "tools/braid/objective_flags.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"

static enum exit_status run(const struct invocation *call)
{
    struct admin_request request = {
        .command = ADMIN_VOLUME_CREATE,
        .create = {.size_bytes = option_number(call, "size"),
                   .block_bytes = (uint32_t)option_number(call, "block-size"),
                   .dry_run = option_given(call, "dry-run")}};
    struct problem problem;
    if (!TAKE_NAME(request.create.name, call->operands[0], &problem) ||
        !layout_flags_take(call, &request.create, &problem) ||
        !limit_flags_take(call, &request.create.limits, &problem) ||
        !objective_flags_take(call, &request.create.objectives, &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct receipt receipt;
    enum exit_status result = submit(&client, &request, &receipt);
    if (result == EXIT_DONE && !request.create.dry_run)
        result = await_effect(call, &client, (struct goal){0}, &receipt);
    if (result != EXIT_DONE)
        return result;

    if (call->json) {
        print_json(record_to_json(volume_status_schema(), &receipt.volume));
        return EXIT_DONE;
    }
    report_volume(&receipt.volume, request.create.dry_run);
    if (request.create.dry_run)
        puts("\nThis is a dry run: nothing was created.");
    return EXIT_DONE;
}

const struct command volume_create_command = {
    .name = "volume create",
    .operands = "NAME",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Create a volume, and return once it serves",
    .details = "A new volume reads as zeroes and is redundant at once. Without --data, --parity,\n"
               "--copies or --drives, the levels are:\n"
               "  0   3 members, none to lose      5   3+1\n"
               "  1   2 copies                     6   3+2\n"
               "  10  2 columns of 2 copies        ec  3+2, Reed-Solomon\n",
    .example = "braid -C lab volume create scratch --size 1G --raid 6 --data 2",
    .options =
        {
            {"size", OPTION_SIZE, "SIZE", .required = true, .min = 1, .help = "the usable size"},
            NEW_LAYOUT_OPTIONS,
            OBJECTIVE_OPTIONS,
            LIMIT_OPTIONS,
            {"block-size", OPTION_SIZE, "4096|512", "4096", .min = 512, .max = 4096,
             .help = "the block size that hosts see"},
            {"dry-run", OPTION_FLAG, .help = "show the placement, and create nothing"},
            {"timeout", OPTION_TIME, "TIME", "60s", .help = "how long to wait for it to serve"},
        },
    .run = run,
};

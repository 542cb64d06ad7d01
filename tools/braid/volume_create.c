/* braid volume create */
#include "proto/print.h"
#include "reactor/base.h"
#include "tools/braid/commands.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"

static bool take_drives(struct volume_create *create, const char *list, struct problem *problem)
{
    for (const char *at = list; at != NULL;) {
        size_t length = strcspn(at, ",");
        if (length == 0)
            return refuse(problem, "--drives has an empty entry; write node2:drive1,node3:drive1");
        if (create->drives_count == MEMBERS_MAX)
            return refuse(problem, "--drives is too long; name at most %d", MEMBERS_MAX);
        if (!copy_name(create->drives[create->drives_count++], DRIVE_NAME_BYTES, at, length,
                       problem))
            return false;
        at = at[length] == ',' ? at + length + 1 : NULL;
    }
    return true;
}

/* The option has already been checked against the same words. */
static uint32_t chosen(const struct invocation *call, const char *option,
                       const struct schema_names *choices)
{
    uint32_t value = 0;
    while (value < choices->count && strcmp(choices->names[value], option_text(call, option)) != 0)
        value++;
    assert(value < choices->count);
    return value;
}

static struct volume_create create_of(const struct invocation *call)
{
    return (struct volume_create){
        .size_bytes = option_number(call, "size"),
        .level = chosen(call, "raid", raid_level_names()),
        .data = (uint32_t)option_number(call, "data"),
        .parity = (uint32_t)option_number(call, "parity"),
        .chunk_bytes = (uint32_t)option_number(call, "chunk"),
        .block_bytes = (uint32_t)option_number(call, "block-size"),
        .journal = chosen(call, "journal", journal_mode_names()),
        .failure_domain = chosen(call, "failure-domain", failure_domain_names()),
        .dry_run = option_given(call, "dry-run"),
    };
}

/* A request's parity of 0 asks for the level's default, so a written 0 is judged here. */
static bool take_redundancy(const struct invocation *call, struct volume_create *create,
                            struct problem *problem)
{
    if (option_given(call, "parity") && create->parity == 0 && create->level != RAID_0)
        return refuse(problem,
                      "only RAID 0 has a parity of 0; leave out --parity, or use --raid 0");
    if (!option_given(call, "copies"))
        return true;
    if (create->level != RAID_1 && create->level != RAID_10)
        return refuse(problem, "only mirrors have --copies; add --raid 1 or --raid 10");
    if (option_given(call, "parity"))
        return refuse(problem, "--copies and --parity say the same; give one of them");
    create->parity = (uint32_t)option_number(call, "copies") - 1;
    return true;
}

static enum exit_status run(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_VOLUME_CREATE, .create = create_of(call)};
    struct problem problem;
    if (!TAKE_NAME(request.create.name, call->operands[0], &problem) ||
        !TAKE_NAME(request.create.owner, option_text(call, "owner"), &problem) ||
        !take_drives(&request.create, option_text(call, "drives"), &problem) ||
        !take_redundancy(call, &request.create, &problem))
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
            {"raid", OPTION_CHOICE, "0|1|10|5|6|ec", "5", .help = "the RAID level"},
            {"data", OPTION_NUMBER, "N", .min = 1, .max = UINT32_MAX,
             .help = "data members; of RAID 10, the columns"},
            {"parity", OPTION_NUMBER, "N", .max = UINT32_MAX,
             .help = "parity members, up to 4 for ec; of a mirror, the further copies"},
            {"copies", OPTION_NUMBER, "2|3", .min = 2, .max = 3,
             .help = "of a mirror: all the copies of each block"},
            {"chunk", OPTION_SIZE, "SIZE", "128K", .min = CHUNK_BYTES_MIN, .max = CHUNK_BYTES_MAX,
             .help = "a member's part of a stripe"},
            {"block-size", OPTION_SIZE, "4096|512", "4096", .min = 512, .max = 4096,
             .help = "the block size that hosts see"},
            {"owner", OPTION_TEXT, "NODE", .help = "its home (default: the least loaded node)"},
            {"drives", OPTION_TEXT, "DRIVE,...", .help = "a NODE:NAME for each member"},
            {"journal", OPTION_CHOICE, "auto|always", "auto", .help = "when to journal writes"},
            {"failure-domain", OPTION_CHOICE, "drive|node|rack", "node",
             .help = "what may fail as one"},
            {"dry-run", OPTION_FLAG, .help = "show the placement, and create nothing"},
            {"timeout", OPTION_TIME, "TIME", "60s", .help = "how long to wait for it to serve"},
        },
    .run = run,
};

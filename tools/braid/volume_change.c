/* braid volume create, move and delete. The node judges each request; this only carries it. */
#include "proto/print.h"
#include "reactor/base.h"
#include "tools/braid/await.h"
#include "tools/braid/commands.h"
#include "tools/braid/confirm.h"
#include "tools/braid/report.h"
#include "tools/units.h"

#include <json.h>
#include <stdio.h>

static bool copy_name(char *name, size_t capacity_bytes, const char *text, size_t length,
                      struct problem *problem)
{
    if (length >= capacity_bytes)
        return refuse(problem, "the name '%.32s...' is too long; use at most %zu characters", text,
                      capacity_bytes - 1);
    snprintf(name, capacity_bytes, "%.*s", (int)length, text);
    return true;
}

static bool take_name(char name[NAME_BYTES], const char *text, struct problem *problem)
{
    return text == NULL || copy_name(name, NAME_BYTES, text, strlen(text), problem);
}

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

static enum exit_status submit(struct client *client, struct admin_request *request,
                               struct volume_status *volume)
{
    struct admin_reply reply;
    struct problem problem;
    enum exit_status result = client_change(client, request, &reply, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    if (reply.warning[0] != '\0')
        fail(EXIT_DONE, "warning: %s", reply.warning);
    *volume = reply.volume;
    record_free(admin_reply_schema(), &reply);
    return EXIT_DONE;
}

/* Updates `volume` once the change that gave it has taken effect. */
static enum exit_status await_change(const struct invocation *call, struct client *client,
                                     struct volume_status *volume, bool home)
{
    struct goal goal = {volume->name, .serving = true, .home = home, .epoch = volume->epoch};
    struct cluster_status status;
    struct problem problem;
    enum exit_status result =
        await_goal(client, &goal, option_number(call, "timeout"), &status, &problem);
    if (result != EXIT_DONE)
        return fail(EXIT_REFUSED, "the change is recorded and will go on, but %s", problem.text);
    *volume = *find_volume(&status, volume->name, &problem);
    record_free(cluster_status_schema(), &status);
    return EXIT_DONE;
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

static enum exit_status create_volume(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_VOLUME_CREATE, .create = create_of(call)};
    struct problem problem;
    if (!take_name(request.create.name, call->operands[0], &problem) ||
        !take_name(request.create.owner, option_text(call, "owner"), &problem) ||
        !take_drives(&request.create, option_text(call, "drives"), &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct volume_status volume;
    enum exit_status result = submit(&client, &request, &volume);
    if (result == EXIT_DONE && !request.create.dry_run)
        result = await_change(call, &client, &volume, false);
    if (result != EXIT_DONE)
        return result;

    if (call->json) {
        print_json(record_to_json(volume_status_schema(), &volume));
        return EXIT_DONE;
    }
    report_volume(&volume, request.create.dry_run);
    if (request.create.dry_run)
        puts("\nThis is a dry run: nothing was created.");
    return EXIT_DONE;
}

static enum exit_status move_volume(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_VOLUME_MOVE};
    struct problem problem;
    if (!take_name(request.move.name, call->operands[0], &problem) ||
        !take_name(request.move.to, option_text(call, "to"), &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct volume_status volume;
    enum exit_status result = submit(&client, &request, &volume);
    if (result == EXIT_DONE)
        result = await_change(call, &client, &volume, true);
    if (result != EXIT_DONE)
        return result;

    if (strcmp(volume.owner, request.move.to) != 0)
        return fail(EXIT_REFUSED, "%s was meanwhile moved to %s; repeat the command to undo that",
                    volume.name, volume.owner);
    if (call->json)
        print_json(record_to_json(volume_status_schema(), &volume));
    else
        printf("%s is on %s, which is now its home.\n", volume.name, volume.owner);
    return EXIT_DONE;
}

static bool confirm_deletion(const struct invocation *call, const struct volume_status *volume,
                             struct problem *problem)
{
    char action[PROBLEM_BYTES];
    snprintf(action, sizeof(action), "delete %s (%s) and destroy its data", volume->name,
             SIZE_TEXT(volume->size_bytes));
    return confirm(call, action, problem);
}

static enum exit_status approve_deletion(const struct invocation *call, struct client *client,
                                         struct volume_delete *deletion, struct problem *problem)
{
    struct cluster_status status;
    enum exit_status result = client_status(client, &status, problem);
    if (result != EXIT_DONE)
        return result;
    const struct volume_status *volume = find_volume(&status, call->operands[0], problem);
    bool approved = volume != NULL && take_name(deletion->name, volume->name, problem) &&
                    confirm_deletion(call, volume, problem);
    record_free(cluster_status_schema(), &status);
    return approved ? EXIT_DONE : EXIT_REFUSED;
}

static enum exit_status delete_volume(const struct invocation *call)
{
    struct client client = client_for(call);
    struct admin_request request = {.command = ADMIN_VOLUME_DELETE};
    struct problem problem;
    enum exit_status result = approve_deletion(call, &client, &request.delete, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);

    struct volume_status volume;
    result = submit(&client, &request, &volume);
    if (result == EXIT_DONE && call->json)
        print_json(record_to_json(volume_delete_schema(), &request.delete));
    else if (result == EXIT_DONE)
        printf("%s is deleted.\n", request.delete.name);
    return result;
}

const struct command volume_create_command = {
    .name = "volume create",
    .operands = "NAME",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Create a volume, and return once it serves",
    .details = "A new volume reads as zeroes and is redundant at once. Its owner holds none of\n"
               "its members, so a 3+1 volume needs five nodes.\n",
    .example = "braid -C lab volume create scratch --size 1G",
    .options =
        {
            {"size", OPTION_SIZE, "SIZE", .required = true, .min = 1, .help = "the usable size"},
            {"raid", OPTION_CHOICE, "5", "5", .help = "the RAID level"},
            {"data", OPTION_NUMBER, "N", .min = 1, .max = UINT32_MAX,
             .help = "data members (default 3, or all of --drives but one)"},
            {"parity", OPTION_NUMBER, "N", .min = 1, .max = UINT32_MAX,
             .help = "parity members: 1 for RAID 5"},
            {"chunk", OPTION_SIZE, "SIZE", "128K", .min = CHUNK_BYTES_MIN, .max = CHUNK_BYTES_MAX,
             .help = "a member's part of a stripe"},
            {"block-size", OPTION_SIZE, "4096|512", "4096", .min = 512, .max = 4096,
             .help = "the block size that hosts see"},
            {"owner", OPTION_TEXT, "NODE", .help = "its home (default: the least loaded node)"},
            {"drives", OPTION_TEXT, "DRIVE,...", .help = "a NODE:NAME for each member"},
            {"journal", OPTION_CHOICE, "auto|always", "auto", .help = "when to journal writes"},
            {"failure-domain", OPTION_CHOICE, "drive|node|rack", "node",
             .help = "what no two members may share"},
            {"dry-run", OPTION_FLAG, .help = "show the placement, and create nothing"},
            {"timeout", OPTION_TIME, "TIME", "60s", .help = "how long to wait for it to serve"},
        },
    .run = create_volume,
};

const struct command volume_move_command = {
    .name = "volume move",
    .operands = "NAME",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Give a volume a new owner and home, and return when done",
    .details = "No data moves. Hosts see a short pause.\n",
    .example = "braid -C lab volume move vol1 --to node2",
    .options =
        {
            {"to", OPTION_TEXT, "NODE", .required = true, .help = "the new owner"},
            {"timeout", OPTION_TIME, "TIME", "60s", .help = "how long to wait for the move"},
        },
    .run = move_volume,
};

const struct command volume_delete_command = {
    .name = "volume delete",
    .operands = "NAME",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Delete a volume and its data",
    .example = "braid -C lab volume delete scratch --yes",
    .options = {{"yes", OPTION_FLAG, .help = "do not ask; needed unless on a terminal"}},
    .run = delete_volume,
};

/* braid drive set, fail, restore, replace and remove */
#include "proto/codec.h"
#include "tools/braid/commands.h"
#include "tools/braid/objective_flags.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"
#include "tools/units.h"

#include <json.h>

/* What a drive still has to give away. */
struct remainder {
    uint32_t members;
    const struct volume_status *slowest;
};

/* One that is not being copied holds everything up. */
static uint64_t seconds_left(const struct volume_status *volume)
{
    return volume->activity == ACTIVITY_REBUILD ? volume->repair_seconds_left : UINT64_MAX;
}

static struct remainder remainder_on(const struct cluster_status *status, const char *drive)
{
    struct remainder rest = {0};
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        const struct volume_status *volume = &status->volumes[i];
        uint32_t members =
            (member_on(volume, drive) != NULL) + (new_member_on(volume, drive) != NULL);
        if (members == 0)
            continue;
        rest.members += members;
        if (rest.slowest == NULL || seconds_left(volume) > seconds_left(rest.slowest))
            rest.slowest = volume;
    }
    return rest;
}

static void describe_remainder(const char *drive, struct remainder rest, struct problem *lack)
{
    const struct volume_status *volume = rest.slowest;
    const char *why = volume->reason[0] != '\0' ? volume->reason : volume->note;
    refuse(lack, "%s still has %u %s; %s: %s", drive, rest.members,
           rest.members == 1 ? "member" : "members", volume->name,
           volume->activity == ACTIVITY_REBUILD ? PROGRESS_TEXT(volume)
           : why[0] != '\0'                     ? why
                                                : "its copy is starting or ending");
}

/* A drive that has left the cluster may still be listed by its node, without an identity. */
static const struct drive_status *drive_in_cluster(const struct cluster_status *status,
                                                   const char *name)
{
    struct problem ignored;
    const struct drive_status *drive = find_drive(status, name, &ignored);
    return drive != NULL && !uuid_is_zero(&drive->uuid) ? drive : NULL;
}

/* `subject` is the request. */
static enum prospect judge_emptying(const void *subject, const struct cluster_status *status,
                                    struct problem *lack)
{
    const struct admin_request *request = subject;
    const char *name = request->drive.name;
    const struct drive_status *drive = drive_in_cluster(status, name);
    struct remainder rest = remainder_on(status, name);
    bool removing = request->command == ADMIN_DRIVE_REMOVE;
    if (drive == NULL || (!removing && rest.members == 0))
        return PROSPECT_MET;
    if (removing ? !drive_is_leaving(drive) : drive->order == ORDER_USE) {
        refuse(lack, "%s was given another order meanwhile; see braid drive show %s", name, name);
        return PROSPECT_HOPELESS;
    }
    if (rest.members > 0)
        describe_remainder(name, rest, lack);
    else
        refuse(lack, "%s has no members left, and its node is letting go of it", name);
    return PROSPECT_PENDING;
}

static enum exit_status await_emptying(const struct invocation *call, struct client *client,
                                       const struct admin_request *request,
                                       const struct receipt *receipt, struct cluster_status *status)
{
    struct vigil vigil = vigil_of_work(call);
    vigil.judge = judge_emptying;
    vigil.subject = request;
    vigil.map_revision = receipt->map_revision;
    struct problem problem;
    enum exit_status result = await_status(client, &vigil, status, &problem);
    return result == EXIT_DONE ? result : fail(result, "%s", problem.text);
}

static void print_outcome(const struct cluster_status *status, const struct drive_status *drive)
{
    const char *name = drive->name;
    bool empty = remainder_on(status, name).members == 0;
    if (drive->order == ORDER_USE)
        printf("%s is %s again.\n", name, drive->spare ? "a spare" : "in use");
    else if (drive->order == ORDER_FAIL && !drive->then_remove)
        printf("%s is failed%s. braid drive restore %s undoes that.\n", name,
               empty ? "" : ", and its members are rebuilt elsewhere", name);
    else if (!empty)
        printf("The members of %s are being moved; braid drive show %s has the progress.\n", name,
               name);
    else if (drive_is_leaving(drive))
        printf("%s has no members, and is leaving the cluster.\n", name);
    else
        printf("%s has no members left. braid drive remove %s takes it out.\n", name, name);
}

static void report_outcome(const struct invocation *call, const struct cluster_status *status,
                           const char *name)
{
    const struct drive_status *drive = drive_in_cluster(status, name);
    if (call->json) {
        struct json_object *json =
            drive != NULL ? drive_to_json(status, drive) : json_object_new_object();
        json_object_object_add(json, "name", json_object_new_string(name));
        json_object_object_add(json, "removed", json_object_new_boolean(drive == NULL));
        print_json(json);
    } else if (drive == NULL) {
        printf("%s has left the cluster.\n", name);
    } else {
        print_outcome(status, drive);
    }
}

static enum exit_status give_order(const struct invocation *call, enum admin_verb verb,
                                   const char *with, bool wait)
{
    struct admin_request request = {.command = verb};
    struct problem problem;
    if (!TAKE_NAME(request.drive.name, call->operands[0], &problem) ||
        !TAKE_NAME(request.drive.with, with, &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct receipt receipt;
    struct cluster_status status;
    enum exit_status result = submit(&client, &request, &receipt);
    if (result == EXIT_DONE)
        result = wait ? await_emptying(call, &client, &request, &receipt, &status)
                      : status_after(&client, &receipt, &status);
    if (result != EXIT_DONE)
        return result;
    report_outcome(call, &status, request.drive.name);
    record_free(cluster_status_schema(), &status);
    return EXIT_DONE;
}

static enum exit_status set_drive(const struct invocation *call)
{
    static const char key[] = "tier=";
    const char *assignment = call->operands[1];
    struct admin_request request = {.command = ADMIN_DRIVE_SET};
    struct problem problem;
    if (strncmp(assignment, key, strlen(key)) != 0)
        return fail(EXIT_USAGE, "'%.64s' is no setting of a drive; write tier=TIER", assignment);
    if (!TAKE_NAME(request.drive.name, call->operands[0], &problem) ||
        !tier_take(request.drive.tier, assignment + strlen(key), &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct receipt receipt;
    struct cluster_status status;
    enum exit_status result = submit(&client, &request, &receipt);
    if (result == EXIT_DONE)
        result = status_after(&client, &receipt, &status);
    if (result != EXIT_DONE)
        return result;
    if (call->json)
        report_outcome(call, &status, request.drive.name);
    else
        printf("%s is in tier %s.\n", request.drive.name, request.drive.tier);
    record_free(cluster_status_schema(), &status);
    return EXIT_DONE;
}

static enum exit_status fail_drive(const struct invocation *call)
{
    return give_order(call, ADMIN_DRIVE_FAIL, NULL, option_given(call, "wait"));
}

static enum exit_status restore_drive(const struct invocation *call)
{
    return give_order(call, ADMIN_DRIVE_RESTORE, NULL, false);
}

static enum exit_status replace_drive(const struct invocation *call)
{
    return give_order(call, ADMIN_DRIVE_REPLACE, option_text(call, "with"),
                      option_given(call, "wait"));
}

static enum exit_status remove_drive(const struct invocation *call)
{
    return give_order(call, ADMIN_DRIVE_REMOVE, NULL, option_given(call, "wait"));
}

const struct command drive_set_command = {
    .name = "drive set",
    .operands = "DRIVE tier=TIER",
    .operands_min = 2,
    .operands_max = 2,
    .summary = "Put a drive in another tier",
    .details = "Members whose volumes do not use that tier are then copied to other drives.\n",
    .example = "braid -C lab drive set node2:drive1 tier=1",
    .run = set_drive,
};

const struct command drive_fail_command = {
    .name = "drive fail",
    .operands = "DRIVE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Stop using a drive, and rebuild its members elsewhere",
    .details =
        "It is refused if a volume cannot do without the drive. To give up a drive that still\n"
        "works, braid drive replace keeps the redundancy meanwhile.\n",
    .example = "braid -C lab drive fail node2:drive1",
    .options = {WAIT_OPTIONS, {"yes", OPTION_FLAG, .help = "accepted, but not needed"}},
    .run = fail_drive,
};

const struct command drive_restore_command = {
    .name = "drive restore",
    .operands = "DRIVE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Use a drive again after fail, replace or an unfinished remove",
    .details = "The members that it still has catch up on what they missed.\n",
    .example = "braid -C lab drive restore node2:drive1",
    .run = restore_drive,
};

const struct command drive_replace_command = {
    .name = "drive replace",
    .operands = "DRIVE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Move a drive's members to other drives",
    .details = "A drive that works is copied, and serves until then, so no redundancy is lost.\n"
               "It stays in the cluster, empty, until it is removed or restored.\n",
    .example = "braid -C lab drive replace node2:drive1 --with node2:drive4 --wait",
    .options =
        {
            {"with", OPTION_TEXT, "DRIVE", .help = "where to (default: a spare, or free space)"},
            WAIT_OPTIONS,
            {"yes", OPTION_FLAG, .help = "accepted, but not needed"},
        },
    .run = replace_drive,
};

const struct command drive_remove_command = {
    .name = "drive remove",
    .operands = "DRIVE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Move a drive's members away, and then take it out of the cluster",
    .details = "It works on a dead drive too, and is how a dead drive's warning is ended.\n",
    .example = "braid -C lab drive remove node2:drive1 --wait",
    .options = {WAIT_OPTIONS, {"yes", OPTION_FLAG, .help = "accepted, but not needed"}},
    .run = remove_drive,
};

/* braid volume scrub */
#include "proto/print.h"
#include "tools/braid/commands.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"

#include <inttypes.h>
#include <json.h>

/* `subject` is the volume as the scrub began. */
static enum prospect judge_scrub(const void *subject, const struct cluster_status *status,
                                 struct problem *lack)
{
    const struct volume_status *begun = subject;
    const struct volume_status *volume = find_volume(status, begun->name, lack);
    if (volume == NULL)
        return PROSPECT_HOPELESS;
    if (!uuid_equal(&volume->uuid, &begun->uuid)) {
        refuse(lack, "%s was deleted meanwhile; scrub the new volume of that name", begun->name);
        return PROSPECT_HOPELESS;
    }
    /* A scrub that has begun since covers the whole volume too, so its result will do. */
    if (!volume->scrub.running)
        return PROSPECT_MET;
    if (volume->activity == ACTIVITY_SCRUB)
        refuse(lack, "%s: %s", volume->name, PROGRESS_TEXT(volume));
    else if (is_migrating(volume))
        refuse(lack, "%s: its scrub waits; %s", volume->name, MIGRATION_TEXT(&volume->migration));
    else if (volume->state != VOLUME_ONLINE)
        refuse(lack, "%s is %s, and its scrub waits until it is whole; see braid status",
               volume->name, volume_health_name(volume->state));
    else
        refuse(lack, "%s: its scrub is starting or ending", volume->name);
    return PROSPECT_PENDING;
}

static void print_scrub(const struct invocation *call, const struct volume_status *volume)
{
    if (call->json) {
        struct json_object *json = record_to_json(scrub_record_schema(), &volume->scrub);
        json_object_object_add(json, "name", json_object_new_string(volume->name));
        json_object_object_add(json, "complete",
                               json_object_new_boolean(scrub_is_complete(&volume->scrub)));
        print_json(json);
    } else if (volume->scrub.running) {
        printf("%s is being scrubbed; braid volume show %s has the progress and the result.\n",
               volume->name, volume->name);
    } else {
        report_line("volume", "%s", volume->name);
        report_scrub(volume);
    }
}

static enum exit_status judge_result(const struct volume_status *volume)
{
    uint64_t left = scrub_unrepaired(&volume->scrub);
    if (!scrub_is_complete(&volume->scrub))
        return fail(EXIT_REFUSED, "the scrub of %s was stopped before its end; start it again",
                    volume->name);
    if (left > 0)
        return fail(EXIT_REFUSED,
                    "%s has %" PRIu64 " %s whose wrong member cannot be told; check the data in "
                    "those ranges, then rewrite it or run braid volume scrub %s --repair",
                    volume->name, left, left == 1 ? "mismatch" : "mismatches", volume->name);
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *call)
{
    struct admin_request request = {
        .command = ADMIN_VOLUME_SCRUB,
        .scrub = {.repair = option_given(call, "repair"), .stop = option_given(call, "stop")}};
    bool wait = option_given(call, "wait");
    struct problem problem;
    if (request.scrub.stop && (request.scrub.repair || wait))
        return fail(EXIT_USAGE, "--stop ends a scrub at once; leave out --repair and --wait");
    if (!TAKE_NAME(request.scrub.name, call->operands[0], &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct receipt receipt;
    enum exit_status result = submit(&client, &request, &receipt);
    if (result == EXIT_DONE && wait)
        result = await_work(call, &client, judge_scrub, &receipt);
    if (result != EXIT_DONE)
        return result;
    print_scrub(call, &receipt.volume);
    return wait ? judge_result(&receipt.volume) : EXIT_DONE;
}

const struct command volume_scrub_command = {
    .name = "volume scrub",
    .operands = "NAME",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Check that a volume's members agree, and mend what can be told",
    .details =
        "With two or more parities or three copies, the wrong member is found and mended.\n"
        "With less, a mismatch is only reported. With --wait it exits with 1 if any remain.\n",
    .example = "braid -C lab volume scrub vol1 --wait",
    .options =
        {
            {"repair", OPTION_FLAG,
             .help = "where the wrong member cannot be told, trust the data"},
            {"stop", OPTION_FLAG, .help = "end the scrub that is running"},
            WAIT_OPTIONS,
            {"yes", OPTION_FLAG, .help = "accepted, but not needed"},
        },
    .run = run,
};

#include "tools/braid/submit.h"

#include "proto/codec.h"
#include "reactor/base.h"
#include "tools/braid/report.h"

#define HOMECOMING_NS (10 * SECOND_NS)

bool copy_name(char *field, size_t capacity_bytes, const char *text, size_t length,
               struct problem *problem)
{
    if (length >= capacity_bytes)
        return refuse(problem, "the name '%.32s...' is too long; use at most %zu characters", text,
                      capacity_bytes - 1);
    snprintf(field, capacity_bytes, "%.*s", (int)length, text);
    return true;
}

bool take_name(char *field, size_t capacity_bytes, const char *text, struct problem *problem)
{
    return text == NULL || copy_name(field, capacity_bytes, text, strlen(text), problem);
}

enum exit_status submit(struct client *client, struct admin_request *request,
                        struct receipt *receipt)
{
    struct admin_reply reply;
    struct problem problem;
    enum exit_status result = client_change(client, request, &reply, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    if (reply.warning[0] != '\0')
        fail(EXIT_DONE, "warning: %s", reply.warning);
    *receipt = (struct receipt){reply.volume, reply.status.map_revision};
    record_free(admin_reply_schema(), &reply);
    return EXIT_DONE;
}

enum exit_status await_effect(const struct invocation *call, struct client *client,
                              struct goal goal, struct receipt *receipt)
{
    goal.volume = receipt->volume.name;
    goal.serving = true;
    goal.map_revision = receipt->map_revision;
    struct cluster_status status;
    struct problem problem;
    uint64_t timeout_ns =
        option_text(call, "timeout") != NULL ? option_number(call, "timeout") : 60 * SECOND_NS;
    if (await_goal(client, &goal, timeout_ns, &status, &problem) != EXIT_DONE)
        return fail(EXIT_REFUSED, "the change is recorded and will go on, but %s", problem.text);
    receipt->volume = *find_volume(&status, goal.volume, &problem);
    record_free(cluster_status_schema(), &status);
    return EXIT_DONE;
}

enum exit_status status_after(struct client *client, const struct receipt *receipt,
                              struct cluster_status *status)
{
    struct vigil vigil = {.map_revision = receipt->map_revision, .timeout_ns = client->patience_ns};
    struct problem problem;
    if (await_status(client, &vigil, status, &problem) != EXIT_DONE)
        return fail(EXIT_REFUSED, "the change is recorded, but %s", problem.text);
    return EXIT_DONE;
}

enum exit_status await_work(const struct invocation *call, struct client *client, work_judge *judge,
                            struct receipt *receipt)
{
    struct vigil vigil = vigil_of_work(call);
    vigil.judge = judge;
    vigil.subject = &receipt->volume;
    vigil.map_revision = receipt->map_revision;
    struct cluster_status status;
    struct problem problem;
    enum exit_status result = await_status(client, &vigil, &status, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    receipt->volume = *find_volume(&status, receipt->volume.name, &problem);
    record_free(cluster_status_schema(), &status);
    return EXIT_DONE;
}

/* `subject` is the volume as the wait began. */
static enum prospect judge_migration(const void *subject, const struct cluster_status *status,
                                     struct problem *lack)
{
    const struct volume_status *begun = subject;
    const struct volume_status *volume = find_volume(status, begun->name, lack);
    if (volume == NULL || !uuid_equal(&volume->uuid, &begun->uuid)) {
        refuse(lack, "%s was deleted meanwhile; see braid events", begun->name);
        return PROSPECT_HOPELESS;
    }
    const struct uuid *awaited = &begun->migration.layout_uuid;
    if (uuid_equal(&volume->migration.layout_uuid, awaited)) {
        refuse(lack, "%s: %s", volume->name, MIGRATION_TEXT(&volume->migration));
        return PROSPECT_PENDING;
    }
    if (!uuid_equal(&volume->layout_uuid, awaited)) {
        refuse(lack, "the migration of %s was cancelled meanwhile; see braid events", begun->name);
        return PROSPECT_HOPELESS;
    }
    refuse(lack, "%s has migrated, and is offline: %s", volume->name, volume->reason);
    return volume->state == VOLUME_OFFLINE ? PROSPECT_PENDING : PROSPECT_MET;
}

/* It stays away while a host lacks a path to its home, and that is no failure of the migration. */
static void await_homecoming(struct client *client, struct receipt *receipt)
{
    struct goal goal = {receipt->volume.name, .serving = true, .home = true,
                        .map_revision = receipt->map_revision};
    struct cluster_status status;
    struct problem problem;
    if (await_goal(client, &goal, HOMECOMING_NS, &status, &problem) != EXIT_DONE) {
        fail(EXIT_DONE, "warning: %s", problem.text);
        return;
    }
    receipt->volume = *find_volume(&status, goal.volume, &problem);
    record_free(cluster_status_schema(), &status);
}

enum exit_status await_migration(const struct invocation *call, struct client *client,
                                 struct receipt *receipt)
{
    const struct volume_status *volume = &receipt->volume;
    bool stays = is_migrating(volume) && strcmp(volume->home, volume->migration.home) == 0;
    enum exit_status result =
        is_migrating(volume) ? await_work(call, client, judge_migration, receipt) : EXIT_DONE;
    if (result == EXIT_DONE && !stays && strcmp(volume->owner, volume->home) != 0)
        await_homecoming(client, receipt);
    return result;
}

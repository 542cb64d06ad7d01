/* braid volume wait */
#include "proto/print.h"
#include "tools/braid/await.h"
#include "tools/braid/commands.h"

#include <stdio.h>

static struct goal goal_of(const struct invocation *call)
{
    struct goal goal = {
        .volume = call->operand_count > 0 ? call->operands[0] : NULL,
        .serving = true,
        .home = option_given(call, "home"),
    };
    for (uint32_t state = 0; state < volume_health_names()->count; state++) {
        if (strcmp(volume_health_name(state), option_text(call, "state")) == 0) {
            goal.serving = false;
            goal.state = state;
        }
    }
    return goal;
}

static enum exit_status run(const struct invocation *call)
{
    if (option_given(call, "all") == (call->operand_count > 0))
        return fail(EXIT_USAGE, "volume wait needs either NAME or --all; for example: %s",
                    call->command->example);
    struct client client = client_for(call);
    struct goal goal = goal_of(call);
    struct cluster_status status;
    struct problem problem;
    enum exit_status result =
        await_goal(&client, &goal, option_number(call, "timeout"), &status, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);

    if (!call->json)
        printf("%s is %s%s.\n", goal.volume != NULL ? goal.volume : "Every volume",
               option_text(call, "state"), goal.home ? " and home" : "");
    else if (goal.volume != NULL)
        print_json(
            record_to_json(volume_status_schema(), find_volume(&status, goal.volume, &problem)));
    else
        print_json(record_to_json(cluster_status_schema(), &status));
    record_free(cluster_status_schema(), &status);
    return EXIT_DONE;
}

const struct command volume_wait_command = {
    .name = "volume wait",
    .operands = "NAME|--all",
    .operands_max = 1,
    .summary = "Wait until volumes reach a state",
    .details = "It keeps trying while no node answers. `serving` is any state but offline.\n",
    .example = "braid -C lab volume wait --all --home --timeout 2m",
    .options =
        {
            {"all", OPTION_FLAG, .help = "wait for every volume"},
            {"state", OPTION_CHOICE, "online|serving|degraded|rebuilding|resyncing|offline",
             "online", .help = "the state to wait for"},
            {"home", OPTION_FLAG, .help = "also wait until the owner is the home node"},
            {"timeout", OPTION_TIME, "TIME", "60s", .help = "when to give up"},
        },
    .run = run,
};

/* braid down */
#include "tools/braid/commands.h"
#include "tools/braid/process.h"
#include "tools/braid/shape.h"

#include <json.h>
#include <stdio.h>
#include <unistd.h>

static enum exit_status run(const struct invocation *call)
{
    const char *directory = call->operands[0];
    struct problem problem;
    uint32_t count = 0;
    if (!shape_exists(directory) && !local_node_count(directory, &count, &problem))
        return fail(EXIT_REFUSED, "%s", problem.text);
    int lock = local_lock(directory, &problem);
    if (lock < 0)
        return fail(EXIT_REFUSED, "%s", problem.text);
    bool stopped = process_stop_all(directory, &count, &problem);
    close(lock);
    if (!stopped)
        return fail(EXIT_REFUSED, "%s", problem.text);

    if (call->json) {
        struct json_object *json = json_object_new_object();
        json_object_object_add(json, "stopped", json_object_new_uint64(count));
        print_json(json);
    } else if (count == 0) {
        printf("No node of %s was running.\n", directory);
    } else {
        printf("Stopped %u node%s. The data stays in %s.\n", count, count == 1 ? "" : "s",
               directory);
    }
    return EXIT_DONE;
}

const struct command down_command = {
    .name = "down",
    .operands = "DIR",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Stop a cluster on this machine, and keep its data",
    .example = "braid down lab",
    .run = run,
};

/* braid down */
#include "tools/braid/commands.h"
#include "tools/braid/process.h"
#include "tools/braid/ram.h"

#include <json.h>
#include <stdio.h>
#include <unistd.h>

/* Of a cluster in memory that was stopped, only the logs are left. */
static bool check_directory(const char *directory, struct problem *problem)
{
    char log[PATH_MAX];
    uint32_t count = 0;
    return shape_exists(directory) || access(local_path(directory, 0, LOCAL_LOG, log), F_OK) == 0 ||
           local_node_count(directory, &count, problem);
}

/* A shape that cannot be read is no reason to leave nodes running. */
static bool discard_if_in_memory(const char *directory, bool *discarded, struct problem *problem)
{
    struct shape shape;
    if (!shape_exists(directory))
        return true;
    if (!shape_load(directory, &shape, problem)) {
        fail(EXIT_DONE, "warning: drives in memory, if any, are not freed: %s", problem->text);
        return true;
    }
    *discarded = shape.ram != 0;
    return !*discarded || ram_discard(directory, &shape, problem);
}

static void report(const struct invocation *call, uint32_t count, bool discarded)
{
    const char *directory = call->operands[0];
    if (call->json) {
        struct json_object *json = json_object_new_object();
        json_object_object_add(json, "stopped", json_object_new_uint64(count));
        json_object_object_add(json, "discarded", json_object_new_boolean(discarded));
        print_json(json);
        return;
    }
    if (count == 0)
        printf("No node of %s was running.", directory);
    else
        printf("Stopped %u node%s.", count, count == 1 ? "" : "s");
    if (discarded)
        printf(" The drives were in memory, so the data is gone.");
    else if (count > 0)
        printf(" The data stays in %s.", directory);
    putchar('\n');
}

static enum exit_status run(const struct invocation *call)
{
    const char *directory = call->operands[0];
    struct problem problem;
    int lock = check_directory(directory, &problem) ? local_lock(directory, &problem) : -1;
    if (lock < 0)
        return fail(EXIT_REFUSED, "%s", problem.text);
    uint32_t count = 0;
    bool discarded = false;
    bool done = process_stop_all(directory, &count, &problem) &&
                discard_if_in_memory(directory, &discarded, &problem);
    close(lock);
    if (!done)
        return fail(EXIT_REFUSED, "%s", problem.text);
    report(call, count, discarded);
    return EXIT_DONE;
}

const struct command down_command = {
    .name = "down",
    .operands = "DIR",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Stop a cluster on this machine",
    .details = "Its data stays, unless the drives are in memory (braid up --ram).\n",
    .example = "braid down lab",
    .run = run,
};

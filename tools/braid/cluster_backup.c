/* braid cluster backup. */
#include "cluster/map.h"
#include "tools/braid/backup_file.h"
#include "tools/braid/client.h"
#include "tools/braid/commands.h"

#include <json.h>
#include <stdio.h>

static void print_receipt(const struct invocation *call, const struct cluster_map *map)
{
    uint32_t volumes = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        volumes += volume_is_shown(&map->volumes[i]);
    if (!call->json) {
        printf("The map of %s (%u nodes, %u drives, %u volumes) is in %s.\n", map->name,
               map->nodes_count, map->drives_count, volumes, call->operands[0]);
        return;
    }
    struct json_object *json = json_object_new_object();
    json_object_object_add(json, "file", json_object_new_string(call->operands[0]));
    json_object_object_add(json, "cluster", json_object_new_string(map->name));
    json_object_object_add(json, "map_revision", json_object_new_uint64(map_revision(map)));
    json_object_object_add(json, "nodes", json_object_new_uint64(map->nodes_count));
    json_object_object_add(json, "drives", json_object_new_uint64(map->drives_count));
    json_object_object_add(json, "volumes", json_object_new_uint64(volumes));
    print_json(json);
}

static enum exit_status back_up(const struct invocation *call)
{
    struct client client = client_for(call);
    struct admin_request request = {.command = ADMIN_CLUSTER_BACKUP};
    struct admin_reply reply;
    struct problem problem;
    enum exit_status result = client_ask(&client, &request, &reply, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    if (reply.backup_count == 0)
        result = fail(EXIT_REFUSED, "the node sent no map; ask another node");
    else if (!backup_file_write(call->operands[0], reply.backup, &problem))
        result = fail(EXIT_REFUSED, "%s", problem.text);
    else
        print_receipt(call, &reply.backup->map);
    if (result == EXIT_DONE && reply.warning[0] != '\0')
        fail(EXIT_DONE, "warning: %s", reply.warning);
    record_free(admin_reply_schema(), &reply);
    return result;
}

const struct command cluster_backup_command = {
    .name = "cluster backup",
    .operands = "FILE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Write the cluster's map to a file",
    .details =
        "The map lists nodes, drives, volumes, settings and hosts. It holds no volume's data,\n"
        "and not the cluster key. braid cluster recover --from FILE uses it.\n",
    .example = "braid cluster backup /var/backups/braid.map",
    .run = back_up,
};

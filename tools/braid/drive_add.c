/* braid drive add. The drive's node judges the device; this only carries the request. */
#include "cluster/text.h"
#include "proto/drive_url.h"
#include "proto/print.h"
#include "reactor/drive_serial.h"
#include "reactor/pci_address.h"
#include "tools/braid/client.h"
#include "tools/braid/commands.h"
#include "tools/braid/confirm.h"
#include "tools/braid/objective_flags.h"

#include <stdio.h>
#include <string.h>

static bool take_text(char *field, size_t capacity_bytes, const char *what, const char *text,
                      size_t length, struct problem *problem)
{
    if (length == 0)
        return refuse(problem, "the %s is empty; see braid drive add --help", what);
    if (length >= capacity_bytes)
        return refuse(problem, "the %s '%.32s...' is too long; use at most %zu bytes", what, text,
                      capacity_bytes - 1);
    memcpy(field, text, length);
    return true;
}

/* SERIAL or SERIAL/NSID. What cannot be either is more likely a relative path. */
static bool name_by_serial(const char *text, char name[DEVICE_PATH_BYTES], struct problem *problem)
{
    const char *serial = drive_serial(text) != NULL ? drive_serial(text) : text;
    const char *slash = serial + strcspn(serial, "/");
    bool has_id =
        slash[0] == '/' && slash[1] != '\0' && slash[1 + strspn(slash + 1, "0123456789")] == '\0';
    text_set(name, DEVICE_PATH_BYTES, DRIVE_SERIAL_PREFIX "%s", serial);
    if (serial != text || (slash - serial < SERIAL_BYTES && (slash[0] == '\0' || has_id) &&
                           strchr(serial, ':') == NULL))
        return true;
    return refuse(problem,
                  "'%.64s' is not a serial number, an absolute path or a PCI address like "
                  "0000:01:00.0; see braid drive scan",
                  text);
}

static bool take_words(const struct invocation *call, struct drive_add *add,
                       struct problem *problem)
{
    const char *operand = call->operands[0];
    const char *name = option_text(call, "name");
    size_t node_length = strcspn(operand, ":/");
    const char *colon = operand + node_length;
    bool remote = colon[0] == ':' && is_drive_url(colon + 1);
    if (remote && !drive_url_parse(colon + 1, &(struct drive_url){0}, problem))
        return false;
    if (is_drive_url(operand))
        return refuse(problem, "the URL names no node; write NODE:%.64s", operand);
    if (is_pci_address(operand))
        return refuse(problem, "the PCI address names no node; write NODE:%s", operand);
    if (colon[0] != ':' || colon[1] == '\0')
        return refuse(
            problem,
            "'%.64s' is not NODE:DEVICE; write a serial number, an absolute path or a PCI "
            "address after the node, as in node2:/dev/nvme1n1",
            operand);
    const char *device = colon + 1;
    char by_serial[DEVICE_PATH_BYTES];
    if (!remote && device[0] != '/' && !is_pci_address(device)) {
        if (!name_by_serial(device, by_serial, problem))
            return false;
        device = by_serial;
    }
    if (option_given(call, "tier") && !tier_take(add->tier, option_text(call, "tier"), problem))
        return false;
    add->spare = option_given(call, "spare");
    return take_text(add->node, NAME_BYTES, "node's name", operand, node_length, problem) &&
           take_text(add->device, DEVICE_PATH_BYTES, "path", device, strlen(device), problem) &&
           (name == NULL || take_text(add->name, NAME_BYTES, "name", name, strlen(name), problem));
}

static enum exit_status print_drive(struct client *client, const char *name)
{
    struct cluster_status status;
    struct problem problem;
    if (client_status(client, &status, &problem) != EXIT_DONE)
        return fail(EXIT_REFUSED, "%s was added, but %s", name, problem.text);
    uint32_t index = 0;
    while (index < status.drives_count && strcmp(status.drives[index].name, name) != 0)
        index++;
    bool listed = index < status.drives_count;
    if (listed)
        print_json(record_to_json(drive_status_schema(), &status.drives[index]));
    record_free(cluster_status_schema(), &status);
    return listed
               ? EXIT_DONE
               : fail(EXIT_REFUSED, "%s was added, but is not listed; see braid drive list", name);
}

/* It asks only once the node has said that there is something to destroy, and that --wipe may. */
static enum exit_status submit_addition(const struct invocation *call, struct client *client,
                                        struct admin_request *request, struct admin_reply *reply,
                                        struct problem *problem)
{
    enum exit_status result = client_change(client, request, reply, problem);
    if (result != EXIT_REFUSED || !option_given(call, "wipe") ||
        strstr(problem->text, "--wipe") == NULL)
        return result;
    struct problem action;
    refuse(&action, "destroy what %s holds", call->operands[0]);
    if (!confirm(call, action.text, problem))
        return EXIT_REFUSED;
    request->add.wipe = true;
    return client_change(client, request, reply, problem);
}

static enum exit_status add_drive(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_DRIVE_ADD};
    struct problem problem;
    if (!take_words(call, &request.add, &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct admin_reply reply;
    enum exit_status result = submit_addition(call, &client, &request, &reply, &problem);
    if (result != EXIT_DONE)
        return fail(result, "%s", problem.text);
    if (call->json)
        result = print_drive(&client, reply.added);
    else
        printf("%s is added%s.\n", reply.added, request.add.spare ? ", as a spare" : "");
    record_free(admin_reply_schema(), &reply);
    return result;
}

const struct command drive_add_command = {
    .name = "drive add",
    .operands = "NODE:DEVICE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Add a drive to a running node, and return once it is usable",
    .details =
        "DEVICE is an NVMe drive's SERIAL or SERIAL/NSID, from braid drive scan, or the\n"
        "absolute path, on NODE, of a block device or a file. A device that is in use, is a\n"
        "braid volume or is already in this cluster is refused, even with --wipe.\n"
        "A PCI address, as 0000:01:00.0, takes an NVMe drive away from Linux, by VFIO.\n"
        "DEVICE may also be nvme-tcp://HOST:PORT/NQN/NSID or nvme-rdma://..., a namespace\n"
        "that NODE connects to as " DRIVE_HOST_NQN_PREFIX "CLUSTER:NODE.\n",
    .example = "braid drive add node2:S0003 --name drive3",
    .options =
        {
            {"name", OPTION_TEXT, "NAME", .help = "its name on the node (default: from the path)"},
            {"tier", OPTION_TEXT, "TIER",
             .help = "default: the node's; else 0, or 1 for a network drive"},
            {"spare", OPTION_FLAG, .help = "keep it for rebuilds"},
            {"wipe", OPTION_FLAG,
             .help = "destroy a file system, a partition table or another cluster's label"},
            {"yes", OPTION_FLAG, .help = "do not ask before wiping; needed unless on a terminal"},
        },
    .run = add_drive,
};

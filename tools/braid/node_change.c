/* braid node drain, resume and remove */
#include "proto/codec.h"
#include "proto/print.h"
#include "reactor/base.h"
#include "tools/braid/clock.h"
#include "tools/braid/commands.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"

#include <json.h>

static const struct node_status *node_named(const struct cluster_status *status, const char *name)
{
    for (uint32_t i = 0; i < status->nodes_count; i++)
        if (strcmp(status->nodes[i].name, name) == 0)
            return &status->nodes[i];
    return NULL;
}

static uint32_t states_on(const struct member_status *members, uint32_t count, const char *node)
{
    uint32_t states = 0;
    for (uint32_t role = 0; role < count; role++)
        if (strcmp(members[role].node, node) == 0)
            states |= bit_of(members[role].state);
    return states;
}

/* The states of the volume's members on that node, a bit each. */
static uint32_t member_states_on(const struct volume_status *volume, const char *node)
{
    return states_on(volume->members, volume->members_count, node);
}

/* The same, with those of the members that it is migrating to. */
static uint32_t all_states_on(const struct volume_status *volume, const char *node)
{
    return member_states_on(volume, node) |
           states_on(volume->migration.members, volume->migration.members_count, node);
}

static bool has_order(const struct cluster_status *status, const char *name, enum node_order order,
                      struct problem *lack)
{
    const struct node_status *node = node_named(status, name);
    return (node != NULL && node->duty.order == order) ||
           refuse(lack, "%s was given another order meanwhile; see braid node list", name);
}

/* The subject of each judge is the node's name. */
static enum prospect judge_drain(const void *name, const struct cluster_status *status,
                                 struct problem *lack)
{
    if (!has_order(status, name, NODE_ORDER_DRAIN, lack))
        return PROSPECT_HOPELESS;
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        const struct volume_status *volume = &status->volumes[i];
        uint32_t states = member_states_on(volume, name);
        if (volume->state == VOLUME_OFFLINE && (states != 0 || strcmp(volume->home, name) == 0))
            refuse(lack, "%s is offline: %s", volume->name, volume->reason);
        else if (strcmp(volume->owner, name) == 0)
            refuse(lack, "%s is on %s, as no other node can take it; see braid status",
                   volume->name, volume->owner);
        else if ((all_states_on(volume, name) &
                  (bit_of(MEMBER_ONLINE) | bit_of(MEMBER_REBUILDING))) != 0)
            refuse(lack, "%s still uses its member on %s; see braid volume show %s", volume->name,
                   (const char *)name, volume->name);
        else
            continue;
        return PROSPECT_PENDING;
    }
    return PROSPECT_MET;
}

static bool is_back(const struct volume_status *volume, const char *name, struct problem *lack)
{
    uint32_t states = member_states_on(volume, name);
    bool home = strcmp(volume->home, name) == 0;
    if (volume->state == VOLUME_OFFLINE && (home || states != 0))
        return refuse(lack, "%s is offline: %s", volume->name, volume->reason);
    if ((states & ~bit_of(MEMBER_ONLINE)) != 0)
        return refuse(lack, "%s: %s", volume->name,
                      volume->activity == ACTIVITY_REBUILD ? PROGRESS_TEXT(volume)
                                                           : volume->reason);
    if ((all_states_on(volume, name) & ~bit_of(MEMBER_ONLINE)) != 0)
        return refuse(lack, "%s: %s", volume->name, MIGRATION_TEXT(&volume->migration));
    return !home || strcmp(volume->owner, name) == 0 ||
           refuse(lack, "%s stays on %s until its hosts have connected to %s", volume->name,
                  volume->owner, name);
}

static enum prospect judge_return(const void *name, const struct cluster_status *status,
                                  struct problem *lack)
{
    const struct node_status *node = node_named(status, name);
    if (node != NULL && !has_order(status, name, NODE_ORDER_SERVE, lack))
        return PROSPECT_HOPELESS;
    bool back = (node != NULL && node->running) ||
                refuse(lack, "%s is down; start its braidd", (const char *)name);
    for (uint32_t i = 0; back && i < status->volumes_count; i++)
        back = is_back(&status->volumes[i], name, lack);
    return back ? PROSPECT_MET : PROSPECT_PENDING;
}

static enum prospect judge_removal(const void *name, const struct cluster_status *status,
                                   struct problem *lack)
{
    const struct node_status *node = node_named(status, name);
    if (node == NULL)
        return PROSPECT_MET;
    if (!has_order(status, name, NODE_ORDER_REMOVE, lack))
        return PROSPECT_HOPELESS;
    refuse(lack, "%s has no members left, and is leaving", node->name);
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        const struct volume_status *volume = &status->volumes[i];
        if (all_states_on(volume, name) == 0)
            continue;
        refuse(lack, "%s still has a member of %s: %s", node->name, volume->name,
               volume->activity == ACTIVITY_REBUILD ? PROGRESS_TEXT(volume)
               : volume->rebuild_lacks_room         ? "no drive has room for it"
                                                    : "its copy is starting or ending");
        if (volume->activity == ACTIVITY_REBUILD)
            break;
    }
    return PROSPECT_PENDING;
}

static void print_outcome(const struct admin_request *request, const struct node_status *node)
{
    const char *name = request->node.name;
    if (node == NULL && request->command == ADMIN_NODE_RESUME)
        printf("%s may join the cluster again.\n", name);
    else if (node == NULL)
        printf("%s has left the cluster.\n", name);
    else if (node->duty.order == NODE_ORDER_DRAIN)
        printf("%s is drained, and can be stopped. Unless it %s, its members are rebuilt elsewhere "
               "from %s.\n",
               name, node->duty.until_restart ? "restarts" : "is resumed",
               DATE_TEXT(node->duty.rebuild_unix_s));
    else if (node->duty.order == NODE_ORDER_REMOVE)
        printf("The members of %s are being moved, and then it leaves the cluster.\n", name);
    else
        printf("%s is in service%s.\n", name, node->running ? "" : " once it runs");
}

static void report_outcome(const struct invocation *call, const struct admin_request *request,
                           const struct cluster_status *status)
{
    const struct node_status *node = node_named(status, request->node.name);
    if (!call->json) {
        print_outcome(request, node);
        return;
    }
    struct json_object *json =
        node != NULL ? record_to_json(node_status_schema(), node) : json_object_new_object();
    json_object_object_add(json, "name", json_object_new_string(request->node.name));
    json_object_object_add(json, "removed", json_object_new_boolean(node == NULL));
    print_json(json);
}

/* Without a judge in `vigil`, it returns once the order is recorded. */
static enum exit_status give_order(const struct invocation *call, struct admin_request *request,
                                   struct vigil vigil)
{
    struct client client = client_for(call);
    struct receipt receipt;
    enum exit_status result = submit(&client, request, &receipt);
    if (result != EXIT_DONE)
        return result;
    struct cluster_status status;
    struct problem problem;
    vigil.subject = request->node.name;
    vigil.map_revision = receipt.map_revision;
    if (vigil.judge == NULL)
        vigil.timeout_ns = client.patience_ns;
    if (await_status(&client, &vigil, &status, &problem) != EXIT_DONE)
        return fail(EXIT_REFUSED, "the change is recorded and will go on, but %s", problem.text);
    report_outcome(call, request, &status);
    record_free(cluster_status_schema(), &status);
    return EXIT_DONE;
}

static enum exit_status name_own_node(const struct invocation *call, char name[NAME_BYTES])
{
    struct cluster_status status;
    if (client_for(call).directory != NULL)
        return fail(EXIT_USAGE, "any node of a local cluster may answer, so --self names none; "
                                "give NODE or --socket");
    enum exit_status result = fetch_status(call, &status);
    memcpy(name, status.answered_by, NAME_BYTES);
    record_free(cluster_status_schema(), &status);
    return result;
}

static enum prospect judge_calm(const void *name, const struct cluster_status *status,
                                struct problem *lack)
{
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        const struct volume_status *volume = &status->volumes[i];
        bool mending = volume->state == VOLUME_REBUILDING || volume->state == VOLUME_RESYNCING;
        if (mending && volume->failures_tolerated == 0 && volume->hold != HOLD_PAUSED &&
            (member_states_on(volume, name) & bit_of(MEMBER_ONLINE)) != 0) {
            refuse(lack, "%s is %s", volume->name, volume_health_name(volume->state));
            return PROSPECT_PENDING;
        }
    }
    return PROSPECT_MET;
}

/* A reboot goes ahead even if the drain is refused, so repairs get most of the time to end. */
static uint64_t await_calm(const struct invocation *call, const char *name, uint64_t timeout_ns)
{
    struct client client = client_for(call);
    struct vigil vigil = {judge_calm, name, .timeout_ns = timeout_ns / 4 * 3};
    struct cluster_status status;
    struct problem problem;
    uint64_t start_ns = clock_now_ns();
    if (await_status(&client, &vigil, &status, &problem) == EXIT_DONE)
        record_free(cluster_status_schema(), &status);
    return timeout_ns - MIN(clock_now_ns() - start_ns, vigil.timeout_ns);
}

static enum exit_status drain_node(const struct invocation *call)
{
    struct admin_request request = {
        .command = ADMIN_NODE_DRAIN,
        .node = {.until_restart = option_given(call, "until-restart"),
                 .rebuild_after_ms = option_number(call, "rebuild-after") / MILLISECOND_NS},
    };
    struct problem problem;
    if (option_given(call, "self") == (call->operand_count == 1))
        return fail(EXIT_USAGE, "give either NODE or --self; see braid node drain --help");
    if (call->operand_count == 1 && !TAKE_NAME(request.node.name, call->operands[0], &problem))
        return fail(EXIT_USAGE, "%s", problem.text);
    enum exit_status result =
        call->operand_count == 1 ? EXIT_DONE : name_own_node(call, request.node.name);
    struct vigil vigil = {judge_drain, .timeout_ns = option_number(call, "timeout")};
    if (result == EXIT_DONE && request.node.until_restart)
        vigil.timeout_ns = await_calm(call, request.node.name, vigil.timeout_ns);
    return result == EXIT_DONE ? give_order(call, &request, vigil) : result;
}

static enum exit_status resume_node(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_NODE_RESUME};
    struct problem problem;
    if (!TAKE_NAME(request.node.name, call->operands[0], &problem))
        return fail(EXIT_USAGE, "%s", problem.text);
    struct vigil vigil = vigil_of_work(call);
    vigil.judge = option_given(call, "wait") ? judge_return : NULL;
    return give_order(call, &request, vigil);
}

static bool asks_only(const struct invocation *call, const char *name)
{
    struct client client = client_for(call);
    struct cluster_status status;
    struct problem problem;
    if (client.directory != NULL || client_status(&client, &status, &problem) != EXIT_DONE)
        return false;
    bool same = strcmp(status.answered_by, name) == 0;
    record_free(cluster_status_schema(), &status);
    return same;
}

static enum exit_status remove_node(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_NODE_REMOVE};
    struct problem problem;
    if (!TAKE_NAME(request.node.name, call->operands[0], &problem))
        return fail(EXIT_USAGE, "%s", problem.text);
    if (option_given(call, "wait") && asks_only(call, request.node.name))
        return fail(EXIT_REFUSED, "%s could not report its own end; use --wait on another node",
                    request.node.name);
    struct vigil vigil = vigil_of_work(call);
    vigil.judge = option_given(call, "wait") ? judge_removal : NULL;
    return give_order(call, &request, vigil);
}

const struct command node_drain_command = {
    .name = "node drain",
    .operands = "NODE|--self",
    .operands_max = 1,
    .summary = "Hand a node's volumes over and detach its members, for a reboot",
    .details = "It returns when the node can be stopped, and is refused if a volume cannot do\n"
               "without it. The node stays drained until braid node resume.\n",
    .example = "braid -C lab node drain node2 --rebuild-after 4h",
    .options =
        {
            {"self", OPTION_FLAG, .help = "drain the node that is asked"},
            {"until-restart", OPTION_FLAG, .help = "end the drain when the node next starts"},
            {"rebuild-after", OPTION_TIME, "TIME", .min = SECOND_NS,
             .help = "when to rebuild its members elsewhere (default: 1h)"},
            {"timeout", OPTION_TIME, "TIME", "60s", .help = "when to stop waiting"},
            {"wait", OPTION_FLAG, .help = "accepted, but not needed"},
        },
    .run = drain_node,
};

const struct command node_resume_command = {
    .name = "node resume",
    .operands = "NODE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Put a node back into service",
    .details = "Its members catch up and its volumes come home. It also calls off a removal, and\n"
               "lets a removed node's name join again.\n",
    .example = "braid -C lab node resume node2 --wait",
    .options = {WAIT_OPTIONS},
    .run = resume_node,
};

const struct command node_remove_command = {
    .name = "node remove",
    .operands = "NODE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Move a node's members and volumes away, and take it out of the cluster",
    .details = "It works on a dead node too. It is refused if a member has nowhere to go.\n",
    .example = "braid -C lab node remove node5 --wait",
    .options = {WAIT_OPTIONS, {"yes", OPTION_FLAG, .help = "accepted, but not needed"}},
    .run = remove_node,
};

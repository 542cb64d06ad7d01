/* The record of events, as whole nodes keep it. */
#include "actors/node_state.h"
#include "reactor/sim/parts.h"
#include "tests/unit/node_rig.h"

static struct rig rig;

static struct sim_machine *machine(uint32_t node)
{
    return rig.world->machines[node];
}

static struct cluster_event last_counted;

static uint32_t count_of(enum event_kind kind)
{
    struct event_list list = event_log_list(&rig.world->map.history, 0);
    uint32_t count = 0;
    for (uint32_t i = 0; i < list.events_count; i++) {
        if (list.events[i].kind == kind) {
            last_counted = list.events[i];
            count++;
        }
    }
    free(list.events);
    return count;
}

static struct cluster_event the_only(enum event_kind kind)
{
    ck_assert_msg(count_of(kind) == 1, "%u events are %s", count_of(kind), event_kind_name(kind));
    return last_counted;
}

static void heal(void)
{
    faults_undo(rig.world);
    rig_run(&rig, 12 * SECOND_NS);
    rig_assert_well(&rig);
}

START_TEST(a_silent_owner_is_told_of_once_with_the_whole_pause)
{
    rig_start(&rig, 1 + _i);
    sim_pause(machine(rig_first_home(&rig)), true);
    uint64_t paused_ns = sim_now_ns(rig.world->sim);
    uint32_t frozen = rig_first_home(&rig);
    while (rig_servers(&rig, 1) == rig_view(&rig, frozen)->accessible[1])
        rig_run(&rig, MILLISECOND_NS);
    uint64_t pause_ms = (sim_now_ns(rig.world->sim) - paused_ns) / MILLISECOND_NS;
    rig_run(&rig, 6 * SECOND_NS);
    struct cluster_event failover = the_only(KIND_FAILOVER);
    ck_assert_str_eq(failover.subject, "vol1");
    ck_assert_uint_ge(failover.duration_ms + 5, pause_ms);
    ck_assert_uint_le(failover.duration_ms, pause_ms + HEARTBEAT_NS / MILLISECOND_NS + 5);
    heal();
    ck_assert_uint_lt(the_only(KIND_NODE_DOWN).serial, the_only(KIND_NODE_UP).serial);
    ck_assert_uint_eq(count_of(KIND_HANDOVER), 1);
    rig_stop(&rig);
}

/* A node that does not know yet would try a swap, which the simulated store may make even so. */
static void assert_store_lost(void)
{
    rig_run(&rig, 10 * SECOND_NS);
    for (uint32_t node = 0; node < RIG_NODES; node++)
        ck_assert_str_ne(rig_view(&rig, node)->store_problem.text, "");
}

START_TEST(events_outlast_an_outage_of_the_store)
{
    rig_start(&rig, 1 + _i);
    for (uint32_t node = 0; node < RIG_NODES; node++)
        sim_block_store(machine(node), true);
    assert_store_lost();
    sim_crash(machine(0));
    rig_run(&rig, 20 * SECOND_NS);
    ck_assert_uint_eq(count_of(KIND_NODE_DOWN), 0);
    for (uint32_t node = 1; node < RIG_NODES; node++)
        sim_block_store(machine(node), false);
    rig_run(&rig, 12 * SECOND_NS);
    ck_assert_uint_lt(the_only(KIND_NODE_DOWN).unix_ms + 20000,
                      the_only(KIND_FAILOVER).unix_ms + 100);
    ck_assert_uint_ge(the_only(KIND_FAILOVER).duration_ms, 20000);
    ck_assert_uint_eq(count_of(KIND_VOLUME_OFFLINE), 1);
    rig_stop(&rig);
}

static bool is_swapping(uint32_t node)
{
    const struct core_view *view = rig.world->nodes[node].cores[0]->context;
    const struct node *state = CONTAINER_OF(view->node_view, struct node, view);
    return state->store.request.pending && state->store.request.kind == OPERATION_STORE_SWAP;
}

/* The store is cut while a swap of events is on its way, which then may or may not be made. */
START_TEST(a_swap_in_doubt_doubles_nothing)
{
    rig_start(&rig, 1 + _i);
    uint32_t home = rig_first_home(&rig);
    uint32_t teller = (home + 1) % RIG_NODES;
    sim_crash(machine(home));
    rig_run(&rig, 800 * MILLISECOND_NS);
    for (uint32_t steps = 0; !is_swapping(teller); steps++) {
        ck_assert_uint_lt(steps, 500000);
        rig_run(&rig, 10 * MICROSECOND_NS);
    }
    sim_block_store(machine(teller), true);
    rig_run(&rig, 5 * SECOND_NS);
    sim_block_store(machine(teller), false);
    rig_run(&rig, 5 * SECOND_NS);
    ck_assert_uint_eq(count_of(KIND_VOLUME_DEGRADED), RIG_NODES - 1);
    ck_assert_uint_eq(count_of(KIND_FAILOVER), 1);
    rig_stop(&rig);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_silent_owner_is_told_of_once_with_the_whole_pause, 0, 4);
    tcase_add_loop_test(tests, events_outlast_an_outage_of_the_store, 0, 4);
    tcase_add_loop_test(tests, a_swap_in_doubt_doubles_nothing, 0, 12);
}

/* The record, the queue and the witness, on a cluster on paper. */
#include "cluster/witness.h"
#include "tests/unit/cluster_fixture.h"

static struct fixture *fixture;
static struct event_log *history;
static struct event_queue queue;
static struct witness witness;
static struct event_list told;

static void set_up(void)
{
    fixture = fixture_create(6, 1);
    fixture_add_volume(fixture, "a");
    history = &fixture->map.history;
    queue = (struct event_queue){.first_ticket = UINT64_MAX - 1}; /* tickets go round */
    memset(&witness, 0, sizeof(witness));
    told = (struct event_list){0};
}

static void tear_down(void)
{
    free(told.events);
    event_queue_free(&queue);
    fixture_destroy(fixture);
}

static void see(enum event_kind kind, const char *subject)
{
    struct cluster_event event = {.kind = kind, .node_id = 1};
    TEXT_SET(event.subject, "%s", subject);
    event_queue_add(&queue, &event, SECOND_NS);
}

/* Returns how many events are new. */
static uint32_t look_at(uint64_t now_ms)
{
    struct witness_round round = {&fixture->outlook, &queue, now_ms * MILLISECOND_NS, &told};
    told.events_count = 0;
    witness_nodes(&witness, &round);
    witness_drives(&witness, &round);
    witness_volumes(&witness, &round);
    for (uint32_t i = 0; i < told.events_count; i++) {
        told.events[i].node_id = fixture->outlook.self;
        event_queue_add(&queue, &told.events[i], round.now_ns);
    }
    return told.events_count;
}

static struct cluster_event logged(uint32_t index)
{
    struct cluster_event event;
    ck_assert(event_log_read(history, index, &event));
    return event;
}

START_TEST(the_largest_event_comes_back_as_it_went_in)
{
    struct cluster_event event = {1,
                                  UINT64_C(9999999999999),
                                  NODES_MAX,
                                  KIND_VOLUME_REBUILDING,
                                  .duration_ms = UINT32_MAX,
                                  .more = UINT32_MAX};
    memset(event.subject, ' ', sizeof(event.subject) - 1);
    memset(event.text, '\t', sizeof(event.text) - 1);
    event_log_append(history, &event);
    struct cluster_event back = logged(0);
    ck_assert(record_equal(cluster_event_schema(), &event, &back));
}

START_TEST(lines_that_make_no_sense_are_passed_over)
{
    static const char *const lines[] = {
        "",
        "1",
        "1 2 3 4 failover a",
        "1 2 3 4 eclipse a\tb",
        "-1 2 3 4 failover a\tb",
        "1 1024 3 4 failover a\tb",
        "1 2 99999999999999999999999 4 failover a\tb",
        "1 2 3 4 failover a\tb",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        event_log_append(history, &(struct cluster_event){0});
        TEXT_SET(history->lines[i], "%s", lines[i]);
    }
    told = event_log_list(history, 0);
    ck_assert(told.events_count == 1 && told.events[0].serial == COUNT_OF(lines));
}

START_TEST(the_log_keeps_the_latest)
{
    for (uint32_t i = 0; i < EVENTS_MAX + 5; i++)
        event_log_append(history, &(struct cluster_event){0});
    ck_assert(history->lines_count == EVENTS_MAX && logged(0).serial == 6);
    ck_assert_uint_eq(event_log_after(history, 0), 0);
    ck_assert_uint_eq(event_log_after(history, EVENTS_MAX + 4), EVENTS_MAX - 1);
    ck_assert_uint_eq(event_log_after(history, UINT64_MAX), EVENTS_MAX);
}

START_TEST(only_a_receipt_empties_the_queue)
{
    struct event_log lost = {0};
    see(KIND_FAILOVER, "a");
    see(KIND_FAILOVER, "b");
    see(KIND_FAILOVER, "c");
    event_queue_offer(&queue, 1, history); /* a swap that lands late */
    see(KIND_FAILOVER, "d");
    event_queue_settle(&queue, 1, &lost, 0, SECOND_NS);
    ck_assert_uint_eq(queue.entries_count, 4);
    event_queue_offer(&queue, 1, &lost); /* and one that then loses to it */
    for (int reads = 0; reads < 2; reads++)
        event_queue_settle(&queue, 1, history, 0, SECOND_NS);
    event_queue_offer(&queue, 1, history);
    ck_assert_uint_eq(history->lines_count, 4);
    assert_mentions(history->lines[3], " d\t");
    record_free(event_log_schema(), &lost);
}

START_TEST(what_another_node_told_first_is_struck)
{
    see(KIND_FAILOVER, "a");
    see(KIND_NODE_DOWN, "node3");
    see(KIND_NODE_UP, "node3");
    see(KIND_NODE_DOWN, "node3");
    event_log_append(
        history, &(struct cluster_event){.node_id = 2, .kind = KIND_NODE_DOWN, .subject = "node3"});
    event_queue_settle(&queue, 1, history, 0, SECOND_NS);
    event_queue_offer(&queue, 1, history);
    ck_assert_uint_eq(history->lines_count, 4);
    ck_assert(logged(2).kind == KIND_NODE_UP && logged(3).kind == KIND_NODE_DOWN);
}

START_TEST(a_full_queue_counts_what_it_loses)
{
    for (uint32_t i = 0; i < EVENT_QUEUE_MAX + 10; i++)
        see(KIND_FAILOVER, "a");
    event_queue_offer(&queue, 1, history);
    event_queue_settle(&queue, 1, history, 0, SECOND_NS);
    ck_assert_uint_eq(queue.entries_count, 1);
    ck_assert(queue.entries[0].event.kind == KIND_EVENTS_LOST && queue.entries[0].event.more == 9);
}

START_TEST(an_hour_of_rebuilds_takes_few_lines_and_is_all_counted)
{
    uint64_t now_ns = 1000 * SECOND_NS;
    for (uint32_t i = 1; i <= 1000; i++, now_ns += 3600 * MILLISECOND_NS) {
        event_queue_digest(&queue,
                           &(struct cluster_event){.kind = KIND_VOLUME_ONLINE, .duration_ms = i});
        event_queue_release(&queue, now_ns);
    }
    ck_assert_uint_eq(event_queue_release(&queue, now_ns + DIGEST_GAP_MAX_NS), UINT64_MAX);
    ck_assert_uint_le(queue.entries_count, 25);
    uint32_t counted = 0;
    for (uint32_t i = 0; i < queue.entries_count; i++)
        counted += 1 + queue.entries[i].event.more;
    ck_assert_uint_eq(counted, 1000);
    ck_assert_uint_eq(queue.entries[queue.entries_count - 1].event.duration_ms, 1000);
}

START_TEST(a_failover_is_timed_from_the_last_word)
{
    fixture->outlook.self = 6;
    ck_assert_uint_eq(look_at(1000), 0);
    witness.heard_ns[1] = 2000 * MILLISECOND_NS;
    fixture_kill(fixture, 1);
    ck_assert(look_at(3600) == 1 && told.events[0].kind == KIND_NODE_DOWN);
    map_set_owner(&fixture->map.volumes[0], 6, false, 0);
    ck_assert_uint_eq(look_at(3610), 0);
    fixture_serve(fixture, &fixture->map.volumes[0]);
    ck_assert(look_at(3650) == 1 && told.events[0].kind == KIND_FAILOVER);
    ck_assert_uint_eq(told.events[0].duration_ms, 1650);
    ck_assert_str_eq(told.events[0].text, "failed over from node1 to node6");
    ck_assert_uint_eq(look_at(9000), 0);
}

START_TEST(one_node_speaks_for_a_volume_without_an_owner)
{
    fixture->outlook.self = (uint16_t)(2 + _i);
    look_at(1000);
    fixture_kill(fixture, 1);
    look_at(2000);
    ck_assert_uint_eq(look_at(2000 + OFFLINE_AFTER_NS / MILLISECOND_NS), _i == 0);
    ck_assert_uint_eq(look_at(60000), 0);
}

START_TEST(a_node_that_others_hear_is_not_down)
{
    look_at(1000);
    fixture->liveness[6] = LIVENESS_DOWN;
    ck_assert_uint_eq(look_at(2000), 0);
    fixture->liveness[6] = LIVENESS_UP;
    ck_assert_uint_eq(look_at(3000), 0);
}

START_TEST(a_drives_fault_is_told_once_however_often_its_node_starts)
{
    fixture->outlook.self = 6;
    fixture->reports[6].drives[0].fault = FAULT_HUNG;
    ck_assert_uint_eq(look_at(1000), 1);
    ck_assert_str_eq(told.events[0].subject, "node6:drive1");
    ck_assert_str_eq(told.events[0].text, "does not complete commands");
    memset(&witness, 0, sizeof(witness));
    ck_assert_uint_eq(look_at(2000), 0);
    fixture->reports[6].drives[0].fault = FAULT_NONE;
    ck_assert(look_at(3000) == 1 && told.events[0].kind == KIND_DRIVE_OK);
}

START_TEST(a_change_of_the_map_tells_itself)
{
    struct cluster_map before;
    record_copy(cluster_map_schema(), &before, &fixture->map);
    events_of_orders(&before, &fixture->map, &told);
    events_of_upkeep(&before, &fixture->map, 0, &told);
    ck_assert_uint_eq(told.events_count, 0);

    struct map_volume *volume = &fixture->map.volumes[0];
    struct layout_member newcomer = {fixture_uuid(fixture), fixture->map.drives[5].uuid};
    layout_set_newcomer(&volume->spec.layout, 0, &newcomer);
    volume->scrub = (struct scrub_record){.serial = 1, .mismatches = 2};
    events_of_upkeep(&before, &fixture->map, 2, &told);
    ck_assert_uint_eq(told.events_count, 0);
    events_of_upkeep(&before, &fixture->map, 1, &told);
    ck_assert(told.events_count == 2 && told.events[1].kind == KIND_SCRUB_MISMATCHES);
    ck_assert_str_eq(told.events[0].text,
                     "builds a member on node6:drive1, in place of node2:drive1");
    record_free(cluster_map_schema(), &before);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_largest_event_comes_back_as_it_went_in);
    tcase_add_test(tests, lines_that_make_no_sense_are_passed_over);
    tcase_add_test(tests, the_log_keeps_the_latest);
    tcase_add_test(tests, only_a_receipt_empties_the_queue);
    tcase_add_test(tests, what_another_node_told_first_is_struck);
    tcase_add_test(tests, a_full_queue_counts_what_it_loses);
    tcase_add_test(tests, an_hour_of_rebuilds_takes_few_lines_and_is_all_counted);
    tcase_add_test(tests, a_failover_is_timed_from_the_last_word);
    tcase_add_loop_test(tests, one_node_speaks_for_a_volume_without_an_owner, 0, 2);
    tcase_add_test(tests, a_node_that_others_hear_is_not_down);
    tcase_add_test(tests, a_drives_fault_is_told_once_however_often_its_node_starts);
    tcase_add_test(tests, a_change_of_the_map_tells_itself);
}

#include "reactor/base.h"
#include "tests/unit/unit.h"
#include "tools/sim/scenario.h"

#include <stdio.h>

static bool parse(struct scenario *scenario, const char *text, struct problem *problem)
{
    return scenario_parse(scenario, 1, text, strlen(text), problem);
}

START_TEST(text_from_any_editor_is_understood)
{
    struct scenario scenario;
    struct problem problem;
    ck_assert(
        parse(&scenario,
              "\xef\xbb\xbf# comment\r\nNodes 6\r\nchunk 32KiB\n\n\tAT 1.5S  Crash Node6 # x\r\n"
              "expect all on node1 within 500ms\nafter 1m block host2 node1 frontend",
              &problem));
    ck_assert_uint_eq(scenario.shape.chunk_bytes, 32 * KIB);
    ck_assert_uint_eq(scenario.steps_count, 3);
    ck_assert(scenario.steps[0].timing == TIMING_AT && scenario.steps[0].machine == 5);
    ck_assert_uint_eq(scenario.steps[0].time_ns, 1500 * MILLISECOND_NS);
    ck_assert(scenario.steps[1].timing == TIMING_WITH && scenario.steps[1].volume == EVERY);
    ck_assert(scenario.steps[2].machine == 7 && scenario.steps[2].network == NETWORK_FRONTEND);
    scenario_free(&scenario);
}
END_TEST

static const char *const BAD[][2] = {
    {"\n\ncrash node1", "line 3: found \"crash\"; expected at TIME"},
    {"at soon crash node1", "expected a time"},
    {"at 99999h crash node1", "at most 1h"},
    {"at 1s explode node1", "expected one of crash, power-off"},
    {"at 1s crash node6", "expected node1 to node5, or all"},
    {"at 1s crash node0", "expected node1 to node5"},
    {"at 1s crash", "the line ends early"},
    {"at 1s crash node1 node2", "found \"node2\"; expected nothing more"},
    {"at 1s hang node1", "expected node1:drive1 to node5:drive2"},
    {"at 1s isolate host3", "expected host1 to host2"},
    {"at 1s isolate node1 wifi", "expected frontend, backend"},
    {"expect vol1 happy within 1s", "expected online, degraded"},
    {"expect vol1 online", "expected within TIME"},
    {"at 2s heal\nat 1s heal", "line 2: time runs backwards"},
    {"at 2s heal\nnodes 4", "settings come before"},
    {"nodes 200", "expected 3 to 64"},
    {"journal never", "expected auto or always"},
    {"at 1s spoil node1:drive1 platter", "expected data, parity, torn"},
    {"at 1s hog node1 back", "expected for TIME"},
    {"expect vol1 serving for 1s", "expected within TIME"},
    {"expect vol1 connected within 1s", "expected for TIME"},
    {"expect status online within 1s", "expected ok, warning, rebalancing or balanced"},
};

START_TEST(a_bad_line_gets_its_number_and_what_was_expected)
{
    struct scenario scenario;
    struct problem problem;
    ck_assert(!parse(&scenario, BAD[_i][0], &problem));
    ck_assert_msg(strstr(problem.text, BAD[_i][1]) != NULL, "%s", problem.text);
}
END_TEST

START_TEST(a_generated_scenario_can_be_written_in_a_file)
{
    struct scenario generated;
    struct scenario parsed;
    struct problem problem;
    char *text = NULL;
    size_t text_bytes = 0;
    scenario_generate(&generated, _i);
    FILE *file = open_memstream(&text, &text_bytes);
    scenario_print(&generated, file);
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_msg(parse(&parsed, text, &problem), "%s", problem.text);
    ck_assert_mem_eq(&parsed.shape, &generated.shape, sizeof(parsed.shape));
    ck_assert_uint_eq(parsed.steps_count, generated.steps_count);
    for (uint32_t i = 0; i < parsed.steps_count; i++) {
        char steps[2][STEP_TEXT_BYTES];
        ck_assert_str_eq(step_format(&parsed.shape, &parsed.steps[i], steps[0]),
                         step_format(&generated.shape, &generated.steps[i], steps[1]));
        ck_assert_uint_eq(parsed.steps[i].time_ns, generated.steps[i].time_ns);
    }
    free(text);
    scenario_free(&parsed);
    scenario_free(&generated);
}
END_TEST

START_TEST(every_fault_is_in_the_mix)
{
    bool seen[ACTION_COUNT] = {false};
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct scenario scenario;
        scenario_generate(&scenario, seed);
        for (uint32_t i = 0; i < scenario.steps_count; i++)
            seen[scenario.steps[i].action] = true;
        scenario_free(&scenario);
    }
    for (enum action action = 0; action < ACTION_COUNT; action++)
        ck_assert_msg(seen[action], "no seed has %s", action_word(action));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, text_from_any_editor_is_understood);
    tcase_add_loop_test(tests, a_bad_line_gets_its_number_and_what_was_expected, 0, COUNT_OF(BAD));
    tcase_add_loop_test(tests, a_generated_scenario_can_be_written_in_a_file, 0, 20);
    tcase_add_test(tests, every_fault_is_in_the_mix);
}

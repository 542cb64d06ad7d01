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
    {"nodes 200", "expected 3 to 16"},
    {"journal never", "expected auto or always"},
};

START_TEST(a_bad_line_gets_its_number_and_what_was_expected)
{
    struct scenario scenario;
    struct problem problem;
    ck_assert(!parse(&scenario, BAD[_i][0], &problem));
    ck_assert_msg(strstr(problem.text, BAD[_i][1]) != NULL, "%s", problem.text);
}
END_TEST

START_TEST(generated_steps_can_be_written_in_a_file)
{
    struct scenario generated;
    scenario_generate(&generated, _i);
    for (uint32_t i = 0; i < generated.steps_count; i++) {
        char text[STEP_TEXT_BYTES];
        char again[STEP_TEXT_BYTES];
        char line[2 * STEP_TEXT_BYTES];
        struct scenario parsed;
        struct problem problem;
        (void)snprintf(line, sizeof(line), "at 0 %s",
                       step_format(&generated.shape, &generated.steps[i], text));
        ck_assert_msg(parse(&parsed, line, &problem), "%s", problem.text);
        ck_assert_str_eq(step_format(&parsed.shape, &parsed.steps[0], again), text);
        scenario_free(&parsed);
    }
    scenario_free(&generated);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, text_from_any_editor_is_understood);
    tcase_add_loop_test(tests, a_bad_line_gets_its_number_and_what_was_expected, 0, COUNT_OF(BAD));
    tcase_add_loop_test(tests, generated_steps_can_be_written_in_a_file, 0, 20);
}

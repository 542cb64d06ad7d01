/* Shrinking relies on this: a scenario, printed and parsed, is the same scenario. */
#include "tests/unit/unit.h"
#include "tools/sim/play.h"

#include <stdlib.h>

/* With another seed, which must find nothing left to pick. */
static char *reprint(const struct scenario *scenario, struct scenario *copy, uint64_t seed)
{
    char *text = NULL;
    size_t text_bytes = 0;
    struct problem problem;
    FILE *stream = open_memstream(&text, &text_bytes);
    scenario_print(scenario, stream);
    ck_assert_int_eq(fclose(stream), 0);
    ck_assert_msg(scenario_parse(copy, ~seed, text, text_bytes, &problem), "%s", problem.text);
    return text;
}

START_TEST(generated_scenarios_parse_back)
{
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        struct scenario scenarios[3];
        scenario_generate(&scenarios[0], seed);
        char *first = reprint(&scenarios[0], &scenarios[1], seed);
        char *second = reprint(&scenarios[1], &scenarios[2], seed);
        ck_assert_str_eq(first, second);
        ck_assert_mem_eq(&scenarios[0].shape, &scenarios[1].shape, sizeof(struct shape));
        ck_assert_uint_eq(scenarios[0].steps_count, scenarios[1].steps_count);
        for (uint32_t i = 0; i < scenarios[0].steps_count; i++) {
            ck_assert_uint_eq(scenarios[0].steps[i].time_ns, scenarios[1].steps[i].time_ns);
            ck_assert_uint_eq(scenarios[0].steps[i].within_ns, scenarios[1].steps[i].within_ns);
        }
        free(first);
        free(second);
        for (int i = 0; i < 3; i++)
            scenario_free(&scenarios[i]);
    }
}
END_TEST

START_TEST(a_printed_scenario_plays_as_its_seed_does)
{
    struct scenario scenarios[2];
    struct outcome outcomes[2];
    scenario_generate(&scenarios[0], _i);
    free(reprint(&scenarios[0], &scenarios[1], _i));
    for (int i = 0; i < 2; i++) {
        play(&scenarios[i], &(struct play_options){.seed = _i}, &outcomes[i]);
        scenario_free(&scenarios[i]);
    }
    ck_assert_uint_gt(outcomes[0].commands, 0);
    ck_assert_uint_eq(outcomes[0].digest, outcomes[1].digest);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, generated_scenarios_parse_back);
    tcase_add_loop_test(tests, a_printed_scenario_plays_as_its_seed_does, 1, 4);
}

/* The simulator's model of a volume accepts legal histories and refuses the others. */
#include "tests/unit/unit.h"
#include "tools/sim/hazard.h"
#include "tools/sim/model.h"
#include "tools/sim/stamp.h"

#include <ctype.h>
#include <string.h>

enum {
    BLOCK_BYTES = 512
};

/*
 * Histories of one block. Writes a and b, and the zeroing z, begin in lower case and are
 * acknowledged in upper case. A read begins with ( and ends with ) and what it saw; 0 is zeroes.
 * A power cut, written !, abandons write a.
 */
static const struct {
    const char *history;
    bool legal;
} HISTORIES[] = {
    {"()0", true},           {"a()0()aA()a", true}, {"(aA)0", true},     {"aA(bBzZ)a", true},
    {"abAB()a()a", true},    {"abB()b()aA", true}, /* a was sent again */
    {"aAz()a()0Z()0", true}, {"aA()0", false},      {"aAbB()a", false},  {"a()a()0", false},
    {"abAB()a()b", false},   {"aAzZ()a", false},    {"zZaA()0", false},  {"aAz()0()a", false},
    {"a!()0()0", true},      {"a!()a", true},       {"a!()0()a", false},
};

START_TEST(histories_are_judged)
{
    static uint64_t data[128][BLOCK_BYTES / sizeof(uint64_t)];
    struct block_access accesses[128];
    struct model model;
    struct problem problem;
    bool legal = true;
    model_init(&model, 0, 1, BLOCK_BYTES);
    for (const char *next = HISTORIES[_i].history; *next != '\0'; next++) {
        int name = tolower(*next);
        if (name == ')') {
            next++;
            legal &= model_end(&model, &accesses['('], data[(int)*next], &problem);
        } else if (name == '!') {
            model_abandon(&model, &accesses['a']);
        } else if (isupper(*next)) {
            ck_assert(model_end(&model, &accesses[name], NULL, &problem));
        } else {
            enum access_kind kind = name == 'z' ? ACCESS_ZERO : ACCESS_WRITE;
            accesses[name] = (struct block_access){name == '(' ? ACCESS_READ : kind, .blocks = 1};
            model_begin(&model, &accesses[name], data[name]);
        }
    }
    ck_assert_msg(legal == HISTORIES[_i].legal, "%s", HISTORIES[_i].history);
    model_destroy(&model);
}
END_TEST

static void assert_refused(struct model *model, const void *data, const char *why)
{
    struct block_access read = {ACCESS_READ, .blocks = 1};
    struct problem problem;
    model_begin(model, &read, NULL);
    ck_assert(!model_end(model, &read, data, &problem));
    ck_assert_msg(strstr(problem.text, why) != NULL, "%s", problem.text);
}

START_TEST(misplaced_and_damaged_blocks_are_told_apart)
{
    uint64_t data[2][BLOCK_BYTES / sizeof(uint64_t)];
    struct block_access write = {ACCESS_WRITE, .blocks = 2};
    struct model model;
    model_init(&model, 0, 2, BLOCK_BYTES);
    model_begin(&model, &write, data);
    assert_refused(&model, data[1], "belongs at block 1 of vol1");
    data[0][63] ^= 1;
    assert_refused(&model, data[0], "garbage");
    stamp_block(data[0], BLOCK_BYTES, (struct stamp){1, write.began, 0});
    assert_refused(&model, data[0], "belongs at block 0 of vol2");
    model_destroy(&model);
}
END_TEST

START_TEST(only_rows_beyond_their_redundancy_may_give_errors)
{
    const uint64_t row_bytes = 20 * KIB; /* the second row of the second stripe */
    struct shape shape = {.data = 2, .chunk_bytes = 16 * KIB, .volume_bytes = 96 * KIB};
    struct hazard hazard;
    hazard_init(&hazard, &shape);
    hazard_set_whole(&hazard, true);
    hazard_spoil(&hazard, 0, 2);
    hazard_mend(&hazard, 2);
    hazard_spoil(&hazard, row_bytes, 0);
    ck_assert(!hazard_excuses(&hazard, 0, shape.volume_bytes));
    if (_i == 0)
        hazard_spoil(&hazard, row_bytes, 1);
    else if (_i == 1)
        hazard_set_whole(&hazard, false);
    else
        hazard_give_up(&hazard, row_bytes + 512, row_bytes + 1024);
    hazard_mend(&hazard, 0);
    for (uint64_t at = 0; at < shape.volume_bytes; at += ROW_BYTES)
        ck_assert(hazard_excuses(&hazard, at, ROW_BYTES) == (at == 36 * KIB || at == 52 * KIB));
    hazard_destroy(&hazard);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_rows_beyond_their_redundancy_may_give_errors, 0, 3);
    tcase_add_loop_test(tests, histories_are_judged, 0, COUNT_OF(HISTORIES));
    tcase_add_test(tests, misplaced_and_damaged_blocks_are_told_apart);
}

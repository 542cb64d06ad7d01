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

static const struct {
    enum raid_level level;
    uint32_t parity;
    uint32_t unreadable;
    uint32_t absent;
    bool resyncing;
    uint32_t excused_columns;
} HAZARDS[] = {
    {RAID_5, 1, 0x1, 0x0, false, 0x0},  {RAID_5, 1, 0x3, 0x0, false, 0x3},
    {RAID_5, 1, 0x1, 0x4, false, 0x3},  {RAID_5, 1, 0x1, 0x1, false, 0x0},
    {RAID_5, 1, 0x1, 0x0, true, 0x3},   {RAID_6, 2, 0x3, 0x0, false, 0x0},
    {RAID_6, 2, 0x1, 0x4, false, 0x0},  {RAID_6, 2, 0x3, 0x4, false, 0x3},
    {RAID_0, 0, 0x2, 0x0, false, 0x2},  {RAID_10, 1, 0x1, 0x4, false, 0x0},
    {RAID_10, 1, 0x9, 0x4, false, 0x2}, {RAID_10, 1, 0x1, 0x0, true, 0x0},
};

START_TEST(only_groups_beyond_their_redundancy_may_give_errors)
{
    const uint64_t row_bytes = 20 * KIB; /* the second row of the second stripe */
    struct shape shape = {.level = HAZARDS[_i].level,
                          .data = 2,
                          .parity = HAZARDS[_i].parity,
                          .chunk_bytes = 16 * KIB,
                          .volume_bytes = 96 * KIB};
    struct hazard hazard;
    hazard_init(&hazard, &shape);
    EACH_BIT (role, HAZARDS[_i].unreadable)
        hazard_spoil(&hazard, row_bytes, role);
    hazard_serve(&hazard, HAZARDS[_i].absent, HAZARDS[_i].resyncing);
    EACH_BIT (role, HAZARDS[_i].unreadable)
        hazard_mend(&hazard, row_bytes, role);
    for (uint64_t at = 0; at < shape.volume_bytes; at += ROW_BYTES) {
        uint32_t column = at == 36 * KIB ? 0x1 : at == 52 * KIB ? 0x2 : 0;
        ck_assert(hazard_excuses(&hazard, at, ROW_BYTES) ==
                  ((HAZARDS[_i].excused_columns & column) != 0));
    }
    hazard_destroy(&hazard);
}
END_TEST

START_TEST(a_mended_row_is_not_excused_unless_it_is_given_up)
{
    struct shape shape = {
        .data = 2, .parity = 1, .chunk_bytes = 16 * KIB, .volume_bytes = 96 * KIB};
    struct hazard hazard;
    hazard_init(&hazard, &shape);
    hazard_spoil(&hazard, 0, 2);
    hazard_mend(&hazard, 0, 2);
    hazard_serve(&hazard, 0x1, false);
    hazard_give_up(&hazard, 20 * KIB + 512, 20 * KIB + 1024);
    for (uint64_t at = 0; at < shape.volume_bytes; at += ROW_BYTES)
        ck_assert(hazard_excuses(&hazard, at, ROW_BYTES) == (at == 36 * KIB || at == 52 * KIB));
    hazard_destroy(&hazard);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_groups_beyond_their_redundancy_may_give_errors, 0,
                        COUNT_OF(HAZARDS));
    tcase_add_test(tests, a_mended_row_is_not_excused_unless_it_is_given_up);
    tcase_add_loop_test(tests, histories_are_judged, 0, COUNT_OF(HISTORIES));
    tcase_add_test(tests, misplaced_and_damaged_blocks_are_told_apart);
}

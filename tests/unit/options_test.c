#include "reactor/base.h"
#include "tools/braid/commands.h"
#include "tools/braid/options.h"

/* Last, as Check defines a macro named fail. */
#include "tests/unit/unit.h"

#include <stdio.h>

#define COMMAND_ADDRESS(name) &name##_command,
static const struct command *const commands[] = {ALL_COMMANDS(COMMAND_ADDRESS) NULL};

static struct invocation call;
static struct problem problem;

static bool parse(const char *line)
{
    static char copy[256];
    static char *words[32];
    snprintf(copy, sizeof(copy), "%s", line);
    int count = 0;
    for (char *word = strtok(copy, " "); word != NULL; word = strtok(NULL, " "))
        words[count++] = word;
    return options_parse(commands, count, words, &call, &problem);
}

static const char *const equivalents[] = {
    "-C lab --json volume create v --size 2G --dry-run",
    "volume create v --size=2G --dry-run -C lab --json",
    "volume -Clab create --dry-run --size 1G --size 2g --json v",
    "volume create --json -C=lab --dry-run --size 2GiB -- v",
};

START_TEST(takes_flags_anywhere_in_either_form)
{
    ck_assert_msg(parse(equivalents[_i]), "%s", problem.text);
    ck_assert_ptr_eq(call.command, &volume_create_command);
    ck_assert_int_eq(call.operand_count, 1);
    ck_assert_str_eq(call.operands[0], "v");
    ck_assert_str_eq(call.directory, "lab");
    ck_assert(call.json && option_given(&call, "dry-run"));
    ck_assert_uint_eq(option_number(&call, "size"), UINT64_C(2) << 30);
}
END_TEST

START_TEST(fills_in_defaults)
{
    ck_assert(parse("volume create - --size 1 --failure-domain rack"));
    ck_assert_str_eq(call.operands[0], "-");
    ck_assert(!option_given(&call, "chunk"));
    ck_assert_uint_eq(option_number(&call, "chunk"), 128 << 10);
    ck_assert_uint_eq(option_number(&call, "timeout"), 60 * SECOND_NS);
    ck_assert_uint_eq(option_number(&call, "failure-domain"), 2);
    ck_assert_ptr_null(option_text(&call, "owner"));
}
END_TEST

START_TEST(gives_help_without_the_required_parts)
{
    ck_assert(parse("volume create --help") && call.help && call.command != NULL);
    ck_assert(parse("help up") && call.help && call.command == &up_command);
    ck_assert(parse("volume -h") && call.help && call.command == NULL);
    ck_assert_str_eq(call.operands[0], "volume");
    ck_assert(parse("--version") && call.version);
}
END_TEST

static const struct mistake {
    const char *line;
    const char *advice;
} mistakes[] = {
    {"", "no command"},
    {"stauts", "did you mean 'status'?"},
    {"volume craete v", "did you mean 'volume create'?"},
    {"volumes list", "did you mean 'volume list'?"},
    {"frobnicate", "no command 'frobnicate'; braid --help"},
    {"volume", "braid volume --help"},
    {"--size 1G volume create v", "put a command first"},
    {"volume create v", "needs --size SIZE"},
    {"volume create --size 1G", "needs NAME"},
    {"volume create v w --size 1G", "does not expect 'w'"},
    {"volume create v --szie 1G", "did you mean --size?"},
    {"volume create v --size", "--size needs a value"},
    {"volume create v --owner --size 1G", "--owner needs a value"},
    {"volume create v --size big", "--size: 'big' is not a size"},
    {"volume create v --size -1", "is not a size"},
    {"volume create v --size 1G --raid 7", "'7' is not supported; use 0|1|10|5|6|ec"},
    {"volume create v --size 1G --chunk 4G", "at most 1M"},
    {"volume delete v --yes=no", "takes no value"},
    {"up lab --nodes 0", "at least 1"},
    {"status -C lab --socket s", "give one of them"},
};

START_TEST(names_the_mistake_and_the_fix)
{
    ck_assert(!parse(mistakes[_i].line));
    ck_assert_msg(strstr(problem.text, mistakes[_i].advice) != NULL, "%s", problem.text);
}
END_TEST

START_TEST(every_example_invokes_its_command)
{
    const struct command *command = commands[_i];
    ck_assert_int_eq(strncmp(command->example, "braid ", strlen("braid ")), 0);
    ck_assert_msg(parse(command->example + strlen("braid ")), "%s", problem.text);
    ck_assert_ptr_eq(call.command, command);
    ck_assert_ptr_nonnull(command->summary);
    for (int i = 0; i < command_option_count(command); i++) {
        ck_assert_ptr_nonnull(command->options[i].help);
        ck_assert((command->options[i].value == NULL) == (command->options[i].kind == OPTION_FLAG));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, takes_flags_anywhere_in_either_form, 0, COUNT_OF(equivalents));
    tcase_add_test(tests, fills_in_defaults);
    tcase_add_test(tests, gives_help_without_the_required_parts);
    tcase_add_loop_test(tests, names_the_mistake_and_the_fix, 0, COUNT_OF(mistakes));
    tcase_add_loop_test(tests, every_example_invokes_its_command, 0, COUNT_OF(commands) - 1);
}

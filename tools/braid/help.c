#include "tools/braid/help.h"

#include "tools/braid/options.h"

#include <stdio.h>

enum {
    LABEL_COLUMNS = 26
};

/* Ends a label that has taken `columns` so far, and moves to where its description starts. */
static void end_label(int columns)
{
    if (columns > LABEL_COLUMNS - 2) {
        putchar('\n');
        columns = 0;
    }
    printf("%*s", LABEL_COLUMNS - columns, "");
}

static void print_entry(const char *label, const char *description)
{
    end_label(printf("  %s", label));
    puts(description);
}

static void print_common_flags(void)
{
    puts("\nFlags of every command:");
    print_entry("-C DIR", "ask any live node of this local cluster (BRAID_DIR)");
    print_entry("--socket PATH", "ask this node (BRAID_SOCKET, or /run/braid/admin.sock)");
    print_entry("--json", "report in JSON");
    print_entry("--help", "explain the command");
}

void help_overview(const struct command *const *commands, const char *group)
{
    const struct command *first = NULL;
    puts("Usage: braid COMMAND [FLAGS]\n\nCommands:");
    for (; *commands != NULL; commands++) {
        if (group != NULL && !command_in_group(*commands, group))
            continue;
        first = first != NULL ? first : *commands;
        print_entry((*commands)->name, (*commands)->summary);
    }
    print_common_flags();
    print_entry("--version", "print the version");
    puts("\nExit status: 0 done, 1 refused or failed, 2 wrong usage, 3 no node reached.");
    if (first != NULL)
        printf("\nExample:\n  %s\n", first->example);
}

static void print_usage(const struct command *command)
{
    printf("Usage: braid %s", command->name);
    if (command->operands != NULL)
        printf(" %s", command->operands);
    for (int i = 0; i < command_option_count(command); i++)
        if (command->options[i].required)
            printf(" --%s %s", command->options[i].name, command->options[i].value);
    puts(" [FLAGS]");
}

static void print_option(const struct command_option *option)
{
    int columns = option->letter != 0 ? printf("  -%c, --%s", option->letter, option->name)
                                      : printf("  --%s", option->name);
    if (option->kind != OPTION_FLAG)
        columns += printf(" %s", option->value);
    end_label(columns);
    fputs(option->help, stdout);
    if (option->fallback != NULL)
        printf(" (default %s)", option->fallback);
    putchar('\n');
}

void help_command(const struct command *command)
{
    print_usage(command);
    printf("\n%s.\n", command->summary);
    if (command->details != NULL)
        printf("\n%s", command->details);
    if (command_option_count(command) > 0)
        puts("\nFlags:");
    for (int i = 0; i < command_option_count(command); i++)
        print_option(&command->options[i]);
    print_common_flags();
    printf("\nExample:\n  %s\n", command->example);
}

/* braid: everything but the node server. */
#include "tools/braid/commands.h"
#include "tools/braid/help.h"
#include "tools/braid/options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define COMMAND_ADDRESS(name) &name##_command,
static const struct command *const commands[] = {ALL_COMMANDS(COMMAND_ADDRESS) NULL};

static enum exit_status run(const struct invocation *call)
{
    if (call->version)
        puts("braid " BRAID_VERSION);
    else if (call->command == NULL)
        help_overview(commands, call->operand_count > 0 ? call->operands[0] : NULL);
    else if (call->help)
        help_command(call->command);
    else
        return call->command->run(call);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    struct invocation call;
    struct problem problem;
    if (!options_parse(commands, argc - 1, argv + 1, &call, &problem))
        return fail(EXIT_USAGE, "%s", problem.text);

    enum exit_status status = run(&call);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_DONE)
        return fail(EXIT_REFUSED, "cannot write the output: %s; check where it is redirected to",
                    strerror(errno));
    return status;
}

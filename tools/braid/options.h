/* From a command line to an invocation of one of `commands`, a list that ends in NULL. */
#pragma once

#include "tools/braid/command.h"

/*
 * `arguments` omits the program's name; it is reordered, and borrowed by `call`. With call->help
 * or call->version set there may be no command; the operands are then the words given so far.
 */
bool options_parse(const struct command *const *commands, int count, char **arguments,
                   struct invocation *call, struct problem *problem);

/* The number of options that `command` declares. */
int command_option_count(const struct command *command);

/* Whether the command's name is `group`, a space and another word. */
bool command_in_group(const struct command *command, const char *group);

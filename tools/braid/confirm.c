#include "tools/braid/confirm.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

bool confirm(const struct invocation *call, const char *action, struct problem *problem)
{
    if (option_given(call, "yes"))
        return true;
    if (!isatty(STDIN_FILENO))
        return refuse(problem, "this would %s; add --yes to do that", action);
    fprintf(stderr, "This will %s. Go on? [y/N] ", action);
    char answer[8];
    bool agreed = fgets(answer, sizeof(answer), stdin) != NULL &&
                  (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0);
    return agreed || refuse(problem, "nothing was changed; answer yes to go on");
}

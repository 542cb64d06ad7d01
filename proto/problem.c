#include "proto/problem.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool refuse(struct problem *problem, const char *format, ...)
{
    /* Formatted aside, so that a caller may quote the problem's own text. */
    char text[PROBLEM_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    for (char *letter = text; *letter != '\0'; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    memcpy(problem->text, text, strlen(text) + 1);
    return false;
}

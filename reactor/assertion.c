#include "reactor/assertion.h"

#include <errno.h>
#include <setjmp.h>
#include <stdio.h>

struct guard {
    jmp_buf escape;
    char *text;
};

static _Thread_local struct guard *armed;

bool assertion_guard(void (*work)(void *context), void *context, char text[ASSERTION_TEXT_BYTES])
{
    struct guard guard;
    guard.text = text;
    assert(armed == NULL);
    if (setjmp(guard.escape) != 0) {
        armed = NULL;
        return false;
    }
    armed = &guard;
    work(context);
    armed = NULL;
    return true;
}

/* What assert() calls, in place of the C library's. */
void __assert_fail(const char *assertion, const char *file, unsigned int line, const char *function)
{
    if (armed != NULL) {
        (void)snprintf(armed->text, ASSERTION_TEXT_BYTES, "'%s' at %s:%u", assertion, file, line);
        longjmp(armed->escape, 1);
    }
    (void)fprintf(stderr, "%s: %s:%u: %s: Assertion `%s' failed.\n", program_invocation_short_name,
                  file, line, function, assertion);
    abort();
}

#include "reactor/real/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

enum {
    TEXT_BYTES = 1024
};

const char *log_level_name(enum log_level level)
{
    static const char *const names[] = {
        [LOG_LEVEL_ERROR] = "error",
        [LOG_LEVEL_WARNING] = "warning",
        [LOG_LEVEL_INFO] = "info",
        [LOG_LEVEL_DEBUG] = "debug",
    };
    return names[level];
}

void log_line(enum log_level level, const char *format, ...)
{
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    for (char *letter = text; *letter != '\0'; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';

    struct timespec now;
    struct tm calendar;
    char seconds[sizeof("2000-01-01T00:00:00")] = "";
    clock_gettime(CLOCK_REALTIME, &now);
    (void)strftime(seconds, sizeof(seconds), "%FT%T", gmtime_r(&now.tv_sec, &calendar));
    (void)fprintf(stderr, "%s.%03dZ %s: %s\n", seconds, (int)(now.tv_nsec / MILLISECOND_NS),
                  log_level_name(level), text);
}

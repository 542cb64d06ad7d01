#include "cluster/text.h"

#include <stdarg.h>
#include <stdio.h>

void text_set(char *text, size_t capacity_bytes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, capacity_bytes, format, arguments);
    va_end(arguments);
}

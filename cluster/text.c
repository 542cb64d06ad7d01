#include "cluster/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void text_set(char *text, size_t capacity_bytes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, capacity_bytes, format, arguments);
    va_end(arguments);
}

void text_add(char *text, size_t capacity_bytes, const char *format, ...)
{
    size_t length = strlen(text);
    if (length > 0)
        text_set(text + length, capacity_bytes - length, "; ");
    length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + length, capacity_bytes - length, format, arguments);
    va_end(arguments);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text != '\0'; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return hash;
}

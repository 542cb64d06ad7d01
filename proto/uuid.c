#include "proto/uuid.h"

struct uuid uuid_from_random(uint64_t high, uint64_t low)
{
    struct uuid uuid;
    memcpy(&uuid.bytes[0], &high, sizeof(high));
    memcpy(&uuid.bytes[8], &low, sizeof(low));
    uuid.bytes[6] = (uuid.bytes[6] & 0x0f) | 0x40;
    uuid.bytes[8] = (uuid.bytes[8] & 0x3f) | 0x80;
    return uuid;
}

const char *uuid_format(const struct uuid *uuid, char text[UUID_TEXT_BYTES])
{
    static const char digits[] = "0123456789abcdef";
    char *next = text;
    for (size_t i = 0; i < sizeof(uuid->bytes); i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *next++ = '-';
        *next++ = digits[uuid->bytes[i] >> 4];
        *next++ = digits[uuid->bytes[i] & 0xf];
    }
    *next = '\0';
    return text;
}

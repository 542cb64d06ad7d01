/* The identity of clusters, drives, volumes and members. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    UUID_TEXT_BYTES = 37
};

struct uuid {
    uint8_t bytes[16];
};

/* A version 4 UUID from 128 random bits. */
struct uuid uuid_from_random(uint64_t high, uint64_t low);

/* Returns `text`. */
const char *uuid_format(const struct uuid *uuid, char text[UUID_TEXT_BYTES]);

static inline bool uuid_equal(const struct uuid *a, const struct uuid *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool uuid_is_zero(const struct uuid *uuid)
{
    return uuid_equal(uuid, &(struct uuid){{0}});
}

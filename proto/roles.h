/*
 * Sets of a volume's members, and what a set is enough for. A role is a place in the stripes, and a
 * set of roles is a 32-bit mask. A slot holds a member: slot N has the holder of role N, and slot
 * MEMBERS_MAX + N its newcomer. So a set of roles is also the set of their holders' slots.
 */
#pragma once

#include "proto/limits.h"

#include <stdbool.h>

enum {
    SLOTS_MAX = 2 * MEMBERS_MAX
};

typedef uint64_t slot_set;

/* The outer loop runs once, and only declares the mask beside a narrower index. */
#define EACH_BIT(bit, mask)                                                              \
    for (uint64_t bit##_rest = (mask); bit##_rest != 0; bit##_rest = 0)                  \
        for (uint32_t bit = 0; bit##_rest != 0 && ((bit) = first_bit(bit##_rest), true); \
             bit##_rest &= bit##_rest - 1)

static inline uint64_t bit_of(uint32_t index)
{
    return UINT64_C(1) << index;
}

static inline bool has_bit(uint64_t mask, uint32_t index)
{
    return (mask >> index & 1) != 0;
}

static inline uint32_t bits_below(uint32_t index)
{
    return (uint32_t)(bit_of(index) - 1);
}

static inline uint32_t count_bits(uint64_t mask)
{
    return (uint32_t)__builtin_popcountll(mask);
}

static inline uint32_t first_bit(uint64_t mask)
{
    return (uint32_t)__builtin_ctzll(mask);
}

static inline uint32_t slot_role(uint32_t slot)
{
    return slot % MEMBERS_MAX;
}

static inline uint32_t newcomer_slot(uint32_t role)
{
    return MEMBERS_MAX + role;
}

static inline slot_set newcomer_slots(uint32_t roles)
{
    return (slot_set)roles << MEMBERS_MAX;
}

/* The roles whose holders, whose newcomers, and of which either is among these slots. */
static inline uint32_t holders_in(slot_set slots)
{
    return (uint32_t)slots;
}

static inline uint32_t newcomers_in(slot_set slots)
{
    return (uint32_t)(slots >> MEMBERS_MAX);
}

static inline uint32_t roles_in(slot_set slots)
{
    return holders_in(slots) | newcomers_in(slots);
}

/*
 * Every level is some groups of neighbouring roles, and any `data` members of a group give the rest
 * of it. A level with parity is one group. RAID 0, 1 and 10 have a group of copies per column.
 */
struct grouping {
    uint32_t groups;
    uint32_t members; /* in each */
    uint32_t data;    /* in each */
};

/* The roles in the same group as this one. */
static inline uint32_t group_of(struct grouping grouping, uint32_t role)
{
    return bits_below(grouping.members) << (role - role % grouping.members);
}

/* How many of these roles it can surely lose yet. Negative if they are too few already. */
static inline int32_t roles_to_spare(struct grouping grouping, uint32_t roles)
{
    uint32_t fewest = MEMBERS_MAX;
    for (uint32_t group = 0; group < grouping.groups; group++) {
        uint32_t present = count_bits(roles & group_of(grouping, group * grouping.members));
        fewest = present < fewest ? present : fewest;
    }
    return (int32_t)fewest - (int32_t)grouping.data;
}

static inline bool roles_suffice(struct grouping grouping, uint32_t roles)
{
    return roles_to_spare(grouping, roles) >= 0;
}

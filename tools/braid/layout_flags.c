#include "tools/braid/layout_flags.h"

#include "reactor/base.h"
#include "tools/braid/submit.h"

static bool take_drives(struct volume_create *create, const char *list, struct problem *problem)
{
    for (const char *at = list; at != NULL;) {
        size_t length = strcspn(at, ",");
        if (length == 0)
            return refuse(problem, "--drives has an empty entry; write node2:drive1,node3:drive1");
        if (create->drives_count == MEMBERS_MAX)
            return refuse(problem, "--drives is too long; name at most %d", MEMBERS_MAX);
        if (!copy_name(create->drives[create->drives_count++], DRIVE_NAME_BYTES, at, length,
                       problem))
            return false;
        at = at[length] == ',' ? at + length + 1 : NULL;
    }
    return true;
}

/* The option has already been checked against the same words. */
static uint32_t chosen(const struct invocation *call, const char *option,
                       const struct schema_names *choices, uint32_t fallback)
{
    const char *word = option_text(call, option);
    if (word == NULL)
        return fallback;
    uint32_t value = 0;
    while (value < choices->count && strcmp(choices->names[value], word) != 0)
        value++;
    assert(value < choices->count);
    return value;
}

/* A request's parity of 0 asks for the level's default, so a written 0 is judged here. */
static bool take_redundancy(const struct invocation *call, struct volume_create *create,
                            struct problem *problem)
{
    if (option_given(call, "parity") && create->parity == 0 && create->level != RAID_0)
        return refuse(problem,
                      "only RAID 0 has a parity of 0; leave out --parity, or use --raid 0");
    if (!option_given(call, "copies"))
        return true;
    if (create->level != RAID_1 && create->level != RAID_10)
        return refuse(problem, "only mirrors have --copies; add --raid 1 or --raid 10");
    if (option_given(call, "parity"))
        return refuse(problem, "--copies and --parity say the same; give one of them");
    create->parity = (uint32_t)option_number(call, "copies") - 1;
    return true;
}

bool layout_flags_take(const struct invocation *call, struct volume_create *create,
                       struct problem *problem)
{
    create->level = chosen(call, "raid", raid_level_names(), create->level);
    create->data = (uint32_t)option_number(call, "data");
    create->parity = (uint32_t)option_number(call, "parity");
    create->chunk_bytes = (uint32_t)option_number(call, "chunk");
    create->journal = chosen(call, "journal", journal_mode_names(), create->journal);
    create->failure_domain =
        chosen(call, "failure-domain", failure_domain_names(), create->failure_domain);
    return TAKE_NAME(create->owner, option_text(call, "owner"), problem) &&
           take_drives(create, option_text(call, "drives"), problem) &&
           take_redundancy(call, create, problem);
}

#include "cluster/volume_limits.h"

#include "cluster/quantity.h"
#include "cluster/text.h"

#include <inttypes.h>

#define IOPS_MAX UINT64_C(1000000000)
/* The largest command must pass well within a host's timeout. */
#define BANDWIDTH_MIN ((uint64_t)TRANSFER_BYTES_MAX)
#define BANDWIDTH_MAX TIB

bool volume_limits_check(const struct volume_limits *limits, struct problem *problem)
{
    uint64_t bandwidth = limits->bytes_per_second;
    if (limits->iops > IOPS_MAX)
        return refuse(problem, "max-iops cannot be %" PRIu64 "; give 1 to %" PRIu64 ", or none",
                      limits->iops, IOPS_MAX);
    if (bandwidth != 0 && (bandwidth < BANDWIDTH_MIN || bandwidth > BANDWIDTH_MAX))
        return refuse(problem, "max-bandwidth cannot be %s a second; give %s to %s, or none",
                      SIZE_TEXT(bandwidth), SIZE_TEXT(BANDWIDTH_MIN), SIZE_TEXT(BANDWIDTH_MAX));
    return limits->share <= SHARE_MAX ||
           refuse(problem, "share cannot be that; give 1 to %d, where %d is the default", SHARE_MAX,
                  SHARE_DEFAULT);
}

/* The default has one form in the map, and 0 is no share that an operator can ask for. */
static uint32_t stored_share(uint64_t value)
{
    if (value == 0 || value > SHARE_MAX)
        return UINT32_MAX;
    return value == SHARE_DEFAULT ? 0 : (uint32_t)value;
}

bool volume_limits_assign(struct volume_limits *limits, const struct assignments *request,
                          struct problem *problem)
{
    for (uint32_t i = 0; i < request->values_count; i++) {
        const struct assignment *assignment = &request->values[i];
        if (assignment->key == KEY_MAX_IOPS)
            limits->iops = assignment->value;
        else if (assignment->key == KEY_MAX_BANDWIDTH)
            limits->bytes_per_second = assignment->value;
        else if (assignment->key == KEY_SHARE)
            limits->share = stored_share(assignment->value);
    }
    return volume_limits_check(limits, problem);
}

const char *volume_limits_format(const struct volume_limits *limits, char text[LIMITS_TEXT_BYTES])
{
    char iops[UNITS_TEXT_BYTES] = "none";
    if (limits->iops != 0)
        TEXT_SET(iops, "%" PRIu64, limits->iops);
    text_set(text, LIMITS_TEXT_BYTES, "max-iops=%s max-bandwidth=%s share=%u", iops,
             limits->bytes_per_second != 0 ? SIZE_TEXT(limits->bytes_per_second) : "none",
             limits->share != 0 ? limits->share : SHARE_DEFAULT);
    return text;
}

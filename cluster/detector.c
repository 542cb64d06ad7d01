#include "cluster/detector.h"

static bool become(struct detector *detector, enum liveness liveness)
{
    bool changed = detector->liveness != liveness;
    detector->liveness = liveness;
    return changed;
}

bool detector_heard(struct detector *detector)
{
    detector->silent_ticks = 0;
    return become(detector, LIVENESS_UP);
}

bool detector_tick(struct detector *detector)
{
    if (detector->liveness == LIVENESS_DOWN)
        return false;
    uint32_t limit = detector->liveness == LIVENESS_UP ? SILENT_TICKS_MAX : GRACE_TICKS;
    return ++detector->silent_ticks > limit && become(detector, LIVENESS_DOWN);
}

bool detector_refused(struct detector *detector)
{
    return detector->liveness == LIVENESS_UP && become(detector, LIVENESS_DOWN);
}
